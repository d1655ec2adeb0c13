"""One pass of the scalar product, as the multiplying site keeps it: a ciphertext for each row."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np

from veilmine.arrays import Bools, Bytes, Words
from veilmine.crypto.numbers import Big, from_lines
from veilmine.crypto.paillier import PublicKey
from veilmine.crypto.products import by_label, subset_products
from veilmine.crypto.ring import Ring
from veilmine.protocols.columns import Columns, Part
from veilmine.protocols.workers import Workers

T = TypeVar("T")
_ROWS_A_TASK = 1 << 15
_PARTS_A_TASK = 60


class EncryptedRows:
    """Rows that are alike on this side are merged, once, for all later levels."""

    def __init__(self, workers: Workers, columns: Columns, key: PublicKey) -> None:
        self._workers, self._columns, self._ring = workers, columns, key.ring
        self._rows = np.empty((columns.rows, *key.ring.one.shape), dtype=np.uint64)
        self._items: set[int] | None = None
        self._merged, self._examples = self._rows, np.arange(columns.rows)

    async def put(self, start: int, lines: Bytes) -> None:
        tasks = np.array_split(lines, -(-len(lines) // 2048))
        batches = await self._workers.each(partial(_from_wire, self._ring), tasks)
        np.concatenate(batches, out=self._rows[start : start + len(lines)])

    async def products(self, parts: list[Part]) -> list[Big]:
        """For each part, the product of the rows that hold it."""
        items = {item for part in parts for item in part}
        if self._items is None or not items <= self._items:
            await self._merge(items)
        blocks = _even_slices(len(self._examples), _ROWS_A_TASK)
        jobs = [(some, block) for block in blocks for some in _even_slices(len(parts), _PARTS_A_TASK)]
        tasks = ((self._merged[block], self._marks(parts[some], block)) for some, block in jobs)
        found = await self._workers.each(partial(_call, subset_products, self._ring), tasks)
        picks = np.arange(len(parts))[:, None] + len(parts) * np.arange(len(blocks))
        return self._ring.numbers(self._ring.products(np.concatenate(found), picks))

    def _marks(self, parts: list[Part], block: slice) -> Bools:
        rows = self._examples[block]
        marks: Bools = self._columns.holding(parts, int(rows[0]), int(rows[-1]) + 1)[rows - rows[0]]
        return marks

    async def _merge(self, items: set[int]) -> None:
        self._items, self._merged, self._examples = items, self._rows, np.arange(len(self._rows))
        labels = np.zeros(len(self._rows), dtype=np.int64)
        parts: list[Part] = [(), *((item,) for item in items)]
        for start in range(0, len(parts), 24):
            bits = self._columns.holding(parts[start : start + 24], 0, len(labels))
            patterns = labels << 24 | bits @ (1 << np.arange(bits.shape[1], dtype=np.int32))
            _, examples, labels = np.unique(patterns, return_index=True, return_inverse=True)
            if len(examples) > len(labels) // 4:
                return
        # Each class goes by its first row. In that order, few classes span two tasks.
        order = np.argsort(firsts := examples[labels])
        blocks = (order[block] for block in _even_slices(len(order), _ROWS_A_TASK // 2))
        tasks = ((self._rows[rows], firsts[rows]) for rows in blocks)
        found = await self._workers.each(partial(_call, by_label, self._ring), tasks)
        self._merged, self._examples = by_label(self._ring, *map(np.concatenate, zip(*found, strict=True)))


def _from_wire(ring: Ring, lines: Bytes) -> Words:
    return ring.batch(from_lines(lines))


def _call(work: Callable[..., T], ring: Ring, task: tuple[Any, ...]) -> T:
    return work(ring, *task)


def _even_slices(count: int, most: int) -> list[slice]:
    size = -(-count // -(-count // most))
    return [slice(at, at + size) for at in range(0, count, size)]
