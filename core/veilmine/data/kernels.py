"""The loops that read and index large inputs, compiled."""

from typing import Any

import numpy as np

from veilmine.arrays import Bytes, Ints, Words
from veilmine.compiled import compiled, helper, lowest_bit

FULL = -1
"""What a loop returns when its table is too small."""

_NEWLINE = 10
_ONE = np.uint64(1)
_EACH_BYTE = np.uint64(0x0101010101010101)
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@helper
def _first_slot(key: Any, slots: int) -> Any:
    return (key * _MIXER >> np.uint64(32)) * np.uint64(slots) >> np.uint64(32)


@compiled
def tally(values: Ints, counts: Ints) -> None:
    for value in values:
        counts[value] += 1


@compiled
def renumber(codes: Ints, new_codes: Ints) -> None:
    for at in range(len(codes)):
        codes[at] = new_codes[codes[at]]


@compiled
def number_keys(keys: Words, table: Words, codes: Ints, firsts: Ints) -> int:
    """Numbers the distinct keys in the order of their first places, and returns how many there are.

    `table` is zeros, with more lines than `firsts` has places. A line takes a key, and its code plus one.
    """
    known = 0
    for at in range(len(keys)):
        slot = _first_slot(keys[at], len(table))
        while table[slot, 1] and table[slot, 0] != keys[at]:
            slot = (slot + _ONE) % np.uint64(len(table))
        if not table[slot, 1]:
            if known == len(firsts):
                return FULL
            firsts[known], table[slot, 0], table[slot, 1] = at, keys[at], known + 1
            known += 1
        codes[at] = table[slot, 1] - _ONE
    return known


@compiled
def measure_text(text: Bytes, separator: int, sizes: Ints) -> None:
    """Counts the cells that are not empty, and the lines."""
    cells = lines = 0
    parting, ending = np.uint8(separator), np.uint8(_NEWLINE)
    for at in range(len(text) - 1):
        byte, following = text[at], text[at + 1]
        cells += (byte != parting) & (byte != ending) & ((following == parting) | (following == ending))
        lines += byte == ending
    sizes[0], sizes[1] = cells, lines + (len(text) > 0)


@helper
def _eight_bytes(text: Bytes, at: int) -> Any:
    """The first is lowest. LLVM makes one load of the usual case."""
    word = np.uint64(0)
    if at + 8 <= len(text):
        for place in range(8):
            word |= np.uint64(text[np.uint64(at + place)]) << np.uint64(8 * place)
    else:
        for place in range(len(text) - at):
            word |= np.uint64(text[np.uint64(at + place)]) << np.uint64(8 * place)
    return word


@helper
def _cell_end(text: Bytes, at: int, separator: int) -> Any:
    """Where the cell that starts here ends, and its key: up to seven bytes the cell itself, else a hash."""
    key = np.uint64(0)
    while True:
        word = _eight_bytes(text, at)
        partings, endings = word ^ _EACH_BYTE * np.uint64(separator), word ^ _EACH_BYTE * np.uint64(_NEWLINE)
        # The lowest bit of `stops` is in the first byte that is zero in either.
        stops = ((partings - _EACH_BYTE) & ~partings | (endings - _EACH_BYTE) & ~endings) >> np.uint64(7)
        stops &= _EACH_BYTE
        key = (key ^ key >> np.uint64(29)) * _MIXER ^ word & ~stops & (stops - _ONE)
        if stops:
            return at + (lowest_bit(stops) >> 3), key
        at += 8


@helper
def _same_words(text: Bytes, one: int, other: int, length: int) -> Any:
    """Whether two cells agree in their whole words. If their keys agree too, so does the rest."""
    differences = np.uint64(0)
    for word in range(length >> 3):
        differences |= _eight_bytes(text, one + 8 * word) ^ _eight_bytes(text, other + 8 * word)
    return not differences


@compiled
def split_text(text: Bytes, separator: int, table: Ints, spans: Ints, codes: Ints, ends: Ints) -> int:
    """Numbers the cells that are not empty, and returns how many spellings there are.

    `text` ends in a newline, and `table` is -1 throughout, and longer than `spans`. Fills in each
    spelling's first start, length and key, each cell's code, and the number of cells up to each line's end.
    """
    known = cell = line = start = 0
    while start < len(text):
        stop, key = _cell_end(text, start, separator)
        length = stop - start
        if length:
            slot = _first_slot(key, len(table))
            while table[slot] >= 0:
                seen = np.uint32(table[slot])
                alike = spans[seen, 2] == np.int64(key) and spans[seen, 1] == length
                if alike and _same_words(text, spans[seen, 0], start, length):
                    break
                slot = (slot + _ONE) % np.uint64(len(table))
            if table[slot] < 0:
                if known == len(spans):
                    return FULL
                spans[known, 0], spans[known, 1], spans[known, 2] = start, length, np.int64(key)
                table[slot] = known
                known += 1
            codes[np.uint64(cell)] = table[slot]
            cell += 1
        ends[np.uint64(line)] = cell
        line += text[np.uint64(stop)] == _NEWLINE
        start = stop + 1
    return known


@compiled
def sort_rows(starts: Ints, codes: Ints, item_of: Ints, marks: Words, lengths: Ints, entries: Ints) -> int:
    """Lists each row's items, ascending and distinct, without the negative ones. Returns how many in all.

    Setting a bit for each item and reading them back does that with no comparison. `marks` is two lines of
    zeros: the first has a bit for each item, and the second a bit for each word of the first.
    """
    items, words, end = marks[0], marks[1, : (marks.shape[1] + 63) >> 6], 0
    for row in range(len(lengths)):
        for code in codes[starts[row] : starts[row + 1]]:
            if item_of[np.uint32(code)] >= 0:
                item = np.uint64(item_of[np.uint32(code)])
                items[item >> np.uint64(6)] |= _ONE << (item & np.uint64(63))
                words[item >> np.uint64(12)] |= _ONE << (item >> np.uint64(6) & np.uint64(63))
        start = end
        for group in range(len(words)):
            marked, words[group] = words[group], 0
            while marked:
                word = np.uint64(group * 64 + lowest_bit(marked))
                bits, items[word] = items[word], 0
                while bits:
                    entries[np.uint64(end)] = np.int64(word) * 64 + lowest_bit(bits)
                    end += 1
                    bits &= bits - _ONE
                marked &= marked - _ONE
        lengths[row] = end - start
    return end


@compiled
def fill_bitmaps(
    starts: Ints, entries: Ints, line_of: Ints, first: int, stop: int, column: Words, bitmaps: Words
) -> None:
    """Fills the words from `first` to `stop` of each line. `column` is a zero for each line, and one more."""
    for word in range(first, stop):
        for row in range(word * 64, min(word * 64 + 64, len(starts) - 1)):
            bit = np.uint64(1) << np.uint64(row & 63)
            # Items without a line write to the spare word, which is cheaper than a branch.
            for item in entries[starts[row] : starts[row + 1]]:
                column[np.uint32(line_of[np.uint32(item)] + 1)] |= bit
        for line in range(len(bitmaps)):
            bitmaps[line, word], column[line + 1] = column[line + 1], 0
