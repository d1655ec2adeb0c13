"""Files with one basket of items a line: `.dat`, and ragged CSV."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from veilmine.arrays import Ints
from veilmine.data import text, tokens
from veilmine.data.cells import Cells, number_items, read_values
from veilmine.data.dataset import COMPILED_ABOVE, Dataset, Sanitized, clean, item_key
from veilmine.data.delimited import SEPARATORS, parse, sample, unparse, with_regular_quotes
from veilmine.data.header import filled
from veilmine.data.options import Format, InputOptions
from veilmine.data.plan import schema_of
from veilmine.data.release import held, with_names
from veilmine.data.source import Source

# Excel's `sep=;` line, and comments above the first basket.
_PREAMBLE = re.compile(rb"(sep=.\r?\n|# .*\n)+")


@dataclass(eq=False)
class Baskets(Source):
    dataset: Dataset
    release_name: str
    options: InputOptions
    separator: str
    cells: Cells
    starts: Ints
    """Each row's first cell."""
    item_of: Ints
    """Each spelling's item, or -1."""
    format: Format = Format.BASKETS
    columns: tuple[str, ...] = ()
    text_columns: frozenset[str] = frozenset()
    notes: tuple[str, ...] = ()

    def identifiers(self) -> list[str]:
        raise text.refusal("Baskets have no identifiers to link rows by. Use a table with --id-column.")

    def with_text_columns(self, columns: Collection[str]) -> Self:
        return self

    def write_release(
        self, path: Path, sanitized: Sanitized, pseudonyms: Sequence[str] = (), seed: int | None = None
    ) -> Source:
        if pseudonyms:
            self.identifiers()
        self.write(path, self.released(sanitized))
        data = text.to_utf8(text.load(path), self.options.encoding)
        written = read_baskets(data, self.release_name, self.options, self.separator)
        return replace(written, dataset=with_names(written.dataset, self.dataset))

    def write(self, path: Path, baskets: Sequence[Sequence[str]]) -> None:
        if self.separator == " ":
            content = "".join(" ".join(basket) + "\n" for basket in baskets)
        else:
            content = unparse(baskets, self.separator)
        text.save(path, text.encode(content, self.options.encoding), zipped=text.is_zipped(self.release_name))

    def released(self, sanitized: Sanitized) -> list[list[str]]:
        """The baskets as written, less what was removed."""
        data = with_names(sanitized.data, self.dataset)
        # The last place takes the invented rows, which no cell refers to.
        new_rows = np.full(self.dataset.rows + 1, -1)
        new_rows[sanitized.kept] = np.arange(data.rows)
        rows = np.repeat(new_rows[:-1], np.diff(self.starts))
        items = np.append(data.find(self.dataset.names), -1)[self.item_of][self.cells.codes]
        stays = held(data, rows, items)
        if len(Dataset.from_pairs(data.names, data.rows, rows[stays], items[stays]).entries) < len(
            data.entries
        ):
            # An added item would stand out by its place, so every basket is put in order.
            return data.baskets()
        stays |= (rows >= 0) & (items < 0)
        words = np.array(self.cells.spellings, dtype=object)[self.cells.codes[stays]].tolist()
        starts = np.searchsorted(rows[stays], np.arange(data.rows + 1)).tolist()
        return [words[starts[row] : starts[row + 1]] for row in range(data.rows)]


def read_baskets(data: bytes, name: str, options: InputOptions, separator: str | None = None) -> Baskets:
    if preamble := _PREAMBLE.match(data):
        data = data[preamble.end() :]
    separator = separator or (" " if text.plain_name(name).endswith(".dat") else _find_separator(data))
    if separator != " " and b'"' in data:
        return from_lists(parse(with_regular_quotes(data, separator), separator), name, options, separator)
    data = data.replace(b"\r", b"")
    data = data.replace(b"\t", b" ") if separator == " " else data
    # A cell takes a few bytes.
    if len(data) > 4 * COMPILED_ABOVE:
        return _from_cells(*tokens.split(data, separator), name, options, separator)
    return from_lists((line.split(separator) for line in data.decode().split("\n")), name, options, separator)


def from_lists(
    baskets: Iterable[list[str]] | pl.Series,
    name: str,
    options: InputOptions,
    separator: str,
    *,
    keep_empty: bool = False,
) -> Baskets:
    cells = tokens.from_column(baskets) if isinstance(baskets, pl.Series) else tokens.from_lists(baskets)
    return _from_cells(*cells, name, options, separator, keep_empty=keep_empty)


def _from_cells(
    cells: Cells, starts: Ints, name: str, options: InputOptions, separator: str, *, keep_empty: bool = False
) -> Baskets:
    blank = np.array([not spelling.strip() for spelling in cells.spellings], dtype=bool)
    if blank.any():
        written = ~blank[cells.codes]
        cells, starts = Cells(cells.spellings, cells.codes[written]), np.append(0, np.cumsum(written))[starts]
    if not keep_empty:
        starts = starts[np.diff(starts, prepend=-1) > 0]
    exact_case = bool((schema := schema_of(options)) and schema.exact_case)
    key = clean if exact_case else item_key
    values, _ = read_values(
        cells.spellings, (*options.missing, *options.ignore_values), is_text=True, key=key
    )
    names, item_of = number_items(values, cells.counts, key)
    dataset = replace(Dataset.from_cells(names, starts, cells.codes, item_of), exact_case=exact_case)
    return Baskets(dataset, name, options, separator, cells, starts, item_of)


def _find_separator(data: bytes) -> str:
    def split_lines(separator: str) -> int:
        return sum(len(row) > 1 for row in sample(data, separator) if filled(row))

    best = max(SEPARATORS, key=split_lines)
    return " " if not split_lines(best) and re.fullmatch(rb"[\d\s]*\d \d[\d\s]*", data[:4096]) else best
