"""Lets a file grow between releases. Two different releases of one row would show what was edited."""

import hashlib
import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from veilmine.data.dataset import Dataset, Sanitized
from veilmine.data.release import as_pseudonyms, random_words
from veilmine.errors import InputError
from veilmine.files import write_private
from veilmine.hiding.problem import Problem
from veilmine.hiding.rows import cells_of, changed_cells, fingerprints, in_one_only, with_cells

EDITS_FILE = "edits.json"
_VERSION = 1


def new_key(data: Dataset, seed: int | None) -> int:
    """Secret without a seed. With one it depends on the rows, so that two files share no pseudonym."""
    return int.from_bytes(random_words(2, seed, _digest(data, data.rows).encode()).tobytes())


def lasting_pseudonyms(rows: int, sanitized: Sanitized, key: int) -> list[str]:
    """One for each original row. They sort as the rows do, and a later release repeats them."""
    pseudonyms, places = np.full(rows, "", dtype=object), np.arange(len(sanitized.kept))
    noise = random_words(len(sanitized.kept), key, b"lasting pseudonyms")
    place, word = (numbers.astype(">i8")[:, None].view(np.uint8) for numbers in (places, noise))
    pseudonyms[sanitized.kept] = as_pseudonyms(np.hstack([place[:, 4:], word[:, 3:]]).tobytes(), 9)
    return list(pseudonyms)


def save_edits(folder: Path, problem: Problem, sanitized: Sanitized, key: int) -> None:
    """Keeps, privately, what a later run needs in order to release these rows in the same way."""
    data = problem.data
    withheld, changed = np.delete(np.arange(data.rows), sanitized.kept), changed_cells(data, sanitized)
    changed = changed[~np.isin(changed >> 32, withheld)]
    record = {
        "format_version": _VERSION,
        "rows": data.rows,
        "digest": _digest(data, data.rows),
        "pseudonym_key": key,
        "withheld": withheld.tolist(),
        "switched_rows": (changed >> 32).tolist(),
        "switched_items": [data.names[item] for item in changed.astype(np.int32).tolist()],
    }
    write_private(folder / EDITS_FILE, json.dumps(record) + "\n")


def continued(problem: Problem, folder: Path) -> tuple[Problem, int]:
    """The problem with its first rows fixed as the run in this folder released them, and that run's key."""
    path, data = folder / EDITS_FILE, problem.data
    if not path.is_file():
        raise InputError(f"{folder} has no {EDITS_FILE}. --previous takes the --out of an earlier `hide`.")
    try:
        record = json.loads(path.read_text(encoding="utf-8"))
        if record["format_version"] != _VERSION:
            raise InputError(f"{path} was written by another version of veilmine.")
        rows, key = int(record["rows"]), int(record["pseudonym_key"])
        if rows > data.rows or record["digest"] != _digest(data, rows):
            raise InputError(
                f"The data does not start with the {rows:,} rows that the run in {folder} read. Leave those "
                "rows as they were, put new rows after them, and read the file with the same flags."
            )
        switched = np.array(record["switched_rows"], dtype=np.int64) << 32 | data.find(
            record["switched_items"]
        )
        kept = np.delete(np.arange(data.rows), np.array(record["withheld"], dtype=np.int64))
    except (ValueError, LookupError, TypeError):
        raise InputError(f"{path} is damaged, so the earlier release cannot be repeated.") from None
    edited = with_cells(data, in_one_only(cells_of(data), np.unique(switched)))
    return replace(problem, start=Sanitized(kept, edited.take(kept)), settled=rows), key


def _digest(data: Dataset, rows: int) -> str:
    """Of the first rows. It goes by names, since later rows may bring items that change the numbering."""
    marks = b"".join(hashlib.sha256(data.key(name).encode()).digest()[:8] for name in data.names)
    return hashlib.sha256(fingerprints(data, np.frombuffer(marks, dtype="<i8"))[:rows].tobytes()).hexdigest()
