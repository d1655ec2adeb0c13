"""A table's mined cells, row after row, before any spelling has been given its item."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from veilmine.arrays import Ints
from veilmine.data.cells import Cells
from veilmine.data.dataset import Dataset, occurrences
from veilmine.threads import in_threads

_LINES_IN_CACHE = 1 << 14


@dataclass(frozen=True, eq=False)
class Lines:
    """Row r holds `codes[starts[r]:starts[r + 1]]`: places in the columns' spellings, laid end to end."""

    starts: Ints
    codes: NDArray[Any]

    @classmethod
    def of(cls, columns: Sequence[Cells], line_rows: Ints, rows: int, *, is_long: bool) -> Self:
        firsts = np.cumsum([0, *(len(column.spellings) for column in columns)], dtype=np.int32)
        order = _by_row(line_rows) if is_long else None
        codes = np.empty((len(line_rows), len(columns)), dtype=np.int32)

        def fill(start: int) -> None:
            run = slice(start, start + _LINES_IN_CACHE)
            lines = run if order is None else order[run]
            for at, column in enumerate(columns):
                codes[run, at] = column.codes[lines] + firsts[at]

        in_threads(fill, range(0, len(line_rows), _LINES_IN_CACHE))
        return cls(np.append(0, np.cumsum(occurrences(line_rows, rows))) * len(columns), codes.ravel())

    def compact(self) -> Self:
        return replace(self, codes=self.codes.astype(np.min_scalar_type(self.codes.max(initial=0))))

    def dataset(self, names: Sequence[str], item_of: Ints) -> Dataset:
        """`item_of` has the item of each spelling, column after column."""
        return Dataset.from_cells(names, self.starts, self.codes.astype(np.int32, copy=False), item_of)


def _by_row(line_rows: Ints) -> Ints:
    """The lines in the order of their rows. Sorting both as one number is far quicker than `argsort`."""
    keys = line_rows.astype(np.int64)
    keys <<= 32
    keys |= np.arange(len(keys), dtype=np.int32)
    keys.sort()
    return keys.astype(np.int32)
