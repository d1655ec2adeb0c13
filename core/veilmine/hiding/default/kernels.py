"""The default hider's inner loops. They allocate nothing and release the GIL.

The scorer turns the itemsets' counts into a cost, and into a price for each itemset: what one more row that
holds it would add to the cost. A move is then priced by summing over the itemsets that it changes.
"""

import math
from typing import Any

import numpy as np

from veilmine.arrays import Bools, Floats, Ints, Words
from veilmine.compiled import compiled, helper, lowest_bit
from veilmine.hiding.default.tableau import ALL_ROWS, Board, Demands, Pace, Stakes, State

_ONE = np.uint64(1)
_LEAST_URGENCY, _MOST_URGENCY = 1e-4, 1e9
_UNMET = 1e9


@compiled
def mark_held(starts: Ints, entries: Ints, lines: Ints, skips: Ints, has_item: Bools, held: Words) -> None:
    """Sets, for each row, the bits of the sorted itemsets that it holds. `has_item` is scratch."""
    for row in range(len(held)):
        for entry in range(starts[row], starts[row + 1]):
            has_item[entries[entry]] = True
        node = 0
        while node < len(lines):
            place = 0
            while lines[node, place] >= 0 and has_item[lines[node, place]]:
                place += 1
            if lines[node, place] < 0:
                held[row, node >> 6] |= _ONE << np.uint64(node & 63)
                node += 1
            else:
                node = skips[node, place]
        for entry in range(starts[row], starts[row + 1]):
            has_item[entries[entry]] = False


@helper
def _score(stakes: Stakes, demands: Demands, state: State, pace: Pace, owed: float) -> tuple[float, int]:
    """Sets the prices. Returns the cost, and the itemset of one demand that is behind, or -1."""
    counts, prices = state.counts, state.prices
    for node in range(len(prices)):
        prices[node] = 0.0
    cost, blur, least = state.tolls_paid[0], pace.blur, stakes.support * counts[ALL_ROWS]
    for rule in range(len(stakes.whole)):
        whole, left = stakes.whole[rule], stakes.antecedent[rule]
        by_support = counts[whole] - least + stakes.support_offset[rule]
        by_confidence = counts[whole] - stakes.confidence * counts[left] + stakes.confidence_offset[rule]
        slack, weight = min(by_support, by_confidence), stakes.weight[rule]
        past = -slack if weight > 0 else slack
        if past > -blur:
            # Rounding the hinge gives a rule a price just before it is damaged.
            slope = min(1.0, (past + blur) / (2 * blur))
            depth = max(past, blur * slope * slope) if past < blur else past
            inverse = 1 / (depth + pace.tail)
            cost += abs(weight) * (depth * inverse * pace.smooth + (past > 0))
            price = -weight * slope * pace.tail * inverse * inverse
            prices[whole] += price
            if by_confidence < by_support:
                prices[left] -= price * stakes.confidence
            else:
                prices[ALL_ROWS] -= price * stakes.support
    focus, most = -1, 0.0
    for target in range(len(demands.whole)):
        whole, left, share = demands.whole[target], demands.antecedent[target], demands.support[target]
        excess = (counts[whole] - share * counts[ALL_ROWS] + demands.support_offset[target]) / (1 - share)
        other = counts[whole] - demands.confidence * counts[left] + demands.confidence_offset[target]
        other *= demands.confidence_scale
        if min(excess, other) >= 0:
            cost += _UNMET * (1 + min(excess, other))
        start, scale = demands.support_start[target], 1 / (1 - share)
        if other < excess * (demands.leaning if excess > 0 else 1.0):
            excess, start, scale = other, demands.confidence_start[target], demands.confidence_scale
            share = demands.confidence
        else:
            left = ALL_ROWS
        behind = (excess + 0.5 - owed * start) / pace.width
        urgency = state.urgency[target] * (1 + pace.gain * max(-0.9, min(1.0, behind)))
        state.urgency[target] = max(_LEAST_URGENCY, min(_MOST_URGENCY, urgency))
        if behind > -8:
            price = urgency * scale * math.exp(min(behind, 2.0))
            prices[whole] += price
            prices[left] -= price * share
            draw = behind * _random(state.seed, len(prices))
            if draw > most:
                focus, most = whole, draw
    for word in range(len(state.priced)):
        bits, own = np.uint64(0), prices[word << 6 : word + 1 << 6]
        for bit in range(len(own)):
            bits |= np.uint64(own[bit] != 0) << np.uint64(bit)
        state.priced[word] = bits
    return cost, focus


@helper
def _random(seed: Words, limit: int) -> int:
    """Below the limit, by Knuth's 64-bit linear congruential generator."""
    seed[0] = seed[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return int(np.int64(seed[0] >> np.uint64(33)) * limit >> 31)


@helper
def _move(board: Board, state: State, row: int, off: int, on: int, make: bool) -> float:
    """Prices, or makes, the move that takes cell `off` from a row and gives it cell `on`. -1 is no cell."""
    held, losing, gaining = state.scratch, board.items[off], board.items[on]
    kind, sight = board.kinds[row], board.holders[-2] if make else state.priced
    for word in range(len(held)):
        changes = board.holders[losing, word] ^ board.holders[gaining, word]
        held[word] = board.held[kind, word] & changes & sight[word]
    for cell in range(board.starts[row], board.starts[row + 1]):
        if state.absent[cell] and cell != on:
            item = board.items[cell]
            for word in range(len(held)):
                held[word] &= ~board.holders[item, word]
    price = np.float64(state.tolls[off] - state.tolls[on])
    for word in range(len(held)):
        if held[word]:
            sign, bits = -1.0, held[word] & board.holders[losing, word]
            for _ in range(2):
                total = 0.0
                while bits:
                    node = np.uint64((word << 6) + lowest_bit(bits))
                    bits &= bits - _ONE
                    if make:
                        state.counts[node] += sign
                    else:
                        total += state.prices[node]
                price += sign * total
                sign, bits = 1.0, held[word] & board.holders[gaining, word]
    if make:
        state.absent[off], state.absent[on] = True, False
        state.spare[row] += (on >= 0) - (off >= 0)
        state.tolls_paid[0] += state.tolls[off] - state.tolls[on]
    return float(price)


def descend(
    board: Board, stakes: Stakes, demands: Demands, state: State, pace: Pace, edited: Ints, journal: Ints
) -> None:
    """Rescores, then makes a few moves that each were the best of a sample, again and again.

    `edited` lists cells worth another look. The `journal` holds the moves that may have to be undone.
    """
    numbers = np.array([*pace, *stakes[5:], *demands[7:]], dtype=np.float64)
    _descend(numbers, edited, journal, *board, *stakes[:5], *demands[:7], *state)


@compiled
def _descend(n: Floats, edited: Ints, journal: Ints, *arrays: Any) -> None:
    # A compiled loop takes no tuples, so it puts them together again.
    pace = Pace(int(n[0]), int(n[1]), int(n[2]), n[3], n[4], n[5], n[6], n[7], n[8], n[9], int(n[10]))
    parts: Any = (*arrays[7:12], n[11], n[12]), (*arrays[12:19], n[13], n[14], n[15])
    board, state = Board(*arrays[:7]), State(*arrays[19:])
    stakes, demands = Stakes(*parts[0]), Demands(*parts[1])
    best, made, step, recent = math.inf, 0, 0, len(edited) - pace.steps * pace.moves
    while step <= pace.steps:
        owed = max(0.0, pace.owed - pace.repaid * step)
        cost, focus = _score(stakes, demands, state, pace, owed)
        step += 1
        if cost <= best:
            best, made = cost, 0
        if made and (made + pace.moves > pace.patience or step > pace.steps):
            while made:
                made -= 1
                _move(board, state, journal[made, 0], journal[made, 2], journal[made, 1], made >= 0)
            continue
        for _ in range(pace.moves if step <= pace.steps else 0):
            lowest, chosen = 0.0, (-1, -1, -1)
            for trial in range(pace.trials):
                cell = _random(state.seed, len(board.rows))
                if trial % 3 == 0 and recent:
                    cell = edited[_random(state.seed, recent)]
                elif trial % 3 == 1 and focus >= 0:
                    for _ in range(50):
                        if (
                            board.held[board.kinds[board.rows[cell]], focus >> 6] >> np.uint64(focus & 63)
                            & _ONE
                        ):
                            break
                        cell = _random(state.seed, len(board.rows))
                row = board.rows[cell] + 0
                first, size = board.starts[row], board.starts[row + 1] - board.starts[row]
                # Half of the moves trade the cell for another of its row. A value must, within its column.
                partner, turn, column = -1, _random(state.seed, 2 * size), board.columns[cell]
                for place in range(size if turn < size or column >= 0 else 0):
                    other = first + (turn + place) % size
                    if state.absent[other] != state.absent[cell] and board.columns[other] == column:
                        partner = other
                        break
                off, on = (partner, cell) if state.absent[cell] else (cell, partner)
                if on >= 0 or state.spare[row] > 0:
                    price = _move(board, state, row, off, on, trial < 0)
                    if price < lowest:
                        lowest, chosen = price, (row, off, on)
            row, off, on = chosen
            if row >= 0:
                _move(board, state, row, off, on, row >= 0)
                edited[recent] = off if off >= 0 else on
                recent += 1
                if pace.patience:
                    journal[made, 0], journal[made, 1], journal[made, 2] = chosen
                    made += 1
