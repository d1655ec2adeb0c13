"""The result files. Each is private to its owner, and either whole or absent."""

from pathlib import Path

import polars as pl

from veilmine.files import replacing, write_private
from veilmine.mining.itemsets import Lattice
from veilmine.mining.rules import Rules
from veilmine.report.findings import Findings
from veilmine.report.folder import make_private
from veilmine.report.frames import basic_rules_frame, itemset_texts, itemsets_frame, rules_frame
from veilmine.report.page.render import render
from veilmine.report.summary import summary, write_summary
from veilmine.threads import in_threads

_FORMULA = r"^\s*[=+\-@]"


def write_results(out: Path, findings: Findings) -> None:
    make_private(out)
    # Polars leaves the GIL to the page.
    in_threads(lambda write: write(out, findings), [_write_tables, _write_report])


def _write_tables(out: Path, findings: Findings) -> None:
    cells = _cells(findings.itemsets)
    _write_csv(out / "itemsets.csv", itemsets_frame(findings, cells), findings.counted)
    _write_csv(out / "rules.csv", rules_frame(findings, cells), findings.counted)


def _write_report(out: Path, findings: Findings) -> None:
    write_summary(out, summary(findings))
    write_private(out / "report.html", render(findings))


def write_release_rules(path: Path, rules: Rules, *, counted: bool = True) -> None:
    """Only columns that follow from count(XY), count(X), count(Y) and the number of rows."""
    _write_csv(path, basic_rules_frame(rules, _cells(rules.itemsets)), counted)


def _cells(lattice: Lattice) -> pl.Series:
    """Each itemset as a cell that a spreadsheet shows and never runs."""
    texts = itemset_texts(lattice)
    formulas = texts.str.contains(_FORMULA)
    return ("'" + texts).zip_with(formulas, texts) if formulas.any() else texts


def _write_csv(path: Path, frame: pl.DataFrame, counted: bool) -> None:
    with replacing(path) as draft:
        (frame if counted else frame.select(pl.col(pl.String))).write_csv(draft)
