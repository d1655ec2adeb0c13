"""Counting when each site holds some of the rows: count locally, then sum in secret."""

from collections.abc import Awaitable, Callable, Sequence
from fractions import Fraction

import numpy as np

from veilmine.arrays import Bools, Ints, Words
from veilmine.data.dataset import Dataset
from veilmine.mining.counting import LocalCounter
from veilmine.protocols.discovery import discover_items
from veilmine.protocols.gate import Gate, Threshold
from veilmine.protocols.joint import Vocabulary

Sum = Callable[[Ints, int], Awaitable[Words]]
Count = Callable[[Sequence[str], Ints], Awaitable[Ints]]
"""How many of the site's rows hold each candidate, whose items are places in these names."""


class HorizontalCounter:
    def __init__(self, gate: Gate, add_up: Sum, data: Dataset, count: Count | None = None) -> None:
        """With `count`, the rows lie elsewhere, and only the totals of `data` are used."""
        self._gate, self._add_up, self._data, self._count = gate, add_up, data, count or self._count_here
        self._names: Sequence[str] = ()
        self._local: LocalCounter | None = None

    async def rows(self, bound: int) -> Words:
        return await self._add_up(np.array([self._data.rows]), bound)

    async def frequent_items(self, support: Fraction, threshold: Threshold) -> list[list[str]]:
        async def test(counts: Ints) -> Bools:
            return await self._gate.reaches(await self._add_up(counts, threshold.bound), threshold)

        salt = await self._gate.seat.common_salt()
        return [await discover_items(self._data, support, salt, test, self._gate.above_zero)]

    async def count(self, vocabulary: Vocabulary, candidates: Ints, threshold: Threshold) -> Words:
        return await self._add_up(await self._count(vocabulary.names, candidates), threshold.bound)

    async def _count_here(self, names: Sequence[str], candidates: Ints) -> Ints:
        if not self._local or self._names != names:
            self._names, self._local = names, LocalCounter(self._data.project(names))
        return self._local.count(candidates)
