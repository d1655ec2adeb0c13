"""Many powers of one base modulo n², from a table that grows with use."""

import threading
from collections.abc import Sequence

import numpy as np
from gmpy2 import powmod

from veilmine.arrays import Words
from veilmine.crypto.numbers import Big, to_digits
from veilmine.crypto.ring import Ring

_TABLE_BYTES = 50 << 20


class FixedBase:
    """With windows of w bits, a power costs bits / w multiplications and no squaring."""

    def __init__(self, base: Big, ring: Ring, exponent_bits: int) -> None:
        self._base, self._ring, self._bits = base, ring, exponent_bits
        self._window, self._uses, self._table = 0, 0, ring.one
        self._growing = threading.Lock()

    def powers(self, exponents: Sequence[Big]) -> list[Big]:
        window, table = self._table_for(len(exponents))
        places, digits = len(table) >> window, to_digits(exponents, self._bits, window)
        return self._ring.numbers(self._ring.products(table, digits * places + np.arange(places)))

    def _table_for(self, uses: int) -> tuple[int, Words]:
        """Bets on twice as many uses as there have been, and rebuilds only for a clearly wider window."""
        with self._growing:
            self._uses += uses
            ring, bits = self._ring, self._bits
            fitting = [w for w in range(2, 14) if (bits // w << w) * ring.number_bytes <= _TABLE_BYTES]
            window = min(fitting, key=lambda w: -(-bits // w) * (2**w + 2 * self._uses))
            if window >= self._window + 2:
                steps = [self._base]
                while len(steps) * window < bits:
                    steps.append(powmod(steps[-1], 1 << window, ring.square))
                self._window, self._table = window, ring.first_powers(ring.batch(steps), window)
            return self._window, self._table
