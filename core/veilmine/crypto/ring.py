"""Products and powers modulo n², in batches. Nearly all of Paillier's time is spent here."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from gmpy2 import invert, mpz

from veilmine.arrays import Ints, Words
from veilmine.crypto.lanes import empty_lanes
from veilmine.crypto.montgomery import SQUARE, WORK_AREAS, multiply
from veilmine.crypto.numbers import Big, from_lines, to_digits, to_lines

_WINDOW = 4


class Ring:
    """A *batch* is an array of numbers in Montgomery's form, one along each step of its first axis."""

    def __init__(self, n: Big) -> None:
        self.n, self.square = mpz(n), mpz(n) ** 2
        # R is at least 16n, and a column of three products' limbs must fit in 64 bits.
        self._bits = 28 if n.bit_length() + 4 <= 84 * 28 else 27
        limbs = -(-(n.bit_length() + 4) // (4 * self._bits)) * 4
        self._words, radix = -(-limbs * self._bits // 64), mpz(1) << limbs * self._bits
        self._constants = empty_lanes(3, limbs)
        for lines, number in zip(self._constants, (n, (1 - radix) % n, invert(-n, radix)), strict=True):
            lines.T[:] = [int(number >> at * self._bits) % (1 << self._bits) for at in range(limbs)]
        self._out_of_form, self.one, self._into_form = self._digits([1, radix, radix**2])
        self.number_bytes: int = self.one.nbytes

    def batch(self, numbers: Sequence[Big]) -> Words:
        return self._each_times(self._digits(numbers), self._into_form)

    def numbers(self, batch: Words) -> list[Big]:
        plain = self._each_times(batch, self._out_of_form)
        digits = from_lines(plain.view(np.uint8).reshape(-1, 8 * self._words))
        return [(a + b * self.n) % self.square for a, b in zip(digits[::2], digits[1::2], strict=True)]

    def products(self, factors: Words, picks: Ints) -> Words:
        """For each line of `picks`, the product of the factors at those places.

        A later column may hold `SQUARE` throughout.
        """
        places = picks[:, (picks != SQUARE).any(axis=0) | (np.arange(picks.shape[1]) == 0)]
        # The compiled loop checks nothing.
        if len(picks) and not (places.size and 0 <= places.min() <= places.max() < len(factors)):
            raise IndexError("There is no such factor.")
        out = np.empty((len(picks), *self.one.shape), dtype=np.uint64)
        work = empty_lanes(WORK_AREAS, 2 * self._constants.shape[1])
        multiply(out, factors, picks.astype(np.int64), self._constants, self._bits, work)
        return out

    def first_powers(self, bases: Words, bits: int) -> Words:
        """Powers 0 to 2 ** bits - 1 of each base. Power e of base i is at e * len(bases) + i."""
        count = len(bases)
        table = np.empty((count << bits, *self.one.shape), dtype=np.uint64)
        table[:count], table[count : 2 * count] = self.one, bases
        known = 2
        while known < 1 << bits:
            # Each new power is the highest so far, times a lower one.
            highest, lower = known - 1, np.arange(count, min(known, (1 << bits) - known + 1) * count)
            picks = np.stack([highest * count + lower % count, lower], axis=1)
            table[highest * count + lower] = self.products(table, picks)
            known += highest
        return table

    def powers(self, bases: Sequence[Big], exponents: Sequence[Big], bits: int) -> list[Big]:
        """Each base to its own exponent, of up to `bits` bits."""
        digits = to_digits(exponents, bits, _WINDOW)[:, ::-1]
        picks = np.full((len(bases), digits.shape[1] * (1 + _WINDOW) - _WINDOW), SQUARE)
        picks[:, :: 1 + _WINDOW] = digits * len(bases) + np.arange(len(bases))[:, None]
        return self.numbers(self.products(self.first_powers(self.batch(bases), _WINDOW), picks))

    def _digits(self, numbers: Sequence[Big]) -> Words:
        digits = list(chain.from_iterable(divmod(number % self.square, self.n) for number in numbers))
        return to_lines(digits, 8 * self._words).view(np.uint64).reshape(-1, 2, self._words)[:, ::-1]

    def _each_times(self, batch: Words, factor: Words) -> Words:
        picks = np.stack([np.arange(len(batch)), np.full(len(batch), len(batch))], axis=1)
        return self.products(np.concatenate([batch, factor[None]]), picks)
