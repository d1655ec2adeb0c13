"""Judges rows: a release beside its original (`review`), or released files by themselves (`verify`)."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from veilmine.arrays import Ints
from veilmine.data.agreement import on_common_values
from veilmine.data.dataset import Dataset, Sanitized
from veilmine.data.source import Source
from veilmine.errors import LimitError, NotHiddenError
from veilmine.hiding.checks.outcome import (
    Check,
    Measure,
    Outcome,
    SensitiveRule,
    assess,
    not_hidden,
    returns_at,
    share,
    standing,
    subtraction_check,
    threshold_check,
)
from veilmine.hiding.checks.recovery import REACH, blank_checks, on_a_budget, unique_rows, with_company
from veilmine.hiding.goal import Goal
from veilmine.hiding.lattices import PAD, count_lines, renumber
from veilmine.hiding.problem import Problem
from veilmine.hiding.release import item_columns
from veilmine.hiding.rows import changed_cells
from veilmine.hiding.targets import Targets, find_targets
from veilmine.mining.counting import mine


def review(problem: Problem, sanitized: Sanitized, released: Source) -> Outcome:
    """The whole outcome at one site, where the rows before and after are both at hand."""
    goal, data, after = problem.goal, problem.data, released.dataset
    outcome = assess(goal, problem.itemsets, mine(after, goal.lowered), problem.edit)
    shown = problem.unmet(data)
    lines = [renumber(side, after.find(data.names)) for side in (shown.whole, shown.antecedent)]
    now = replace(shown, counts=count_lines(after, lines[0]), antecedent_counts=count_lines(after, lines[1]))
    sensitive = with_company(_described(goal, data, shown, now, after.rows), after, goal)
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


def _described(goal: Goal, data: Dataset, old: Targets, new: Targets, rows: int) -> tuple[SensitiveRule, ...]:
    rules = []
    for target, longer in enumerate(old.longer(goal, data.names).tolist()):
        is_rule = old.antecedent[target, 0] != PAD
        before = standing(old.counts[target], old.antecedent_counts[target] * is_rule, data.rows)
        after = standing(new.counts[target], new.antecedent_counts[target] * is_rule, rows)
        rules.append(
            SensitiveRule(old.text(target, data.names), longer, before, after, returns_at(goal, after))
        )
    return tuple(sorted(rules, key=lambda rule: (rule.longer, -rule.before.count)))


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
    return Measure("unique_rows", "Unique rows", share(unique_rows(data), data.rows), meaning)


@dataclass(frozen=True, eq=False)
class Verdict:
    """What a miner finds in one file, or in all of them pooled."""

    name: str
    rows: int
    failure: NotHiddenError | None
    exposed: tuple[SensitiveRule, ...] = ()
    near: tuple[SensitiveRule, ...] = ()
    """The hidden ones that return a little past the margin, nearest first."""
    checks: tuple[Check, ...] = ()
    unique_rows: float = 0.0


def verify(sources: Sequence[tuple[str, Source]], goal: Goal) -> list[Verdict]:
    """A verdict on each named file and, if there are several, on their pooling."""
    verdicts = [_judge(name, source.dataset, item_columns(source), goal) for name, source in sources]
    if len(sources) > 1:
        alike = on_common_values([source for _, source in sources])
        data = pool([source.dataset for source in alike])
        verdicts.append(_judge("the files pooled", data, item_columns(alike[0], data), goal))
    return verdicts


def pool(parts: Sequence[Dataset]) -> Dataset:
    names = tuple({parts[0].key(name): name for part in parts[::-1] for name in part.names}.values())
    projected = [part.project(names) for part in parts]
    starts = np.cumsum(np.concatenate([[0], *(part.lengths for part in projected)]))
    return replace(projected[0], starts=starts, entries=np.concatenate([part.entries for part in projected]))


def _judge(name: str, data: Dataset, columns: Ints | None, goal: Goal) -> Verdict:
    targets = find_targets(data, goal)
    unmet = targets[targets.unmet(goal.guard, data.rows)]
    if len(unmet):
        mined = unmet[unmet.by_any_route().unmet(goal.guard, data.rows)]
        if not len(mined):
            raise LimitError(f"{name} has too many longer versions of {unmet.text(0, data.names)} to check.")
        exposed = _described(goal, data, mined, mined, data.rows)
        failure = not_hidden(exposed[0].text, exposed[0].before, name, len(exposed) - 1)
        return Verdict(name, data.rows, failure, exposed, unique_rows=_uniqueness(data).value)
    near: tuple[SensitiveRule, ...] = ()
    with suppress(LimitError):
        targets = find_targets(data, on_a_budget(goal, data), reach=REACH)
        close = targets[targets.by_any_route().unmet(goal.guard.less(REACH), data.rows)]
        near = with_company(_described(goal, data, close, close, data.rows), data, goal)
    checks = [threshold_check(goal, near, 0), *blank_checks(data, goal, columns)]
    if columns is not None:
        with suppress(LimitError):
            checks.append(subtraction_check(goal, mine(data, goal.agreed), None))
    near = tuple(sorted(near, key=lambda rule: rule.returns_at or 0))
    return Verdict(name, data.rows, None, (), near, tuple(checks), _uniqueness(data).value)
