"""Which lines count: the schema's cohort, and each patient's first visit."""

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from veilmine.arrays import Bools, Ints
from veilmine.data.bins import to_number
from veilmine.data.cells import Cells, read_values
from veilmine.data.dataset import whole
from veilmine.data.text import refusal

if TYPE_CHECKING:
    from veilmine.data.schema import Condition


def judge_lines(
    name: str, cells: Cells, condition: "Condition", missing: Collection[str], key: Callable[[str], str]
) -> tuple[Bools, Bools]:
    """Which lines the condition wants, and which it excludes. A missing value is in no list or range."""
    values, is_text = read_values(cells.spellings, missing, is_text=False, key=key)
    wanted, unwanted = (
        {key(value if is_text else whole(value)) for value in listed}
        for listed in (condition.values, condition.exclude)
    )
    low = -np.inf if condition.min is None else float(condition.min)
    high = np.inf if condition.max is None else float(condition.max)
    has_range = condition.min is not None or condition.max is not None

    def meets(value: str) -> bool:
        # The range first: were only the wanted values parsed, a failure would tell that one of them is here.
        in_range = not has_range or (bool(value) and low <= to_number(value, name) <= high)
        return in_range and (not wanted or key(value) in wanted)

    met = np.array([meets(value) for value in values], dtype=bool)
    excluded = np.array([key(value) in unwanted for value in values], dtype=bool)
    return met[cells.codes], excluded[cells.codes]


def first_lines(people: Ints, order: pl.Series | None, name: str | None) -> Ints:
    """Each person's first line, in the file's order or by a column of numbers or ISO dates."""
    lines = np.arange(len(people))
    if order is not None:
        order = order.str.strip_chars()
        numbers = order.cast(pl.Float64, strict=False)
        if numbers.null_count() and not order.str.contains(r"^\d{4}-\d\d-\d\d([ T]\d\d:.*)?$").all():
            raise refusal(
                f"order_by needs a number, or a date as YYYY-MM-DD, on every line of column {name!r}: "
                "other spellings do not say which part is the day."
            )
        keys = order.str.replace("T", " ") if numbers.null_count() else numbers
        lines = keys.to_frame("key").select(pl.arg_sort_by("key", maintain_order=True)).to_series().to_numpy()
    return np.sort(lines[np.unique(people[lines], return_index=True)[1]]).astype(np.int64)
