"""Many products of subsets of one list of ciphertexts, for far fewer multiplications than one each."""

import numpy as np

from veilmine.arrays import Bools, Ints, Words
from veilmine.crypto.ring import Ring


def subset_products(ring: Ring, batch: Words, marks: Bools) -> Words:
    """For each column, the product of the ciphertexts of the rows that it marks.

    A dozen columns at a time, each row is multiplied once into the bucket of its pattern (Pippenger's idea).
    """
    widest = min(range(1, 17), key=lambda bits: (len(batch) + 2**bits) / bits)
    products = []
    for group in np.array_split(marks, -(-marks.shape[1] // widest), axis=1):
        patterns = group @ (1 << np.arange(group.shape[1]))
        marked = np.flatnonzero(patterns)
        buckets, patterns = by_label(ring, batch[marked], patterns[marked])
        for _ in range(group.shape[1]):
            # The odd patterns make this column's product, under the label -1. All lose their lowest bit.
            odd, rest = np.flatnonzero(patterns & 1), np.flatnonzero(patterns > 1)
            factors = np.concatenate([ring.one[None], buckets[odd], buckets[rest]])
            merged, labels = by_label(
                ring, factors, np.append(np.full(1 + len(odd), -1), patterns[rest] >> 1)
            )
            products.append(merged[0].copy())
            buckets, patterns = merged[1:], labels[1:]
    return np.stack(products)


def by_label(ring: Ring, batch: Words, labels: Ints) -> tuple[Words, Ints]:
    """The product of the numbers that carry each label; and the labels, in order."""
    order = np.argsort(labels)
    batch, labels, left = batch[order], labels[order], np.arange(len(labels))
    rank = left - np.searchsorted(labels, labels)
    # A knock-out round at a time: each number of odd rank is multiplied into the one before it.
    while len(odd := np.flatnonzero(rank & 1)):
        batch[left[odd - 1]] = ring.products(batch, np.stack([left[odd - 1], left[odd]], axis=1))
        left, rank = left[rank & 1 == 0], rank[rank & 1 == 0] >> 1
    return batch[left], labels[left]
