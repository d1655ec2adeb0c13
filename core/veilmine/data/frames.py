"""Typed tables, from Polars, pandas or Parquet, as tables of text."""

from collections.abc import Iterable, Sequence
from typing import Any

import polars as pl

from veilmine.data.table import Table


def from_polars(frame: pl.DataFrame | pl.LazyFrame) -> Table:
    """A column of lists, structs or bytes has no reading as items, and is not part of the table."""
    columns = [
        (name, _as_text(pl.nth(at), kind))
        for at, (name, kind) in enumerate(frame.collect_schema().items())
        if not kind.is_nested()
        and kind not in (pl.Binary, pl.Object)
        and not name.startswith("__index_level_")
    ]
    lines = frame.lazy().select(cells.alias(str(at)) for at, (_, cells) in enumerate(columns))
    return Table.over(lines, [name for name, _ in columns])


def from_pandas(frame: Any) -> Table:
    """Through each column's distinct values, which needs no Arrow and copes with mixed types."""
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    columns = []
    for _, column in frame.items():
        codes, distinct = column.factorize()
        columns.append(text_series([*distinct, None]).gather(codes))
    return from_columns([str(name) for name in frame.columns], columns)


def from_columns(header: Sequence[str], columns: Sequence[pl.Series]) -> Table:
    lines = pl.LazyFrame({str(at): column for at, column in enumerate(columns)})
    cells = (_as_text(pl.nth(at), column.dtype) for at, column in enumerate(columns))
    return Table.over(lines.select(cells), header)


def text_series(values: Iterable[object]) -> pl.Series:
    # Only NaN differs from itself.
    return pl.Series(
        [None if cell is None or cell != cell else str(cell) for cell in values], dtype=pl.String
    )


def _as_text(cells: pl.Expr, kind: pl.DataType) -> pl.Expr:
    cells = cells.fill_nan(None) if kind.is_float() else cells
    if isinstance(kind, pl.Datetime):
        # A plain cast pads the seconds to the column's unit, and one instant would get several names.
        return cells.dt.to_string("%F %T%.f" + "%:z" * bool(kind.time_zone))
    return cells.dt.to_string() if kind == pl.Duration else cells.cast(pl.String)
