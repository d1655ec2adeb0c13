"""What hiding could damage: rules that hold and should stay, and rules that nearly hold and should not."""

from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from veilmine.arrays import Bools, Floats, Ints
from veilmine.errors import LimitError
from veilmine.hiding.default.tableau import NEVER, Stakes
from veilmine.hiding.goal import Pattern
from veilmine.hiding.joint.plan import FRAGILITY_EDGES, Plan
from veilmine.hiding.lattices import count_lines, lines_of, pair_keys, renumber, with_supersets
from veilmine.hiding.problem import Problem
from veilmine.mining.counting import mine
from veilmine.mining.itemsets import Itemsets, Lattice
from veilmine.mining.rules import Rules, generate_rules

_ITEMSET_WEIGHT = 0.05
_TIE = 1e-6


@dataclass(frozen=True, eq=False)
class AtStake:
    lines: Ints
    """The itemsets that `stakes` numbers, over the data's items."""
    stakes: Stakes
    doubt: float
    """How many rows the slacks may be out by. Zero unless they are estimates of a pooling's."""


def at_stake(problem: Problem, reach: Fraction) -> AtStake:
    """`reach` is how far below the support an itemset may be, and still become frequent."""
    goal, data = problem.goal, problem.data
    if problem.shared:
        lattice, plan = problem.shared
        lines = renumber(lines_of(lattice, np.arange(len(lattice))), data.find(lattice.names))
        itemsets = Itemsets(lattice.names, lattice.levels, 0, False, data.rows, count_lines(data, lines))
    else:
        itemsets = _widened(problem, reach)
        lines = lines_of(itemsets, np.arange(len(itemsets)))
    floor = Fraction(0) if problem.shared else goal.mining.min_confidence / 2
    rules = generate_rules(itemsets, replace(goal.agreed, min_confidence=floor))
    rules = rules[~goal.covers(rules)]
    support, confidence = float(goal.mining.min_support), float(goal.mining.min_confidence)
    over_support = itemsets.counts.astype(np.float64) - support * data.rows
    over_confidence = rules.counts - confidence * rules.antecedent_counts
    if problem.shared:
        holds = np.isin(
            pair_keys(rules.whole, rules.antecedent), pair_keys(plan.kept_whole, plan.kept_antecedent)
        )
        support_slack, confidence_slack, doubt = _pooled_slacks(problem, lattice, plan, rules, holds)
        doomed = with_supersets(lattice, plan.whole[~plan.by_confidence])
    else:
        # Half a row puts the threshold midway between the counts that do and do not reach it.
        support_slack = itemsets.counts.astype(np.float64) - goal.mining.min_count(data.rows) + 0.5
        support_slack = over_support + _TIE if problem.withholds else support_slack
        confidence_slack, doubt = over_confidence + _TIE, 0.0
        holds = (support_slack[rules.whole] > 0) & (confidence_slack > 0)
        doomed = np.zeros(len(itemsets), dtype=bool)
    weight = np.where(holds, _weights(problem, rules), -1.0) * ~doomed[rules.whole]
    sets = np.flatnonzero((support_slack > 0) & ~goal.covers_itemsets(itemsets) & ~doomed)
    whole = np.concatenate([rules.whole, sets])
    stakes = Stakes(
        whole,
        np.concatenate([rules.antecedent, sets]),
        (support_slack - over_support)[whole],
        np.concatenate([confidence_slack - over_confidence, np.full(len(sets), NEVER)]),
        np.concatenate([weight, np.full(len(sets), _ITEMSET_WEIGHT)]),
        support,
        confidence,
    )
    return AtStake(
        lines, select(stakes, np.flatnonzero((stakes.weight != 0) & (lines[whole, 0] >= 0))), doubt
    )


def select(stakes: Stakes, which: Ints) -> Stakes:
    return Stakes._make(part[which] if isinstance(part, np.ndarray) else part for part in stakes)


def _widened(problem: Problem, reach: Fraction) -> Itemsets:
    if reach <= problem.goal.margin:
        return problem.itemsets
    options = problem.goal.mining.less(reach)
    try:
        return mine(problem.data, replace(options, max_candidates=3 * problem.itemsets.candidates + 10_000))
    except LimitError:
        return problem.itemsets


def _weights(problem: Problem, rules: Rules) -> Floats:
    weights = np.ones(len(rules))
    for text, weight in problem.options.keep:
        weights[Pattern.parse(text).covers_rules(rules, longer=False)] = weight
    return weights


def _pooled_slacks(
    problem: Problem, lattice: Lattice, plan: Plan, rules: Rules, holds: Bools
) -> tuple[Floats, Floats, float]:
    """This part's share of the pooled slacks: its own, drawn into the range that the plan allows."""
    mining, rows, counts = problem.goal.mining, problem.data.rows, rules.itemsets.counts.astype(np.float64)
    least, confidence = float(mining.min_support) * rows, float(mining.min_confidence)
    low, high = np.full(len(lattice), 1 - float(problem.goal.margin)), np.full(len(lattice), np.inf)
    if len(plan.fragility):
        edges = np.array([1 - float(problem.goal.margin), *FRAGILITY_EDGES, np.inf])
        low, high = edges[plan.fragility], edges[plan.fragility + 1]
    low[plan.kept_whole] = np.maximum(low[plan.kept_whole], 1)
    noise = np.sqrt(1 + np.maximum(counts, least) * (1 - counts / rows) * 2 / 3)
    support_slack = _within(counts - least, noise, (low - 1) * least, (high - 1) * least)
    own = rules.counts - confidence * rules.antecedent_counts
    variance = rules.counts * (1 - confidence) ** 2 + (rules.antecedent_counts - rules.counts) * confidence**2
    frequent = low[rules.whole] >= 1
    bounds = np.where(holds, 0, -np.inf), np.where(holds | ~frequent, np.inf, 0)
    return (
        support_slack,
        _within(own, np.sqrt(1 + variance * 2 / 3), *bounds),
        float(np.median(noise)) if len(noise) else 0.0,
    )


def _within(guess: Floats, noise: Floats, low: Floats, high: Floats) -> Floats:
    """About the mean of a normal variable that is known to lie in a range."""
    middle = np.clip(guess, low, high)
    start, stop = np.maximum(low, middle - 2.5 * noise), np.minimum(high, middle + 2.5 * noise)
    points = start[:, None] + (stop - start)[:, None] * np.linspace(0.1, 0.9, 5)
    surprise = ((points - guess[:, None]) / noise[:, None]) ** 2 / 2
    mean: Floats = np.average(points, axis=1, weights=np.exp(surprise.min(axis=1, keepdims=True) - surprise))
    return mean
