"""Judges released files by themselves, as their recipient could."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from veilmine.arrays import Ints
from veilmine.data.agreement import on_common_values
from veilmine.data.dataset import Dataset
from veilmine.data.source import Source
from veilmine.errors import LimitError, NotHiddenError
from veilmine.hiding.checks.outcome import (
    Check,
    SensitiveRule,
    not_hidden,
    subtraction_check,
    threshold_check,
)
from veilmine.hiding.checks.recovery import (
    REACH,
    blank_checks,
    described,
    on_a_budget,
    unique_rows,
    with_company,
)
from veilmine.hiding.goal import Goal
from veilmine.hiding.release import item_columns
from veilmine.hiding.targets import find_targets
from veilmine.mining.counting import mine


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
        exposed = described(goal, data, mined, mined, data.rows)
        failure = not_hidden(exposed[0].text, exposed[0].before, name, len(exposed) - 1)
        return Verdict(name, data.rows, failure, exposed, unique_rows=unique_rows(data))
    near: tuple[SensitiveRule, ...] = ()
    with suppress(LimitError):
        targets = find_targets(data, on_a_budget(goal, data), reach=REACH)
        close = targets[targets.by_any_route().unmet(goal.guard.less(REACH), data.rows)]
        near = with_company(described(goal, data, close, close, data.rows), data, goal)
    checks = [threshold_check(goal, near, 0), *blank_checks(data, goal, columns)]
    if columns is not None:
        with suppress(LimitError):
            checks.append(subtraction_check(goal, mine(data, goal.agreed), None))
    near = tuple(sorted(near, key=lambda rule: rule.returns_at or 0))
    return Verdict(name, data.rows, None, (), near, tuple(checks), unique_rows(data))
