"""CAHD: groups of baskets, in which no sensitive item belongs to more than one basket in k.

Ordinary items are released as they are, and sensitive ones only as a count for each group. Similar baskets
are grouped, so that the links between the two kinds of item survive.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from veilmine.arrays import Bools, Ints
from veilmine.data.dataset import Dataset
from veilmine.data.source import Source
from veilmine.data.text import refusal
from veilmine.errors import InputError, NotHiddenError
from veilmine.mining.syntax import matching_any
from veilmine.records.columns import Tally
from veilmine.records.options import require

# Candidates on each side of a row, for each member that its group needs; and how far to look for them.
_WIDTH, _REACH = 3, 30


@dataclass(frozen=True, eq=False)
class Groups:
    ordinary: Dataset
    sensitive: Dataset
    of_rows: Ints

    def counts(self) -> Tally:
        """Of each sensitive item in each group that has it."""
        return Tally.of(self.of_rows[self.sensitive.row_ids], self.sensitive.entries)

    def link_error(self) -> float:
        """How far an analyst's counts of (ordinary item, sensitive item) are off, as a share of their sum."""
        ordinary, sensitive = _matrix(self.ordinary), _matrix(self.sensitive)
        weights = np.bincount(self.of_rows)[self.of_rows] ** -0.5
        groups = sparse.csr_array((weights, (self.of_rows, np.arange(len(weights)))))
        true, guess = ordinary.T @ sensitive, (groups @ ordinary).T @ (groups @ sensitive)
        return float(abs(guess - true).sum() / max(true.sum(), 1))


def sensitive_items(source: Source, patterns: Sequence[str]) -> Bools:
    names = source.dataset.names
    for pattern in patterns:
        if not matching_any([pattern], names).any():
            raise InputError(f"--sensitive-item {pattern!r} matches no item. Check its spelling.")
    marked = matching_any(patterns, names)
    for column in set(source.columns) - set(source.item_columns):
        if any(names[item].startswith(f"{column}=") for item in np.flatnonzero(marked)):
            raise refusal(
                f"Every row has one value of {column!r}, so a gap would give a sensitive one away. "
                "Use --quasi-identifiers with --sensitive-column and --l."
            )
    return marked


def group(data: Dataset, marked: Bools, k: int) -> Groups:
    require(k >= 2, f"--k must be at least 2 with --sensitive-item, not {k}.")
    ordinary, sensitive = (data.keep_entries(kept[data.entries]) for kept in (~marked, marked))
    commonest = int(sensitive.item_counts.argmax())
    if (count := int(sensitive.item_counts[commonest])) * k > data.rows:
        raise InputError(
            f"--k {k} is impossible: {data.names[commonest]!r} is in {count:,} of {data.rows:,} rows, "
            f"so k can be at most {data.rows // count}."
        )
    order = _band_order(ordinary)
    of_rows = np.empty(data.rows, dtype=np.int64)
    of_rows[order] = _gather(
        _sets(ordinary.take(order)), _sets(sensitive.take(order)), sensitive.item_counts, k
    )
    groups = Groups(ordinary, sensitive, of_rows)
    counts = groups.counts()
    if (counts.counts * k > np.bincount(of_rows)[counts.groups]).any():
        raise NotHiddenError(
            f"A group gives a sensitive item away more often than 1 in {k}. Nothing is released."
        )
    return groups


def _matrix(data: Dataset) -> Any:
    cells = (np.ones(len(data.entries)), data.entries, data.starts)
    return sparse.csr_array(cells, shape=(data.rows, len(data.names)))


def _band_order(data: Dataset) -> Ints:
    """Reverse Cuthill-McKee on the graph of rows and items: that of rows alone would be nearly complete."""
    # SciPy sorts each item's rows by length, by insertion. That is quadratic unless they come in order.
    by_length = np.argsort(data.lengths, kind="stable")
    matrix = _matrix(data.take(by_length))
    graph = sparse.block_array([[None, matrix], [matrix.T, None]], format="csr")
    order: Ints = reverse_cuthill_mckee(graph, symmetric_mode=True)
    return by_length[order[order < data.rows]]


def _sets(data: Dataset) -> list[frozenset[int]]:
    entries = data.entries.tolist()
    return [frozenset(entries[start:stop]) for start, stop in pairwise(data.starts.tolist())]


def _gather(ordinary: list[frozenset[int]], sensitive: list[frozenset[int]], counts: Ints, k: int) -> Ints:
    """The group of each row. Group 0 is the rest, which is kept safe at every step."""
    rows = left = len(ordinary)
    groups, number, counts = np.zeros(rows, dtype=np.int64), 0, counts[(items := np.flatnonzero(counts))]
    place = {item: at for at, item in enumerate(items.tolist())}
    # The rows without a group, linked both ways. Both ends are -1, which indexes a spare slot.
    before, after = [*range(-1, rows)], [*range(1, rows), -1, -1]
    for row in range(rows):
        if not sensitive[row] or groups[row]:
            continue
        near = []
        for links in (before, after):
            other, found = links[row], 0
            for step in range(_REACH * k):
                if other < 0 or found == _WIDTH * k:
                    break
                if sensitive[other].isdisjoint(sensitive[row]):
                    near.append((len(ordinary[row] ^ ordinary[other]), step, other))
                    found += 1
                other = links[other]
        members, held = [row], set(sensitive[row])
        for _, _, other in sorted(near):
            if len(members) < k and held.isdisjoint(sensitive[other]):
                members.append(other)
                held |= sensitive[other]
        remaining = counts.copy()
        remaining[[place[item] for item in held]] -= 1
        if len(members) < k or remaining.max() * k > left - k:
            continue
        counts, left, number = remaining, left - k, number + 1
        groups[members] = number
        for member in members:
            after[before[member]], before[after[member]] = after[member], before[member]
    return groups - int(groups.min())
