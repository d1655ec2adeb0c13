"""Writes one release that is both anonymous and free of the sensitive rules."""

from pathlib import Path

import numpy as np

from veilmine.data.source import Source
from veilmine.errors import InputError
from veilmine.hiding.checks.review import review
from veilmine.hiding.options import HidingOptions
from veilmine.hiding.release import pose, write_checked
from veilmine.jobs.anonymize import risk_notes, risk_tables
from veilmine.mining.counting import OnProgress
from veilmine.mining.options import MiningOptions
from veilmine.records.options import AnonymityOptions
from veilmine.records.pipeline import generalise, settle
from veilmine.report.findings import Findings, findings_of, missingness
from veilmine.report.folder import staged_release
from veilmine.report.write import write_release_rules, write_results


def hide_anonymously(
    name: str,
    source: Source,
    mining: MiningOptions,
    hiding: HidingOptions,
    anonymity: AnonymityOptions,
    out: Path,
    report: OnProgress = lambda label, done, total: None,
) -> Findings:
    """Fills the folder `out`. The rules name the original values, and the findings are about those."""
    original = pose(source, mining, hiding)
    report("Generalising", 0, None)
    generalised = generalise(source, anonymity)
    table, problem = generalised.source, generalised.restate(original)
    report("Hiding", 0, None)
    sanitized = settle(generalised, problem)
    if not np.delete(original.open_rows(original.untouched), sanitized.kept).all():
        raise InputError("A row under --protect would have to be withheld. Lower --k, or protect less.")
    report("Checking the release", 0, None)
    with staged_release(out) as staged:
        path, subject = staged / "data" / source.release_name, generalised.original
        outcome = review(problem, sanitized, write_checked(table, problem, sanitized, path))
        risk = generalised.check(path, sanitized)
        notes = [
            f"Each class has at least {risk.k:,} rows. Side effects count from the generalised table.",
            *risk_notes(subject, risk),
        ]
        if coarser := problem.options.sensitive[len(set(hiding.sensitive)) :]:
            notes.append(
                f"Also hidden, as coarser forms: {'; '.join(coarser[:10])}{'; ...' * (len(coarser) > 10)}"
            )
        risks = risk_tables(subject, subject.risk(), risk, generalised.losses(sanitized.kept))
        findings = findings_of(
            [name],
            original.itemsets,
            mining,
            notes=(*table.notes, *notes),
            hiding=outcome,
            tables=(*risks, *missingness(source)),
            one_value_columns=source.columns,
        )
        write_release_rules(staged / "rules.csv", outcome.published)
        write_results(out, findings)
    return findings
