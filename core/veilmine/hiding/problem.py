"""What a hider is given. It returns the rows as they should be released, and is then checked."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from veilmine.arrays import Bools, Ints
from veilmine.data.dataset import Dataset, Sanitized
from veilmine.hiding.goal import Goal
from veilmine.hiding.options import Edit, HidingOptions
from veilmine.hiding.rows import rows_with_any
from veilmine.hiding.targets import Shared, Targets, find_targets
from veilmine.mining.counting import mine
from veilmine.mining.itemsets import Itemsets
from veilmine.mining.syntax import matching_any

Progress = Callable[[float], None]
"""Takes the share of the work that is done. It may be called from any thread, and may raise to cancel."""


def no_progress(_: float) -> None:
    pass


@dataclass(frozen=True, eq=False)
class Problem:
    data: Dataset
    goal: Goal
    options: HidingOptions
    edit: Edit
    columns: Ints | None = None
    """In a wide table, the column of each item."""
    shared: Shared | None = None
    """Set when the data is one part of several, and must follow their plan."""
    progress: Progress = no_progress
    start: Sanitized | None = None
    """The data with the edits of an earlier release, if there was one."""
    settled: int = 0
    """How many of the first rows that release covered. They must stay as they are in `start`."""

    @cached_property
    def random(self) -> np.random.Generator:
        """Seeded by the system, unless the user gave a seed."""
        return np.random.default_rng(self.options.seed)

    @cached_property
    def itemsets(self) -> Itemsets:
        """The data as mined at the agreed support, less the margin."""
        return mine(self.data, self.goal.lowered)

    @cached_property
    def targets(self) -> Targets:
        return find_targets(self.data, self.goal, self.shared)

    @cached_property
    def protected(self) -> Bools:
        """The items that no edit may touch."""
        return matching_any(self.goal.protect, self.data.names)

    @property
    def withholds(self) -> bool:
        return self.edit is Edit.WITHHOLD

    @property
    def untouched(self) -> Sanitized:
        return self.start or Sanitized(np.arange(self.data.rows), self.data)

    def open_rows(self, state: Sanitized) -> Bools:
        """Which of these rows may be edited."""
        is_new = state.kept >= self.settled
        return is_new & ~rows_with_any(state.data, self.protected) if self.withholds else is_new

    def unmet(self, data: Dataset) -> Targets:
        """What an edited copy of the data still shows."""
        if data not in self._unmet:
            targets = self.targets if data is self.data else find_targets(data, self.goal, self.shared)
            self._unmet[data] = targets[targets.unmet(self.goal.guard, data.rows)]
        return self._unmet[data]

    @cached_property
    def _unmet(self) -> WeakKeyDictionary[Dataset, Targets]:
        """Each step of a hider asks again about what the last one left."""
        return WeakKeyDictionary()


Hider = Callable[[Problem], Sanitized]
