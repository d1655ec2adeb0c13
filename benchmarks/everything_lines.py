"""What a line of `everything.py` is, and what it is given to work with."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from everything_inputs import RULES, Patients
from measure import VEILMINE, Cost, measure
from secure import require

import veilmine


def compiled_loops():
    """A loop is compiled when it is first needed, and a file is kept for later runs."""
    kept = Path(veilmine.__file__).parent.rglob("__pycache__/*")
    return frozenset(path for path in kept if path.suffix != ".pyc")


@dataclass(frozen=True)
class Figures:
    cost: Cost
    bytes: int
    """Relayed, in a study. Otherwise written."""
    rounds: int | None = None


@dataclass(frozen=True)
class Line:
    command: str
    """The words after `veilmine`, or the name of a call."""
    variant: str
    sizes: tuple[int, ...]
    run: Callable[["Bench"], Figures]

    @property
    def name(self):
        return ", ".join(filter(None, [f"`{self.command}`", self.variant]))


def line(command, variant, large, run, small=1000):
    """Without `large`, the command's work does not depend on the data."""
    return Line(command, variant, (small, large, 10 * large) if large else (small,), run)


@dataclass(frozen=True)
class Bench:
    """One line at one size."""

    line: Line
    patients: Patients
    seed: int
    folder: Path
    """Empty at first."""

    @property
    def out(self):
        return self.folder / "out"

    @property
    def summary(self):
        return json.loads((self.out / "summary.json").read_text())

    @property
    def release(self):
        return sorted(path for path in (self.out / "release" / "data").rglob("*") if path.is_file())

    def time(self, *arguments, before=()):
        """Runs the line's own command, so that no line can be named for one that it does not time."""
        return self.figures(measure(*before, VEILMINE, *self.line.command.split(), *arguments))

    def figures(self, cost):
        if (self.out / "summary.json").exists() and (study := self.summary.get("study")):
            return Figures(
                cost, *(sum(p[key] for p in study["phases"]) for key in ("relayed_bytes", "rounds"))
            )
        written = sum(path.stat().st_size for path in self.out.rglob("*") if path.is_file())
        return Figures(cost, written + len(cost.output.encode()))

    def require(self, right, what):
        require(right, f"{self.line.name} at {self.patients.rows:,}: {what}")

    def require_count(self, form):
        itemsets = pl.read_csv(self.out / "itemsets.csv")
        found = itemsets.filter(pl.col("items").str.split(" & ").list.sort() == sorted(RULES[form]))
        self.require(found["count"].to_list() == [self.patients.count(form)], "the planted rule's count")
