"""A file that has been read: its items, and the way to write them back as a release."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Self

from veilmine.data.bins import Cuts, Probe
from veilmine.data.dataset import Dataset, Sanitized
from veilmine.data.options import Format


class Source(ABC):
    format: Format
    dataset: Dataset
    release_name: str
    """The file name under `release/data/`."""
    columns: tuple[str, ...]
    """The mined columns; none for baskets."""
    text_columns: frozenset[str]
    """The mined columns that hold more than whole numbers, so that `4.0` stays as written there."""
    notes: tuple[str, ...]
    """What the operator should know about how the file was read. Never leaves the site."""
    item_columns: tuple[str, ...] = ()
    """The mined columns of a long table that have a line for each item. The others describe the patient."""
    inputs: tuple[str, ...] = ()
    """Every column of the data that was looked at, under its own name: a site's policy checks these."""
    left_out: tuple[str, ...] = ()
    """The columns that nobody named and that look like identifiers, dates or raw measurements."""

    def without_columns(self, columns: Collection[str]) -> Self:
        """The file as it reads when these columns are left out too, as they are at some other site."""
        return self

    @property
    def quantiles(self) -> dict[str, int]:
        """The columns that the schema cuts at quantiles, and into how many bins: see `bins.find_cuts`."""
        return {}

    def tally(self, probes: Sequence[Probe]) -> list[tuple[int, int]]:
        """For each probe, how many local values are at or below its cut, and how many there are."""
        return [(0, 0)] * len(probes)

    def with_cuts(self, cuts: Cuts) -> Self:
        """The file with its quantile bins cut at these points, and not at its own quantiles."""
        return self

    @abstractmethod
    def identifiers(self) -> list[str]:
        """One cleaned identifier for each row. Raises InputError if one is missing or repeated."""

    @abstractmethod
    def with_text_columns(self, columns: Collection[str]) -> Self:
        """The file as it reads when these columns are text too, as they are at some other site."""

    @abstractmethod
    def write_release(
        self, path: Path, sanitized: Sanitized, pseudonyms: Sequence[str] = (), seed: int | None = None
    ) -> "Source":
        """Writes the sanitized rows in the input's format, and returns that file as read back.

        `pseudonyms`, one for each original row, are for a file that will be joined with others: they go in
        the id column, and the lines are sorted by them. Fresh pseudonyms are secret unless there is a `seed`.
        """
