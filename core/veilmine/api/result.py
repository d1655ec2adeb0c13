"""What the API's calls give back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from veilmine.api.keywords import PathLike
from veilmine.data.formats import open_table
from veilmine.data.options import InputOptions
from veilmine.data.read import holds_baskets, read
from veilmine.report import export, frames, summary, wording
from veilmine.report.findings import Findings
from veilmine.report.folder import RELEASE

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """All of it but `release` is about the original data, and is as private as that."""

    findings: Findings
    release: Mapping[str, pl.DataFrame] = field(default_factory=dict)
    """Each released file by its name. Every cell is text; baskets are one column of lists, `items`."""

    @cached_property
    def rules(self) -> pl.DataFrame:
        return frames.rules_frame(self.findings)

    @cached_property
    def itemsets(self) -> pl.DataFrame:
        return frames.itemsets_frame(self.findings)

    @cached_property
    def summary(self) -> dict[str, Any]:
        return summary.summary(self.findings)

    def mlxtend_rules(self) -> "pd.DataFrame":
        return frames.mlxtend_rules(self.findings)

    def mlxtend_itemsets(self) -> "pd.DataFrame":
        return frames.mlxtend_itemsets(self.findings)

    def export(self, path: PathLike) -> None:
        """Writes a `.json`, `.parquet` or `.pmml` file."""
        export.export(Path(path), self.findings)

    def __repr__(self) -> str:
        hiding = [wording.hiding_headline(self.findings.hiding)] if self.findings.hiding else []
        return " ".join([wording.headline(self.findings), *hiding, *wording.notes(self.findings)])


def released_frames(out: Path, reading: InputOptions) -> dict[str, pl.DataFrame]:
    return {path.name: _frame(path, reading) for path in sorted((out / RELEASE / "data").glob("*"))}


def _frame(path: Path, reading: InputOptions) -> pl.DataFrame:
    if holds_baskets(path, reading):
        data = read(path, reading).dataset
        cells = pl.DataFrame(
            {"row": data.row_ids, "items": pl.Series(data.names, dtype=pl.String)[data.entries]}
        )
        baskets = cells.group_by("row").agg("items")
        rows = pl.select(row=pl.int_range(data.rows, dtype=pl.Int32))
        return rows.join(baskets, on="row", how="left", maintain_order="left").select(
            pl.col("items").fill_null([])
        )
    table = open_table(path, InputOptions(encoding=reading.encoding))
    cells = table.load(range(len(table.header)))
    return cells.rename(dict(zip(cells.columns, table.header, strict=True)))
