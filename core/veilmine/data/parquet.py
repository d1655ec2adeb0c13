"""Parquet: one file, or a folder of files that are one table, as Spark, Hive and Arrow write it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from urllib.parse import unquote_to_bytes

import polars as pl

from veilmine.data import text
from veilmine.data.dataset import item_key
from veilmine.data.frames import from_polars
from veilmine.data.table import Table
from veilmine.data.text import naming, refusal

SIGNATURE = b"PAR1"
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_EXPORTS = {"person", "admissions"}
# These keep files of deleted rows beside the live ones, and only their log tells which is which.
_LOGS = {"_delta_log", ".hoodie", "_spark_metadata"}


@contextmanager
def undamaged() -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise refusal("The Parquet file is damaged or cut short. Copy it again.") from None


class _Scanned(Table):
    """Only the columns that are loaded are unpacked, so damage may show only then."""

    def load(self, positions: Sequence[int]) -> pl.DataFrame:
        with undamaged():
            return super().load(positions)


def read_parquet(data: bytes | Path, fixed: Sequence[tuple[str, str | None]] = ()) -> Table:
    """`fixed` gives more columns, with one value each. A column that the file holds takes precedence."""
    with undamaged():
        lines = pl.scan_parquet(data, glob=False, hive_partitioning=False)
        held = set(map(item_key, from_polars(lines).header))
        added = (pl.lit(value, pl.String).alias(name) for name, value in fixed if item_key(name) not in held)
        table = from_polars(lines.with_columns(added))
    return _Scanned(table.lines, table.header)


@dataclass(frozen=True)
class Partition:
    """One file of a folder, as it was when the folder was listed."""

    path: Path
    fixed: tuple[tuple[str, str | None], ...]
    """What the `column=value` folders above it say."""
    size: int
    modified: int

    def table(self, data: bytes, header: Sequence[str]) -> Table:
        """The file's content, with its columns in the order of the folder's header."""
        table = read_parquet(data, self.fixed)
        if odd := set(table.header) ^ set(header):
            raise refusal(
                "The Parquet files of a folder must all have the same columns. Give a folder that holds one "
                "table.",
                f"The column {min(odd)!r} is in only some of the files.",
            )
        places = {str(at): pl.col(str(table.header.index(name))) for at, name in enumerate(header)}
        return replace(table, lines=table.lines.select(**places), header=tuple(header))


def is_partitioned(path: Path) -> bool:
    """An OMOP or MIMIC export may be Parquet too, but each of its files is a table of its own."""
    if not path.is_dir():
        return False
    tables = (file.name.lower().partition(".")[0] for own in ("*.*", "hosp/*.*") for file in path.glob(own))
    return _EXPORTS.isdisjoint(tables) and any(map(_is_parquet, islice(_files(path), 1000)))


def list_partitions(folder: Path) -> list[Partition]:
    """A file that is passed over could hold rows, so any other than a writer's own marks is refused."""
    partitions: dict[str, Partition] = {}
    for path in _files(folder, strict=True):
        within = path.relative_to(folder)
        if not _is_parquet(path):
            if path.name.endswith("_$folder$"):
                continue
            raise refusal("A folder of Parquet files may hold nothing else. Move it out.", f"{within}:")
        if (real := os.path.realpath(path)) in partitions:
            raise refusal(
                "A link puts one file in the folder twice, so its rows would count twice. Remove the link.",
                f"{within} is {partitions[real].path}:",
            )
        stat = path.stat()
        partitions[real] = Partition(path.absolute(), _fixed(within), stat.st_size, stat.st_mtime_ns)
    return list(partitions.values())


def _fixed(within: Path) -> tuple[tuple[str, str | None], ...]:
    pairs = (name.split("=", 1) for name in within.parts[:-1] if "=" in name)
    try:
        texts = ([unquote_to_bytes(text).decode() for text in pair] for pair in pairs)
        return tuple({name: None if value == _NO_VALUE else value for name, value in texts}.items())
    except UnicodeError:
        raise refusal("A folder's name is not UTF-8 text. Rename it.", f"{str(within.parent)!a}:") from None


def header_of(partitions: Sequence[Partition]) -> tuple[str, ...]:
    with naming(partitions[0].path):
        return read_parquet(partitions[0].path, partitions[0].fixed).header


def open_folder(folder: Path) -> Table:
    partitions, tables = list_partitions(folder), []
    header = header_of(partitions)
    for partition in partitions:
        with naming(partition.path):
            tables.append(partition.table(text.load(partition.path), header))
    return _Scanned(pl.concat([table.lines for table in tables]), header)


def _files(folder: Path, *, strict: bool = False) -> Iterator[Path]:
    """In the order of their paths, without those that writers hide, such as `_SUCCESS` and `.part.crc`."""

    def unreadable(error: OSError) -> None:
        if strict:
            raise refusal("A folder cannot be read. Check its permissions.", f"{error.filename}:")

    for place, folders, files in os.walk(folder, onerror=unreadable, followlinks=True):
        if strict and _has_log(Path(place), [*folders, *files]):
            raise refusal("This table has a log, as in Delta Lake or Iceberg. Export it as plain Parquet.")
        if strict and "_temporary" in folders and any(_files(Path(place, "_temporary"))):
            raise refusal("The folder's `_temporary` shows that its writer has not finished. Export it anew.")
        folders[:] = sorted(name for name in folders if not _is_hidden(name))
        yield from (Path(place, name) for name in sorted(files) if not _is_hidden(name))


def _has_log(place: Path, names: Sequence[str]) -> bool:
    is_iceberg = "metadata" in names and any(place.glob("metadata/*.metadata.json*"))
    return is_iceberg or any(name in _LOGS or name.startswith("_committed_") for name in names)


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def _is_parquet(path: Path) -> bool:
    if path.suffix.lower() in (".parquet", ".pq"):
        return True
    # Hive gives its files no suffix.
    if path.suffix or not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return file.read(len(SIGNATURE)) == SIGNATURE
