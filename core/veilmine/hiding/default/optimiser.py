"""Looks for the edits that cost least: several descents on two cores, of which the best is refined.

The budget is reckoned from the size of the problem, never from the clock, so that a seed repeats.
"""

import itertools
import math
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Self

import numpy as np

from veilmine.data.dataset import Sanitized
from veilmine.errors import LimitError
from veilmine.hiding.default.board import Layout, lay_out
from veilmine.hiding.default.descent import Descent, Schedule, Terms
from veilmine.hiding.default.stakes import at_stake
from veilmine.hiding.default.tableau import Pace, Stakes, State
from veilmine.hiding.options import Edit
from veilmine.hiding.problem import Problem
from veilmine.hiding.rows import rows_holding
from veilmine.hiding.targets import find_targets

_THREADS = 2
_MOST_SECONDS, _LOOKS_AT_A_CELL, _USUAL_TRIALS = 12.0, 600, 40
# A glance takes this share of the budget, if that is at least so many seconds. Costs are in rules.
_GLANCE, _LEAST_TO_SAVE, _ALIKE = 0.08, 0.2, 0.5
# On dense data the start decides much: a leaning towards the route by confidence, and a first tail.
_STARTS = [(1.0, 0.3), (20.0, 0.3), (1.0, 0.1), (2.0, 0.15), (20.0, 0.1), (1.0, 1.0), (0.8, 0.2), (3.0, 0.5)]
# A board holds a bit for each row and itemset, and some fifty bytes for each cell.
_MOST_BITS, _MOST_CELLS = 6e9, 8e6


def optimise(problem: Problem, state: Sanitized, effort: float) -> Sanitized:
    """Edits these rows further. Almost always that hides everything, but the caller must check."""
    showing = problem.unmet(state.data)
    reach = _reach(problem, state)
    risked = at_stake(problem, reach)
    useful = rows_holding(state.data, showing.whole)
    if problem.edit is Edit.REPLACE and problem.columns is None:
        # Adding an antecedent to a row lowers a rule's confidence too.
        useful |= problem.random.random(state.data.rows) < useful.mean()
    chosen = problem.random.permutation(state.kept[useful & problem.open_rows(state)])
    cells = 0 if problem.withholds else state.data.lengths[useful].sum()
    bits = len(chosen) * (len(risked.lines) + len(showing))
    parts = np.array_split(chosen, max(1, math.ceil(max(bits / _MOST_BITS, cells / _MOST_CELLS))))
    for done, part in enumerate(parts):
        try:
            targets = find_targets(state.data, problem.goal, problem.shared, reach)
        except LimitError:
            targets = find_targets(state.data, problem.goal, problem.shared)
        rows = np.searchsorted(state.kept, np.sort(part))
        layout = lay_out(problem, state.data, rows, targets, risked)
        if len(layout.items):
            found = search(problem, layout, risked.doubt, effort / len(parts), (done, len(parts)))
            state = layout.edited(state, found.absent, problem.withholds)
    return state


def _reach(problem: Problem, state: Sanitized) -> Fraction:
    """How far below the support an itemset may be now, and still end up frequent."""
    if problem.edit is Edit.REPLACE:
        return Fraction(1, 10)
    if not problem.withholds:
        return Fraction(0)
    needs = problem.unmet(state.data).rows_to_withhold(problem.goal.guard, state.data.rows)
    return Fraction(math.ceil(min(25.0, 100 * min(needs.sum(), 3 * needs.max()) / state.data.rows)), 100)


def _toll(problem: Problem, stakes: Stakes) -> float:
    """The cost of one edit, in rules. To lose 1% of the rows is as bad as to lose 2% of the rules."""
    if problem.withholds:
        return 0.05 + 2 * float((stakes.weight > 0).sum()) / problem.data.rows
    return 0.01 if problem.edit is Edit.REPLACE else 0.002


@dataclass(frozen=True)
class _Stage:
    """Several descents from different starts, and then a longer polish of the best."""

    starts: int
    trials: float
    quick: list[Pace]
    long: list[Pace]
    seconds: float

    @classmethod
    def within(
        cls, budget: float, schedule: Schedule, each_thread: tuple[int, float], *, polishes: bool
    ) -> Self:
        """`each_thread` is the fewest starts that a thread makes, and the most."""
        usual = schedule.seconds(schedule.shaping(_USUAL_TRIALS, 1.0))
        share = budget * (0.6 if polishes else 1.0)
        starts = _THREADS * int(np.clip(share / usual, *each_thread))
        trials = float(np.clip(_USUAL_TRIALS * share * _THREADS / starts / usual, 5, 400))
        each_step = (schedule.seconds(schedule.polishing(1000)) or math.inf) / 1000
        quick, long = (schedule.polishing(int(max(40, budget * x / each_step))) for x in (0.2 / starts, 0.3))
        each_start = schedule.seconds(schedule.shaping(trials, 1.0) + quick)
        return cls(starts, trials, quick, long, starts * each_start + _THREADS * schedule.seconds(long))


def _stages(problem: Problem, layout: Layout, schedule: Schedule, effort: float, owed: float) -> list[_Stage]:
    """The whole search; and before it a glance, where that can be much shorter."""
    budget = effort * min(_MOST_SECONDS, _LOOKS_AT_A_CELL * len(layout.items) * schedule.trial_seconds)
    # Withholding has no choice of items, so it has few local optima to search among.
    budget /= 4 if problem.withholds else 1
    # Two starts can end alike by chance, so a glance has at least four.
    glance, whole = (
        _Stage.within(seconds, schedule, (fewest, 4 * max(1.0, effort)), polishes=not owed)
        for seconds, fewest in [(budget * _GLANCE, 2), (budget, 1)]
    )
    return [glance, whole] if budget > _LEAST_TO_SAVE and glance.seconds < whole.seconds / 4 else [whole]


def search(
    problem: Problem, layout: Layout, doubt: float, effort: float, part: tuple[int, int] = (0, 1)
) -> State:
    """The best state that was found. `part` is how many boards came before, and how many there are."""
    # Each board does its share of what is left.
    terms = Terms(_toll(problem, layout.stakes), doubt, 1 - 1 / (part[1] - part[0]))
    schedule = Schedule(layout, terms)
    stages = _stages(problem, layout, schedule, effort, terms.owed)
    total, spent, stopped = sum(stage.seconds for stage in stages), [0.0], threading.Event()

    def tick(seconds: float) -> None:
        if stopped.is_set():
            raise InterruptedError
        spent.append(seconds)
        problem.progress(min(1.0, (part[0] + sum(spent) / total) / part[1]))

    def first(stage: _Stage, seed: int, start: tuple[float, float]) -> Descent:
        descent = Descent(layout, schedule, terms, seed, None)
        descent.run(schedule.shaping(stage.trials, start[1]), start[0], tick)
        descent.run(stage.quick, 1.0, tick)
        return descent

    def refine(stage: _Stage, start: Descent, seed: int) -> Descent:
        descent = Descent(layout, schedule, terms, seed, start.state)
        descent.run(stage.long, 1.0, tick)
        return descent

    found: list[Descent] = []
    # The whole search draws first, so that a glance does not change what it finds.
    seeds = [problem.random.integers(2**63, size=stage.starts + _THREADS).tolist() for stage in stages[::-1]]
    with ThreadPoolExecutor(_THREADS) as pool:
        try:
            for stage, own in zip(stages, seeds[::-1], strict=True):
                tried = list(pool.map(partial(first, stage), own[: stage.starts], itertools.cycle(_STARTS)))
                best = min(tried, key=Descent.cost)
                found += [best, *pool.map(partial(refine, stage, best), own[stage.starts :])]
                # Where every start ends alike and polishing gains nothing, there is little left to find.
                if np.ptp([descent.cost() for descent in tried + found]) < _ALIKE:
                    break
        finally:
            # After Ctrl-C or a failure, the other thread ends with its round.
            stopped.set()
    return min(found, key=Descent.cost).state
