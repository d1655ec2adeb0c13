"""A table of text, whatever it came from. Only the columns that are asked for are loaded."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import Self

import polars as pl

from veilmine.data.dataset import item_key
from veilmine.data.text import refusal
from veilmine.errors import InputError


def is_blank(columns: Sequence[str]) -> pl.Expr:
    """Whether all of these cells are empty."""
    cells = [pl.col(name).str.strip_chars().fill_null("") == "" for name in columns]
    return pl.all_horizontal(cells) if cells else pl.repeat(True, pl.len())


@dataclass(frozen=True, eq=False)
class Table:
    lines: pl.LazyFrame
    """Its columns are named `0`, `1`, ..., since Polars would take a name such as `*` for a pattern."""
    header: tuple[str, ...]
    separator: str = ","
    notes: tuple[str, ...] = ()

    @classmethod
    def over(cls, lines: pl.LazyFrame, header: Sequence[str], separator: str = ",", skipped: int = 0) -> Self:
        notes = [f"Passed over {skipped} line(s) of text above the table."] if skipped else []
        return cls(lines.select(map(str, range(len(header)))), tuple(header), separator, tuple(notes))

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for at, name in enumerate(self.header):
            places.setdefault(item_key(name), []).append(at)
        return places

    def position(self, name: str) -> int | None:
        found = self._places.get(item_key(name), [])
        if len(found) > 1:
            raise refusal("Two columns have the same name. Rename one of them.", f"Column {name!r}:")
        return found[0] if found else None

    def require(self, name: str) -> int:
        if (at := self.position(name)) is not None:
            return at
        close = get_close_matches(name, self.header, 1)
        cause = f"The table has no column {name!r}."
        hint = f"Did you mean {close[0]!r}?" if close else f"It has: {', '.join(self.header[:60])}."
        raise InputError(f"{cause} {hint}", public=f"{cause} Check its spelling, or map it in a site file.")

    def load(self, positions: Sequence[int]) -> pl.DataFrame:
        """These columns, without blank lines and without repeats of the header, as joined files have."""
        names = [str(at) for at in sorted(set(positions))]
        if not names:
            return pl.DataFrame()
        cells = self.lines.select(pl.col(names).fill_null("")).collect(engine="streaming")
        every = [str(at) for at in range(len(self.header))]
        # Every kind of space sorts outside `!` to `~`, so the first cell clears most lines at once.
        first = pl.col(names[0])
        suspects = cells.filter((first < "!") | (first > "~") | self._is_header(names[:1]))
        if suspects.select((is_blank(names) | self._is_header(names)).any()).item():
            marks = self.lines.select(blank=is_blank(every), header=self._is_header(every))
            blank, header = marks.collect(engine="streaming")
            others = cells.filter(~blank & ~header)
            # Where the names are also values, a line like the header is data.
            is_data = header.any() and (
                len(every) < 2
                or not others.height
                or any(column.is_in(self.header).any() for column in others)
            )
            cells = cells.filter(~blank) if is_data else others
        return cells

    def _is_header(self, names: Sequence[str]) -> pl.Expr:
        return pl.all_horizontal(pl.col(name).fill_null("") == self.header[int(name)] for name in names)
