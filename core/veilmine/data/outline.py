"""A table known only from its partitions' surveys: it has columns, items and quantiles, but no lines."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from veilmine.arrays import Floats, Ints
from veilmine.data.bins import Probe
from veilmine.data.cells import Cells
from veilmine.data.column import MinedColumn
from veilmine.data.dataset import Dataset, item_key
from veilmine.data.options import InputOptions
from veilmine.data.selection import Selection
from veilmine.data.site import translate
from veilmine.data.survey import Census, Survey
from veilmine.data.table import Table
from veilmine.data.tables import TableSource

if TYPE_CHECKING:
    from veilmine.data.schema import Site


class Totals(Dataset):
    """A data set's items and counts. It has no `entries`, so work that needs the rows fails at once."""

    def __init__(self, items: Dataset, rows: int, item_counts: Ints) -> None:
        vars(self).update(names=items.names, exact_case=items.exact_case, item_counts=item_counts, _rows=rows)

    @property
    def rows(self) -> int:
        rows: int = vars(self)["_rows"]
        return rows


def empty_table(header: Sequence[str], site: "Site | None", options: InputOptions) -> Table:
    table = Table.over(pl.LazyFrame(schema={str(at): pl.String for at in range(len(header))}), header)
    return translate(table, site, options) if site else table


class Pooled(Selection):
    """The selection from a table with no lines, whose columns then take in the surveys."""

    def __init__(self, header: Sequence[str], site: "Site | None", options: InputOptions) -> None:
        super().__init__(empty_table(header, site, options), options)
        self.weights: dict[str, Ints] = {}

    def _narrow(self, frame: pl.DataFrame, tested: dict[str, int], id_at: int | None) -> pl.DataFrame:
        self._has_cohort = bool(tested)
        return frame

    def take_in(self, surveys: Sequence[Survey]) -> list[list[Ints]]:
        """Returns, for each partition and column, the place of each of its spellings among them all."""
        places: list[list[Ints]] = [[] for _ in surveys]
        for at, column in enumerate(self.columns):
            pooled, found = _pool([survey.columns[at] for survey in surveys])
            cells = Cells(pooled.spellings, np.empty(0, np.int32))
            vars(cells)["counts"] = pooled.counts.tolist()
            self.columns[at], self.weights[column.name] = replace(column, cells=cells), pooled.weights
            for own, place in zip(places, found, strict=True):
                own.append(place)
        lines, kept = sum(survey.lines for survey in surveys), sum(survey.kept_lines for survey in surveys)
        if self._has_cohort:
            self.notes.append(f"The cohort keeps {kept:,} of {lines:,} lines.")
        if self.key is item_key:
            self._note_other_case()
        return places


@dataclass(eq=False)
class Outline(TableSource):
    selection: Pooled

    def items(self) -> list[Ints]:
        """For each column, the item of each spelling, or -1."""
        return [self.spelt(column)[1] for column in self.columns]

    def tally(self, probes: Sequence[Probe]) -> list[tuple[int, int]]:
        columns = [self._ranks.get(item_key(probe.column), (np.empty(0), np.zeros(1))) for probe in probes]
        return [
            (int(below[np.searchsorted(numbers, float(probe.cut), side="right")]), int(below[-1]))
            for probe, (numbers, below) in zip(probes, columns, strict=True)
        ]

    @cached_property
    def _ranks(self) -> dict[str, tuple[Floats, Ints]]:
        chosen = self.selection
        cut = (column for column in chosen.columns if column.name in self.quantiles)
        return {item_key(column.name): _ranked(column, chosen.weights[column.name]) for column in cut}


def _ranked(column: MinedColumn, weights: Ints) -> tuple[Floats, Ints]:
    """The column's numbers in order, and how many values come before each, and in all."""
    numbers = np.array(column.numbers(), dtype=np.float64)
    order = np.argsort(numbers)[: np.count_nonzero(~np.isnan(numbers))]
    return numbers[order], np.concatenate([[0], np.cumsum(weights[order])])


def _pool(parts: Sequence[Census]) -> tuple[Census, list[Ints]]:
    known: dict[str, int] = {}
    places: list[Ints] = [
        np.array([known.setdefault(text, len(known)) for text in part.spellings], np.int32) for part in parts
    ]
    counts, weights = np.zeros((2, len(known)), dtype=np.int64)
    for part, place in zip(parts, places, strict=True):
        counts[place] += part.counts
        weights[place] += part.weights
    return Census(list(known), counts, weights), places


def why_not_apart(surveys: Sequence[Survey]) -> str | None:
    """Why these partitions, each read alone, might not read as their pooled table does."""
    people = np.concatenate([survey.people for survey in surveys])
    people.sort()
    if (people[1:] == people[:-1]).any():
        return "a patient's lines lie in several files"
    assumed = {fact for survey in surveys for fact in survey.assumed}
    doubts = assumed & {fact for survey in surveys for fact in survey.refuted}
    return f"in some files {min(doubts)}" if doubts else None
