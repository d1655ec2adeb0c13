"""Full-domain generalisation: each column climbs its hierarchy as a whole, and small classes are withheld.

The search finds the levels that lose least. What the labels alone lose is a floor on the loss, so it tries
levels in that order and stops once the floor passes the best so far.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from veilmine.arrays import Bools, Floats, Ints
from veilmine.data.text import refusal
from veilmine.errors import LimitError
from veilmine.records.columns import Column, Tally, classes_of
from veilmine.records.criteria import Criteria
from veilmine.records.hierarchies import for_column, rungs
from veilmine.records.options import AnonymityOptions, require

MAX_COMBINATIONS = 250_000


@dataclass(frozen=True, eq=False)
class Rung:
    """One level of one column."""

    level: int
    labels: list[str]
    codes: Ints
    """The label of each of the column's values."""
    losses: Floats
    """For each of the column's values, the share of the column that its label covers."""


def choices(column: Column, options: AnonymityOptions) -> list[Rung]:
    """The levels that are open to a column, lowest first."""
    found = []
    for level, texts in enumerate(rungs(column, for_column(options.hierarchies, column.name))):
        labels, codes = np.unique(np.array(texts, dtype=object), return_inverse=True)
        losses = Tally.of(codes, np.arange(len(column))).spread(column)[codes]
        found.append(Rung(level, labels.tolist(), codes, losses))
    if (fixed := for_column(options.levels, column.name)) is None:
        return found
    require(
        0 <= fixed < len(found), f"The level of {column.name!r} must be 0 to {len(found) - 1}, not {fixed}."
    )
    return [found[fixed]]


def search(columns: Sequence[Column], criteria: Criteria) -> tuple[list[Rung], Bools]:
    """The best level of each column, and which rows stay."""
    options, rows = criteria.options, len(columns[0].codes)
    ladders = [choices(column, options) for column in columns]
    shape = tuple(map(len, ladders))
    if math.prod(shape) > MAX_COMBINATIONS or len(shape) > 32:
        raise LimitError.for_all(
            f"The hierarchies give over {MAX_COMBINATIONS:,} combinations of levels. Fix some with --level."
        )
    values = criteria.values(rows) * criteria.tests_values
    _, sample, kinds, weights = np.unique(
        classes_of([*(column.codes for column in columns), values]), True, True, True
    )
    held, values = [column.codes[sample] for column in columns], values[sample]
    allowed = math.floor(options.max_withheld * rows + 1e-9)

    def classes_at(node: Sequence[int]) -> Ints:
        return classes_of([own[at].codes[codes] for own, at, codes in zip(ladders, node, held, strict=True)])

    def too_fine(classes: Ints) -> bool:
        sizes = np.bincount(classes, weights)
        return bool(sizes[sizes < options.k].sum() > allowed)

    totals = [
        np.array([rung.losses[codes] @ weights for rung in own])
        for own, codes in zip(ladders, held, strict=True)
    ]
    floors, hopeless = reduce(np.add.outer, totals), np.zeros(shape, dtype=bool)
    best: tuple[list[Rung], Bools] | None = None
    least = math.inf
    for flat in np.argsort(floors, axis=None, kind="stable").tolist():
        if floors.flat[flat] >= least:
            break
        if hopeless.flat[flat]:
            continue
        node = [int(at) for at in np.unravel_index(flat, shape)]
        if too_fine(classes := classes_at(node)):
            # All that lies below a failure fails too, so climb to a highest one.
            for at in np.argsort(shape, kind="stable"):
                while node[at] + 1 < shape[at] and too_fine(
                    classes_at([*node[:at], node[at] + 1, *node[at + 1 :]])
                ):
                    node[at] += 1
            hopeless[tuple(slice(at + 1) for at in node)] = True
            continue
        gone = ~criteria.survivors(classes, values, weights)
        if weights[gone].sum() <= allowed:
            chosen = [own[at] for own, at in zip(ladders, node, strict=True)]
            rest = sum(1 - rung.losses[codes[gone]] for rung, codes in zip(chosen, held, strict=True))
            if (loss := floors.flat[flat] + np.sum(rest * weights[gone])) < least:
                best, least = (chosen, ~gone[kinds]), loss
    if best is None:
        asked = [f"--{name} {value:g}" for name in "klt" if (value := getattr(options, name)) is not None]
        raise refusal(
            f"{' '.join(asked)} is impossible at these levels without withholding over "
            f"{options.max_withheld * 100:g}% of the rows. Raise a --level or --max-withheld."
        )
    return best
