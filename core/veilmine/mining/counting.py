"""Counts candidates in one data set, and mines it."""

from collections.abc import Callable
from math import comb

import numpy as np

from veilmine.arrays import Bools, Ints, Words
from veilmine.data.dataset import Dataset
from veilmine.mining import kernels
from veilmine.mining.itemsets import Itemsets
from veilmine.mining.options import MiningOptions
from veilmine.mining.search import Search
from veilmine.threads import in_threads, shares

OnProgress = Callable[[str, int, int | None], None]
"""Takes what is being done, how much of it is done, and the total if that is known."""

_WORDS_IN_CACHE = 1 << 15
# Compiled loops take rows 32,768 at a time, so that every item's share of them stays in the cache.
_BLOCK_WORDS = 512
_WORDS_BETWEEN_REPORTS = 1 << 30
# Work is measured in words of a bitmap intersection. Listing one of a row's pairs costs this many.
_PAIR_COST = 8
# Less work than this is done in a blink by NumPy, and so never waits for a loop's first compilation.
COMPILED_ABOVE = 60_000_000


def mine(data: Dataset, options: MiningOptions, report: OnProgress | None = None) -> Itemsets:
    search, counter = Search(data.names, options), LocalCounter(data, report)
    min_count = options.min_count(data.rows)
    for batch in search:
        counts = counter.count(batch.candidates)
        frequent = counts >= min_count
        batch.answer(frequent, counts[frequent])
    return search.itemsets(data.rows)


class LocalCounter:
    def __init__(self, data: Dataset, report: OnProgress | None = None) -> None:
        self._data = data
        self._report = report or (lambda label, done, total: None)
        self._words = -(-data.rows // 64)
        self._bitmaps: Words = np.zeros((0, 0), dtype=np.uint64)
        self._line_of = np.full(len(data.names), -1, dtype=np.int32)
        self._work = 0

    def count(self, candidates: Ints) -> Ints:
        """How many rows hold each line of ascending items. Quickest when equal prefixes are adjacent."""
        data, length = self._data, candidates.shape[-1]
        if not len(candidates) or not data.rows:
            return np.zeros(len(candidates), dtype=np.int64)
        if length == 1:
            return data.item_counts[candidates[:, 0]]
        label = f"Counting itemsets of {length} items"
        self._report(label, 0, len(candidates))
        used = np.zeros(len(data.names), dtype=bool)
        used[candidates] = True
        self._work += candidates.size * self._words
        compiled = self._work > COMPILED_ABOVE
        if compiled and length == 2 and self._has_few_pairs(used, len(candidates)):
            return _count_pairs(data, _ranks(used), candidates)
        if (self._line_of[used] < 0).any():
            self._line_of, self._bitmaps = _ranks(used), data.bitmaps(np.flatnonzero(used))
        intersect = _intersect_compiled if compiled else _intersect
        counts = np.empty(len(candidates), dtype=np.int64)
        step = max(1, (_WORDS_BETWEEN_REPORTS if compiled else _WORDS_IN_CACHE) // self._words)
        for start in range(0, len(candidates), step):
            lines = self._line_of[candidates[start : start + step]]
            counts[start : start + step] = intersect(self._bitmaps, lines)
            self._report(label, start + len(lines), len(candidates))
        return counts

    def _has_few_pairs(self, used: Bools, candidates: int) -> bool:
        """Sparse rows hold so few pairs that listing them is quicker than intersecting the candidates."""
        data = self._data
        share = data.item_counts[used].sum() / max(1, len(data.entries))
        pairs = int(share**2 * (data.lengths.astype(np.int64) ** 2).sum()) // 2
        return comb(int(used.sum()), 2) <= 4 * candidates and pairs * _PAIR_COST < candidates * self._words


def _ranks(used: Bools) -> Ints:
    """Each used item's place among the used ones, and -1 for the rest."""
    return np.where(used, np.cumsum(used, dtype=np.int32) - 1, -1)


def _count_pairs(data: Dataset, rank: Ints, candidates: Ints) -> Ints:
    smaller, larger = rank[candidates[:, 0]], rank[candidates[:, 1]].astype(np.int64)
    cells = larger * (larger - 1) // 2 + smaller

    def count(rows: slice) -> Ints:
        held, triangle = np.empty(len(rank) + 1, np.uint64), np.zeros(comb(int(rank.max()) + 1, 2), np.int32)
        kernels.fill_triangle(data.starts[rows.start : rows.stop + 1], data.entries, rank, held, triangle)
        return triangle[cells]

    return sum(in_threads(count, shares(data.rows)), np.zeros(len(cells), dtype=np.int64))


def _intersect(bitmaps: Words, candidates: Ints) -> Ints:
    counts: Ints = np.bitwise_count(np.bitwise_and.reduce(bitmaps[candidates.T])).sum(axis=1, dtype=np.int32)
    return counts


def _intersect_compiled(bitmaps: Words, candidates: Ints) -> Ints:
    counts = np.zeros(len(candidates), dtype=np.int64)

    def count(share: slice) -> None:
        prefixes = np.empty((candidates.shape[1], _BLOCK_WORDS), dtype=np.uint64)
        kernels.count_intersections(bitmaps, candidates[share], prefixes, counts[share])

    in_threads(count, shares(len(candidates)))
    return counts
