"""Hierarchies as ARX keeps them: no header, and on each line a value and then its ever coarser labels."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

from veilmine.data import text
from veilmine.data.dataset import clean, item_key, whole
from veilmine.data.delimited import parse
from veilmine.data.text import naming, refusal
from veilmine.errors import InputError
from veilmine.records.columns import ANY, Column
from veilmine.records.options import Hierarchy, require

T = TypeVar("T")


def load_hierarchies(given: Sequence[str], columns: Sequence[str]) -> dict[str, Hierarchy]:
    """Each is `COLUMN=FILE`, or a file or a folder of files named like `adult_hierarchy_age.csv`."""
    files: dict[str, Path] = {}
    for entry in given:
        name, _, place = entry.partition("=")
        if place and not Path(entry).exists():
            found = [(name.strip(), Path(place))]
        elif Path(entry).exists():
            paths = sorted(Path(entry).iterdir()) if Path(entry).is_dir() else [Path(entry)]
            found = [(column, path) for path in paths if (column := _column_of(path, columns))]
        else:
            raise InputError(f"--hierarchy {entry}: there is no such file or folder.")
        if not found:
            raise InputError(
                f"--hierarchy {entry}: no file's name ends in that of a quasi-identifier. Write COLUMN=FILE."
            )
        for column, path in found:
            if files.setdefault(column, path) != path:
                raise InputError(f"{files[column]} and {path} are both hierarchies of {column!r}. Give one.")
    return {column: read_hierarchy(path) for column, path in files.items()}


def _column_of(path: Path, columns: Sequence[str]) -> str | None:
    stem = item_key(Path(text.plain_name(path.name)).stem)
    named = stem.partition("hierarchy_")[2] or stem
    fitting = [name for name in columns if item_key(name) == named]
    return fitting[0] if fitting and path.is_file() else None


def read_hierarchy(path: Path) -> Hierarchy:
    with naming(path):
        data = text.to_utf8(text.load(path), "utf-8")
        for separator in ";\t,|":
            lines = [tuple(map(clean, line)) for line in parse(data, separator) if any(map(clean, line))]
            used = max((at + 1 for line in lines for at, cell in enumerate(line) if cell), default=0)
            if 2 * sum(len(line) > 1 for line in lines) > len(lines):
                hierarchy = tuple(line[:used] for line in lines)
                ladder(hierarchy)
                return hierarchy
        raise refusal("A hierarchy has a line for each value, such as `34;30-39;*`. This file has none.")


def ladder(hierarchy: Hierarchy) -> dict[str, tuple[str, ...]]:
    """Each value's line, by the value's key. It is checked to be a tree, and ends in one common label."""
    height = max(map(len, hierarchy), default=0)
    lines: dict[str, tuple[str, ...]] = {}
    parents: dict[tuple[int, str], str] = {}
    spellings: dict[tuple[int, str], str] = {}
    for written in hierarchy:
        line = tuple(spellings.setdefault((at, item_key(label)), label) for at, label in enumerate(written))
        require(
            line and len(line) == height and all(line[1:]),
            f"In a hierarchy, the line {';'.join(line)!r} lacks a label: each line needs {height} cells.",
        )
        for level, (label, parent) in enumerate(pairwise(line)):
            other = parents.setdefault((level, item_key(label)), parent)
            require(
                other == parent, f"A hierarchy puts {label!r} under both {other!r} and {parent!r}. Keep one."
            )
        lines[item_key(line[0])] = line
    if height == 1 or len({line[-1] for line in lines.values()}) > 1:
        return {key: (*line, ANY) for key, line in lines.items()}
    return lines


def for_column(settings: Mapping[str, T], column: str) -> T | None:
    return next((value for name, value in settings.items() if item_key(name) == item_key(column)), None)


def rungs(column: Column, hierarchy: Hierarchy | None) -> list[list[str]]:
    """For each level, the label of each of the column's values."""
    values = column.values.to_list()
    shown = [value or ANY for value in values]
    if not hierarchy:
        return [shown, [ANY] * len(values)]
    lines = ladder(hierarchy)
    lines = {whole(key): line for key, line in lines.items()} | lines
    some = next(iter(lines.values()))
    unknown = (*[ANY] * (len(some) - 1), some[-1])
    found = [lines.get(item_key(value)) for value in values]
    if lacking := [
        v for v, line, absent in zip(values, found, column.absent, strict=True) if not (line or absent)
    ]:
        more = f" and {len(lacking) - 5:,} more" if len(lacking) > 5 else ""
        raise refusal(
            f"The hierarchy of {column.name!r} lacks a value that the data has. Add a line for it, "
            "or declare it --missing.",
            f"{', '.join(map(repr, lacking[:5]))}{more}:",
        )
    return [shown, *([(line or unknown)[level] for line in found] for level in range(1, len(some)))]
