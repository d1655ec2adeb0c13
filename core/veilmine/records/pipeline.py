"""One release that is both anonymous and free of the sensitive rules.

1. `generalise` lifts each quasi-identifier to one level, so that an item means the same in every row and,
   where a study fixes the levels, at every site.
2. `coarsened` adds each sensitive rule as it reads at those levels.
3. Hiding and `Generalised.withhold` take turns, since each can undo the other. Both only withhold rows,
   so the turns end.
4. The written file is read back and checked for both.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import compress, product
from pathlib import Path

import numpy as np

from veilmine.arrays import Ints
from veilmine.data.cells import Cells
from veilmine.data.dataset import Sanitized, item_key, whole
from veilmine.data.source import Source
from veilmine.data.text import refusal
from veilmine.errors import LimitError, NotHiddenError
from veilmine.hiding.goal import Goal, Pattern
from veilmine.hiding.options import Edit, HidingOptions
from veilmine.hiding.problem import Problem
from veilmine.hiding.release import item_columns, solve
from veilmine.mining.syntax import Term
from veilmine.records.anonymity import Loss, Subject, loss_at
from veilmine.records.columns import classes_of
from veilmine.records.criteria import Risk
from veilmine.records.full_domain import Rung, search
from veilmine.records.hierarchies import for_column, ladder
from veilmine.records.options import AnonymityOptions, require

MAX_FORMS = 1000


@dataclass(frozen=True, eq=False)
class Generalised:
    original: Subject
    source: Source
    """Every row, with labels for values. A column at the top of its hierarchy says nothing, and is gone."""
    rungs: list[Rung]
    classes: Ints

    @property
    def levels(self) -> dict[str, int]:
        return {
            column.name: rung.level for column, rung in zip(self.original.columns, self.rungs, strict=True)
        }

    def losses(self, kept: Ints) -> list[Loss]:
        return [loss_at(*pair, kept) for pair in zip(self.original.columns, self.rungs, strict=True)]

    def restate(self, problem: Problem) -> Problem:
        """A problem that was posed on the original table, as it reads on this one."""
        options = coarsened(problem.options, self.original.criteria.options, self.levels)
        goal, columns = Goal.of(problem.goal.mining, options), item_columns(self.source)
        return replace(problem, data=self.source.dataset, goal=goal, options=options, columns=columns)

    def withhold(self, state: Sanitized) -> Sanitized:
        """These rows of `source`, less the classes that fall short among them."""
        criteria, kept = self.original.criteria, state.kept
        stays = np.flatnonzero(
            criteria.survivors(self.classes[kept], criteria.values(len(self.classes))[kept])
        )
        return state if len(stays) == len(kept) else Sanitized(kept[stays], state.data.take(stays))

    def check(self, path: Path, state: Sanitized) -> Risk:
        """Raises unless the file, written from `state`, is as anonymous as was asked."""
        return self.original.check_file(path, self.source.columns, len(state.kept))


def generalise(source: Source, options: AnonymityOptions, *, shared: bool = False) -> Generalised:
    """With `shared`, as in a study, no level is searched for: each is as in the options, or else 0."""
    subject = Subject.of(source, replace(options, levels=shared_levels(options)) if shared else options)
    rungs, _ = search(subject.columns, subject.criteria)
    cells, gone = {}, []
    for column, rung in zip(subject.columns, rungs, strict=True):
        cells[column.name] = Cells(rung.labels, rung.codes[column.codes])
        if _labels(options, column.name, rung.level) is None:
            gone.append(column.name)
    classes = classes_of([column.codes for column in cells.values()])
    if (sensitive := subject.criteria.sensitive) is not None:
        cells[sensitive.name] = Cells(sensitive.values.to_list(), sensitive.codes)
    if len(gone) == len(source.columns):
        raise refusal(f"--k {options.k} would leave no column to release. Lower it, or give a --hierarchy.")
    table = subject.source.with_cells(cells).without_columns(gone)
    left_out = [f"Left out, as generalised to one label: {', '.join(gone)}."] if gone else []
    table.notes = (*source.notes, *left_out)
    return Generalised(subject, table, rungs, classes)


def shared_levels(options: AnonymityOptions) -> dict[str, int]:
    return {name: for_column(options.levels, name) or 0 for name in options.quasi_identifiers}


def coarsened(hiding: HidingOptions, options: AnonymityOptions, levels: Mapping[str, int]) -> HidingOptions:
    """Also hides each rule as it reads at these levels. No data is used, so all sites get the same rules."""
    require(
        hiding.edit in (None, Edit.WITHHOLD),
        f"--edit {hiding.edit} would set rows apart from their classes. With --k, rows can only be withheld.",
    )
    labels = {name: _labels(options, name, level) for name, level in levels.items() if level}
    lines = list(hiding.sensitive)
    for pattern in map(Pattern.parse, hiding.sensitive):
        left, right = (
            [forms for term in side if (forms := _forms(term, labels))]
            for side in (pattern.antecedent, pattern.consequent)
        )
        # With a side gone, or all but one item, what is left is how common something is, and no link.
        if not (left and right if pattern.consequent else len(left) >= min(2, len(pattern.terms))):
            continue
        if math.prod(map(len, (*left, *right))) > MAX_FORMS:
            raise LimitError.for_all(
                f"`{pattern}` has over {MAX_FORMS:,} coarser forms. Write column=* for all of a column."
            )
        coarse = [Pattern(*sides) for sides in product(product(*left), product(*right))]
        lines += [str(form) for form in coarse if form != pattern]
    return replace(hiding, sensitive=tuple(dict.fromkeys(lines)))


def _labels(options: AnonymityOptions, column: str, level: int) -> dict[str, str] | None:
    """The item that each item of the column becomes; None at the top."""
    lines = ladder(for_column(options.hierarchies, column) or ()).values()
    if level and all(level >= len(line) - 1 for line in lines):
        return None
    return {
        f"{column}={value}": f"{column}={line[level]}"
        for line in lines
        for value in (line[0], whole(line[0]))
    }


def _forms(term: Term, labels: Mapping[str, dict[str, str] | None]) -> list[Term]:
    """What stands for this term in the generalised table. Nothing does if its column is gone."""
    coarse: list[str] = []
    for column, items in labels.items():
        if items is not None:
            coarse += compress(items.values(), term.matches(list(items)))
        elif item_key(term.text).startswith(f"{item_key(column)}="):
            return []
    new = [Term(name) for name in dict.fromkeys(coarse) if not term.matches([name])[0]]
    return [term, *new] if term.is_pattern or not new else new


def settle(generalised: Generalised, problem: Problem) -> Sanitized:
    """Meets both aims at one site. `problem` is posed on the generalised source."""
    state = generalised.withhold(problem.untouched)
    while state.data.rows:
        edit = solve(replace(problem, data=state.data))
        hidden = Sanitized(state.kept[edit.kept], edit.data)
        if (state := generalised.withhold(hidden)) is hidden:
            return state
    raise NotHiddenError(
        "Hiding the rules and keeping the classes large enough would withhold every row. Lower --k, "
        "or raise a --level."
    )
