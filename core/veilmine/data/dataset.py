"""Rows as sets of items: the one form that mining, hiding and the protocols work on."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from veilmine.arrays import Bools, Ints, Words, ranges
from veilmine.data import kernels
from veilmine.threads import in_threads, shares

COMPILED_ABOVE = 500_000
"""Fewer cells than this are read in a blink without compiled loops, and never wait for their compilation."""

WHOLE = r"(-?(?:0|[1-9][0-9]*))(?:\.0+|,00?)?"
"""`4`, `4.0`, or `4,0` with a decimal comma; not `007`, nor `4,000`."""
_WHOLE_ITEM = re.compile(f"(.*=|){WHOLE}")


def whole(text: str) -> str:
    """`4` for `4.0` and `num=4` for `num=4.0`. Other text stays as it is."""
    match = _WHOLE_ITEM.fullmatch(text)
    return match[1] + match[2] if match else text


def clean(text: str) -> str:
    """Without the differences that no one can see."""
    return unicodedata.normalize("NFC", text.strip()).replace("\xa0", " ")


def item_key(name: str) -> str:
    """What two spellings of one item have in common."""
    return clean(name).lower()


def typed_key(typed: str, names: Sequence[str]) -> str:
    """The key of an item that a user typed: `num=1.0` means `num=1` if that column has only whole numbers."""
    key = item_key(typed)
    if "=" not in key or whole(key) == key:
        return key
    column = key[: key.rindex("=") + 1]
    values = [other.removeprefix(column) for other in map(item_key, names) if other.startswith(column)]
    return whole(key) if all(re.fullmatch("-?(0|[1-9][0-9]*)", value) for value in values) else key


def occurrences(values: Ints, size: int) -> Ints:
    """How often each of `range(size)` occurs."""
    if len(values) <= COMPILED_ABOVE:
        return np.bincount(values, minlength=size)

    def count(share: slice) -> Ints:
        kernels.tally(values[share], counts := np.zeros(size, dtype=np.int64))
        return counts

    return sum(in_threads(count, shares(len(values))), np.zeros(size, dtype=np.int64))


@dataclass(frozen=True, eq=False)
class Dataset:
    """Row r holds the items `entries[starts[r]:starts[r + 1]]`, ascending and distinct."""

    names: tuple[str, ...]
    starts: Ints
    entries: Ints
    exact_case: bool = False

    @classmethod
    def from_pairs(cls, names: Sequence[str], rows: int, row_ids: Ints, item_ids: Ints) -> Self:
        """Builds from (row, item) pairs in any order. A repeated pair counts once."""
        cells = row_ids.astype(np.int64)
        cells <<= 32
        cells |= item_ids
        cells.sort()
        is_first = np.ones(len(cells), dtype=bool)
        is_first[1:] = cells[1:] != cells[:-1]
        cells = cells[is_first]
        starts = np.searchsorted(cells, np.arange(rows + 1, dtype=np.int64) << 32)
        return cls(tuple(names), starts, cells.astype(np.int32))

    @classmethod
    def from_cells(cls, names: Sequence[str], starts: Ints, codes: Ints, item_of: Ints) -> Self:
        """Row r holds the items `item_of[codes[starts[r]:starts[r + 1]]]`, except the negative ones."""
        rows = len(starts) - 1
        if len(codes) <= COMPILED_ABOVE:
            row_ids, items = np.repeat(np.arange(rows), np.diff(starts)), item_of[codes]
            return cls.from_pairs(names, rows, row_ids[items >= 0], items[items >= 0])
        lengths, entries = np.zeros(rows + 1, dtype=np.int64), np.empty(len(codes), dtype=np.int32)

        def sort(share: slice) -> Ints:
            marks, own = np.zeros((2, len(names) // 64 + 1), dtype=np.uint64), entries[starts[share.start] :]
            return own[
                : kernels.sort_rows(starts[share.start :], codes, item_of, marks, lengths[1:][share], own)
            ]

        parts = in_threads(sort, shares(rows))
        if sum(map(len, parts)) < len(entries):
            entries = np.concatenate(parts)
        return cls(tuple(names), np.cumsum(lengths), entries)

    @classmethod
    def from_baskets(cls, baskets: Iterable[Iterable[str]]) -> Self:
        """Builds from names that are already clean."""
        rows = [list(basket) for basket in baskets]
        names = sorted({name for row in rows for name in row}, key=item_key)
        ids = {name: item for item, name in enumerate(names)}
        row_ids = np.repeat(np.arange(len(rows)), [len(row) for row in rows])
        item_ids = np.array([ids[name] for row in rows for name in row], dtype=np.int32)
        return cls.from_pairs(names, len(rows), row_ids, item_ids)

    @property
    def rows(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def lengths(self) -> Ints:
        return np.diff(self.starts)

    @cached_property
    def row_ids(self) -> Ints:
        """The row of each entry."""
        return np.repeat(np.arange(self.rows, dtype=np.int32), self.lengths)

    @cached_property
    def item_counts(self) -> Ints:
        return occurrences(self.entries, len(self.names))

    def key(self, name: str) -> str:
        return name if self.exact_case else item_key(name)

    def find(self, names: Iterable[str]) -> Ints:
        """The item that each name spells, or -1."""
        return np.array([self._ids.get(self.key(name), -1) for name in names], dtype=np.int32)

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {self.key(name): item for item, name in enumerate(self.names)}

    def baskets(self) -> list[list[str]]:
        names = [self.names[item] for item in self.entries.tolist()]
        return [names[start:stop] for start, stop in zip(self.starts, self.starts[1:], strict=False)]

    def take(self, rows: Ints) -> Self:
        """These rows, in this order."""
        lengths = self.lengths[rows]
        entries = self.entries[ranges(self.starts[rows], lengths)]
        return replace(self, starts=np.concatenate([[0], np.cumsum(lengths)]), entries=entries)

    def keep_entries(self, kept: Bools) -> Self:
        starts = np.concatenate([[0], np.cumsum(kept)])[self.starts]
        return replace(self, starts=starts, entries=self.entries[kept])

    def places_in(self, names: Sequence[str]) -> Ints:
        """Each item's place among these names, or -1."""
        found, places = self.find(names), np.full(len(self.names), -1, dtype=np.int32)
        places[found[found >= 0]] = np.flatnonzero(found >= 0)
        return places

    def project(self, names: Sequence[str]) -> Self:
        """The same rows over another list of items. A name that this data lacks is in no row."""
        projected = self.from_cells(names, self.starts, self.entries, self.places_in(names))
        return replace(projected, exact_case=self.exact_case)

    def bitmaps(self, items: Ints) -> Words:
        """One line for each of these distinct items, with bit r set where row r holds it."""
        words = -(-self.rows // 64)
        line_of = np.full(len(self.names), -1, dtype=np.int32)
        line_of[items] = np.arange(len(items))
        bitmaps = np.zeros((len(items), words), dtype=np.uint64)

        def fill(share: slice) -> None:
            column = np.zeros(len(items) + 1, dtype=np.uint64)
            kernels.fill_bitmaps(self.starts, self.entries, line_of, share.start, share.stop, column, bitmaps)

        if len(self.entries) > COMPILED_ABOVE:
            in_threads(fill, shares(words))
        else:
            lines = line_of[self.entries].astype(np.int64)
            rows = self.row_ids[lines >= 0]
            bits = np.uint64(1) << (rows & 63).astype(np.uint64)
            # No bit is set twice, so adding is OR, and NumPy has a fast path for adding.
            np.add.at(bitmaps.ravel(), lines[lines >= 0] * words + (rows >> 6), bits)
        return bitmaps

    def holding(self, items: Iterable[int]) -> Bools:
        """Which rows hold all of these distinct items."""
        wanted = list(items)
        held = np.bincount(self.row_ids[np.isin(self.entries, wanted)], minlength=self.rows)
        return held >= len(wanted)


@dataclass(frozen=True, eq=False)
class Sanitized:
    """What a hider leaves: `data` holds the original rows `kept` (ascending), over the same names.

    A hider that invents rows gives each -1 in `kept`. One that invents items puts their names last.
    """

    kept: Ints
    data: Dataset
    notes: tuple[str, ...] = ()
    """What the hider has to say about its work. Never leaves the site."""
