"""Blanks harmless cells beside the hidden ones, so that a blank does not tell its value."""

import numpy as np

from veilmine.arrays import Ints
from veilmine.data.dataset import Sanitized
from veilmine.hiding.problem import Problem
from veilmine.hiding.rows import cells_of, rows_holding


def add_decoys(problem: Problem, state: Sanitized, columns: Ints) -> Sanitized:
    """For each new blank, blanks one cell of its column that holds a value which was never blanked."""
    before, data = problem.untouched.data, state.data
    blanked = np.setdiff1d(cells_of(before), cells_of(data), assume_unique=True).astype(np.int32)
    # A decoy in a row unlike the edited ones would be easy to tell from a real blank.
    alike = rows_holding(data, problem.unmet(before).antecedent)
    usable = ~problem.protected & (np.bincount(blanked, minlength=len(data.names)) == 0)
    stays, lengths = np.ones(len(data.entries), dtype=bool), data.lengths.copy()
    for column, wanted in zip(*np.unique(columns[blanked], return_counts=True), strict=True):
        open_rows = (lengths > 1) & (state.kept >= problem.settled)
        offered = np.flatnonzero((usable & (columns == column))[data.entries] & open_rows[data.row_ids])
        offered = problem.random.permutation(offered)
        chosen = offered[np.argsort(~alike[data.row_ids[offered]], kind="stable")[:wanted]]
        stays[chosen] = False
        lengths[data.row_ids[chosen]] -= 1
    return Sanitized(state.kept, data.keep_entries(stays))
