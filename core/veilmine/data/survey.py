"""One partition of a table, read where it lies: its lines stay there, and a survey of them travels.

What a spelling means depends on the whole column, so a partition gives none a meaning. `outline` does that,
from all the surveys, with the code that reads any other table.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from veilmine.arrays import Ints, Words
from veilmine.data.cells import clean_identifiers, read_values
from veilmine.data.column import MinedColumn
from veilmine.data.dataset import clean, item_key, occurrences, whole
from veilmine.data.lines import Lines
from veilmine.data.options import InputOptions
from veilmine.data.plan import schema_of
from veilmine.data.release import FRESH_PSEUDONYM
from veilmine.data.selection import Selection
from veilmine.data.site import translate
from veilmine.data.table import Table

if TYPE_CHECKING:
    from veilmine.data.schema import Site


@dataclass(frozen=True, eq=False)
class Census:
    """One column's distinct spellings, and how many lines hold each."""

    spellings: list[str]
    counts: Ints
    weights: Ints
    """As `counts`, but for quantiles, where a number on several lines of a patient counts once."""


@dataclass(frozen=True, eq=False)
class Survey:
    rows: int
    lines: int
    kept_lines: int
    """Those in the cohort."""
    columns: list[Census]
    people: Words
    """In a long table, a hash of each identifier, which shows whether a patient is in two partitions."""
    assumed: set[str]
    """What the choice of lines and codes took to be true of the whole table, since it is true here."""
    refuted: set[str]
    """What is not true here."""


class Part(Selection):
    def __init__(self, written: Table, site: "Site | None", options: InputOptions) -> None:
        self._written, self._site = written, site
        self._table = translate(written, site, options) if site else written
        super().__init__(self._table, options)

    def _narrow(self, frame: pl.DataFrame, tested: dict[str, int], id_at: int | None) -> pl.DataFrame:
        self._unnarrowed, self._tested = frame, tested
        self._all_ids = pl.Series(dtype=pl.String) if id_at is None else frame[str(id_at)]
        return super()._narrow(frame, tested, id_at)

    def lines(self) -> Lines:
        cells = [column.cells for column in self.columns]
        return Lines.of(cells, self.line_rows, self.rows, is_long=bool(self.item_columns)).compact()

    def survey(self) -> Survey:
        ids = self._all_ids.unique() if self.item_columns else self._all_ids.clear()
        people, columns = clean_identifiers(ids).unique().hash().to_numpy(), map(self._census, self.columns)
        survey = Survey(
            self.rows, self._unnarrowed.height, len(self.line_rows), list(columns), people, set(), set()
        )
        self._note_site_codes(survey)
        self._note_cohort(survey)
        # Whether a line like the header is data depends on all the other lines.
        header = enumerate(self._table.header)
        if all(
            self._table.lines.select((pl.col(str(at)) == name).any()).collect().item() for at, name in header
        ):
            survey.assumed.add("a line repeats the header")
            survey.refuted.add("a line repeats the header")
        return survey

    def _census(self, column: MinedColumn) -> Census:
        codes = column.cells.codes
        counts = weights = np.array(column.cells.counts, dtype=np.int64)
        if self.item_columns and column.steps and column.steps.quantiles:
            numbers = pl.Series(column.numbers(), dtype=pl.Float64).gather(codes)
            pairs = pl.DataFrame({"row": self.line_rows, "number": numbers})
            firsts = pairs.select(pl.struct("row", "number").is_first_distinct()).to_series().to_numpy()
            weights = occurrences(codes[firsts], len(counts))
        return Census(column.cells.spellings, counts, weights)

    def _note_site_codes(self, survey: Survey) -> None:
        if not (site := self._site):
            return
        codes = {self._table.require(name): own for name, own in site.codes.items()}
        for at in map(self._table.require, self.inputs):
            if named := [*site.missing, *codes.get(at, {})]:
                cells = self._written.lines.select(pl.col(str(at)).unique()).collect().to_series()
                fact = f"the site's column {self._written.header[at]!r} holds only whole numbers"
                _note_numbers(survey, fact, cells, named, [*named, *self.options.missing], item_key)

    def _note_cohort(self, survey: Survey) -> None:
        if not (schema := schema_of(self.options)) or not self._tested:
            return
        if len(self._all_ids):
            is_release = self._all_ids.str.contains(FRESH_PSEUDONYM).all()
            (survey.assumed if is_release else survey.refuted).add("the table is a release")
        for name, at in self._tested.items():
            condition, steps = schema.cohort[name], schema.column(name)
            marks = [*self.options.missing, *(steps.missing if steps else ())]
            named, cells = [*marks, *condition.values, *condition.exclude], self._unnarrowed[str(at)].unique()
            _note_numbers(
                survey, f"the column {name!r} holds only whole numbers", cells, named, marks, self.key
            )


def _note_numbers(
    survey: Survey,
    fact: str,
    cells: pl.Series,
    named: Iterable[str],
    marks: Collection[str],
    key: Callable[[str], str],
) -> None:
    """A cell `4.0` is the code 4 only if its whole column holds whole numbers."""
    spellings = set(map(clean, cells.drop_nulls()))
    if read_values(spellings, marks, is_text=False, key=key)[1]:
        survey.refuted.add(fact)
        return
    codes: dict[str, set[str]] = {}
    for code in map(clean, named):
        codes.setdefault(whole(code), set()).add(code)
    if any(codes.get(whole(spelling), set()) - {spelling} for spelling in spellings):
        survey.assumed.add(fact)
