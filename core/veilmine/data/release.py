"""Turns sanitized rows back into the lines of a table."""

import hashlib
import secrets
from collections.abc import Sequence

import numpy as np
import polars as pl

from veilmine.arrays import Bools, Ints, locate, ranges
from veilmine.data.dataset import Dataset, item_key

FRESH_PSEUDONYM = "^p[0-9a-f]{16}$"


def random_words(count: int, seed: int | None, context: bytes) -> Ints:
    """Secret without a seed. With one, `context` keeps two files from getting the same numbers."""
    key = secrets.token_bytes(32) if seed is None else f"{seed} ".encode() + context
    return np.frombuffer(hashlib.shake_256(key).digest(8 * count), dtype=np.int64)


def fresh_pseudonyms(data: Dataset, name: str, seed: int | None) -> pl.Series:
    words = random_words(data.rows, seed, name.encode() + data.entries.tobytes())
    return pl.Series(as_pseudonyms(words.tobytes(), 8), dtype=pl.String)


def as_pseudonyms(numbers: bytes, size: int) -> list[str]:
    """One for each `size` bytes. The letter keeps a spreadsheet from reading it as a number."""
    return f" {numbers.hex(' ', size)}".rstrip().replace(" ", " p").split()


def with_names(data: Dataset, original: Dataset) -> Dataset:
    """The same rows over the original's items, in its spelling, and any that the original lacks."""
    if data.names == original.names:
        return data
    extra = [name for name, item in zip(data.names, original.find(data.names), strict=True) if item < 0]
    return data.project(sorted((*original.names, *extra), key=item_key) if extra else original.names)


def held(data: Dataset, rows: Ints, items: Ints) -> Bools:
    """Whether each row holds the item beside it. No row holds -1, and row -1 holds nothing."""
    cells = data.row_ids.astype(np.int64) << 32 | data.entries
    return locate(rows.astype(np.int64) << 32 | items, cells) >= 0


def split_items(names: Sequence[str], columns: Sequence[str]) -> tuple[Ints, list[str]]:
    """The column of each `column=value` item (-1 for none of these), and its value."""
    places = {item_key(column): at for at, column in enumerate(columns)}
    owners, values = np.full(len(names), -1, dtype=np.int32), [""] * len(names)
    for item, name in enumerate(names):
        if (at := places.get(item_key(name))) is not None:  # an item of a one-hot table
            owners[item], values[item] = at, "1"
            continue
        cut = name.find("=")
        while cut >= 0:
            if (at := places.get(item_key(name[:cut]))) is not None:
                owners[item], values[item] = at, name[cut + 1 :]
            cut = name.find("=", cut + 1)
    return owners, values


def has_blank_line(cells: Sequence[pl.Series], lines: int) -> bool:
    blank = np.ones(lines, dtype=bool)
    for column in cells:
        blank &= (column.str.strip_chars() == "").to_numpy()
    return bool(blank.any())


def long_lines(data: Dataset, columns: Sequence[str], per_row: Sequence[str]) -> tuple[Ints, list[pl.Series]]:
    """The row of each line, and the columns.

    A line holds one item, so that a removed item takes its line with it and leaves no hole beside another.
    The columns `per_row` repeat on all of a row's lines, unless some row has two values there.
    """
    owners, values = split_items(data.names, columns)
    spelt = pl.Series([*values, ""], dtype=pl.String)
    entry_columns = owners[data.entries]
    repeated = [
        at
        for at, column in enumerate(columns)
        if column in per_row and np.diff(data.row_ids[entry_columns == at]).all()
    ]
    own_line = (entry_columns >= 0) & ~np.isin(entry_columns, repeated)
    listed = data.keep_entries(own_line)
    line_counts = np.maximum(listed.lengths, 1)
    rows = np.repeat(np.arange(data.rows), line_counts)
    items = np.full(len(rows), -1)
    items[ranges(np.cumsum(line_counts) - line_counts, listed.lengths)] = listed.entries
    cells = []
    for at in range(len(columns)):
        if at in repeated:
            row_items = np.full(data.rows, -1)
            row_items[data.row_ids[entry_columns == at]] = data.entries[entry_columns == at]
            cells.append(spelt.gather(row_items[rows]))
        else:
            cells.append(spelt.gather(np.where(np.append(owners, -1)[items] == at, items, -1)))
    return rows, cells
