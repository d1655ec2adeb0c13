"""Oblivious-transfer extension: SoftSpokenOT (Roy 2022), semi-honest, over fields of four bits.

The chooser holds 32 groups of 16 seeds. The sender holds a secret Δ of 32 nibbles and, in each group, every
seed but the one that its nibble names. Both stretch their seeds, and XOR the streams by the bits of their
numbers. After 4 bytes of corrections a transfer, the sender has keys k and k ⊕ Δ, and the chooser the one
that it chose. Hashing the keys (`Pads`) makes them independent.
"""

import hashlib
import secrets
from collections.abc import Sequence
from functools import reduce
from operator import xor

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, CipherContext, algorithms, modes

from veilmine.arrays import Ints, Words
from veilmine.crypto.stream import SEED_BYTES, Stream

BASE_TRANSFERS = 128
_DEPTH = 4
GROUPS = BASE_TRANSFERS // _DEPTH


def base_choices() -> list[int]:
    """The sender's, which are the complement of Δ. Garbling needs the lowest bit of Δ to be 1."""
    return [0, *(secrets.randbits(1) for _ in range(BASE_TRANSFERS - 1))]


class Chooser:
    def __init__(self) -> None:
        self.base_pairs: list[tuple[int, int]] = []
        """What to offer in the base transfers: the XOR of each tree level's left and right children."""
        self._streams: list[list[Stream]] = []
        for _ in range(GROUPS):
            seeds = [secrets.randbits(128)]
            for _ in range(_DEPTH):
                left, right = _children(seeds)
                self.base_pairs.append((reduce(xor, left), reduce(xor, right)))
                seeds = left + right
            self._streams.append([Stream(seed.to_bytes(16)) for seed in seeds])

    def choose(self, choices: Words) -> tuple[Words, Words]:
        """For 64 choices a word: the corrections to send, and the key of each choice."""
        totals, matrix = _stretch(self._streams, len(choices))
        return totals ^ choices, _transpose(matrix)


class Sender:
    def __init__(self, base_choices: Sequence[int], received: Sequence[int]) -> None:
        # Choosing one side of a tree level leaves the unknown seed on the other side.
        delta = [1 - choice for choice in base_choices]
        self._delta_masks = -np.array(delta, dtype=np.uint64).reshape(GROUPS, _DEPTH, 1)
        self.delta: Words = np.packbits(delta, bitorder="little").view("<u8")
        self._streams: list[list[Stream]] = []
        for group in range(GROUPS):
            seeds, unknown = [0], 0
            for depth in range(_DEPTH):
                sides, at = _children(seeds), group * _DEPTH + depth
                known = sides[base_choices[at]]
                known[unknown] ^= reduce(xor, known) ^ received[at]
                seeds, unknown = sides[0] + sides[1], unknown | delta[at] << depth
            # Renumbered so that the unknown seed is number 0, which has no bit set and so is never used.
            self._streams.append([Stream(seeds[x ^ unknown].to_bytes(16)) for x in range(len(seeds))])

    def keys(self, corrections: Words) -> Words:
        """The key of choice 0 for each transfer. XOR with `delta` gives that of choice 1."""
        _, matrix = _stretch(self._streams, corrections.shape[1])
        matrix ^= self._delta_masks & corrections[:, None, :]
        return _transpose(matrix)


class Pads:
    """The tweakable correlation-robust hash π(π(x) ⊕ i) ⊕ π(x) of Guo, Katz, Wang and Yu (2020).

    An attack on Δ gains from every hash under one π, so each call has an AES key of its own. Both parties
    must therefore make the same calls.
    """

    def __init__(self, public_seed: bytes) -> None:
        self._aes_keys = Stream(public_seed)

    def of(self, keys: Words, blocks: Ints | None = None) -> Words:
        """Pads for keys shaped (alternatives, transfers, 2): one AES block each, or `blocks[transfer]`."""
        aes = Cipher(algorithms.AES(self._aes_keys.take(SEED_BYTES).tobytes()), modes.ECB()).encryptor()
        once = _permute(aes, keys)
        if blocks is not None:
            once = np.repeat(once.view("V16"), blocks, axis=1).view(np.uint64)
        # Block i gets the 128-bit tweak (2i, 2i + 1), which is as distinct as i and quicker to write.
        pads = _permute(aes, once ^ np.arange(once[0].size, dtype=np.uint64).reshape(-1, 2))
        pads ^= once
        return pads


def _permute(aes: CipherContext, blocks: Words) -> Words:
    # The library wants room for one block more than it writes.
    result = np.empty(blocks.size + 2, dtype=np.uint64)
    aes.update_into(np.ascontiguousarray(blocks).data.cast("B"), result.data.cast("B"))
    return result[:-2].reshape(blocks.shape)


def _children(seeds: list[int]) -> tuple[list[int], list[int]]:
    digests = [hashlib.sha256(seed.to_bytes(16)).digest() for seed in seeds]
    return [int.from_bytes(d[:16]) for d in digests], [int.from_bytes(d[16:]) for d in digests]


def _stretch(streams: list[list[Stream]], words: int) -> tuple[Words, Words]:
    """For each group: the XOR of all its streams, and for each bit that of those whose number has it."""
    totals = np.empty((GROUPS, words), dtype=np.uint64)
    matrix = np.empty((GROUPS, _DEPTH, words), dtype=np.uint64)
    lines = np.empty((1 << _DEPTH, words), dtype=np.uint64)
    zeros, targets = memoryview(bytes(8 * words)), [line.data.cast("B") for line in lines]
    for group, members in enumerate(streams):
        for stream, target in zip(members, targets, strict=True):
            stream.fill(zeros, target)
        for bit in reversed(range(_DEPTH)):
            upper = lines[1 << bit : 2 << bit]
            np.bitwise_xor.reduce(upper, axis=0, out=matrix[group, bit])
            lines[: 1 << bit] ^= upper
        totals[group] = lines[0]
    return totals, matrix


def _transpose(matrix: Words) -> Words:
    """From 128 lines of bits to one 128-bit key for each column, by swapping ever smaller squares."""
    halves = matrix.reshape(2, 64, -1)
    keys = np.empty((halves.shape[2], 64, 2), dtype=np.uint64)
    with np.errstate():
        # NumPy copies strided lines that are shorter than its buffer, which would double the time here.
        np.setbufsize(256)
        for half, block in enumerate(halves):
            for size in (32, 16, 8, 4, 2, 1):
                squares = block.reshape(32 // size, 2, -1)
                swap = squares[:, 0] >> np.uint64(size)
                swap ^= squares[:, 1]
                swap &= np.uint64((2**64 - 1) // (2**size + 1))
                squares[:, 1] ^= swap
                swap <<= np.uint64(size)
                squares[:, 0] ^= swap
            keys[:, :, half] = block.T
    return keys.reshape(-1, 2)
