"""Array types and the few index tricks that several packages share."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.signedinteger[Any]]
Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]
Bytes = NDArray[np.uint8]
Words = NDArray[np.uint64]


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """`range(start, start + length)` for each pair, end to end."""
    ends = np.cumsum(lengths)
    joined: Ints = np.repeat(starts - (ends - lengths), lengths) + np.arange(ends[-1] if len(ends) else 0)
    return joined


def locate(wanted: Ints, ordered: Ints) -> Ints:
    """The position of each wanted value in a sorted array, or -1."""
    if not len(ordered):
        return np.full(wanted.shape, -1)
    at = np.minimum(np.searchsorted(ordered, wanted), len(ordered) - 1)
    return np.where(ordered[at] == wanted, at, -1)


def runs_within(costs: Ints, budget: int) -> list[slice]:
    """Cuts a sequence into consecutive runs that each cost about `budget`, to bound memory."""
    cuts = np.flatnonzero(np.diff(np.cumsum(costs) // budget)) + 1
    edges = [0, *cuts.tolist(), len(costs)]
    return [slice(start, stop) for start, stop in pairwise(edges)]
