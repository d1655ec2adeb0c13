"""Checks released files, and sets out the verdicts as tables."""

from collections.abc import Sequence
from dataclasses import dataclass

from veilmine.data.source import Source
from veilmine.errors import NotHiddenError
from veilmine.hiding.checks.verdicts import Verdict, verify
from veilmine.hiding.goal import Goal
from veilmine.hiding.options import HidingOptions
from veilmine.mining.options import MiningOptions
from veilmine.report.findings import Cell, FactTable, Share


@dataclass(frozen=True)
class Verification:
    verdicts: tuple[Verdict, ...]
    notes: tuple[str, ...]

    @property
    def failure(self) -> NotHiddenError | None:
        return next((verdict.failure for verdict in self.verdicts if verdict.failure), None)

    def tables(self) -> list[FactTable]:
        def share(value: float | None) -> Cell:
            return None if value is None else Share(value)

        exposed = [
            (verdict.name, rule.text, share(rule.before.support), share(rule.before.confidence))
            for verdict in self.verdicts
            for rule in verdict.exposed
        ]
        near = [
            (verdict.name, rule.text, share(rule.returns_at), rule.among)
            for verdict in self.verdicts
            for rule in verdict.near
        ]
        checks = [
            (verdict.name, check.label, "passed" if check.passed else "failed", check.detail)
            for verdict in self.verdicts
            for check in verdict.checks
        ]
        files = [(v.name, v.rows, len(v.exposed), Share(v.unique_rows)) for v in self.verdicts]
        caveat = "These read the files alone, so a blank that was there before hiding counts too."
        tables = [
            FactTable("Files", ("File", "Rows", "Not hidden", "Unique rows"), tuple(files)),
            FactTable("Not hidden", ("File", "Rule", "Support", "Confidence"), tuple(exposed)),
            FactTable("Nearest to return", ("File", "Rule", "Thresholds lower by", "Among"), tuple(near)),
            FactTable("Recovery checks", ("File", "Check", "Result", "Detail"), tuple(checks), caveat),
        ]
        return [table for table in tables if table.rows]


def verify_sources(
    sources: Sequence[tuple[str, Source]], mining: MiningOptions, hiding: HidingOptions
) -> Verification:
    goal = Goal.of(mining, hiding)
    names = list({name for _, source in sources for name in source.dataset.names})
    notes = [
        f"No item matches {term.text!r}, so `{line}` may be mistyped." for line, term in goal.unmatched(names)
    ]
    return Verification(tuple(verify(sources, goal)), tuple(notes))
