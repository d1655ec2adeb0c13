"""Tries hiding out on invented rows that have the pooled counts, to learn which routes go well together.

On dense data one rule's edits hide others on the way, so choosing each route by itself can double the damage.
"""

from dataclasses import dataclass, field, replace
from fractions import Fraction

import numpy as np

from veilmine.arrays import Bools, Floats, Ints
from veilmine.data.dataset import Dataset
from veilmine.hiding.default.board import lay_out
from veilmine.hiding.default.optimiser import search
from veilmine.hiding.default.stakes import at_stake
from veilmine.hiding.goal import Goal
from veilmine.hiding.lattices import PAD, find_lines, lines_of
from veilmine.hiding.options import Edit, HidingOptions
from veilmine.hiding.problem import Problem
from veilmine.hiding.rows import rows_holding
from veilmine.hiding.targets import targets_among
from veilmine.mining.itemsets import Itemsets
from veilmine.mining.rules import Rules

_ROWS, _FEATURES, _NEWTON_STEPS, _EFFORT = 3000, 150, 10, 0.1


@dataclass(frozen=True, eq=False)
class _Rehearsal(Problem):
    pooled: Itemsets = field(kw_only=True)

    @property
    def itemsets(self) -> Itemsets:
        return self.pooled


def rehearse(goal: Goal, rules: Rules) -> Itemsets:
    """The rules' itemsets, scaled to fewer rows, with their likely counts once removals hide the rules."""
    rows = min(_ROWS, rules.itemsets.rows)
    counts = np.rint(rules.itemsets.counts * (rows / rules.itemsets.rows)).astype(np.int64)
    itemsets = replace(rules.itemsets, rows=rows, counts=counts)
    # A fixed seed, so that a resumed study makes the same plan.
    options = HidingOptions((), seed=0)
    data = _lookalike(itemsets, np.append(rules.whole, rules.antecedent), np.random.default_rng(0))
    problem = _Rehearsal(data, goal, options, Edit.REMOVE, pooled=itemsets)
    targets = targets_among(goal, itemsets, rules.whole, rules.antecedent, len(itemsets.levels) + 1)
    useful = np.flatnonzero(rows_holding(data, targets[targets.unmet(goal.guard, rows)].whole))
    layout = lay_out(problem, data, useful, targets, at_stake(problem, Fraction(0)))
    if len(layout.items):
        # The invented rows only say what an edit touches. The counts that it starts from are the true ones.
        ids = find_lines(itemsets, np.where(layout.lines < 0, PAD, layout.lines))[1:]
        layout = replace(layout, counts=np.append(rows, counts[ids]).astype(np.float64))
        counts[ids] = search(problem, layout, 0.0, _EFFORT).counts[1:]
    return itemsets


def _lookalike(itemsets: Itemsets, vital: Ints, random: np.random.Generator) -> Dataset:
    """Draws one item after another, by a logistic model that fits the itemsets which end in that item."""
    lines = lines_of(itemsets, np.arange(len(itemsets)))
    last = lines[np.arange(len(lines)), itemsets.lengths - 1]
    # An itemset less its last item. For one item that is all rows, which go last, as id -1.
    prefixes = np.concatenate(
        [
            level.subsets[:, -1] + below
            for level, below in zip(itemsets.levels, [-1, *itemsets.offsets], strict=False)
        ]
    )
    shares = itemsets.counts / np.maximum(1, np.append(itemsets.counts, itemsets.rows)[prefixes])
    ranks = np.append(itemsets.lengths.astype(np.float64), 0)
    while len(vital := np.unique(vital[vital >= 0])):
        ranks[vital], vital = np.minimum(ranks[vital], 2.5), prefixes[vital]
    holds = np.zeros((len(itemsets.names), itemsets.rows), dtype=bool)
    for item in np.unique(last):
        ids = np.flatnonzero(last == item)
        ids = ids[np.argsort(ranks[ids], kind="stable")[:_FEATURES]]
        features = np.array([holds[lines[i, : itemsets.lengths[i] - 1]].all(axis=0) for i in ids])
        holds[item] = random.random(itemsets.rows) < _chances(features, shares[ids])
    items, rows = np.nonzero(holds)
    return Dataset.from_pairs(itemsets.names, itemsets.rows, rows, items)


def _chances(features: Bools, shares: Floats) -> Floats:
    """The least informative chance for each row that gives about these shares among each feature's rows."""
    matrix = features.astype(np.float64)
    wanted, weights = shares * matrix.sum(axis=1), np.zeros(len(shares))
    chances = np.full(matrix.shape[1], 0.5)
    for _ in range(_NEWTON_STEPS):
        curvature = (matrix * (chances * (1 - chances))) @ matrix.T + np.eye(len(shares))
        step = np.linalg.solve(curvature, wanted - matrix @ chances - weights)
        weights += step / max(1.0, np.abs(step @ matrix).max() / 3)
        chances = 1 / (1 + np.exp(-weights @ matrix))
    return chances
