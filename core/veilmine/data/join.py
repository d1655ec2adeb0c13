"""The one release of a vertical study: the sites' pseudonymous files, side by side."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from veilmine.arrays import Ints
from veilmine.data.dataset import Dataset, item_key
from veilmine.data.formats import write_table
from veilmine.data.options import InputOptions
from veilmine.data.plan import resolve
from veilmine.data.release import fresh_pseudonyms, has_blank_line, long_lines, random_words
from veilmine.data.source import Source
from veilmine.data.tables import TableSource, read_release
from veilmine.data.text import naming, refusal


def join(paths: Sequence[Path], options: InputOptions, target: Path, seed: int | None = None) -> Source:
    """Writes the rows that all files share, in a fresh order, and returns that file as read back.

    No site can tell its own rows by their place or their pseudonym.
    """
    options = resolve(options)
    parts = [_read_part(path, options) for path in paths]
    columns = [column for part in parts for column in part.columns]
    keys = [item_key(column) for column in columns]
    if clash := next((column for column in columns if keys.count(item_key(column)) > 1), None):
        raise refusal(f"Two sites both have a column {clash!r}. Rename it at one, or leave it out there.")
    rows = _shared_rows(parts)
    order = np.argsort(random_words(len(rows[0]), seed, b"order"))
    if seed is not None:
        # Pseudonyms differ at every run, so an order that is to repeat must start from what the rows hold.
        held = _side_by_side(
            [part.dataset.take(own) for part, own in zip(parts, rows, strict=True)]
        ).baskets()
        order = np.array(sorted(range(len(held)), key=held.__getitem__), dtype=np.int64)[order]
    rows = [own[order] for own in rows]
    pieces = [part.dataset.take(own) for part, own in zip(parts, rows, strict=True)]
    data = _side_by_side(pieces)
    item_columns = [column for part in parts for column in part.item_columns]
    if item_columns:
        lines, cells = long_lines(data, columns, [name for name in columns if name not in item_columns])
    else:
        lines = np.arange(data.rows)
        cells = [
            column
            for part, own, piece in zip(parts, rows, pieces, strict=True)
            for column in part.wide_cells(own, piece)
        ]
    header = columns
    if item_columns or has_blank_line(cells, len(lines)):
        header = [parts[0].selection.id_name, *columns]
        cells = [fresh_pseudonyms(data, target.name, seed).gather(lines), *cells]
    write_table(target, target.name, header, cells, ",", options.encoding)
    joined = read_release(target, target.name, options, header, ",")
    return joined.with_text_columns([column for part in parts for column in part.text_columns])


def _read_part(path: Path, options: InputOptions) -> TableSource:
    """A site has already chosen its columns, so all that it sent are read."""
    with naming(path):
        return read_release(path, path.name, options)


def _shared_rows(parts: Sequence[Source]) -> list[Ints]:
    """Each part's row for each identifier that all of them have."""
    shared, *others = (
        pl.Series("id", part.identifiers(), pl.String).to_frame().with_row_index(str(at))
        for at, part in enumerate(parts)
    )
    for other in others:
        shared = shared.join(other, on="id", maintain_order="left")
    return [rows.cast(pl.Int64).to_numpy() for rows in shared.drop("id")]


def _side_by_side(pieces: Sequence[Dataset]) -> Dataset:
    offsets = np.cumsum([0, *(len(piece.names) for piece in pieces)])
    return Dataset.from_pairs(
        [name for piece in pieces for name in piece.names],
        pieces[0].rows,
        np.concatenate([piece.row_ids for piece in pieces]),
        np.concatenate([piece.entries + offset for piece, offset in zip(pieces, offsets, strict=False)]),
    )
