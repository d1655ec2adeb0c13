"""Anonymises one table, and writes the release and its risk report."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from statistics import fmean

from veilmine.data.source import Source
from veilmine.jobs.account import Account
from veilmine.records.anonymity import Loss, Subject, anonymize
from veilmine.records.criteria import Risk
from veilmine.records.options import AnonymityOptions
from veilmine.report.findings import Cell, FactTable, Share
from veilmine.report.folder import staged_release
from veilmine.report.wording import cell_text, counted


def anonymize_source(name: str, source: Source, options: AnonymityOptions, out: Path) -> Account:
    """Fills the folder `out`. Its release appears last, and only if it passed the check as written."""
    result = anonymize(source, options)
    with staged_release(out) as staged:
        before, after = result.subject.risk(), result.write(staged / "data" / source.release_name)
        lost = fmean(loss.share for loss in result.losses)
        account = Account(
            f"Anonymisation of {name}",
            f"Released {counted(after.rows, 'row')} of {before.rows:,}, in classes of at least {after.k:,}. "
            f"Information lost: {cell_text(Share(lost))}.",
            risk_tables(result.subject, before, after, result.losses),
            (*source.notes, *risk_notes(result.subject, after)),
            {"inputs": [name], "before": asdict(before), "after": asdict(after), "information_lost": lost},
        )
        account.write(out)
    return account


def risk_tables(subject: Subject, before: Risk, after: Risk, losses: Sequence[Loss]) -> tuple[FactTable, ...]:
    options = subject.criteria.options
    lines: list[tuple[Cell, ...]] = [
        ("Rows", before.rows, after.rows, None),
        ("Classes", before.classes, after.classes, None),
        ("Unique rows", before.unique_rows, after.unique_rows, None),
        (f"Rows in classes below {options.k}", before.rows_below_k, after.rows_below_k, None),
        ("Smallest class (k)", before.k, after.k, options.k),
        ("Mean chance of picking out a row", *(Share(r.classes / r.rows) for r in (before, after)), None),
    ]
    if options.sensitive_column:
        distance = "ordered" if subject.criteria.is_ordered else "equal"
        lines += [
            ("Fewest sensitive values in a class (l)", before.l, after.l, options.l),
            ("Least entropy l", before.entropy_l, after.entropy_l, None),
            (f"Greatest {distance} distance from the table (t)", before.t, after.t, options.t),
        ]
    return (
        FactTable(
            "Risk, before and after",
            ("Measure", "Before", "After", "Asked"),
            tuple(lines),
            "A class is the rows whose quasi-identifiers read the same. After is from the written file.",
        ),
        FactTable(
            "Information lost",
            ("Column", "Lost", "Level"),
            tuple((loss.column, Share(loss.share), loss.level) for loss in losses),
            "The mean share of the column's range or values that a cell covers. A withheld row loses all.",
        ),
    )


def risk_notes(subject: Subject, after: Risk) -> list[str]:
    options, notes = subject.criteria.options, []
    named = [column.name for column in (*subject.columns, subject.criteria.sensitive) if column is not None]
    if others := [name for name in subject.source.columns if name not in named]:
        notes.append(f"Not generalised, so an outsider must not know them: {', '.join(others)}.")
    if after.k == 1:
        notes.append("With --k 1, a row may still be unique.")
    if after.classes == 1:
        notes.append("All rows are in one class, so the quasi-identifiers say nothing. Ask for less.")
    if after.l is not None and after.l < 2:
        notes.append(
            f"In some class, all known values of {options.sensitive_column} are the same. Add --l 2."
        )
    return notes
