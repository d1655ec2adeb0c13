"""Judges a release beside its original."""

from dataclasses import replace

import numpy as np

from veilmine.data.dataset import Dataset, Sanitized
from veilmine.data.source import Source
from veilmine.hiding.checks.outcome import (
    Measure,
    Outcome,
    assess,
    share,
    threshold_check,
)
from veilmine.hiding.checks.recovery import blank_checks, described, unique_rows, with_company
from veilmine.hiding.lattices import count_lines, renumber
from veilmine.hiding.problem import Problem
from veilmine.hiding.release import item_columns
from veilmine.hiding.rows import changed_cells
from veilmine.hiding.targets import Targets
from veilmine.mining.counting import mine


def review(problem: Problem, sanitized: Sanitized, released: Source) -> Outcome:
    """The whole outcome at one site, where the rows before and after are both at hand."""
    goal, data, after = problem.goal, problem.data, released.dataset
    outcome = assess(goal, problem.itemsets, mine(after, goal.lowered), problem.edit)
    shown = problem.unmet(data)
    lines = [renumber(side, after.find(data.names)) for side in (shown.whole, shown.antecedent)]
    now = replace(shown, counts=count_lines(after, lines[0]), antecedent_counts=count_lines(after, lines[1]))
    sensitive = with_company(described(goal, data, shown, now, after.rows), after, goal)
    edits, new_blanks = _edit_measures(data, sanitized, shown)
    exact = [
        Measure("sensitive_rules", "Sensitive rules", len(sensitive), "Minable before, with longer versions")
    ]
    if problem.withholds:
        needs = shown.by_any_route().rows_to_withhold(goal.guard, data.rows)
        least = int(needs.max(initial=0))
        exact.append(
            Measure("rows_floor", "Proved floor on rows", least, "What the hardest rule needs by itself")
        )
    measures = {measure.key: measure for measure in (*outcome.measures, *exact, *edits, _uniqueness(after))}
    checks = {check.key: check for check in (*outcome.checks, threshold_check(goal, sensitive, 0))}
    blanks = blank_checks(after, goal, item_columns(released), new_blanks)
    return replace(
        outcome,
        sensitive=sensitive,
        measures=(*measures.values(),),
        checks=(*checks.values(), *blanks),
        notes=(*outcome.notes, *sanitized.notes),
    )


def _edit_measures(data: Dataset, sanitized: Sanitized, shown: Targets) -> tuple[list[Measure], bool]:
    """Also whether any released row is shorter than it was."""
    after = sanitized.data
    old, new, changed = data.entries, after.entries, changed_cells(data, sanitized)
    added = (len(changed) + len(new) - len(old)) // 2
    removed = len(changed) - added
    touched = np.ones(data.rows, dtype=bool)
    touched[sanitized.kept[sanitized.kept >= 0]] = False
    touched[changed[changed >> 32 < data.rows] >> 32] = True
    drift = np.abs(data.item_counts - after.item_counts[: len(data.names)]).sum()
    sensitive = shown.counts[np.unique(shown.whole, axis=0, return_index=True)[1]].sum()
    measures = [
        ("dissimilarity", "Dissimilarity", share(drift, len(old)), "Change in the items' counts"),
        ("distance", "Cells changed", len(changed), "A withheld row counts its items"),
        ("items_added", "Items added", added, "Facts that the original does not have"),
        ("sanitization_rate", "Sanitization rate", share(removed, sensitive), "Removed, per sensitive count"),
        ("accuracy", "Accuracy", 1 - share(touched.sum(), data.rows), "Rows released unchanged"),
        ("completeness", "Completeness", 1 - share(removed, len(old)), "Items that are still there"),
        ("matrix_distortion", "Matrix distortion", share(len(changed), len(old)) ** 0.5, "Frobenius norm"),
    ]
    # Unknown marks may be read as blanks, and any blank in an invented row is new.
    known = after.keep_entries(after.entries < len(data.names)).lengths
    shorter = known < np.append(data.lengths, data.lengths.max(initial=0))[sanitized.kept]
    return [Measure(*m) for m in measures], bool(shorter.any())


def _uniqueness(data: Dataset) -> Measure:
    meaning = "Released rows unlike any other: hiding rules does not anonymise"
    return Measure("unique_rows", "Unique rows", unique_rows(data), meaning)
