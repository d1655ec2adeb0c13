"""Disclosure control for the published rules.

A published rule gives three counts (its whole and both sides) and the number of rows. None of them, and no
difference between them that counts a group of patients, may be a small number.
"""

from dataclasses import dataclass

import numpy as np

from veilmine.arrays import Bools, Ints
from veilmine.hiding.goal import Goal
from veilmine.hiding.lattices import find_lines, lines_of
from veilmine.mining.itemsets import Itemsets
from veilmine.mining.rules import Rules

LARGEST_SMALL_CELL = 10


def publishable(rules: Rules, goal: Goal | None = None) -> Rules:
    """The rules, mined from released data, that may be published together.

    With a goal, none is sensitive, and no sensitive rule follows from them by subtraction.
    """
    unsafe = _near_a_subset(rules.itemsets)
    if goal:
        rules = rules[~goal.covers(rules)]
    while True:
        rules = rules[~(unsafe[rules.whole] | unsafe[rules.antecedent] | unsafe[rules.consequent])]
        rests = remainders(rules.itemsets, np.concatenate([rules.whole, rules.antecedent, rules.consequent]))
        telling = rests.taken[rests.first & (rests.counts > 0) & (rests.counts <= LARGEST_SMALL_CELL)]
        if goal:
            telling = np.append(telling, giving_away(rests, goal))
        if not len(telling):
            return rules
        unsafe[telling] = True


def _near_a_subset(itemsets: Itemsets) -> Bools:
    """The itemsets whose count is small, or a little under that of a group known to contain their rows."""
    # The empty itemset, which every row holds, goes last, as id -1.
    counts = np.append(itemsets.counts, itemsets.rows)
    next_larger = np.full(len(counts), np.iinfo(np.int64).max)
    steps = []
    for length, level in enumerate(itemsets.levels):
        ids = itemsets.offsets[length] + np.arange(len(level))
        below = level.subsets + (itemsets.offsets[length - 1] if length else -1)
        same = counts[below] == counts[ids, None]
        next_larger[ids] = np.where(same, next_larger[below], counts[below]).min(axis=1)
        steps.append((ids, below, same))
    unsafe: Bools = (counts <= LARGEST_SMALL_CELL) | (next_larger - counts <= LARGEST_SMALL_CELL)
    # A rule with confidence 1 shows that a shorter itemset has the very same rows.
    for ids, below, same in reversed(steps):
        unsafe[below[same & unsafe[ids, None]]] = True
    return unsafe[:-1]


@dataclass(frozen=True, eq=False)
class Remainders:
    """count(X) less each known count(X, column=value). One line for each count that is taken away.

    The lines of one X and column are adjacent, smallest count first.
    """

    itemsets: Itemsets
    base: Ints
    """The id of X, or -1 for all rows."""
    taken: Ints
    """The id of X with the value."""
    value: Ints
    first: Bools
    counts: Ints
    """What is left of X."""
    untaken: Ints
    """How many of the column's frequent values were not taken away."""
    left_out: Ints
    """That value, if there is just one."""


def remainders(itemsets: Itemsets, known: Ints) -> Remainders:
    """What is left over, for someone who knows the counts of these itemsets."""
    published = np.zeros(len(itemsets) + 1, dtype=bool)
    published[known] = published[-1] = True
    column_of = _exclusive_columns(itemsets)
    parts = [np.zeros((3, 0), dtype=np.int64)]
    for length, level in enumerate(itemsets.levels):
        below = level.subsets + (itemsets.offsets[length - 1] if length else -1)
        here = published[itemsets.offsets[length] :][: len(level), None]
        line, place = np.nonzero(here & published[below] & (column_of[level.items] >= 0))
        parts.append(
            np.stack([line + itemsets.offsets[length], below[line, place], level.items[line, place]])
        )
    ids, base, item = np.concatenate(parts, axis=1)
    order = np.lexsort((itemsets.counts[ids], column_of[item], base))
    ids, base, item = ids[order], base[order], item[order]
    new = (np.diff(base, prepend=-2) != 0) | (np.diff(column_of[item], prepend=-2) != 0)
    group, column, values = np.cumsum(new) - 1, column_of[item], np.flatnonzero(column_of >= 0)
    counts = np.append(itemsets.counts, itemsets.rows)[base] - _sums(group, itemsets.counts[ids])[group]
    untaken = np.bincount(column_of[values])[column] - np.bincount(group)[group]
    left_out = _sums(column_of[values], values)[column] - _sums(group, item)[group]
    return Remainders(itemsets, base, ids, item, new, counts, untaken, left_out)


def _sums(groups: Ints, values: Ints) -> Ints:
    return np.bincount(groups, values).astype(np.int64)


def giving_away(rests: Remainders, goal: Goal) -> Ints:
    """For each sensitive rule that holds by count(X) less the other values' counts: the id of one such."""
    itemsets, last = rests.itemsets, np.roll(rests.first, -1)
    unknown = np.flatnonzero(rests.first & (rests.untaken == 1) & (rests.base >= 0))
    # A value whose own count is known can be given all that is left over, too.
    known = np.flatnonzero((rests.untaken == 0) & ~(rests.first & last) & (rests.base >= 0))
    base = rests.base[np.append(unknown, known)]
    value = np.append(rests.left_out[unknown], rests.value[known])
    counts = np.append(rests.counts[unknown], rests.counts[known] + itemsets.counts[rests.taken[known]])
    other = rests.taken[np.append(unknown, np.where(rests.first[known], known + 1, known - 1))]
    p, q = goal.mining.confidence_ratio(itemsets.rows)
    holds = (counts >= goal.mining.min_count(itemsets.rows)) & (q * counts >= p * itemsets.counts[base])
    # The two sides tell whether a rule is sensitive, so its whole need not be frequent.
    return other[holds & goal.covers(Rules(itemsets, base, base, find_lines(itemsets, value[:, None])))]


def _exclusive_columns(itemsets: Itemsets) -> Ints:
    """A number for the column of each frequent item, or -1 unless a row has one value of it at most."""
    _, column_of = np.unique([name.partition("=")[0] for name in itemsets.names], return_inverse=True)
    usable = np.zeros(len(itemsets.names), dtype=bool)
    usable[lines_of(itemsets, np.flatnonzero(itemsets.lengths == 1))[:, 0]] = True
    usable &= np.array(["=" in name for name in itemsets.names], dtype=bool)
    if len(itemsets.levels) > 1:
        left, right = column_of[itemsets.levels[1].items].T
        usable &= ~np.isin(column_of, left[left == right])
    return np.where(usable, column_of, -1)
