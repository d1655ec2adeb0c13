"""Runs several hiders on one source, and ranks them. It releases nothing."""

import csv
import io
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from veilmine.data.source import Source
from veilmine.errors import VeilmineError
from veilmine.files import write_private
from veilmine.hiding.algorithm import Algorithm, Change
from veilmine.hiding.algorithms import find_algorithm
from veilmine.hiding.checks.outcome import assess
from veilmine.hiding.methods.rule_lists import hide_in_list
from veilmine.hiding.options import HidingOptions
from veilmine.hiding.problem import Problem
from veilmine.hiding.release import pose, solve, write_checked
from veilmine.hiding.rows import changed_cells
from veilmine.mining.counting import OnProgress, mine
from veilmine.mining.options import MiningOptions
from veilmine.report.comparison import Trial, plot, ranking
from veilmine.report.findings import FactTable
from veilmine.report.folder import make_private

TABLE_FILE, PLOT_FILE = "comparison.csv", "comparison.svg"


@dataclass(frozen=True)
class Comparison:
    trials: tuple[Trial, ...]
    """The best first."""
    sensitive: int
    """How many sensitive rules could be mined before."""
    wide: bool

    def notes(self) -> list[str]:
        if not self.sensitive:
            return ["No sensitive rule could be mined, so there was nothing to hide."]
        said = [f"{TABLE_FILE} says why some did not hide."] if any(t.failure for t in self.trials) else []
        if self.wide and any(trial.change is Change.REMOVE for trial in self.trials):
            said.append(
                "In a wide table a removed item leaves a blank, which can give the value away. That is why "
                "the default withholds rows, unless --edit remove tells it to do the same."
            )
        return said

    def table(self) -> FactTable:
        return ranking(self.trials)


def compare(
    source: Source,
    mining: MiningOptions,
    hiding: HidingOptions,
    names: Sequence[str],
    report: OnProgress = lambda label, done, total: None,
) -> Comparison:
    """Each hider's release is written to a temporary file, and checked as `hide` checks it."""
    algorithms = [find_algorithm(name) for name in dict.fromkeys(names)]
    report("Mining", 0, None)
    original = pose(source, mining, hiding)
    mined = {"itemsets": original.itemsets, "targets": original.targets}
    trials = []
    with tempfile.TemporaryDirectory() as folder:
        for done, algorithm in enumerate(algorithms):
            report(f"Running {algorithm.name}", done, len(algorithms))
            edit = hiding.edit if algorithm.change is Change.CHOSEN else None
            problem = pose(source, mining, replace(hiding, algorithm=algorithm.name, edit=edit))
            # What was mined once serves all, and is in nobody's time.
            vars(problem).update(mined)
            trials.append(_attempt(algorithm, source, problem, Path(folder, source.release_name)))
    sensitive = len(original.unmet(original.data))
    return Comparison(tuple(sorted(trials, key=Trial.rank)), sensitive, original.columns is not None)


def _attempt(algorithm: Algorithm, source: Source, problem: Problem, path: Path) -> Trial:
    change = algorithm.change
    if change is Change.CHOSEN:
        change = {"withhold": Change.DELETE, "replace": Change.MIXED}.get(problem.edit, Change.REMOVE)
    started = time.perf_counter()
    try:
        if change is Change.RULES:
            lost = len(hide_in_list(problem).lost_rules)
            return Trial(algorithm.name, change, time.perf_counter() - started, lost)
        sanitized = solve(problem, last_step=True)
        seconds = time.perf_counter() - started
        released = write_checked(source, problem, sanitized, path).dataset
        outcome = assess(problem.goal, problem.itemsets, mine(released, problem.goal.lowered))
    except VeilmineError as error:
        return Trial(algorithm.name, change, time.perf_counter() - started, failure=str(error))
    lost, ghost = len(outcome.lost_rules), len(outcome.ghost_rules)
    return Trial(algorithm.name, change, seconds, lost, ghost, len(changed_cells(problem.data, sanitized)))


def write_comparison(out: Path, comparison: Comparison, name: str) -> None:
    make_private(out)
    lines = io.StringIO()
    writer = csv.writer(lines, lineterminator="\n")
    writer.writerow(["algorithm", "edit", "hidden", "lost", "ghost", "cells", "seconds", "failure"])
    for trial in comparison.trials:
        figures = ["", "", ""] if trial.failure else [trial.lost, trial.ghost, trial.cells]
        # The prefix also keeps a spreadsheet from running a rule's text as a formula.
        failure = trial.failure and f"Failed: {trial.failure}"
        hidden = "no" if trial.failure else "yes"
        writer.writerow([trial.name, trial.change, hidden, *figures, f"{trial.seconds:.3f}", failure])
    write_private(out / TABLE_FILE, lines.getvalue())
    write_private(
        out / PLOT_FILE, plot(comparison.trials, f"Hiders compared on {name}", wide=comparison.wide)
    )
