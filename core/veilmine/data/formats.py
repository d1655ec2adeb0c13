"""Opens and writes a table in each kind of file. A file's first bytes say which kind it is."""

import io
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from veilmine.data import excel, parquet, text
from veilmine.data.delimited import SEPARATORS, read_delimited, unparse
from veilmine.data.options import InputOptions
from veilmine.data.table import Table
from veilmine.data.text import refusal


def open_table(
    path: Path, options: InputOptions, separator: str | None = None, sheet: str | None = None
) -> Table:
    data = text.load(path)
    if data.startswith(excel.SIGNATURES):
        return excel.read_table(data, options, sheet)
    if data.startswith(parquet.SIGNATURE) and b"\0" in data[:4096]:
        return parquet.read_parquet(data)
    if data.startswith(b"SQLite format 3\0"):
        raise refusal(
            "This is a SQLite database. Give a site file (.toml) with `sqlite` and `query` instead."
        )
    return read_delimited(text.to_utf8(data, options.encoding), options, separator)


def release_name(name: str) -> str:
    """Only `.xlsx` is written, whichever kind of workbook was read."""
    return f"{Path(name).stem}.xlsx" if name.lower().endswith(excel.OTHER_SUFFIXES) else name


def write_table(
    path: Path, name: str, header: Sequence[str], cells: Sequence[pl.Series], separator: str, encoding: str
) -> None:
    """Writes to `path` the kind of file that `name` ends in."""
    frame = pl.DataFrame(
        {str(at): column.alias(str(at)).replace("", None) for at, column in enumerate(cells)}
    )
    if text.plain_name(name).endswith(".xlsx"):
        data = excel.workbook(header, frame)
    elif text.plain_name(name).endswith((".parquet", ".pq")):
        frame.columns = list(header)
        frame.write_parquet(buffer := io.BytesIO())
        data = buffer.getvalue()
    elif header:
        # With one column, no separator shows which it is, and a reader could take a comma in a cell for one.
        unclear = len(header) == 1 and cells[0].str.contains_any(list(SEPARATORS)).any()
        lines = frame.write_csv(
            include_header=False, separator=separator, quote_style="always" if unclear else "necessary"
        )
        data = text.encode(unparse([header], separator) + lines, encoding)
    else:
        data = b""
    text.save(path, data, zipped=text.is_zipped(name))
