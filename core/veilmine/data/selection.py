"""From a table to the columns and lines that are mined."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from veilmine.arrays import Ints
from veilmine.data.cells import Cells, checked_identifiers, factorize
from veilmine.data.cohort import first_lines, judge_lines
from veilmine.data.column import MinedColumn
from veilmine.data.dataset import clean, item_key
from veilmine.data.options import PSEUDONYM, InputOptions
from veilmine.data.plan import schema_of
from veilmine.data.release import FRESH_PSEUDONYM
from veilmine.data.screening import Suspicion, screen
from veilmine.data.table import Table
from veilmine.threads import in_threads


class Selection:
    """The mined columns of a table, line by line, and the row that each line belongs to."""

    def __init__(
        self, table: Table, options: InputOptions, *, only_present: bool = False, is_release: bool = False
    ) -> None:
        """A release has been through all of this once, so every column and line of it is kept."""
        self.options, self.separator, self.notes = options, table.separator, list(table.notes)
        self._schema = schema_of(options)
        self.key: Callable[[str], str] = clean if self._schema and self._schema.exact_case else item_key
        optional = only_present or is_release
        places = self._find(table, options.item_columns, optional)
        self.item_columns = tuple(places)
        id_at = self._find_id(table)
        is_open = is_release or not (options.columns or places)
        if is_open:
            unmined = {"", item_key(options.id_column or PSEUDONYM)}
            places |= self._find(
                table, [name for name in table.header if item_key(name) not in unmined], True
            )
        else:
            places |= self._find(table, options.columns, optional)
        places = {name: at for name, at in sorted(places.items(), key=lambda pair: pair[1]) if at != id_at}
        tested = {} if is_release else self._find_tested(table, places, only_present)
        used = [*places.values(), *tested.values(), *([] if id_at is None else [id_at])]
        self.inputs = tuple(table.header[at] for at in sorted(set(used)))
        frame = table.load(used or range(len(table.header)))
        if not is_release:
            frame = self._narrow(frame, tested, id_at)
        self.columns = in_threads(lambda name: self._column(table, name, places[name], frame), list(places))
        self.left_out = self._screen() if is_open and not is_release and not options.one_hot else ()
        if self.key is item_key:
            self._note_other_case()
        self.ids = None if id_at is None else frame[str(id_at)]
        self.line_rows: Ints = np.arange(frame.height, dtype=np.int32)
        if self.item_columns and self.ids is not None:
            self.ids, self.line_rows = self._people(self.ids)
        self.rows = frame.height if self.ids is None else len(self.ids)

    def _find(self, table: Table, names: Sequence[str], optional: bool) -> dict[str, int]:
        """The place of each column, under the name that its items get."""
        places = {}
        for name in names:
            steps = self._schema.column(name) if self._schema else None
            origin = steps.source if steps and steps.source else name
            if (at := table.position(name)) is not None:
                places[clean(table.header[at])] = at
            elif not optional or table.position(origin) is not None:
                places[clean(name)] = table.require(origin)
        return places

    def _find_id(self, table: Table) -> int | None:
        name = self.options.id_column
        self.id_name = name or PSEUDONYM
        at = None if not name else table.require(name) if self.item_columns else table.position(name)
        if at is not None:
            self.id_name = table.header[at]
        elif name:
            self.notes.append(f"The table has no column {name!r}, so each line is one row.")
        return at

    def _find_tested(self, table: Table, mined: dict[str, int], only_present: bool) -> dict[str, int]:
        """The columns that choose lines. A release lacks them, and so may a site of a vertical study."""
        if not self._schema:
            return {}
        visits = [self.id_name, self._schema.order_by] if self._schema.repeats == "first" else []
        names = [*self._schema.cohort, *filter(None, visits)]
        lacking = [name for name in names if table.position(name) is None]
        released = {item_key(name) for name in (*mined, self.id_name)}
        if lacking and (only_present or set(map(item_key, table.header)) <= released):
            self.notes.append(f"The table has no column {_quoted(lacking)}, so no row is chosen by it here.")
            names = [name for name in names if name not in lacking]
        return {name: table.require(name) for name in names}

    def _narrow(self, frame: pl.DataFrame, tested: dict[str, int], id_at: int | None) -> pl.DataFrame:
        if not (schema := self._schema) or not (tested or schema.repeats == "first"):
            return frame
        ids = None if id_at is None else frame[str(id_at)]
        if ids is not None and ids.str.contains(FRESH_PSEUDONYM).all():
            return frame
        people = self._people(ids)[1] if ids is not None and (self.item_columns or schema.repeats) else None
        kept = np.ones(frame.height, dtype=bool)
        for name in tested.keys() & schema.cohort.keys():
            steps = schema.column(name)
            missing = (*self.options.missing, *(steps.missing if steps else ()))
            cells, condition = Cells.of(frame[str(tested[name])]), schema.cohort[name]
            wanted, excluded = judge_lines(name, cells, condition, missing, self.key)
            if people is not None and self.item_columns:
                # A patient of a long table needs one line that is wanted, and none that is excluded.
                wanted, excluded = np.isin(people, people[wanted]), np.isin(people, people[excluded])
            kept &= wanted & ~excluded
        if schema.cohort:
            self.notes.append(f"The cohort keeps {kept.sum():,} of {len(kept):,} lines.")
        frame = frame.filter(kept)
        if schema.repeats != "first" or people is None:
            return frame
        order = frame[str(tested[schema.order_by])] if schema.order_by in tested else None
        return frame[first_lines(people[kept], order, schema.order_by)]

    def _people(self, written: pl.Series) -> tuple[pl.Series, Ints]:
        """The distinct identifiers, and whose each line is."""
        spellings, lines = factorize(written)
        cleaned = checked_identifiers(spellings, self.options)
        if cleaned.equals(spellings):
            return spellings, lines
        people, merged = factorize(cleaned)
        return people, merged[lines]

    def _column(self, table: Table, name: str, at: int, frame: pl.DataFrame) -> MinedColumn:
        steps = self._schema.column(name) if self._schema else None
        if steps and steps.source and item_key(table.header[at]) == item_key(name):
            # Under its new name, the column has been recoded already.
            steps = steps.model_copy(update={"recode": {}})
        return MinedColumn(name, Cells.of(frame[str(at)]), self.options, steps, self.key)

    def _note_other_case(self) -> None:
        """Whoever ignores `No` for the drugs may not mean the outcome's `NO`."""
        for mark in self.options.ignore_values:
            key = item_key(mark)
            found = {
                column.name: {text.strip() for text in column.cells.spellings[:100] if item_key(text) == key}
                for column in self.columns
            }
            others = [name for name, spellings in found.items() if spellings and mark not in spellings]
            if others and any(mark in spellings for spellings in found.values()):
                self.notes.append(
                    f"Ignoring {mark!r} also drops {min(found[others[0]])!r} in {_quoted(others)}, since "
                    "letter case does not count. To keep it, use a schema with exact_case = true."
                )

    def _screen(self) -> tuple[str, ...]:
        marks = (*self.options.missing, *self.options.ignore_values)
        found: dict[Suspicion, list[str]] = {}
        for column in self.columns:
            if suspicion := screen(column.name, column.cells, marks):
                found.setdefault(suspicion, []).append(column.name)
        self.notes += [suspicion.note(_quoted(names)) for suspicion, names in found.items()]
        return tuple(name for suspicion, names in found.items() if suspicion.is_clear for name in names)


def _quoted(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names))
