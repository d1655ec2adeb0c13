"""The carries of many additions a + b, as a garbled circuit of half gates (Zahur, Rosulek and Evans 2015).

The garbler knows a, and the evaluator b. A wire's two labels differ by the secret Δ of the oblivious
transfers, whose lowest bit is 1, so their keys serve as the labels of b. The next carry is a·(b ⊕ c) ⊕ b·c:
one half gate for each party. No wire is opened; the lowest bits of a carry's label for 0, and of the label
that the evaluator ends with, are XOR shares of it.

Bits are shaped (positions, additions), and keys (alternatives, positions * additions, 2).
"""

import numpy as np

from veilmine.arrays import Bools, Words
from veilmine.crypto.transfer import Pads

TABLE_WORDS = 4
"""For each bit: two rows, of one label each."""


def garble_carries(a: Bools, keys: Words, pads: Pads) -> tuple[Words, Bools]:
    """The tables to send, and the garbler's shares."""
    delta, labels = keys[0, 0] ^ keys[1, 0], keys.reshape(2, *a.shape, 2)
    tables, shares = np.empty((len(a), 2, a.shape[1], 2), dtype=np.uint64), np.empty_like(a)
    carry = np.zeros_like(labels[0, 0])
    for at, (ours, theirs) in enumerate(tables):
        b, mixed = labels[:, at], labels[:, at] ^ carry
        of_mixed, of_b = pads.of(mixed), pads.of(b)
        ours[:] = of_mixed[0] ^ of_mixed[1] ^ _only_if(a[at], delta)
        theirs[:] = of_b[0] ^ of_b[1] ^ carry
        carry = of_mixed[0] ^ _only_if(_colour(mixed[0]), ours) ^ of_b[0]
        shares[at] = _colour(carry)
    return tables, shares


def evaluate_carries(b: Bools, keys: Words, tables: Words, pads: Pads) -> Bools:
    """The evaluator's shares."""
    labels, shares = keys.reshape(1, *b.shape, 2), np.empty_like(b)
    carry = np.zeros_like(labels[0, 0])
    for at, (garblers, ours) in enumerate(tables.reshape(len(b), 2, -1, 2)):
        mixed = labels[:, at] ^ carry
        (of_mixed,), (of_b,) = pads.of(mixed), pads.of(labels[:, at])
        carry = of_mixed ^ _only_if(_colour(mixed[0]), garblers) ^ of_b ^ _only_if(b[at], ours ^ carry)
        shares[at] = _colour(carry)
    return shares


def _colour(labels: Words) -> Bools:
    return (labels[:, 0] & 1).astype(np.bool_)


def _only_if(bits: Bools, labels: Words) -> Words:
    return labels * bits[:, None]
