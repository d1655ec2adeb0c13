"""Small operations on rows. A *cell* is a row's number and an item in one integer: `row << 32 | item`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from veilmine.arrays import Bools, Ints, Words
from veilmine.data.dataset import Dataset, Sanitized
from veilmine.hiding.lattices import PAD


def cells_of(data: Dataset) -> Ints:
    return np.repeat(np.arange(data.rows, dtype=np.int64) << 32, data.lengths) | data.entries


def with_cells(data: Dataset, cells: Ints) -> Dataset:
    """As many rows, over the same items, that hold these ascending cells."""
    starts = np.searchsorted(cells, np.arange(data.rows + 1) << 32)
    return replace(data, starts=starts, entries=cells.astype(np.int32))


def in_one_only(cells: Ints, others: Ints) -> Ints:
    """`np.setxor1d` of distinct cells, with a sort that merges ascending runs."""
    both = np.concatenate([cells, others])
    both.sort(kind="stable")
    differs = np.ones(len(both) + 1, dtype=bool)
    differs[1:-1] = both[1:] != both[:-1]
    single: Ints = both[differs[1:] & differs[:-1]]
    return single


def changed_cells(data: Dataset, sanitized: Sanitized) -> Ints:
    """Those in only one of the two. Invented rows are numbered after the real ones."""
    kept, after = sanitized.kept, sanitized.data
    rows = np.where(kept < 0, data.rows + np.arange(len(kept)), kept).astype(np.int64)
    return in_one_only(cells_of(data), np.repeat(rows << 32, after.lengths) | after.entries)


def without_rows(state: Sanitized, rows: Ints) -> Sanitized:
    if not len(rows):
        return state
    data, stays = state.data, np.ones(state.data.rows, dtype=bool)
    stays[rows] = False
    starts, entries = np.append(0, np.cumsum(data.lengths[stays])), data.entries[stays.repeat(data.lengths)]
    return Sanitized(state.kept[stays], replace(data, starts=starts, entries=entries))


def rows_with_any(data: Dataset, marked: Bools) -> Bools:
    found = np.zeros(data.rows, dtype=bool)
    found[data.row_ids[marked[data.entries]]] = True
    return found


def bitmaps_of_any(data: Dataset, groups: Sequence[Bools]) -> list[Words]:
    """For each group of items, a bitmap of the rows that hold any of them."""
    singles = np.unique([group.argmax() for group in groups if group.sum() == 1]).astype(np.int64)
    # One pass over the data serves all the groups of one item, which are most.
    bitmaps = data.bitmaps(singles)
    return [
        bitmaps[np.searchsorted(singles, group.argmax())]
        if group.sum() == 1
        else pack(rows_with_any(data, group))
        for group in groups
    ]


def pack(marked: Bools) -> Words:
    return np.packbits(np.pad(marked, (0, -len(marked) % 64)), bitorder="little").view(np.uint64)


def unpack(bitmap: Words, count: int) -> Bools:
    return np.unpackbits(bitmap.view(np.uint8), count=count, bitorder="little").astype(bool)


def rows_holding(data: Dataset, lines: Ints) -> Bools:
    """Which rows hold all the items of at least one padded line."""
    items = np.setdiff1d(lines, [PAD])
    bitmaps = data.bitmaps(items)
    found = np.zeros(bitmaps.shape[1], dtype=np.uint64)
    for places in np.searchsorted(items, lines):
        found |= np.bitwise_and.reduce(bitmaps[places[places < len(items)]])
    return unpack(found, data.rows)


def fingerprints(data: Dataset, marks: Ints | None = None) -> Ints:
    """The sum of each row's items' random marks. Two different rows share one about once in 2**64."""
    marks = np.random.default_rng(0).integers(-(2**63), 2**63, len(data.names)) if marks is None else marks
    return np.diff(np.concatenate([[0], np.cumsum(marks[data.entries])])[data.starts])
