"""The counter's loops, compiled."""

import numpy as np

from veilmine.arrays import Ints, Words
from veilmine.compiled import bit_count, compiled


@compiled
def fill_triangle(starts: Ints, entries: Ints, rank: Ints, held: Words, triangle: Ints) -> None:
    """Counts each pair of ranked items. `held` has room for all the items, and one more."""
    for row in range(len(starts) - 1):
        length = 0
        for item in entries[starts[row] : starts[row + 1]]:
            held[np.uint64(length)] = rank[np.uint32(item)]
            length += rank[np.uint32(item)] >= 0
        for later in range(1, length):
            first = held[later] * (held[later] - np.uint64(1)) >> np.uint64(1)
            for earlier in range(later):
                triangle[first + held[earlier]] += 1


@compiled
def count_intersections(bitmaps: Words, candidates: Ints, prefixes: Words, counts: Ints) -> None:
    """Line d of `prefixes` takes the rows that have a candidate's first d items. Neighbours share most."""
    last, block = candidates.shape[1] - 1, prefixes.shape[1]
    for word in range(block):
        prefixes[0, word] = ~np.uint64(0)
    for number in range(-(-bitmaps.shape[1] // block)):
        start, stop = number * block, number * block + block
        for at in range(len(candidates)):
            same = 0
            while at and same < last and candidates[at, same] == candidates[at - 1, same]:
                same += 1
            for depth in range(same, last):
                shorter, longer = prefixes[depth], prefixes[depth + 1]
                rows = bitmaps[candidates[at, depth], start:stop]
                for word in range(len(rows)):
                    longer[word] = shorter[word] & rows[word]
            shared, rows, count = prefixes[last], bitmaps[candidates[at, last], start:stop], 0
            for word in range(len(rows)):
                count += bit_count(shared[word] & rows[word])
            counts[at] += count
