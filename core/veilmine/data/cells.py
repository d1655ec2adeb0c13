"""From cells to items. Each distinct spelling is looked at once, however many lines hold it."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from veilmine.arrays import Ints, Words
from veilmine.data import kernels
from veilmine.data.dataset import COMPILED_ABOVE, WHOLE, clean, item_key, occurrences, whole
from veilmine.data.options import InputOptions
from veilmine.data.text import refusal

_WHOLE = re.compile(WHOLE)
_LINES_AT_ONCE = 1 << 18


@dataclass(frozen=True, eq=False)
class Cells:
    """A column: line i holds `spellings[codes[i]]`. Spellings are in the order of their first lines."""

    spellings: list[str]
    codes: Ints

    @classmethod
    def of(cls, column: pl.Series) -> Self:
        spellings, codes = factorize(column)
        return cls(spellings.to_list(), codes)

    @cached_property
    def counts(self) -> list[int]:
        counts: list[int] = occurrences(self.codes, len(self.spellings)).tolist()
        return counts


def factorize(column: pl.Series) -> tuple[pl.Series, Ints]:
    """The distinct cells in the order of their first lines, and which of them each line holds."""
    if len(column) > COMPILED_ABOVE:
        firsts, codes = _numbered(column.hash().to_numpy())
        distinct = column.gather(firsts)
        # Different cells can share a hash, though hardly ever.
        if all(
            column.slice(start, _LINES_AT_ONCE).equals(distinct.gather(codes[start : start + _LINES_AT_ONCE]))
            for start in range(0, len(column), _LINES_AT_ONCE)
        ):
            return distinct, codes
    distinct = column.unique(maintain_order=True)
    return distinct, column.cast(pl.Enum(distinct)).to_physical().to_numpy().astype(np.int32)


def _numbered(keys: Words, room: int = 1 << 12) -> tuple[Ints, Ints]:
    """The first place of each distinct key, and which of them is at each place."""
    firsts, codes = np.empty(room, dtype=np.int64), np.empty(len(keys), dtype=np.int32)
    known = kernels.number_keys(keys, np.zeros((2 * room, 2), dtype=np.uint64), codes, firsts)
    return _numbered(keys, min(32 * room, len(keys))) if known == kernels.FULL else (firsts[:known], codes)


def clean_identifiers(column: pl.Series) -> pl.Series:
    cleaned = column.str.strip_chars().str.strip_chars("\ufeff").str.strip_chars()
    return cleaned.str.normalize("NFC").str.to_lowercase().str.replace(f"^{WHOLE}$", "${1}")


def checked_identifiers(written: pl.Series, options: InputOptions) -> pl.Series:
    ids = clean_identifiers(written)
    if ids.is_in(["", *map(item_key, options.missing)]).any():
        raise refusal(f"A line has no identifier in column {options.id_column!r}. Fill it in or remove it.")
    return ids


def read_values(
    spellings: Iterable[str], no_item: Iterable[str], *, is_text: bool, key: Callable[[str], str] = item_key
) -> tuple[list[str], bool]:
    """Each spelling's value, empty for no item, and whether the column holds more than whole numbers."""
    marks = set(map(key, no_item))
    values = ["" if marks and key(value) in marks else value for value in map(clean, spellings)]
    if is_text or not all(_WHOLE.fullmatch(value) for value in values if value):
        return values, True
    marks = set(map(whole, marks))
    return ["" if value in marks else value for value in map(whole, values)], False


def number_items(
    spellings: Sequence[str], counts: Iterable[int], key: Callable[[str], str] = item_key
) -> tuple[list[str], Ints]:
    """The sorted items, each in its commonest spelling, and the item of each spelling (-1 if empty)."""
    totals: Counter[str] = Counter()
    for spelling, count in zip(spellings, counts, strict=True):
        totals[spelling] += count
    totals.pop("", None)
    keys = {spelling: key(spelling) for spelling in totals}
    shown = {
        keys[spelling]: spelling for spelling in sorted(sorted(totals, reverse=True), key=totals.__getitem__)
    }
    names = sorted(sorted(shown.values()), key=item_key)
    ids = {keys[name]: item for item, name in enumerate(names)}
    return names, np.array([ids[keys[text]] if text else -1 for text in spellings], dtype=np.int32)
