"""A worker's side of a partitioned table: it reads one file for a task, and shelves it for the next."""

import hashlib
import threading
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from veilmine.arrays import Ints, Words
from veilmine.data import text
from veilmine.data.dataset import Dataset
from veilmine.data.lines import Lines
from veilmine.data.options import InputOptions
from veilmine.data.parquet import Partition, undamaged
from veilmine.data.schema import Site
from veilmine.data.survey import Part, Survey
from veilmine.errors import MemberError
from veilmine.mining.counting import LocalCounter
from veilmine_party.ledger import row_hashes

SHELF_BYTES = 1 << 30
"""What one process keeps between tasks. A partition that does not fit is read again for each."""


@dataclass(frozen=True)
class Piece:
    attempt: str
    partition: Partition
    header: tuple[str, ...] = field(compare=False)
    site: Site | None = field(compare=False)
    options: InputOptions = field(compare=False)
    digest: bytes | None = field(default=None, compare=False)
    """Of the file as it was surveyed. Every later reading must find the same bytes."""


@dataclass(frozen=True, eq=False)
class Task:
    piece: Piece
    names: tuple[str, ...] = ()
    items: tuple[Ints, ...] = ()
    """For each column, the item of each of the partition's spellings, or -1."""

    @property
    def affinity(self) -> str:
        """A cluster sends tasks that agree in this to the same worker."""
        return str(self.piece.partition.path)


class _Held(NamedTuple):
    kind: str
    thing: Any
    size: int


_shelf: dict[Piece, _Held] = {}
_lock = threading.Lock()


def survey(task: Task) -> tuple[Survey, bytes]:
    part, digest = _read(task.piece)
    _put(task.piece, _held(part.lines()))
    with text.naming(task.piece.partition.path), undamaged():
        return part.survey(), digest


def fingerprint(exact_case: bool, task: Task) -> tuple[Words, Ints]:
    """Each row's hash, for the ledger, and the count of each item."""
    data = replace(_dataset(task), exact_case=exact_case)
    return row_hashes(data), data.item_counts


def count_items(task: Task) -> Ints:
    return _dataset(task).item_counts


def count(candidates: Ints, task: Task) -> Ints:
    """An attempt counts over one list of names, so its counter can take the place of the lines."""
    if not (held := _take(task.piece, "counter")):
        data = _dataset(task)
        bitmaps = len(data.names) * data.rows // 8
        held = _Held("counter", LocalCounter(data), 2 * (data.entries.nbytes + data.starts.nbytes) + bitmaps)
    counts: Ints = held.thing.count(candidates)
    _put(task.piece, held)
    return counts


def clear() -> None:
    with _lock:
        _shelf.clear()


def changed(what: object) -> MemberError:
    cause = "This site's data changed during the study. Put it back, or start a new study."
    return MemberError(f"{what}: {cause}", public=cause)


def check_visible(partition: Partition) -> None:
    """File systems differ in how finely they keep times, so whole seconds are compared."""
    try:
        stat = partition.path.stat()
        if (stat.st_size, stat.st_mtime_ns // 10**9) == (partition.size, partition.modified // 10**9):
            return
        cause = "it has changed, or the worker sees another copy"
    except OSError as error:
        cause = error.strerror or "it cannot be read"
    raise MemberError(
        f"A worker cannot use {partition.path}: {cause}. Every worker needs the node's files, unchanged, at "
        "the same path.",
        public="The site's workers do not find its data as its node did.",
    )


def _read(piece: Piece) -> tuple[Part, bytes]:
    check_visible(piece.partition)
    with text.naming(piece.partition.path):
        data = text.load(piece.partition.path)
        digest = hashlib.sha256(data).digest()
        if piece.digest not in (None, digest):
            raise changed(piece.partition.path)
        return Part(piece.partition.table(data, piece.header), piece.site, piece.options), digest


def _dataset(task: Task) -> Dataset:
    held = _take(task.piece, "lines") or _held(_read(task.piece)[0].lines())
    _put(task.piece, held)
    lines: Lines = held.thing
    return lines.dataset(task.names, np.concatenate(task.items))


def _held(lines: Lines) -> _Held:
    return _Held("lines", lines, lines.starts.nbytes + lines.codes.nbytes)


def _take(piece: Piece, kind: str) -> _Held | None:
    """A counter is off the shelf while it is in use, so that two threads never share one."""
    with _lock:
        return _shelf.pop(piece) if piece in _shelf and _shelf[piece].kind == kind else None


def _put(piece: Piece, held: _Held) -> None:
    # Nothing is evicted: every level visits every partition, so the oldest is the next to be needed.
    with _lock:
        used = sum(other.size for other in _shelf.values()) - (_shelf[piece].size if piece in _shelf else 0)
        if used + held.size <= SHELF_BYTES:
            _shelf[piece] = held
