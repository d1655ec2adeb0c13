"""Spreads work that releases the GIL, as NumPy, Polars and compiled loops do, over the cores."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import TypeVar

_Part = TypeVar("_Part")
_Done = TypeVar("_Done")

# Each thread has tables of its own, and beyond this many, memory is what they all wait for.
THREADS = min(os.cpu_count() or 1, 8)


def in_threads(work: Callable[[_Part], _Done], parts: Sequence[_Part]) -> list[_Done]:
    if len(parts) < 2:
        return list(map(work, parts))
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(work, parts))


def shares(length: int) -> list[slice]:
    """Cuts `range(length)` into one run for each thread."""
    return [slice(*ends) for ends in pairwise(length * at // THREADS for at in range(THREADS + 1))]
