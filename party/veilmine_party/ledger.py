"""Remembers what each study covered. Two studies that differ by one site or a few rows can be subtracted."""

import base64
import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from veilmine.arrays import Words
from veilmine.data.dataset import Dataset, Sanitized
from veilmine.errors import MemberError
from veilmine_party.desk import Desk

_CELLS = 1 << 12
_ROWS_AT_ONCE = 1 << 18


@dataclass(frozen=True)
class Entry:
    dataset: str
    sites: list[str]
    rows: int
    sketch: str
    """Each row adds its hash to one of many cells, so a row that differs shows."""
    edits: str | None = None
    """Names what private rules took out of the rows, once that is known."""

    @classmethod
    def of(cls, dataset: str, sites: Iterable[str], hashes: Words) -> Self:
        """Sorts `hashes` in place: for a very large table, they are the most that a node holds."""
        hashes.sort()
        sketch = np.zeros(_CELLS, dtype="<u4")
        for start in range(0, len(hashes), _ROWS_AT_ONCE):
            part = hashes[start : start + _ROWS_AT_ONCE]
            # Equal rows are numbered, or a hundred more of one kind would look like one changed row.
            copies = np.arange(start, start + len(part)) - np.searchsorted(hashes, part)
            part = _mixed(part + copies.astype(np.uint64))
            np.add.at(sketch, part % _CELLS, (part >> 32).astype(np.uint32) | 1)
        return cls(dataset, sorted(sites), len(hashes), base64.b64encode(sketch.tobytes()).decode())

    def small_difference(self, other: Self, few: int) -> str | None:
        cells = [np.frombuffer(base64.b64decode(entry.sketch), dtype="<u4") for entry in (self, other)]
        changed, added = np.count_nonzero(cells[0] != cells[1]), abs(self.rows - other.rows)
        # A row that changed leaves one cell and enters another. Under any name, such data is the same data.
        if changed and changed + added < 2 * few:
            return "a few rows"
        if self.dataset != other.dataset and changed:
            return None
        # Other columns give other hashes, and then only the number of rows can tell.
        if 0 < added < few:
            return "a few rows"
        if not added and self.edits not in (None, other.edits):
            return "what private rules took out"
        now, then = set(self.sites), set(other.sites)
        return "one site" if max(len(now - then), len(then - now)) == 1 else None


def check_ledger(entry: Entry, earlier: Iterable[Desk], few: int) -> None:
    """Raises if an earlier study differs from this one by a site, or by fewer than `few` rows."""
    for desk in earlier:
        if (other := desk.get("ledger")) and (difference := entry.small_difference(Entry(**other), few)):
            raise MemberError(
                f"This study differs from the earlier study {desk.study} by {difference}, so subtracting "
                "their results could expose it. To allow that, approve it again with --allow-similar.",
                public="The site's ledger holds a very similar study. Its operator can allow this one.",
            )


def edits_digest(original: Dataset, sanitized: Sanitized) -> str:
    """Which rows lost something, and how much. It does not depend on the columns that were left alone."""
    lost = np.full(original.rows, -1, dtype="<i8")
    lost[sanitized.kept] = original.lengths[sanitized.kept] - sanitized.data.lengths
    return hashlib.sha256(lost.tobytes()).hexdigest()


def no_edits_digest(rows: int) -> str:
    """As `edits_digest`, where no row lost anything."""
    digest = hashlib.sha256()
    for start in range(0, rows, _ROWS_AT_ONCE):
        digest.update(bytes(8 * min(_ROWS_AT_ONCE, rows - start)))
    return digest.hexdigest()


def row_hashes(data: Dataset) -> Words:
    """The same for two rows with the same items, in any file."""
    names = b"".join(hashlib.blake2b(data.key(name).encode(), digest_size=8).digest() for name in data.names)
    running = np.concatenate([np.zeros(1, np.uint64), np.cumsum(np.frombuffer(names, "<u8")[data.entries])])
    # Without mixing, two rows that swapped an item would add up as before.
    return _mixed(np.diff(running[data.starts]))


def _mixed(words: Words) -> Words:
    mixed = (words ^ words >> np.uint64(31)) * np.uint64(0x9E3779B97F4A7C15)
    return mixed ^ mixed >> np.uint64(29)
