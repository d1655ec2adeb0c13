"""Baskets as numbered cells, and each basket's first cell."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import count, pairwise

import numpy as np
import polars as pl

from veilmine.arrays import Bytes, Ints
from veilmine.data import kernels
from veilmine.data.cells import Cells
from veilmine.threads import in_threads, shares

_SPELLINGS_AT_FIRST = 1 << 16


def from_lists(baskets: Iterable[Iterable[str]]) -> tuple[Cells, Ints]:
    code_of = defaultdict[str, int](count().__next__)
    codes, starts, code = list[int](), [0], code_of.__getitem__
    for basket in baskets:
        codes += map(code, basket)
        starts.append(len(codes))
    return Cells(list(code_of), np.fromiter(codes, np.int32, len(codes))), np.array(starts)


def is_plain_column(data: object) -> bool:
    """Whether this is a Polars column of lists whose items Polars and Python would spell alike."""
    if not isinstance(data, pl.Series) or not isinstance(data.dtype, pl.List) or data.has_nulls():
        return False
    return data.dtype.inner.is_integer() or data.dtype.inner in (pl.String, pl.Categorical, pl.Enum)


def from_column(lists: pl.Series) -> tuple[Cells, Ints]:
    starts = np.append(0, np.cumsum(lists.list.len().to_numpy(), dtype=np.int64))
    return Cells.of(lists.explode(empty_as_null=False).cast(pl.String).fill_null("")), starts


def split(data: bytes, separator: str) -> tuple[Cells, Ints]:
    """For a large file with no quotes. Each thread takes a part of it. Empty cells are left out."""
    data = data if data.endswith(b"\n") else data + b"\n"
    cuts = [0, *(data.rfind(b"\n", 0, share.stop) + 1 for share in shares(len(data)))]
    texts = [np.frombuffer(data, dtype=np.uint8)[start:stop] for start, stop in pairwise(cuts)]
    sizes = np.zeros((len(texts), 2), dtype=np.int64)
    in_threads(lambda at: kernels.measure_text(texts[at], ord(separator), sizes[at]), range(len(texts)))
    cells, lines = np.cumsum(sizes, axis=0).T
    codes, starts = np.empty(cells[-1], dtype=np.int32), np.zeros(lines[-1] + 1, dtype=np.int64)
    parts = list(zip(texts, np.split(codes, cells[:-1]), np.split(starts[1:], lines[:-1]), strict=True))
    first, *others = in_threads(lambda part: _split_part(separator, *part, _SPELLINGS_AT_FIRST), parts)
    # Each part has numbered its spellings and its cells from zero.
    code_of = {spelling: code for code, spelling in enumerate(first)}
    for (_, own_codes, ends), spellings, earlier in zip(parts[1:], others, cells, strict=False):
        new_codes = [code_of.setdefault(spelling, len(code_of)) for spelling in spellings]
        kernels.renumber(own_codes, np.array(new_codes, dtype=np.int32))
        ends += earlier
    return Cells(list(code_of), codes), starts


def _split_part(separator: str, text: Bytes, codes: Ints, ends: Ints, room: int) -> list[str]:
    table, spans = np.full(2 * room, -1, dtype=np.int32), np.empty((room, 3), dtype=np.int64)
    known = kernels.split_text(text, ord(separator), table, spans, codes, ends)
    if known == kernels.FULL:
        return _split_part(separator, text, codes, ends, 8 * room)
    view = text.data
    return [str(view[start : start + length], "utf-8") for start, length in spans[:known, :2].tolist()]
