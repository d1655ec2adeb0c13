"""What one file must satisfy: each sensitive rule and longer version in it, with the routes open to it."""

from dataclasses import dataclass, fields, replace
from fractions import Fraction
from typing import Any, Self

import numpy as np

from veilmine.arrays import Bools, Floats, Ints
from veilmine.data.dataset import Dataset
from veilmine.errors import LimitError
from veilmine.hiding.goal import Goal, matching
from veilmine.hiding.joint.plan import Plan
from veilmine.hiding.lattices import (
    PAD,
    count_lines,
    holds_any,
    lines_of,
    pair_keys,
    renumber,
    stack,
    translate,
)
from veilmine.hiding.rows import bitmaps_of_any, unpack
from veilmine.mining.counting import LocalCounter
from veilmine.mining.itemsets import Itemsets, Lattice
from veilmine.mining.options import MiningOptions
from veilmine.mining.search import Search
from veilmine.mining.syntax import IMPLIES, format_items

Shared = tuple[Lattice, Plan]

# Where the user capped the length, more longer versions than this are cut off by support, not listed.
_CANDIDATES_UNDER_A_CAP = 500_000


@dataclass(frozen=True, eq=False)
class Targets:
    """One rule a line, as padded items. A sensitive itemset has an empty antecedent."""

    whole: Ints
    antecedent: Ints
    counts: Ints
    antecedent_counts: Ints
    by_support: Bools
    by_confidence: Bools
    """Which routes are open. One is enough."""

    def __len__(self) -> int:
        return len(self.whole)

    def __getitem__(self, which: Bools | Ints) -> "Targets":
        return Targets(*(getattr(self, field.name)[which] for field in fields(self)))

    def __add__(self, other: Self) -> "Targets":
        pairs = [(getattr(self, field.name), getattr(other, field.name)) for field in fields(self)]
        joined: list[Any] = [stack(pair) if pair[0].ndim == 2 else np.concatenate(pair) for pair in pairs]
        return Targets(*joined)

    @property
    def consequent(self) -> Ints:
        """The rest of each whole, with padding among it."""
        return np.where((self.whole[:, :, None] == self.antecedent[:, None, :]).any(axis=2), PAD, self.whole)

    def unmet(self, guard: MiningOptions, rows: int) -> Bools:
        p, q = guard.confidence_ratio(rows)
        rare = self.by_support & (self.counts < guard.min_count(rows))
        weak = self.by_confidence & (q * self.counts < p * self.antecedent_counts)
        unmet: Bools = ~(rare | weak) & (self.counts > 0)
        return unmet

    def by_any_route(self) -> "Targets":
        """As a miner sees them, who knows of no plan and no cut."""
        return replace(
            self, by_support=np.ones(len(self), dtype=bool), by_confidence=self.antecedent[:, 0] != PAD
        )

    def rows_to_withhold(self, guard: MiningOptions, rows: int) -> Floats:
        """About how many of its rows each target must lose, by the nearest open route."""
        needs = self.counts.astype(np.float64)
        for is_open, share, base in [
            (self.by_support, float(guard.min_support), np.full(len(self), rows)),
            (self.by_confidence, float(guard.min_confidence), self.antecedent_counts),
        ]:
            if share < 1:
                needs = np.where(
                    is_open, np.minimum(needs, (self.counts - share * base) / (1 - share) + 1), needs
                )
        return needs

    def longer(self, goal: Goal, names: tuple[str, ...]) -> Bools:
        """Which are only longer versions of what the goal's lines name."""
        rest = self.consequent
        named = np.zeros(len(self), dtype=bool)
        for line in goal.patterns:
            sides = (line.antecedent, line.consequent) if line.consequent else ((), line.antecedent)
            fits = np.ones(len(self), dtype=bool)
            for items, terms in zip((self.antecedent, rest), sides, strict=True):
                matches = np.array([matching(term, names) for term in terms], bool).reshape(
                    len(terms), len(names)
                )
                fits &= ~holds_any(items, matches.sum(axis=0) == 0)
                fits &= np.all([holds_any(items, matched) for matched in matches], axis=0)
            named |= fits
        return ~named

    def sides(self, target: int) -> tuple[list[int], list[int]]:
        left = [item for item in self.antecedent[target].tolist() if item != PAD]
        return left, [item for item in self.whole[target].tolist() if item != PAD and item not in left]

    def text(self, target: int, names: tuple[str, ...]) -> str:
        return IMPLIES.join(format_items(names[i] for i in side) for side in self.sides(target) if side)


def find_targets(
    data: Dataset, goal: Goal, shared: Shared | None = None, reach: Fraction = Fraction(0)
) -> Targets:
    """The sensitive things with enough support to be mined, or within the share `reach` of it."""
    guard = goal.guard.less(reach)
    # Every longer version contains a version of this length, and is no more frequent than that one.
    shortest_cut = max((len(line.antecedent or line.terms) for line in goal.patterns), default=0)
    shortest_cut += guard.max_consequent
    if shared:
        lattice, plan = shared
        cut = max(len(lattice.levels) + 1, shortest_cut)
        itemsets = mine_sensitive(data, goal, replace(guard, max_length=cut))
        rules, ids = goal.candidates(itemsets), translate(itemsets, lattice)
        keys = pair_keys(ids[rules.whole], ids[rules.antecedent])
        unlisted = ~np.isin(keys, pair_keys(plan.whole, plan.antecedent))
        by_support = targets_among(goal, itemsets, rules.whole[unlisted], rules.antecedent[unlisted], 0)
        return _from_plan(data, lattice, plan) + by_support
    if goal.mining.max_length:
        guard = replace(guard, max_candidates=min(guard.max_candidates, _CANDIDATES_UNDER_A_CAP))
    try:
        itemsets = mine_sensitive(data, goal, guard)
        cut = len(itemsets.levels) + 1
    except LimitError:
        if not goal.mining.max_length:
            raise
        cut = max(goal.mining.max_length, shortest_cut)
        itemsets = mine_sensitive(data, goal, replace(goal.guard.less(reach), max_length=cut))
    rules = goal.candidates(itemsets)
    return targets_among(goal, itemsets, rules.whole, rules.antecedent, cut)


def mine_sensitive(data: Dataset, goal: Goal, options: MiningOptions) -> Itemsets:
    """The frequent itemsets that can be part of something sensitive, with their counts in all the rows."""
    least = options.min_count(data.rows)
    scopes = []
    terms = list({term: None for line in goal.patterns for term in line.terms})
    holders = dict(
        zip(terms, bitmaps_of_any(data, [matching(term, data.names) for term in terms]), strict=True)
    )
    for line in goal.patterns:
        matches = [matching(term, data.names) for term in line.terms]
        fits = np.bitwise_and.reduce([holders[term] for term in line.terms])
        rows = data.take(np.flatnonzero(unpack(fits, data.rows)))
        items = rows.item_counts >= least
        if (goal.literal or not line.consequent) and rows.rows:
            items &= np.any(matches, axis=0)
        if items.any():
            scopes.append((LocalCounter(rows), items))
    search, counter = Search(data.names, options), LocalCounter(data)
    for batch in search:
        wanted = np.zeros(len(batch.candidates), dtype=bool)
        for scope, items in scopes:
            asked = np.flatnonzero(~wanted & items[batch.candidates].all(axis=1))
            wanted[asked] = scope.count(batch.candidates[asked]) >= least
        batch.answer(wanted, counter.count(batch.candidates[wanted]))
    return search.itemsets(data.rows)


def targets_among(goal: Goal, itemsets: Itemsets, whole: Ints, antecedent: Ints, cut: int) -> Targets:
    """These rules, and the sensitive itemsets. Rules of `cut` items or more must go by support."""
    counts, sets = itemsets.counts, np.flatnonzero(goal.covers_itemsets(itemsets))
    everything = np.concatenate([whole, sets])
    return Targets(
        lines_of(itemsets, everything),
        stack([lines_of(itemsets, antecedent), np.full((len(sets), 1), PAD, dtype=np.int32)]),
        counts[everything],
        np.concatenate([counts[antecedent], np.full(len(sets), itemsets.rows)]),
        np.ones(len(everything), dtype=bool),
        np.concatenate([itemsets.lengths[whole] < cut, np.zeros(len(sets), dtype=bool)]),
    )


def _from_plan(data: Dataset, lattice: Lattice, plan: Plan) -> Targets:
    items = data.find(lattice.names)
    whole, antecedent = (renumber(lines_of(lattice, ids), items) for ids in (plan.whole, plan.antecedent))
    counts = count_lines(data, whole), count_lines(data, antecedent)
    return Targets(whole, antecedent, *counts, ~plan.by_confidence, plan.by_confidence)[whole[:, 0] >= 0]
