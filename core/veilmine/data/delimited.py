"""CSV and TSV as people save them, checked line by line and then parsed by Polars."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import polars as pl

from veilmine.arrays import Ints
from veilmine.data.header import TITLE_LINES, check_last, find_header, known_names, usual_width
from veilmine.data.options import InputOptions
from veilmine.data.table import Table, is_blank
from veilmine.data.text import refusal

SEPARATORS = ",\t;|"
_SAMPLE_ROWS = 200
_OPEN_QUOTE = "A quoted cell is never closed. Close it, or double the quote that is part of the text."
csv.field_size_limit(2**31 - 1)


def parse(data: bytes, separator: str) -> Iterator[list[str]]:
    lines = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def sample(data: bytes, separator: str) -> list[list[str]]:
    return list(islice(parse(data[: data.find(b"\n", 1 << 20) + 1 or None], separator), _SAMPLE_ROWS))


def unparse(rows: Iterator[list[str]] | Sequence[Sequence[str]], separator: str) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    return text.getvalue()


def read_delimited(data: bytes, options: InputOptions, separator: str | None = None) -> Table:
    separator = separator or _find_separator(data, options)
    data = with_regular_quotes(data, separator)
    rows = sample(data, separator)
    header, first, title = find_header(rows, options)
    if not options.names and first < len(rows):
        tail = data[-4096:].rstrip(b"\r\n " + separator.encode()).rpartition(b"\n")[2]
        check_last(next(csv.reader([tail.decode(errors="replace")], delimiter=separator)), rows)
    widths = _widths(data, separator)[first:]
    schema = {str(at): pl.String for at in range(max(len(header), widths.max(initial=0)))}
    like_zlib = data.startswith(b"x")  # Polars would try to inflate a file that starts `x^2,`
    lines = (
        pl.scan_csv(
            b"\n" + data if like_zlib else data,
            has_header=False,
            separator=separator,
            skip_rows=first + like_zlib,
            schema=schema,
            missing_columns="insert",
        )
        if len(widths)
        else pl.LazyFrame(schema=schema)
    )
    if (widths != len(header)).any():
        _check_widths(lines, widths, len(header), first, named=bool(options.names))
    return Table.over(lines, header, separator, title)


def with_regular_quotes(data: bytes, separator: str) -> bytes:
    """Polars takes only RFC 4180, so a stray quote, as in `5'10"`, is first written that way."""
    if b'"' not in data:
        return data
    text = np.frombuffer(data, dtype=np.uint8)
    quotes = np.flatnonzero(text == ord('"'))
    borders = np.zeros(256, dtype=bool)
    borders[list(f'{separator}"\r\n'.encode())] = True
    if (
        len(quotes) % 2 == 0
        and borders[text[quotes[::2] - 1]].all()
        and borders[text[quotes[1::2] + 1]].all()
    ):
        return data
    # An open quote swallows the lines below it, and with them this last one.
    rows = list(parse(data + b"end\n", separator))
    if rows.pop() != ["end"]:
        raise refusal(_OPEN_QUOTE, f"Line {len(rows) + 1}:")
    for at, row in enumerate(rows):
        if any("\n" in cell and separator in cell for cell in row):
            raise refusal(_OPEN_QUOTE, f"Line {at + 1}:")
    return unparse(rows, separator).encode()


def _find_separator(data: bytes, options: InputOptions) -> str:
    def fit(separator: str) -> tuple[int, bool, bool, float, int]:
        rows = sample(data, separator)
        width, share = usual_width(rows)
        header = max(rows[:TITLE_LINES], key=lambda row: known_names(row, options), default=[])
        named = known_names(header, options)
        return named, width == (len(header) if named else len(options.names)), width > 1, share, width

    return max((mark for mark in SEPARATORS if mark == "," or mark.encode() in data[: 1 << 20]), key=fit)


def _widths(data: bytes, separator: str) -> Ints:
    """The number of cells on each line."""
    marks = data.translate(None, bytes(set(range(256)) - set(f'{separator}"\n'.encode())))
    has_quotes = b'"' in marks
    outline = np.frombuffer(marks.replace(b'""', b"") if has_quotes else marks, dtype=np.uint8)
    if has_quotes:
        quotes = outline == ord('"')
        outline = outline[~(np.logical_xor.accumulate(quotes) | quotes)]
    return np.diff(np.flatnonzero(outline == ord("\n")), prepend=-1)


def _check_widths(lines: pl.LazyFrame, widths: Ints, width: int, first: int, *, named: bool) -> None:
    """A line of another length is harmless only if it is blank, or if all that it has too much is blank."""
    names = lines.collect_schema().names()
    found = lines.select(blank=is_blank(names), fits=is_blank(names[width:])).collect(engine="streaming")
    wrong = ~found["blank"].to_numpy() & ((widths < width) | ~found["fits"].to_numpy())
    if wrong.any():
        at = int(wrong.argmax())
        raise refusal(
            f"Every line of a table needs one cell for each column{' in --names' if named else ''}. "
            "Quote cells that hold the separator, and remove notes or totals below the table; "
            "if each line is a list of items, use --format baskets.",
            f"Line {first + at + 1} has {widths[at]} cell(s), not {width}.",
        )
