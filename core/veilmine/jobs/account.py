"""The summary and the report of a job that mines no rules."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from veilmine.files import write_private
from veilmine.report.findings import FactTable
from veilmine.report.folder import make_private
from veilmine.report.page.render import fill
from veilmine.report.summary import FORMAT_VERSION, table_records, write_summary


@dataclass(frozen=True)
class Account:
    title: str
    headline: str
    tables: tuple[FactTable, ...]
    notes: tuple[str, ...] = ()
    facts: dict[str, Any] = field(default_factory=dict)
    """The same figures under fixed keys, for programs."""

    def write(self, out: Path) -> None:
        make_private(out)
        summary = {"format_version": FORMAT_VERSION, "message": self.headline, **self.facts}
        write_summary(out, summary | {"notes": self.notes, "tables": table_records(self.tables)})
        page = fill(title=self.title, headline=self.headline, notes=self.notes, tables=self.tables)
        write_private(out / "report.html", page)
