"""Scalar products over three or more sites, by a chain of oblivious transfers.

Row by row, the first site's bit is multiplied by each later site's in turn. The running product is never
in one place: it is shared among *all* the sites so far, and each multiplies its own share by the newcomer's
bit. So no group of sites can rebuild it without the rest.

The traffic is a share for each row and product, so the shares are narrow: just enough for the sum over a
short run of rows. Those sums are then widened, still in shares among all sites, and added up.
"""

import asyncio
from collections.abc import Sequence

import numpy as np

from veilmine.arrays import Bools, Ints, Words
from veilmine.crypto.numbers import Lanes, squeeze, unsqueeze
from veilmine.crypto.stream import random_bytes
from veilmine.protocols.channel import FIRST, together
from veilmine.protocols.columns import Columns, Part
from veilmine.protocols.gate import Gate, Threshold, slot_width
from veilmine.protocols.transfers import ChoosingEnd, Fan, SendingEnd, open_end
from veilmine.wire.protocol_pb2 import MASKED_SHARES

_NARROW = 10
_RUN = 1 << (_NARROW - 1)
_VALUES_AT_ONCE = 1 << 21
_SUMS_AT_ONCE = 1 << 18
_CANDIDATES_AT_ONCE = 1 << 15
# A newcomer's choices do not depend on any reply, so it sends them this many steps ahead.
_STEPS_AHEAD = 4


class _Route:
    """The products that each site forms. Candidates that agree on the sites so far share one of them."""

    def __init__(self, parts: Ints, mine: Sequence[Part], me: int) -> None:
        used, self.product_of = np.unique(parts[FIRST], return_inverse=True)
        self.own = [mine[part] for part in used] if me == FIRST else []
        self.fans: dict[int, Fan] = {}
        self.sources: dict[int, Ints] = {}
        """For each site, the earlier product from which each of its own is made."""
        for site in range(1, len(parts)):
            pairs = parts[site].astype(np.int64) << 32 | self.product_of
            pairs, self.product_of = np.unique(pairs, return_inverse=True)
            used, sizes = np.unique(pairs >> 32, return_counts=True)
            self.fans[site], self.sources[site] = Fan(sizes, _NARROW), pairs & 0xFFFFFFFF
            self.own = [mine[part] for part in used] if site == me else self.own
        self.products = len(pairs)
        cost = self.products + 8 * sum(len(fan.sizes) for fan in self.fans.values())
        self.rows_a_step = 1 << (max(_VALUES_AT_ONCE // cost, 1).bit_length() - 1)
        """A power of two, so that a step is whole runs, or lies within one."""


class ShareChain:
    def __init__(self, gate: Gate, columns: Columns, ends: dict[int, SendingEnd | ChoosingEnd]) -> None:
        self._gate, self._seat, self._columns = gate, gate.seat, columns
        self._earlier = [end for end in ends.values() if isinstance(end, ChoosingEnd)]
        self._later = {peer: end for peer, end in ends.items() if isinstance(end, SendingEnd)}

    @classmethod
    async def open(cls, gate: Gate, columns: Columns) -> "ShareChain":
        seat = gate.seat
        known = {1 - seat.me: gate.end} if gate.end else {}
        return cls(
            gate, columns, {peer: known.get(peer) or await open_end(seat, peer) for peer in seat.others}
        )

    async def products(self, parts: Ints, mine: Sequence[Part], bound: int, _: Threshold | None) -> Words:
        counts, rows = np.zeros(parts.shape[1], dtype=np.uint64), self._columns.rows
        for first in range(0, len(counts), _CANDIDATES_AT_ONCE):
            batch = slice(first, first + _CANDIDATES_AT_ONCE)
            route = _Route(parts[:, batch], mine, self._seat.me)
            span = max(_SUMS_AT_ONCE // (self._seat.sites - 1) // route.products, 1) * _RUN
            for start in range(0, rows, span):
                sums = await self._sums_of_runs(route, start, min(start + span, rows))
                wide = await self._widen(sums.ravel(), slot_width(bound) - 1)
                counts[batch] += wide.reshape(sums.shape).sum(axis=0, dtype=np.uint64)[route.product_of]
        return await self._gate.gather(counts, bound)

    async def _sums_of_runs(self, route: _Route, start: int, stop: int) -> Lanes:
        """This site's narrow share of each product's sum over each run of these rows: (runs, products)."""
        sums = np.zeros((-(-(stop - start) // _RUN), route.products), dtype=np.uint16)
        steps = range(start, stop, route.rows_a_step)
        chosen: asyncio.Queue[tuple[Bools, list[Words]]] = asyncio.Queue(_STEPS_AHEAD)

        async def choose() -> None:
            for at in steps:
                bits = self._columns.holding(route.own, at, min(at + steps.step, stop))
                await chosen.put((bits, await self._choose(bits)))

        async def multiply() -> None:
            for at in steps:
                bits, keys = await chosen.get()
                shares = await self._join(bits, keys, route.fans[self._seat.me]) if keys else bits
                for peer, end in self._later.items():
                    values = shares.take(route.sources[peer], axis=1, mode="clip")
                    shares = await end.multiply(values, route.fans[peer])
                for row in range(0, len(shares), _RUN):
                    sums[(at - start + row) // _RUN] += shares[row : row + _RUN].sum(axis=0, dtype=np.uint16)
                self._seat.progress("Share chain", at + len(shares), self._columns.rows)

        await together([choose(), multiply()])
        return sums

    async def _widen(self, sums: Lanes, width: int) -> Lanes:
        """From narrow shares of numbers up to `_RUN` to wide ones (as Escudero and others do, 2020).

        Sites share a random mask bit by bit, and open each number plus its mask. A number fills at most half
        the range, so that sum wrapped round just if the mask's top bit is 1 and the sum's is 0.
        """
        seat, fan = self._seat, Fan(np.ones(_NARROW, dtype=np.int64), max(width, _NARROW))
        own = random_bytes(len(sums), _NARROW) > 127
        # Each bit is the XOR of one from every site, and x ⊕ y = x + y - 2xy.
        bits: Lanes = own.astype(fan.dtype)
        if self._earlier:
            bits -= 2 * await self._join(own, await self._choose(own), fan)
        for end in self._later.values():
            bits -= 2 * await end.multiply(bits, fan)
        masks = bits @ (1 << np.arange(_NARROW, dtype=fan.dtype))
        own_sums = sums + masks + seat.cancelling_masks(seat.others, len(sums))
        sent = squeeze(own_sums, _NARROW)
        others = await together(seat.channel.exchange(peer, MASKED_SHARES, sent) for peer in seat.others)
        opened = sum((unsqueeze(part, _NARROW, own_sums) for part in others), own_sums) % (2 * _RUN)
        wide: Lanes = opened * (seat.me == FIRST) - masks + 2 * _RUN * bits[:, -1] * (opened < _RUN)
        return wide

    async def _choose(self, bits: Bools) -> list[Words]:
        return await together(end.chosen_keys(bits) for end in self._earlier)

    async def _join(self, bits: Bools, keys: list[Words], fan: Fan) -> Lanes:
        """This site's share of its bits times what the earlier sites share."""
        ends = zip(self._earlier, keys, strict=True)
        shares, *more = await together(end.multiply(bits, fan, own) for end, own in ends)
        return sum(more, shares)
