"""Wide and long tables as items, and the way back to a release."""

from collections.abc import Collection, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from veilmine.arrays import Floats, Ints
from veilmine.data.bins import Cuts, Probe, find_cuts
from veilmine.data.cells import Cells, checked_identifiers, number_items
from veilmine.data.dataset import Dataset, Sanitized, item_key
from veilmine.data.formats import open_table, write_table
from veilmine.data.lines import Lines
from veilmine.data.options import Format, InputOptions
from veilmine.data.plan import schema_of, without_steps
from veilmine.data.release import fresh_pseudonyms, has_blank_line, long_lines, split_items, with_names
from veilmine.data.selection import Selection
from veilmine.data.source import Source
from veilmine.data.text import refusal


@dataclass(eq=False)
class TableSource(Source):
    release_name: str
    selection: Selection
    text_columns: frozenset[str] = frozenset()
    left_out: tuple[str, ...] = ()
    cuts: Cuts | None = None

    def __post_init__(self) -> None:
        chosen = self.selection
        self.options, self.notes, self.item_columns = chosen.options, tuple(chosen.notes), chosen.item_columns
        if elsewhere := [repr(name) for name in self.left_out if name not in chosen.left_out]:
            self.notes += (f"Left out, as at another site: {', '.join(elsewhere)}.",)
        self.format = Format.LONG if self.item_columns else Format.TABLE
        self._mined = [column for column in chosen.columns if column.name not in self.left_out]
        self.inputs = tuple(name for name in chosen.inputs if name not in self.left_out)
        self.columns = tuple(column.name for column in self._mined)
        cuts = self.cuts or find_cuts(self.quantiles, self._answer_alone)
        cuts = {item_key(name): points for name, points in cuts.items()}
        self._readings = [
            column.read(is_text=column.name in self.text_columns, cuts=cuts.get(item_key(column.name), ()))
            for column in self._mined
        ]
        self.text_columns = frozenset(
            name for name, reading in zip(self.columns, self._readings, strict=True) if reading.is_text
        )
        names, ids = number_items(
            [item for reading in self._readings for item in reading.items],
            [count for column in self._mined for count in column.cells.counts],
            chosen.key,
        )
        self._items = np.split(ids, np.cumsum([len(reading.items) for reading in self._readings]))[:-1]
        cells = [column.cells for column in self._mined]
        lines = Lines.of(cells, chosen.line_rows, chosen.rows, is_long=bool(self.item_columns))
        self.dataset = replace(lines.dataset(names, ids), exact_case=chosen.key is not item_key)

    @property
    def quantiles(self) -> dict[str, int]:
        return {one.name: one.steps.quantiles for one in self._mined if one.steps and one.steps.quantiles}

    def tally(self, probes: Sequence[Probe]) -> list[tuple[int, int]]:
        columns = [self._numbers.get(item_key(probe.column), np.empty(0)) for probe in probes]
        return [
            (int(np.searchsorted(numbers, float(probe.cut), side="right")), len(numbers))
            for probe, numbers in zip(probes, columns, strict=True)
        ]

    def with_cuts(self, cuts: Cuts) -> Self:
        return replace(self, cuts=cuts) if self.quantiles else self

    def _answer_alone(self, probes: list[Probe]) -> list[bool]:
        return [probe.excess(*counts) >= 0 for probe, counts in zip(probes, self.tally(probes), strict=True)]

    @cached_property
    def _numbers(self) -> dict[str, Floats]:
        """The sorted values of each quantile column. A value on several lines of a patient counts once."""
        found = {}
        for column in self._mined:
            if column.name in self.quantiles:
                values = pl.Series(column.numbers(), dtype=pl.Float64).gather(column.cells.codes)
                pairs = pl.DataFrame({"row": self.selection.line_rows, "value": values}).drop_nulls().unique()
                found[item_key(column.name)] = pairs["value"].sort().to_numpy()
        return found

    def identifiers(self) -> list[str]:
        return self._identifiers

    @cached_property
    def _identifiers(self) -> list[str]:
        column = self.options.id_column
        if self.selection.ids is None:
            raise refusal(
                f"The table has no column {column!r} to link rows by. Check --id-column."
                if column
                else "Linking rows needs an identifier. Name its column with --id-column."
            )
        ids = checked_identifiers(self.selection.ids, self.options)
        if ids.n_unique() < len(ids):
            raise refusal(
                f"Duplicate identifiers: a value repeats in column {column!r}. Keep one row for each "
                'identifier (repeats = "first" or "any" in a schema), or use --item-column for a long table.',
                f"{self.release_name}: {ids.filter(ids.is_duplicated())[0]!r} is on several rows.",
            )
        return ids.to_list()

    def with_text_columns(self, columns: Collection[str]) -> Self:
        new = self._own(columns) - self.text_columns
        return replace(self, text_columns=self.text_columns | new) if new else self

    def without_columns(self, columns: Collection[str]) -> Self:
        new = sorted(self._own(columns))
        return replace(self, left_out=(*self.left_out, *new)) if new else self

    def spelt(self, column: str) -> tuple[Cells, Ints]:
        """A mined column as a release would show it, and the item of each spelling (-1 for none)."""
        at = self.columns.index(column)
        return Cells(self._readings[at].shown, self._mined[at].cells.codes), self._items[at]

    def with_cells(self, cells: Mapping[str, Cells]) -> Self:
        """The table with other text in these mined columns, which the schema then no longer rewrites."""
        chosen = copy(self.selection)
        chosen.options = without_steps(self.options, cells)
        schema = schema_of(chosen.options)
        chosen.columns = list(chosen.columns)
        for at, old in enumerate(chosen.columns):
            if old.name in cells:
                steps = schema.column(old.name) if schema else None
                chosen.columns[at] = replace(old, cells=cells[old.name], options=chosen.options, steps=steps)
        return replace(self, selection=chosen, text_columns=self.text_columns | set(cells))

    def _own(self, columns: Collection[str]) -> set[str]:
        keys = set(map(item_key, columns))
        return {name for name in self.columns if item_key(name) in keys}

    def write_release(
        self, path: Path, sanitized: Sanitized, pseudonyms: Sequence[str] = (), seed: int | None = None
    ) -> Source:
        header, cells = self.released(sanitized, pseudonyms, seed)
        separator = self.selection.separator
        write_table(path, self.release_name, header, cells, separator, self.options.encoding)
        written = read_release(path, self.release_name, self.options, header, separator)
        written = written.with_text_columns(self.text_columns)
        written.dataset = with_names(written.dataset, self.dataset)
        return written

    def released(
        self, sanitized: Sanitized, pseudonyms: Sequence[str] = (), seed: int | None = None
    ) -> tuple[list[str], list[pl.Series]]:
        """The header and the columns of the release."""
        data = with_names(sanitized.data, self.dataset)
        if self.format is Format.LONG:
            per_row = [name for name in self.columns if name not in self.item_columns]
            rows, cells = long_lines(data, self.columns, per_row)
        else:
            rows, cells = np.arange(data.rows), self.wide_cells(sanitized.kept, data)
        if len(pseudonyms):
            ids = pl.Series(pseudonyms, dtype=pl.String).gather(sanitized.kept[rows])
            order = ids.to_frame("id").select(pl.arg_sort_by("id", maintain_order=True)).to_series()
            return [self.selection.id_name, *self.columns], [column.gather(order) for column in (ids, *cells)]
        if self.format is Format.LONG or has_blank_line(cells, len(rows)):
            ids = fresh_pseudonyms(data, self.release_name, seed).gather(rows)
            return [self.selection.id_name, *self.columns], [ids, *cells]
        return list(self.columns), cells

    def wide_cells(self, kept: Ints, data: Dataset) -> list[pl.Series]:
        """The rows `kept` as written, except where `data` differs from them."""
        owners, values = split_items(data.names, self.columns)
        entry_columns = owners[data.entries]
        renumbered = np.append(data.find(self.dataset.names), -1)
        columns = []
        for at, (name, column) in enumerate(zip(self.columns, self._mined, strict=True)):
            cells = column.cells
            rows, items = data.row_ids[entry_columns == at], data.entries[entry_columns == at]
            if not np.diff(rows).all():
                raise refusal(f"A row cannot hold two values of {name!r}. Choose a hider that adds no item.")
            own = renumbered[self._items[at]]
            spelt = [*self._readings[at].shown, *values, ""]
            # An added item takes the commonest spelling, so that it does not stand out.
            usual = np.append(np.arange(len(values)) + len(cells.spellings), -1)
            for code in np.argsort(cells.counts):
                usual[own[code]] = code if own[code] >= 0 else -1
            now = np.full(data.rows, -1)
            now[rows] = items
            codes = cells.codes[kept]
            shown = np.where(own[codes] == now, codes, usual[now])
            if name not in self.text_columns and not np.isin(items, own).all():
                # A new value can make this a column of text, where `4.0` would no longer read as `4`.
                shown[rows] = len(cells.spellings) + items
            columns.append(pl.Series(spelt).gather(shown))
        return columns


def read_release(
    path: Path, name: str, options: InputOptions, header: Sequence[str] = (), separator: str | None = None
) -> TableSource:
    """Reads all of a file that veilmine wrote."""
    table = open_table(path, replace(options, names=tuple(header)), separator)
    return TableSource(name, Selection(table, options, is_release=True))
