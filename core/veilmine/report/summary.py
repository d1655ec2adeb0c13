"""`summary.json`: what was asked and what came of it, for programs."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from fractions import Fraction
from pathlib import Path
from typing import Any

from veilmine.files import write_private
from veilmine.report import wording
from veilmine.report.findings import Cell, FactTable, Findings

FORMAT_VERSION = 1


def summary(findings: Findings) -> dict[str, Any]:
    itemsets = findings.itemsets
    asked = {k: float(v) if isinstance(v, Fraction) else v for k, v in asdict(findings.mining).items()}
    return {
        "format_version": FORMAT_VERSION,
        "message": wording.headline(findings),
        "inputs": findings.inputs,
        "rows": itemsets.rows,
        "min_count": findings.mining.min_count(itemsets.rows),
        "candidates": itemsets.candidates,
        "itemsets": len(itemsets),
        "rules": len(findings.rules),
        "rules_filtered_out": findings.filtered_out,
        "max_length_reached": itemsets.capped,
        "notes": wording.notes(findings),
        "mining": asked,
        "study": asdict(findings.study) if findings.study else None,
        "hiding": findings.hiding.summary() if findings.hiding else None,
        "tables": table_records(findings.tables),
    }


def table_records(tables: Iterable[FactTable]) -> dict[str, list[dict[str, Cell]]]:
    return {
        table.title: [dict(zip(table.columns, row, strict=True)) for row in table.rows] for table in tables
    }


def write_summary(out: Path, facts: dict[str, Any]) -> None:
    write_private(out / "summary.json", json.dumps(facts, indent=2, ensure_ascii=False) + "\n")
