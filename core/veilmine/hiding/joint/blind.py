"""Hides rules whose items lie in different files, where no one may learn which rows support them.

The owner of some of a rule's items edits a random share of the rows that hold *its* part. A secure run then
says whether the rule is gone, and if not there is another try.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from veilmine.arrays import Bools, Ints
from veilmine.data.dataset import Dataset, Sanitized
from veilmine.errors import MemberError
from veilmine.hiding.goal import Exposure
from veilmine.hiding.options import Edit
from veilmine.hiding.problem import Problem

GRID = 32
"""Shares are whole 32nds: a finer one would spell out the rule's counts."""
MAX_TRIES = 6
MAX_STEPS = 400
# If one try edited a row or two, the verdict after it would be about those very patients.
MIN_BATCH = 11


@dataclass(frozen=True, eq=False)
class Thinning:
    """Step i edits `shares[i]` / GRID of the rows that hold the itemset `strata[i]`."""

    strata: Ints
    victims: Ints
    """The item to edit, unless whole rows are withheld. Its owner takes the step."""
    shares: Ints


def check_thinning(plan: Thinning, exposure: Exposure, owners: Ints) -> None:
    """Raises MemberError unless every step lies within one file, and bears on something still exposed."""
    lattice = exposure.rules.itemsets
    sound = len(plan.strata) == len(plan.victims) == len(plan.shares) <= MAX_STEPS
    exposed = np.concatenate([exposure.rules.whole, exposure.itemsets])
    involved = {item for itemset in exposed.tolist() for item in lattice.items_of(itemset).tolist()}
    for stratum, victim, share in zip(plan.strata, plan.victims, plan.shares, strict=False):
        sound = sound and 0 <= stratum < len(lattice) and 1 <= share <= GRID and victim in involved
        sound = sound and victim in (items := lattice.items_of(stratum)) and len(set(owners[items])) == 1
    if not sound:
        raise MemberError.for_all(
            "The hiding plan is refused: it asks for edits that no exposed rule calls for."
        )


def thin(problem: Problem, stratum: Ints, victim: int, share: int, random: np.random.Generator) -> Sanitized:
    """One step, on the problem's data, with the items numbered as they are there."""
    data, edit = problem.data, problem.edit
    of_column = np.arange(len(data.names)) == victim
    if problem.columns is not None:
        of_column = (problem.columns == problem.columns[victim]) & ~problem.protected
    # Blanks fall on every value of the column alike, so that a blank says nothing.
    matching = data.holding(stratum[stratum != victim] if edit is Edit.BLANK else stratum)
    if edit is Edit.WITHHOLD:
        matching[data.row_ids[problem.protected[data.entries]]] = False
    elif problem.protected[victim]:
        matching[:] = False
    elif problem.columns is None:
        matching &= data.lengths > 1
    batch = max(math.ceil(int(matching.sum()) * share / GRID), MIN_BATCH)
    chosen = np.zeros(data.rows, dtype=bool)
    chosen[random.permutation(np.flatnonzero(matching))[:batch]] = True
    if edit is Edit.WITHHOLD:
        return Sanitized(np.flatnonzero(~chosen), data.take(np.flatnonzero(~chosen)))
    edited = chosen[data.row_ids] & of_column[data.entries]
    if edit is Edit.REPLACE:
        return Sanitized(np.arange(data.rows), _replaced(data, edited, of_column, victim, random))
    return Sanitized(np.arange(data.rows), data.keep_entries(~edited))


def _replaced(
    data: Dataset, edited: Bools, of_column: Bools, victim: int, random: np.random.Generator
) -> Dataset:
    """Puts in the column's other values, as often as they occur."""
    others = data.entries[of_column[data.entries] & (data.entries != victim)]
    if not len(others):
        return data.keep_entries(~edited)
    entries = data.entries.copy()
    entries[edited] = random.choice(others, int(edited.sum()))
    return replace(
        Dataset.from_pairs(data.names, data.rows, data.row_ids, entries), exact_case=data.exact_case
    )
