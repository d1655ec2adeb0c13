"""Hides, writes the release, and checks the file as it reads back. Every hider goes through here."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

import numpy as np

from veilmine.arrays import Ints
from veilmine.data.dataset import Dataset, Sanitized
from veilmine.data.options import Format
from veilmine.data.release import split_items
from veilmine.data.source import Source
from veilmine.errors import InputError, NotHiddenError
from veilmine.hiding.algorithm import Change
from veilmine.hiding.algorithms import find_algorithm, find_hider, require_for_study
from veilmine.hiding.goal import Goal
from veilmine.hiding.greedy import CANNOT_HIDE
from veilmine.hiding.options import Edit, HidingOptions
from veilmine.hiding.problem import Problem, Progress, no_progress
from veilmine.hiding.rows import fingerprints
from veilmine.hiding.targets import Shared
from veilmine.mining.options import MiningOptions
from veilmine.mining.syntax import parse_sides


def default_edit(format: Format) -> Edit:
    """In a wide table, a blank would give the value away."""
    return Edit.WITHHOLD if format is Format.TABLE else Edit.REMOVE


def pose(
    source: Source,
    mining: MiningOptions,
    hiding: HidingOptions,
    shared: Shared | None = None,
    progress: Progress = no_progress,
) -> Problem:
    goal, edit = Goal.of(mining, hiding), hiding.edit or default_edit(source.format)
    if edit is Edit.BLANK and source.format is not Format.TABLE:
        raise InputError.for_all(
            "--edit blank is for wide tables. Use --edit remove for baskets and long tables."
        )
    if not shared:
        _require_items(hiding, source.dataset.names)
    return Problem(source.dataset, goal, hiding, edit, item_columns(source), shared, progress)


def solve(problem: Problem, *, last_step: bool = False) -> Sanitized:
    """Only in the `last_step` before writing may the result have rows or items that the data lacks."""
    algorithm = find_algorithm(problem.options.algorithm)
    if problem.shared:
        require_for_study(algorithm.name, vertical=False)
    if algorithm.change is Change.RULES or not (last_step or algorithm.change.is_repeatable):
        raise InputError(
            f"--algorithm {algorithm.name} ({algorithm.change}) works only in a plain `veilmine hide`. "
            "Choose a hider that removes items or rows."
        )
    hider = find_hider(algorithm.name)
    unmet = problem.unmet(problem.untouched.data)
    sanitized = hider(problem) if len(unmet) else problem.untouched
    if len(unmet) and not sanitized.data.rows and not problem.shared:
        raise NotHiddenError(
            f"Cannot hide {unmet.text(0, problem.data.names)}: every row would have to be withheld. "
            "Leave one of its columns out of --columns, or choose another --edit or --algorithm."
        )
    if problem.settled and not _same_first_rows(sanitized, problem.untouched, problem.settled):
        raise NotHiddenError(
            f"--algorithm {problem.options.algorithm} changed rows that were released before."
        )
    problem.progress(1.0)
    notices = algorithm.notices(wide=problem.columns is not None) if len(unmet) else []
    return replace(sanitized, notes=(*notices, *sanitized.notes))


def _same_first_rows(one: Sanitized, other: Sanitized, rows: int) -> bool:
    kept = [state.kept[state.kept < rows] for state in (one, other)]
    marks = [fingerprints(state.data)[: len(kept[0])] for state in (one, other)]
    return all(np.array_equal(first, second) for first, second in (kept, marks))


def write_checked(
    source: Source, problem: Problem, sanitized: Sanitized, target: Path, pseudonyms: Sequence[str] = ()
) -> Source:
    try:
        released = source.write_release(target, sanitized, pseudonyms, problem.options.seed)
        if len(unmet := problem.unmet(released.dataset)):
            raise NotHiddenError(
                f"{unmet.text(0, released.dataset.names)} is not hidden: after --algorithm "
                f"{problem.options.algorithm}, {unmet.counts[0]:,} of {released.dataset.rows:,} rows "
                "hold it. Nothing is released.",
                public=CANNOT_HIDE,
            )
    except BaseException:
        target.unlink(missing_ok=True)
        raise
    return released


def item_columns(source: Source, data: Dataset | None = None) -> Ints | None:
    """In a wide table, the column of each item: the source's own, or those of other data like it."""
    if source.format is not Format.TABLE:
        return None
    return split_items((data or source.dataset).names, source.columns)[0]


def _require_items(hiding: HidingOptions, names: tuple[str, ...]) -> None:
    """A mistyped item would hide, protect or keep nothing."""
    kept = [text for text, _ in hiding.keep]
    for flag, lines in [("--sensitive", hiding.sensitive), ("--protect", hiding.protect), ("--keep", kept)]:
        for line in lines:
            for term in (term for side in parse_sides(line) for term in side):
                if not term.matches(names).any():
                    near = get_close_matches(term.text, names, n=1)
                    advice = f"Did you mean {near[0]!r}?" if near else "Check its spelling, and --columns."
                    if "=>" in term.text or "&" in term.text:
                        advice += " Write ` & ` and ` => ` with their spaces."
                    raise InputError(f"No item in the data matches {term.text!r} ({flag}: {line}). {advice}")
