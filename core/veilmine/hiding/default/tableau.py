"""The arrays that the default hider's inner loops work on. A *node* is an itemset whose count is tracked.

`kernels.descend` passes the fields by their places, so a change of order here needs one there.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from veilmine.arrays import Bools, Floats, Ints, Words

ALL_ROWS = 0
"""The node of the empty itemset."""
NEVER = 1e12
"""An offset that puts a threshold out of reach."""


class Board(NamedTuple):
    """The cells that may be switched. To withhold a row is to switch off a cell that every node needs."""

    starts: Ints
    """Row r has the cells from `starts[r]` to `starts[r + 1]`."""
    rows: Ints
    items: Ints
    """Each cell's line in `holders`, and then that of cell -1, which is no cell."""
    columns: Ints
    """Where values are replaced, each cell's column, of which one cell is on. Otherwise -1."""
    kinds: Ints
    """Each row's line in `held`. Equal rows share one."""
    held: Words
    """The nodes that a row holds with all its cells on."""
    holders: Words
    """The nodes that need an item. The last two lines are all nodes, and none."""


class Stakes(NamedTuple):
    """The harmless rules. One holds while both slacks (a count, less a share, plus an offset) are above 0."""

    whole: Ints
    antecedent: Ints
    support_offset: Floats
    confidence_offset: Floats
    weight: Floats
    """Positive for a rule that should hold, and negative for one that should not."""
    support: float
    confidence: float


class Demands(NamedTuple):
    """The sensitive rules. One is hidden while either excess is negative."""

    whole: Ints
    antecedent: Ints
    support: Floats
    support_offset: Floats
    confidence_offset: Floats
    support_start: Floats
    confidence_start: Floats
    """Each route's excess before any edit, or 0."""
    leaning: float
    """Confidence is the route until it is this many times as far as support."""
    confidence: float
    confidence_scale: float
    """Edits for each unit of excess confidence."""


class State(NamedTuple):
    absent: Bools
    """For each cell, and then for cell -1."""
    spare: Ints
    """How many items each row may still lose."""
    counts: Floats
    tolls: NDArray[np.float32]
    """What it costs to switch each cell off, whatever the side effects."""
    tolls_paid: Floats
    urgency: Floats
    """Each demand's Lagrange multiplier. It grows while the demand is behind."""
    prices: Floats
    priced: Words
    """The nodes whose price is not zero."""
    scratch: Words
    seed: Words


class Pace(NamedTuple):
    steps: int
    moves: int
    """For each step. Prices go stale as moves are made, so `blur` and `width` grow with this."""
    trials: int
    """For each move."""
    tail: float
    """A rule that is v rows past its threshold costs v / (v + tail)."""
    blur: float
    smooth: float
    """How much that cost counts beside the plain number of damaged rules, when moves are judged."""
    width: float
    """A demand's price grows e times for this many rows that it is behind."""
    gain: float
    owed: float
    """The share of each demand's excess that may remain for now."""
    repaid: float
    """How much of that share each step takes away."""
    patience: int
    """If not 0, moves are undone unless this many lead to a lower cost."""
