"""The default hider: a search for the edits that cost least, and then whatever else the release needs."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from veilmine.arrays import Ints
from veilmine.data.dataset import Dataset, Sanitized
from veilmine.errors import LimitError, NotHiddenError
from veilmine.hiding.default.decoys import add_decoys
from veilmine.hiding.greedy import finish
from veilmine.hiding.options import Edit
from veilmine.hiding.problem import Problem
from veilmine.hiding.readings import at_agreed_thresholds, blank_rows, complete_rows, filled, hidden_values
from veilmine.hiding.rows import without_rows

# The search tracks only itemsets that are frequent or nearly so. Its edits can bring others into view.
_SEARCHES = 3
_REPEAT_EFFORT = 0.2


def hide(problem: Problem) -> Sanitized:
    columns = problem.columns
    if columns is not None and problem.withholds and not problem.shared and not problem.goal.literal:
        # If that cannot be done, the goal itself may still be met, and the recovery checks report the rest.
        with suppress(NotHiddenError, LimitError):
            if (state := _close_readings(problem, columns)).data.rows:
                return state
    state = _settle(problem, problem.untouched, problem.options.effort)
    if columns is not None and problem.edit is Edit.BLANK:
        return _settle(problem, add_decoys(problem, state, columns), 0.0)
    return state


def _settle(problem: Problem, state: Sanitized, effort: float) -> Sanitized:
    for _ in range(_SEARCHES if effort else 0):
        if not len(problem.unmet(state.data)):
            return state
        from veilmine.hiding.default.optimiser import optimise

        state, effort = optimise(problem, state, effort), problem.options.effort * _REPEAT_EFFORT
    return finish(problem, state)


def _close_readings(problem: Problem, columns: Ints) -> Sanitized:
    """Withholds rows until a reader finds no rule, even after dropping or filling the blanks."""
    state, effort = problem.untouched, problem.options.effort
    agreed, before = at_agreed_thresholds(problem.goal), math.inf
    while state.data.rows < before:
        before = state.data.rows
        # The readings go first, since the rows that they need count towards the goal too.
        for value in [None, *hidden_values(problem.goal, problem.data.names)]:
            if found := _reading(state.data, columns, value):
                rows, data = found
                settled = int(np.searchsorted(state.kept[rows], problem.settled))
                reading = replace(problem, data=data, goal=agreed, start=None, settled=settled)
                kept = _settle(reading, reading.untouched, effort * _REPEAT_EFFORT).kept
                state = without_rows(state, np.delete(rows, kept))
        state, effort = _settle(problem, state, effort), problem.options.effort * _REPEAT_EFFORT
    return state


def _reading(data: Dataset, columns: Ints, value: int | None) -> tuple[Ints, Dataset] | None:
    """The rows as they read with this value in its column's blanks, or with no value: the complete rows."""
    if value is None:
        complete = complete_rows(data, columns)
        return (complete, data.take(complete)) if len(complete) < data.rows else None
    # Where blanks outnumber the value, that reading is mostly wrong, and would find any rule at all.
    plausible = 0 < len(blank_rows(data, columns, columns[value])) <= data.item_counts[value]
    return (np.arange(data.rows), filled(data, columns, value)) if plausible else None
