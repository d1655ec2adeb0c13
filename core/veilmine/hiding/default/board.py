"""Lays rows out for the inner loops, and reads the edits back. Each kind of edit is a choice of cells."""

from dataclasses import dataclass

import numpy as np

from veilmine.arrays import Bools, Floats, Ints, Words, locate
from veilmine.data.dataset import Dataset, Sanitized
from veilmine.hiding.default.kernels import mark_held
from veilmine.hiding.default.stakes import AtStake, select
from veilmine.hiding.default.tableau import NEVER, Board, Demands, Stakes
from veilmine.hiding.lattices import PAD, count_lines, holds_any, stack
from veilmine.hiding.options import Edit
from veilmine.hiding.problem import Problem
from veilmine.hiding.rows import cells_of, fingerprints, in_one_only, with_cells, without_rows
from veilmine.hiding.targets import Targets

_TIE = 1e-6
_OTHER_VALUES = 3


@dataclass(frozen=True, eq=False)
class Layout:
    board: Board
    stakes: Stakes
    demands: Demands
    lines: Ints
    """The items of each node, and then -1."""
    counts: Floats
    rows: Ints
    """The data's row for each row of the board."""
    items: Ints
    """The data's item for each cell, unless whole rows are withheld."""
    absent: Bools
    spare: Ints

    def edited(self, state: Sanitized, absent: Bools, withholds: bool) -> Sanitized:
        data, rows = state.data, self.rows[self.board.rows]
        if withholds:
            return without_rows(state, rows[absent[:-1]])
        switched = (absent != self.absent)[:-1]
        cells = in_one_only(cells_of(data), (rows << 32 | self.items)[switched])
        return Sanitized(state.kept, with_cells(data, cells))


def lay_out(problem: Problem, data: Dataset, rows: Ints, targets: Targets, risked: AtStake) -> Layout:
    """A board on which these rows, ascending, may be edited."""
    part = data.take(rows)
    cells, absent = _switches(problem, part, targets[targets.unmet(problem.goal.guard, data.rows)])
    owners, items = cells >> 32, cells.astype(np.int32)
    stakes = risked.stakes
    if not problem.withholds:
        movable = np.bincount(items, minlength=len(data.names)) > 0
        stakes = select(stakes, np.flatnonzero(holds_any(risked.lines, movable)[stakes.whole]))
    used = np.unique(np.concatenate([stakes.whole, stakes.antecedent]))
    nothing = np.full((1, 1), PAD, dtype=np.int32)
    lines, nodes = _sorted(stack([nothing, targets.whole, targets.antecedent, risked.lines[used]]))
    whole, antecedent, others = np.split(nodes[1:], [len(targets), 2 * len(targets)])
    stakes = stakes._replace(
        whole=others[np.searchsorted(used, stakes.whole)],
        antecedent=others[np.searchsorted(used, stakes.antecedent)],
    )
    fullest = with_cells(part, np.union1d(cells_of(part), cells[absent])) if absent.any() else part
    kinds, held = _held(fullest, lines)
    distinct, item_lines = np.unique(items, return_inverse=True)
    holders = _holders(lines, distinct[:0] if problem.withholds else distinct)
    swaps = problem.columns if problem.edit is Edit.REPLACE else None
    board = Board(
        np.searchsorted(owners, np.arange(len(rows) + 1)),
        owners.astype(np.int32),
        np.append(item_lines, len(holders) - 1).astype(np.int32),
        np.full(len(cells), -1, dtype=np.int32) if swaps is None else swaps[items].astype(np.int32),
        kinds,
        held,
        holders,
    )
    counts = count_lines(data, np.where(lines < 0, PAD, lines)).astype(np.float64)
    spare = np.ones(len(rows), dtype=np.int64) if problem.withholds else part.lengths.astype(np.int64) - 1
    demands = _demands(problem, targets, whole, antecedent, data.rows)
    return Layout(board, stakes, demands, lines, counts, rows, items, np.append(absent, False), spare)


def _switches(problem: Problem, part: Dataset, showing: Targets) -> tuple[Ints, Bools]:
    """The cells that may change, ascending, and which of them the rows do not hold now."""
    if problem.withholds:
        return np.arange(part.rows) << 32, np.zeros(part.rows, dtype=bool)
    useful = np.isin(np.arange(len(part.names)), showing.whole) & ~problem.protected
    present = cells_of(part)[useful[part.entries]]
    offered = present[:0]
    if problem.edit is Edit.REPLACE and problem.columns is not None:
        offered = _other_values(problem, problem.columns, present)
    elif problem.edit is Edit.REPLACE and useful.any():
        draws = problem.random.choice(np.flatnonzero(useful), (min(2 * useful.sum(), 16), part.rows))
        offered = (np.arange(part.rows) << 32 | draws).ravel()
    cells = np.union1d(present, offered) if len(offered) else present
    return cells, locate(cells, present) < 0


def _other_values(problem: Problem, columns: Ints, cells: Ints) -> Ints:
    """A few values for each cell, drawn as often as its column has them."""
    offered = [cells[:0]]
    for item in np.unique(cells.astype(np.int32)):
        odds = problem.data.item_counts * ((columns == columns[item]) & ~problem.protected)
        odds[item] = 0
        if odds.any():
            rows = cells[cells.astype(np.int32) == item] - item
            draws = problem.random.choice(len(odds), (_OTHER_VALUES, len(rows)), p=odds / odds.sum())
            offered.append((rows | draws).ravel())
    return np.concatenate(offered)


def _sorted(lines: Ints) -> tuple[Ints, Ints]:
    """The distinct lines, each ending in -1 and before its extensions; and where each given line went."""
    lines = np.pad(np.where(lines == PAD, -1, lines), ((0, 0), (0, 1)), constant_values=-1)
    order = np.lexsort(lines.T[::-1])
    new = np.append(True, (lines[order[1:]] != lines[order[:-1]]).any(axis=1))
    nodes = np.empty(len(lines), dtype=np.int32)
    nodes[order] = np.cumsum(new) - 1
    return lines[order[new]], nodes


def _held(rows: Dataset, lines: Ints) -> tuple[Ints, Words]:
    rows = rows.keep_entries(np.isin(np.arange(len(rows.names)), lines)[rows.entries])
    _, firsts, kinds = np.unique(fingerprints(rows), return_index=True, return_inverse=True)
    distinct = rows.take(firsts)
    # A row that lacks a line's k-th item lacks every following line with the same first k items.
    differs = np.logical_or.accumulate(lines[1:] != lines[:-1], axis=1)
    following = np.where(differs, np.arange(1, len(lines))[:, None], len(lines))
    skips = np.minimum.accumulate(np.vstack([following, np.full(lines.shape[1], len(lines))])[::-1])[::-1]
    held = np.zeros((len(firsts), -(-len(lines) // 64)), dtype=np.uint64)
    starts, entries = distinct.starts.astype(np.int64), distinct.entries.astype(np.int32)
    mark_held(starts, entries, lines, skips.astype(np.int32), np.zeros(len(rows.names), dtype=bool), held)
    return kinds.astype(np.int32), held


def _holders(lines: Ints, items: Ints) -> Words:
    holders = np.zeros((len(items) + 2, -(-len(lines) // 64)), dtype=np.uint64)
    places = locate(lines, items)
    nodes = np.nonzero(places >= 0)[0]
    np.add.at(holders, (places[places >= 0], nodes >> 6), np.uint64(1) << (nodes & 63).astype(np.uint64))
    holders[-2] = ~holders[-1]
    return holders


def _demands(problem: Problem, targets: Targets, whole: Ints, antecedent: Ints, rows: int) -> Demands:
    guard = problem.goal.guard
    support, confidence = float(guard.min_support), float(guard.min_confidence)
    # Where the route by support is closed, having no supporting row still hides a rule.
    shares = np.where(targets.by_support & problem.withholds & (support < 1), support, 0.0)
    least = np.where(targets.by_support, guard.min_count(rows), 1)
    support_offset = np.where(shares > 0, _TIE, 0.5 - least)
    excess = targets.counts - confidence * targets.antecedent_counts
    if problem.withholds:
        movable = np.full(len(targets), confidence < 1)
    else:
        movable = holds_any(targets.consequent, ~problem.protected) | (problem.edit is Edit.REPLACE)
    confidence_offset = np.where(targets.by_confidence & (movable | (excess < 0)), _TIE, NEVER)
    scale = 1 / (1 - confidence) if problem.withholds and confidence < 1 else 1.0
    starts = (
        (targets.counts - shares * rows + support_offset) / (1 - shares),
        (excess + confidence_offset) * scale,
    )
    return Demands(
        whole,
        antecedent,
        shares,
        support_offset,
        confidence_offset,
        np.maximum(starts[0], 0),
        np.maximum(starts[1], 0),
        1.0,
        confidence,
        scale,
    )
