"""This site's data as it is edited: first for its private rules, then for the agreed ones."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np

from veilmine.arrays import Ints
from veilmine.data.dataset import Dataset, Sanitized
from veilmine.data.source import Source
from veilmine.errors import NotHiddenError
from veilmine.hiding.goal import Goal
from veilmine.hiding.joint.blind import Thinning, thin
from veilmine.hiding.options import HidingOptions
from veilmine.hiding.problem import Problem
from veilmine.hiding.release import default_edit, item_columns, pose, solve
from veilmine.hiding.targets import Shared
from veilmine.mining.itemsets import Itemsets, Lattice
from veilmine.records.pipeline import generalise
from veilmine.study.terms import Terms

_ROUNDS = 10
_NOT_HIDDEN = "A sensitive rule could not be hidden in the site's data."


class Sanitizer:
    """All choices follow from one secret seed, so a restart gives the very same release."""

    def __init__(self, source: Source, terms: Terms, seed: str) -> None:
        self.original, self._anonymity = source, terms.study.anonymity
        self._generalised = generalise(source, self._anonymity, shared=True) if self._anonymity else None
        source = self._generalised.source if self._generalised else source
        self.source, self._mining, self._vertical, self._seed = (
            source,
            terms.study.mining,
            terms.vertical,
            seed,
        )
        self._private: Goal | None = None
        self.current = Sanitized(np.arange(source.dataset.rows), source.dataset)
        self.cancelled = False
        self._notes: dict[str, None] = {}
        self._problems: list[Problem] = []
        self._random = np.random.default_rng(_derived("thinning", seed))

    @property
    def names(self) -> tuple[str, ...]:
        """The items that a rule may name: as they are in the data, or generalised."""
        return tuple(dict.fromkeys((*self.original.dataset.names, *self.source.dataset.names)))

    def hide_privately(self, rules: tuple[str, ...], secret: str) -> None:
        options, mining = HidingOptions(rules, seed=_derived("private", secret)), self._mining
        if self._vertical:
            # Only the patients that all sites hold are counted, and no site knows which those are. So the
            # items must become rare, with room to spare, which `check_joint` can then see from verdicts.
            mining = replace(mining, min_support=mining.min_support / 2, min_confidence=Fraction(0))
            self._private = Goal.of(mining, options)
        problem = pose(self.original, mining, options, progress=self._check_cancelled)
        self._problems.append(self._generalised.restate(problem) if self._generalised else problem)
        self.settle()

    def check_joint(self, frequent: Itemsets) -> None:
        if (goal := self._private) and (
            len(goal.candidates(frequent)) or goal.covers_itemsets(frequent).any()
        ):
            raise NotHiddenError(
                "A private rule is frequent among the patients that all sites hold. Nothing is released. "
                "Leave one of its columns out of the study."
            )

    def add_agreed(self, hiding: HidingOptions, shared: Shared | None) -> None:
        """With no shared plan, as in a vertical study, rules are hidden as far as they lie in this file."""
        options, source = replace(hiding, seed=_derived("agreed", self._seed)), self.source
        goal, edit = Goal.of(self._mining, hiding), hiding.edit or default_edit(source.format)
        problem = Problem(
            source.dataset, goal, options, edit, item_columns(source), shared, self._check_cancelled
        )
        self._problems.append(problem)

    def take_steps(self, plan: Thinning, lattice: Lattice, mine: Ints) -> None:
        local = self.current.data.find(lattice.names)
        for step in mine:
            problem = replace(self._problems[-1], data=self.current.data)
            stratum, victim = local[lattice.items_of(plan.strata[step])], local[plan.victims[step]]
            self._apply(thin(problem, stratum, victim, plan.shares[step], self._random))

    def settle(self) -> None:
        """Hiding can make a class too small, and withholding that can bring a rule back."""
        self._hide_all()
        while self._generalised and (fewer := self._generalised.withhold(self.current)) is not self.current:
            self.current = fewer
            self._hide_all()

    def _hide_all(self) -> None:
        """Hiding one goal can bring another back, so go round until all hold."""
        for _ in range(_ROUNDS):
            for problem in reversed(self._problems):
                self._apply(solve(replace(problem, data=self.current.data)))
            if len(self._problems) == 1 or not self._shows(self.current.data):
                return

    def write(self, path: Path, pseudonyms: Sequence[str]) -> Sanitized:
        """Writes the release, checks it as it reads back, and returns that."""
        released = self.source.write_release(
            path, self.current, pseudonyms, _derived("pseudonyms", self._seed)
        )
        if shown := self._shows(released.dataset):
            raise NotHiddenError(
                f"{shown} is not hidden in {path.name}. Nothing is released.", public=_NOT_HIDDEN
            )
        if self._generalised:
            self._generalised.check(path, self.current)
        if not pseudonyms:
            return Sanitized(self.current.kept, released.dataset)
        row_of = {pseudonym: row for row, pseudonym in enumerate(pseudonyms)}
        rows = np.array([row_of[pseudonym] for pseudonym in released.identifiers()], dtype=np.int64)
        return Sanitized(np.sort(rows), released.dataset.take(np.argsort(rows)))

    def changes(self) -> list[tuple[str, str]]:
        """For this site's operator only."""
        before, after = self.source.dataset, self.current
        removed = len(before.take(after.kept).entries) - len(after.data.entries)
        return [
            ("Rows", f"{after.data.rows:,} real rows; {before.rows - after.data.rows:,} withheld"),
            ("Items removed", f"{removed:,}"),
            ("Columns", ", ".join(self.source.columns) or "none: baskets"),
            *(("Mind", note) for note in self._notes),
            ("Anonymity", f"checked: classes of at least {self._anonymity.k}")
            if self._anonymity
            else ("Mind", "Hiding rules does not make patients anonymous."),
        ]

    def _shows(self, data: Dataset) -> str | None:
        unmet = (problem.unmet(data) for problem in self._problems)
        return next((targets.text(0, data.names) for targets in unmet if len(targets)), None)

    def _apply(self, edit: Sanitized) -> None:
        self.current = Sanitized(self.current.kept[edit.kept], edit.data)
        self._notes.update(dict.fromkeys(edit.notes))

    def _check_cancelled(self, _: float) -> None:
        """A thread cannot be stopped from outside."""
        if self.cancelled:
            raise InterruptedError


def _derived(purpose: str, seed: str) -> int:
    return int.from_bytes(hashlib.sha256(f"{purpose} {seed}".encode()).digest()[:16])
