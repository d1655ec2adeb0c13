"""The node's side of a partitioned table: workers read and count the files, and the node adds up."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from veilmine.arrays import Ints, Words
from veilmine.data.options import InputOptions
from veilmine.data.outline import Outline, Pooled, Totals, why_not_apart
from veilmine.data.parquet import header_of, list_partitions
from veilmine.data.schema import Site
from veilmine.data.text import naming
from veilmine.errors import InputError, LimitError
from veilmine.protocols.channel import MAX_ROWS
from veilmine.protocols.workers import Workers
from veilmine_party.scale import shelf
from veilmine_party.scale.shelf import Piece, Task

T = TypeVar("T")
# Answers are taken in as they come, in waves of about this many numbers.
_NUMBERS_A_WAVE, _LEAST_WAVE = 1 << 23, 16


class NotApartError(Exception):
    """The partitions cannot be counted one by one. The text says why."""


class Partitions:
    source: Outline
    """How the table reads. Its `dataset` has only the totals."""

    def __init__(self, folder: Path, site: Site | None, options: InputOptions, workers: Workers) -> None:
        self._folder, self._workers, attempt = folder, workers, secrets.token_hex(8)
        with naming(folder):
            self._listed = list_partitions(folder)
            header = header_of(self._listed)
            self._selection = Pooled(header, site, options)
        self.inputs = self._selection.inputs
        """The columns that `read` will look at."""
        self._pieces = [Piece(attempt, partition, header, site, options) for partition in self._listed]

    async def read(self) -> Words:
        """Returns the hash of each row, just as if the table had been gathered."""
        rows = await self._survey()
        with naming(self._folder):
            source = await asyncio.to_thread(Outline, self._folder.name, self._selection)
        items, done = source.dataset, 0
        hashes, counts = np.empty(rows, np.uint64), np.zeros(len(items.names), np.int64)
        work, size = partial(shelf.fingerprint, items.exact_case), rows // len(self._pieces) + len(counts)
        async for own_hashes, own_counts in self._each(work, items.names, source.items(), size):
            hashes[done : done + len(own_hashes)] = own_hashes
            counts += own_counts
            done += len(own_hashes)
        self.source, source.dataset = source, Totals(items, rows, counts)
        return hashes

    async def read_as(self, source: Outline) -> None:
        """Takes up the reading that the sites agreed on."""
        if source is not self.source:
            items, rows = source.dataset, self.source.dataset.rows
            counts = await self._add(shelf.count_items, items.names, source.items(), len(items.names))
            self.source, source.dataset = source, Totals(items, rows, counts)

    async def count(self, names: Sequence[str], candidates: Ints) -> Ints:
        data = self.source.dataset
        if candidates.shape[-1] == 1:
            return np.append(data.item_counts, 0)[data.find(names)[candidates[:, 0]]]
        renumbered = np.append(data.places_in(names), np.int32(-1))
        items = [renumbered[own] for own in self.source.items()]
        return await self._add(partial(shelf.count, candidates), names, items, len(candidates))

    async def _survey(self) -> int:
        answers = await self._workers.each(shelf.survey, map(Task, self._pieces))
        surveys = [survey for survey, _ in answers]
        if reason := await asyncio.to_thread(why_not_apart, surveys):
            # The node will need the room.
            shelf.clear()
            raise NotApartError(reason)
        if (rows := sum(survey.rows for survey in surveys)) > MAX_ROWS:
            raise LimitError.for_all(f"A study may have at most {MAX_ROWS:,} rows. Choose a smaller cohort.")
        self._pieces = [
            replace(piece, digest=own[1]) for piece, own in zip(self._pieces, answers, strict=True)
        ]
        self._places = await asyncio.to_thread(self._selection.take_in, surveys)
        return rows

    async def _add(
        self, work: Callable[[Task], Ints], names: Sequence[str], items: list[Ints], size: int
    ) -> Ints:
        total = np.zeros(size, dtype=np.int64)
        async for counts in self._each(work, names, items, size):
            total += counts
        return total

    async def _each(
        self, work: Callable[[Task], T], names: Sequence[str], items: list[Ints], answer_size: int
    ) -> AsyncIterator[T]:
        def task(at: int) -> Task:
            own = (column[places] for column, places in zip(items, self._places[at], strict=True))
            return Task(self._pieces[at], tuple(names), tuple(own))

        numbers, wave = range(len(self._pieces)), max(_LEAST_WAVE, _NUMBERS_A_WAVE // (answer_size + 1))
        for start in numbers[::wave]:
            for answer in await self._workers.each(work, map(task, numbers[start : start + wave])):
                yield answer
        await asyncio.to_thread(self._check_unchanged)

    def _check_unchanged(self) -> None:
        """Workers count only what they surveyed. This finds files that came, went or changed since."""
        try:
            is_same = list_partitions(self._folder) == self._listed
        except (InputError, OSError):
            is_same = False
        if not is_same:
            raise shelf.changed(self._folder)
