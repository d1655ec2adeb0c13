"""The columns of a wide table as numbered values, which is how the methods here see it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from veilmine.arrays import Bools, Floats, Ints
from veilmine.data.bins import NUMBER
from veilmine.data.cells import Cells
from veilmine.data.dataset import clean, item_key
from veilmine.data.options import Format
from veilmine.data.source import Source
from veilmine.data.tables import TableSource
from veilmine.data.text import refusal

ANY = "*"
"""Stands for any value, and for an empty cell, whose row many tools would drop from its class."""
_MOST_WORDS = 3


@dataclass(frozen=True, eq=False)
class Column:
    """Row r holds `values[codes[r]]`. Numbers come first, ascending; then words, in alphabetical order."""

    name: str
    values: pl.Series
    numbers: Floats
    """Those of the first values; days, for dates such as 2024-05-31. None unless nearly all have one."""
    absent: Bools
    """Which values are empty, missing or ignored."""
    codes: Ints

    @classmethod
    def of(cls, name: str, cells: Cells, absent: Sequence[str] = ()) -> "Column":
        spellings = pl.Series(cells.spellings, dtype=pl.String)
        text = pl.col("text")
        is_absent = text.is_in(["", *absent])
        # 1,000 could be one or a thousand, so it has no place in an order.
        is_number = text.str.contains(f"^(?:{NUMBER.pattern})$") & ~text.str.contains(
            r"^.?[1-9]\d{0,2},\d{3}$"
        )
        number = pl.when(is_number & ~is_absent).then(text.str.replace(",", ".").cast(float, strict=False))
        values = spellings.unique().to_frame("text").with_columns(number=number, absent=is_absent)
        values = values.with_columns(number=pl.when(pl.col("number").is_finite()).then("number"))
        days = values["text"].str.to_date("%Y-%m-%d", strict=False).cast(pl.Int32).cast(pl.Float64)
        if days.count() > values["number"].count():
            values = values.with_columns(days.alias("day")).select(
                "text", "absent", number=pl.when(~pl.col("absent")).then("day")
            )
        words = values["number"].null_count() - int(values["absent"].sum())
        if words > min(_MOST_WORDS, values["number"].count() // 2):
            values = values.with_columns(number=pl.lit(None, dtype=pl.Float64))
        values = values.sort("number", "text", nulls_last=True)
        places = spellings.replace_strict(values["text"], pl.int_range(len(values), eager=True))
        codes = places.cast(pl.Int32).to_numpy()[cells.codes]
        numbers = values["number"].drop_nulls().to_numpy()
        return cls(name, values["text"], numbers, values["absent"].to_numpy(), codes)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def cells(self) -> pl.Series:
        return self.values.gather(self.codes)

    @cached_property
    def places(self) -> Floats:
        """Each number's place from 0 to 1 in the column's range, and NaN for each word."""
        places = np.full(len(self), np.nan)
        if len(numbers := self.numbers / 2):  # halved, so that no difference overflows
            places[: len(numbers)] = (numbers - numbers[0]) / (numbers[-1] - numbers[0] or 1)
        return places

    def spread(self, first: Ints, last: Ints, distinct: Ints) -> Floats:
        """The share of the column that a label covers, from its first and last codes and their number."""
        if not len(self.numbers):
            return (distinct - 1) / max(len(self) - 1, 1)
        return np.where(first == last, 0, np.nan_to_num(self.places[last] - self.places[first], nan=1))


def wide_table(source: Source, purpose: str) -> TableSource:
    if not isinstance(source, TableSource) or source.format is not Format.TABLE:
        raise refusal(f"{purpose} needs a wide table, with one line for each patient.")
    if source.selection.ids is not None:
        # A patient with k lines would otherwise be a class alone.
        source.identifiers()
    return source


def own_name(source: Source, name: str) -> str:
    """The source's spelling of a column's name."""
    for own in source.columns:
        if item_key(own) == item_key(name):
            return own
    raise refusal(f"{name!r} is not among the columns that are read. List it in --columns, not --id-column.")


def read_column(source: TableSource, name: str) -> Column:
    """Each value has one spelling, or `male` would stand out in a class of `Male`."""
    name = own_name(source, name)
    cells, items = source.spelt(name)
    marks: dict[str, str] = {}
    values = []
    for spelling, item in zip(cells.spellings, items.tolist(), strict=True):
        if item < 0:
            values.append(marks.setdefault(item_key(spelling), clean(spelling)))
        else:
            values.append(source.dataset.names[item][len(name) + 1 :] or "1")  # a one-hot item has no value
    return Column.of(name, Cells(values, cells.codes), () if source.options.one_hot else [*marks.values()])


def ranks(keys: Ints, size: int) -> Ints:
    """Numbers the distinct keys, which are below `size`, in ascending order."""
    if size > 8 * len(keys):
        return np.unique(keys, return_inverse=True)[1]
    present = np.zeros(size, dtype=bool)
    present[keys] = True
    return np.cumsum(present, dtype=np.int64)[keys] - 1


def classes_of(columns: Sequence[Ints]) -> Ints:
    """Numbers the rows' distinct combinations of codes, in ascending order."""
    keys, size = np.zeros(len(columns[0]), dtype=np.int64), 1
    for codes in columns:
        values = int(codes.max(initial=0)) + 1
        if size * values >= 1 << 62:
            keys, size = ranks(keys, size), len(keys)
        keys *= values
        keys += codes
        size *= values
    return ranks(keys, size)


@dataclass(frozen=True, eq=False)
class Tally:
    """How often each group holds each value, by group and then by value. No group may be empty."""

    groups: Ints
    values: Ints
    counts: Ints
    starts: Ints
    """Each group's first line, and then the end."""

    @classmethod
    def of(cls, groups: Ints, values: Ints, weights: Ints | None = None) -> "Tally":
        bits = int(values.max(initial=0)).bit_length()
        keys = groups.astype(np.int64) << bits | values
        if (size := int(keys.max(initial=0)) + 1) <= 4 * len(keys):
            counts = np.bincount(keys, weights, size)
            counts = counts[keys := np.flatnonzero(counts)]
        elif weights is None:
            keys, counts = np.unique(keys, return_counts=True)
        else:
            keys, lines = np.unique(keys, return_inverse=True)
            counts = np.bincount(lines, weights)
        starts = np.flatnonzero(np.diff(keys >> bits, prepend=-1, append=-1))
        return cls(keys >> bits, keys & ((1 << bits) - 1), counts.astype(np.int64, copy=False), starts)

    def total(self, amounts: Floats | Ints | Bools) -> Floats:
        """The sum over each group's lines."""
        return np.bincount(self.groups, amounts, max(len(self.starts) - 1, 0)).astype(np.float64, copy=False)

    @cached_property
    def sizes(self) -> Floats:
        return self.total(self.counts)

    def running(self, counts: Ints) -> Ints:
        """The sum of each line's count and those before it in its group."""
        sums = np.cumsum(counts)
        running: Ints = sums - (sums - counts)[self.starts[:-1]][self.groups]
        return running

    def commonest_first(self) -> Ints:
        """An order of the lines that keeps the groups where they are."""
        most = int(self.counts.max(initial=0))
        return np.argsort(self.groups * (most + 1) - self.counts, kind="stable")

    def spread(self, column: Column) -> Floats:
        first, last = self.values[self.starts[:-1]], self.values[self.starts[1:] - 1]
        return column.spread(first, last, np.diff(self.starts))
