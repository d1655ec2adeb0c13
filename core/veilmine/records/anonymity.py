"""Makes a wide table anonymous, and checks a written file against what was asked."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from veilmine.arrays import Ints
from veilmine.data.cells import Cells
from veilmine.data.formats import open_table, write_table
from veilmine.data.source import Source
from veilmine.data.tables import TableSource
from veilmine.errors import NotHiddenError
from veilmine.records import full_domain, mondrian
from veilmine.records.columns import Column, Tally, classes_of, read_column, wide_table
from veilmine.records.criteria import Criteria, Risk
from veilmine.records.options import AnonymityOptions, Distance

_FALLS_SHORT = "A class of the written file falls short of the k, l or t asked for. Nothing is released."


@dataclass(frozen=True, eq=False)
class Subject:
    """A table, with its quasi-identifiers and what they must meet."""

    source: TableSource
    columns: list[Column]
    criteria: Criteria

    @classmethod
    def of(cls, source: Source, options: AnonymityOptions) -> "Subject":
        table, name = wide_table(source, "k-anonymity"), options.sensitive_column
        criteria = Criteria(options, read_column(table, name) if name else None)
        columns = [read_column(table, name) for name in options.quasi_identifiers]
        criteria.check_possible(table.dataset.rows)
        return cls(table, columns, criteria)

    def risk(self) -> Risk:
        classes = classes_of([column.codes for column in self.columns])
        return self.criteria.risk(Tally.of(classes, self.criteria.values(len(classes))))

    def check_file(self, path: Path, header: Sequence[str], rows: int) -> Risk:
        """Judges the text in the file, as its recipient would. Raises unless it meets the criteria."""
        if not rows:
            return Risk(0, 0, 0, 0, 0)
        table = open_table(
            path, replace(self.source.options, names=tuple(header)), self.source.selection.separator
        )
        frame = table.load(range(len(table.header)))
        cells = {name: Cells.of(column) for name, column in zip(table.header, frame, strict=True)}
        criteria = self.criteria
        if (old := criteria.sensitive) is not None:
            absent = old.values.filter(old.absent).to_list()
            options = replace(
                criteria.options, distance=Distance.ORDERED if criteria.is_ordered else Distance.EQUAL
            )
            criteria = Criteria(options, Column.of(old.name, cells[old.name], absent))
        shown = [cells[column.name].codes for column in self.columns if column.name in cells]
        classes = classes_of([np.zeros(frame.height, dtype=np.int32), *shown])
        tally = Tally.of(classes, criteria.values(frame.height))
        if frame.height != rows or not criteria.met(tally).all():
            raise NotHiddenError.for_all(_FALLS_SHORT)
        return criteria.risk(tally)


@dataclass(frozen=True)
class Loss:
    column: str
    level: int | None
    """In its hierarchy; None for Mondrian."""
    share: float
    """The normalised certainty penalty: how much of the column a cell covers, on average. Withheld is 1."""


@dataclass(frozen=True, eq=False)
class Anonymous:
    subject: Subject
    frame: pl.DataFrame
    """The release. It is sorted, since the order of the original rows could undo the classes."""
    kept: Ints
    """The original row of each line. This is as secret as the data."""
    losses: list[Loss]

    def write(self, path: Path) -> Risk:
        source, header = self.subject.source, self.frame.columns
        separator, encoding = source.selection.separator, source.options.encoding
        write_table(path, source.release_name, header, self.frame.get_columns(), separator, encoding)
        return self.subject.check_file(path, header, self.frame.height)


def anonymize(source: Source, options: AnonymityOptions) -> Anonymous:
    """By hierarchies if the options have any, or any level; otherwise by Mondrian."""
    subject = Subject.of(source, options)
    shown: dict[str, pl.Series] = {}
    if options.hierarchies or options.levels:
        chosen, stays = full_domain.search(subject.columns, subject.criteria)
        pairs = list(zip(subject.columns, chosen, strict=True))
        classes = classes_of([rung.codes[column.codes] for column, rung in pairs])
        shown = {
            column.name: pl.Series(rung.labels).gather(rung.codes[column.codes]) for column, rung in pairs
        }
        kept = np.flatnonzero(stays)
        losses = [loss_at(column, rung, kept) for column, rung in pairs]
    else:
        classes = mondrian.partition(subject.columns, subject.criteria)
        kept, losses = np.arange(len(classes)), []
        for column in subject.columns:
            texts, shares = mondrian.labels(column, classes)
            shown[column.name] = texts.gather(classes)
            losses.append(Loss(column.name, None, float(shares[classes].mean())))
        # Two parts can show the same labels, and the order must not tell them apart.
        firsts = np.unique(classes, return_index=True)[1]
        classes = classes_of([cells.gather(firsts).rank("dense").to_numpy() for cells in shown.values()])[
            classes
        ]
    others = [read_column(subject.source, name) for name in source.columns if name not in shown]
    shown |= {column.name: column.cells for column in others}
    kept = kept[np.argsort(classes_of([classes, *(column.codes for column in others)])[kept])]
    frame = pl.DataFrame({name: shown[name].gather(kept) for name in source.columns})
    return Anonymous(subject, frame, kept, losses)


def loss_at(column: Column, rung: full_domain.Rung, kept: Ints) -> Loss:
    known = np.sum(1 - rung.losses[column.codes[kept]])
    return Loss(column.name, rung.level, float(1 - known / len(column.codes)))
