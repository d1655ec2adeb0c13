"""Rows as bitmaps that can be edited, and lists of itemsets whose counts follow the edits."""

from collections.abc import Iterable, Sequence

import numpy as np

from veilmine.arrays import Bools, Bytes, Floats, Ints
from veilmine.data.dataset import Dataset, Sanitized
from veilmine.hiding.lattices import PAD
from veilmine.hiding.rows import cells_of, in_one_only, with_cells

_CELLS_AT_ONCE = 1 << 22


class Grid:
    """Only the `tracked` items can be asked about or edited. Deleting rows does not renumber the rest."""

    def __init__(self, state: Sanitized, tracked: Bools) -> None:
        self.state, data = state, state.data
        self.size = data.rows
        """How many rows are left."""
        self.lengths = data.lengths.copy()
        self.edits = 0
        items = np.flatnonzero(tracked)
        bits = data.bitmaps(items).view(np.uint8)
        # The last line marks the rows that are left. It stands in for padding, which every row holds.
        present = np.packbits(np.arange(bits.shape[1] * 8) < data.rows, bitorder="little")
        self._bits = np.vstack([bits, present])
        self._line_of = np.full(len(tracked) + 1, len(items))
        self._line_of[items] = np.arange(len(items))
        self._flipped: list[Ints] = []
        self._watched: list[Sets] = []

    def count(self, items: Iterable[int]) -> int:
        return int(np.bitwise_count(self._intersection(items).view(np.uint64)).sum())

    def holds(self, items: Iterable[int]) -> Bools:
        """Which rows hold all of these items."""
        return np.unpackbits(self._intersection(items), count=len(self.lengths), bitorder="little").view(bool)

    def _intersection(self, items: Iterable[int]) -> Bytes:
        found: Bytes = np.bitwise_and.reduce(self._bits[self._line_of[[*items, -1]]])
        return found

    def cells(self, items: Sequence[int], rows: Ints) -> Bools:
        """A line for each item, and a column for each row."""
        return self._cells(self._line_of[list(items)], rows)

    def _cells(self, lines: Ints, rows: Ints) -> Bools:
        found: Bools = (self._bits[lines[:, None], rows >> 3] >> (rows & 7).astype(np.uint8) & 1).view(bool)
        return found

    def packed(self, lines: Ints, rows: Ints) -> Bytes:
        """For each padded line of items, a bit for each of these rows: whether it holds them all."""
        lines = self._line_of[np.minimum(lines, len(self._line_of) - 1)]
        used = np.zeros(len(self._bits), dtype=bool)
        used[lines] = True
        bits = np.packbits(self._cells(np.flatnonzero(used), rows), axis=1)
        first, *others = (np.cumsum(used) - 1)[lines.T]
        found: Bytes = bits[first]
        for places in others:
            found &= bits[places]
        return found

    def held(self, lines: Ints, rows: Ints) -> Bools:
        return np.unpackbits(self.packed(lines, rows), axis=1, count=len(rows)).view(bool)

    def tally(self, lines: Ints, rows: Ints) -> Ints:
        """How many of these rows hold each line."""
        counts: Ints = np.bitwise_count(self.packed(lines, rows)).sum(axis=1, dtype=np.int64)
        return counts

    def weigh(self, lines: Ints, rows: Ints, weights: Floats | Bools) -> Floats:
        """For each row, the summed weight of the lines that it holds. Weights may come in several lists."""
        counted = np.flatnonzero(weights.any(axis=0) if weights.ndim > 1 else weights)
        lines, factors = lines[counted], weights[..., counted].astype(np.float32)
        step = max(64, _CELLS_AT_ONCE // max(1, len(lines)))
        parts = [factors @ self.held(lines, rows[at : at + step]) for at in range(0, len(rows) or 1, step)]
        return np.concatenate(parts, axis=-1, dtype=np.float64)

    def watch(self, lines: Ints) -> "Sets":
        counts = [self.count(item for item in line if item != PAD) for line in lines.tolist()]
        self._watched.append(Sets(lines, np.array(counts, dtype=np.int64)))
        return self._watched[-1]

    def put(self, rows: Ints, item: int, *, present: bool) -> None:
        """Makes these distinct rows hold the item, or lack it."""
        rows = rows[self.cells([item], rows)[0] != present]
        if not len(rows):
            return
        if present:
            self._flip(rows, self._line_of[item])
        sign = 1 if present else -1
        for sets in self._watched:
            if len(ids := sets.containing(item)):
                sets.counts[ids] += sign * self.tally(sets.lines[ids], rows)
        if not present:
            self._flip(rows, self._line_of[item])
        self.lengths[rows] += sign
        self._flipped.append(rows.astype(np.int64) << 32 | item)

    def delete(self, rows: Ints) -> None:
        for sets in self._watched:
            sets.counts -= self.tally(sets.lines, rows)
        self._flip(rows, -1)
        self.size -= len(rows)

    def _flip(self, rows: Ints, line: int) -> None:
        np.bitwise_xor.at(self._bits[line], rows >> 3, (1 << (rows & 7)).astype(np.uint8))
        self.edits += len(rows)

    def changed_cells(self) -> Ints:
        """As `row << 32 | item`, ascending."""
        cells, flips = np.unique(np.concatenate([np.zeros(0, np.int64), *self._flipped]), return_counts=True)
        changed: Ints = cells[flips % 2 == 1]
        return changed

    def result(self) -> Sanitized:
        data: Dataset = self.state.data
        data = with_cells(data, in_one_only(cells_of(data), self.changed_cells()))
        left = np.flatnonzero(self.holds(()))
        return Sanitized(self.state.kept[left], data.take(left))


class Sets:
    """Padded lines of items, and how many rows hold each now."""

    def __init__(self, lines: Ints, counts: Ints) -> None:
        self.lines, self.counts = lines, counts
        self._containing: dict[int, Ints] = {}

    def __len__(self) -> int:
        return len(self.lines)

    def containing(self, item: int) -> Ints:
        if item not in self._containing:
            self._containing[item] = np.flatnonzero(having(self.lines, [item])[0])
        return self._containing[item]


def having(lines: Ints, items: Sequence[int]) -> Bools:
    """For each item, which of the lines have it."""
    return np.array([(lines == item).any(axis=1) for item in items], dtype=bool).reshape(
        len(items), len(lines)
    )
