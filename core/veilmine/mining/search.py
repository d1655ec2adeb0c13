"""The level-wise miner (Apriori). It proposes candidates and takes verdicts; it never sees a row.

    search = Search(names, options)
    for batch in search:
        batch.answer(verdicts)

Whoever can answer drives it: the local counter, a secure sum, a scalar product, or a record of verdicts.
"""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field
from math import comb

import numpy as np

from veilmine.arrays import Bools, Ints, ranges, runs_within
from veilmine.errors import LimitError
from veilmine.mining.itemsets import Itemsets, Lattice, Level
from veilmine.mining.options import MiningOptions
from veilmine.mining.scope import Scope

_JOINS_AT_ONCE = 1 << 20
# Smaller levels cost less to count than a search for a blow-up costs in round trips.
_PROBE_ABOVE = 50_000
_PROBE_ITEMS = 128


@dataclass(eq=False)
class Batch:
    candidates: Ints
    """One itemset a line, all of one length, items ascending, lines in lexicographic order."""
    frequent: Bools = field(init=False)
    counts: Ints | None = field(init=False)

    def answer(self, frequent: Bools, counts: Ints | None = None) -> None:
        """Takes a verdict for each candidate and, where they may be known, the frequent ones' counts."""
        self.frequent, self.counts = frequent, counts


class Search:
    def __init__(self, names: Sequence[str], options: MiningOptions) -> None:
        self._names = tuple(names)
        self._options = options
        self._scope = Scope(self._names, options)
        self._levels: list[Level] = []
        self._counts: list[Ints | None] = []
        self._candidates = 0
        self._capped = False

    def __iter__(self) -> Iterator[Batch]:
        singles = np.flatnonzero(self._scope.searched).astype(np.int32)[:, None]
        candidates, probe_above = Level(singles, np.zeros_like(singles)), _PROBE_ABOVE
        while len(candidates):
            batch = yield from (self._ask_anchored_first if self._scope.anchored else self._ask)(candidates)
            level = candidates.keep(batch.frequent)
            if not len(level):
                return
            self._levels.append(level)
            self._counts.append(batch.counts)
            if len(self._levels) == self._options.max_length:
                self._capped = any(len(self._scope.admitted(part)) for part in _extensions(level))
                return
            candidates = self._next_level(level)
            if len(candidates) > probe_above:
                probe_above = 2 * len(candidates)
                yield from self._probe(level)

    def lattice(self) -> Lattice:
        return Lattice(self._names, tuple(self._levels), self._candidates, self._capped)

    def itemsets(self, rows: int) -> Itemsets:
        counts = [level for level in self._counts if level is not None]
        if len(counts) != len(self._levels):
            raise ValueError("Some verdicts came without counts.")
        flat = np.concatenate([np.zeros(0, np.int64), *counts])
        return Itemsets(self._names, tuple(self._levels), self._candidates, self._capped, rows, flat)

    def _ask(self, candidates: Level) -> Generator[Batch, None, Batch]:
        self._candidates += len(candidates)
        batch = Batch(candidates.items)
        if len(candidates):
            yield batch
        else:
            batch.answer(np.zeros(0, dtype=bool), np.zeros(0, dtype=np.int64))
        return batch

    def _ask_anchored_first(self, candidates: Level) -> Generator[Batch, None, Batch]:
        """Asks about itemsets with a consequent item, then about the others that could still gain one."""
        anchored = self._scope.following[candidates.items].sum(axis=1) > 0
        frequent = np.zeros(len(candidates), dtype=bool)
        first = yield from self._ask(candidates.keep(anchored))
        frequent[anchored] = first.frequent
        hopeful = ~anchored & self._scope.could_gain_anchor(candidates, frequent)
        second = yield from self._ask(candidates.keep(hopeful))
        frequent[hopeful] = second.frequent
        counts = None
        if first.counts is not None and second.counts is not None:
            counts = np.empty(int(frequent.sum()), dtype=np.int64)
            counts[anchored[frequent]], counts[hopeful[frequent]] = first.counts, second.counts
        both = Batch(candidates.items)
        both.answer(frequent, counts)
        return both

    def _next_level(self, level: Level) -> Level:
        room = self._options.max_candidates - self._candidates
        if len(self._levels) == 1 and comb(len(level), 2) > room:
            raise self._over_budget()
        parts = []
        for part in map(self._scope.admitted, _extensions(level)):
            room -= len(part)
            if room < 0:
                raise self._over_budget()
            parts.append(part)
        return Level(np.concatenate([p.items for p in parts]), np.concatenate([p.subsets for p in parts]))

    def _probe(self, level: Level) -> Iterator[Batch]:
        """Looks greedily for one frequent itemset so long that its subsets alone pass the budget.

        That ends a blow-up before millions of candidates are counted. It reveals nothing new, since every
        verdict follows from the finished result.
        """
        uses = np.bincount(level.items.ravel(), minlength=len(self._names))
        chosen: list[int] = []
        open_items = np.flatnonzero(uses)
        while self._too_many_subsets(len(chosen) + len(open_items)):
            # Starting from a consequent item keeps every subset within the scope.
            choice = open_items
            if self._scope.anchored and not chosen:
                choice = open_items[self._scope.following[open_items]]
            if not len(choice):
                return
            chosen.append(choice[np.argmax(uses[choice])])
            if self._too_many_subsets(len(chosen)):
                raise self._over_budget()
            open_items = open_items[(open_items != chosen[-1]) & ~self._scope.rationed[open_items]]
            if not len(open_items):
                return
            open_items = np.sort(open_items[np.argsort(-uses[open_items], kind="stable")[:_PROBE_ITEMS]])
            lines = np.column_stack([np.tile(chosen, (len(open_items), 1)), open_items])
            batch = Batch(np.sort(lines, axis=1).astype(np.int32))
            yield batch
            open_items = open_items[batch.frequent]

    def _too_many_subsets(self, length: int) -> bool:
        """Never under a low cap on length: the probe must not ask about what the result would leave out."""
        return min(length, self._options.max_length or length) >= self._options.max_candidates.bit_length()

    def _over_budget(self) -> LimitError:
        return LimitError.for_all(
            f"This search needs more than {self._options.max_candidates:,} candidate itemsets. "
            "Raise --min-support, set --max-length, mine fewer --columns, or drop values that nearly every "
            "row has (such as --ignore-value No --ignore-value None). --max-candidates raises the limit."
        )


def _extensions(level: Level) -> Iterator[Level]:
    """Joins itemsets that share all but their last item, and keeps those whose subsets are all frequent."""
    prefixes, last_items = level.subsets[:, -1], level.items[:, -1].copy()
    lines = np.arange(len(level), dtype=np.int32)
    later_siblings = np.searchsorted(prefixes, prefixes, side="right") - lines - 1
    for run in runs_within(later_siblings, _JOINS_AT_ONCE):
        left = np.repeat(lines[run], later_siblings[run])
        right = ranges(lines[run] + 1, later_siblings[run])
        subsets: list[Ints] = []
        for dropped in range(level.items.shape[1] - 1):
            found = level.find(level.subsets[:, dropped][left], last_items[right])
            alive = found >= 0
            left, right, *subsets = (column[alive] for column in (left, right, *subsets, found))
        yield Level(
            np.column_stack([level.items.take(left, axis=0), last_items[right]]),
            np.stack([*subsets, right, left], axis=1, dtype=np.int32),
        )
