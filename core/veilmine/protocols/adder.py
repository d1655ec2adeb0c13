"""Adds the two gatekeepers' private numbers, and leaves the sum's bits as XOR shares.

Numbers are bit-sliced: line i of an array holds bit i of every number, so one NumPy operation serves all.
A small batch waits on the network's delay, so its circuit is garbled, which takes one round trip. A large one
waits on its bandwidth, and goes by the GMW protocol: a round for each bit, but a quarter of the traffic.
"""

import numpy as np

from veilmine.arrays import Bytes
from veilmine.crypto.garbling import TABLE_WORDS, evaluate_carries, garble_carries
from veilmine.protocols.channel import FIRST
from veilmine.protocols.seat import Seat
from veilmine.protocols.transfers import ChoosingEnd, SendingEnd
from veilmine.wire.protocol_pb2 import GARBLED_GATES, MASKED_BITS

_GARBLED_UP_TO = 10_000


class Adder:
    """Single use: each random product that it draws serves one AND."""

    def __init__(self, seat: Seat, end: SendingEnd | ChoosingEnd) -> None:
        self._channel, self._end = seat.channel, end
        self._is_first, self._peer = seat.me == FIRST, 1 - seat.me

    async def add(self, mine: Bytes) -> Bytes:
        """Each side's own bits are already its share of a ⊕ b, so only the carries need work."""
        carries = await (self._garbled if 8 * mine.shape[1] <= _GARBLED_UP_TO else self._ripple)(mine[:-1])
        return np.concatenate([mine[:1], mine[1:] ^ carries])

    async def _garbled(self, mine: Bytes) -> Bytes:
        end, bits = self._end, np.unpackbits(mine, axis=1).view(np.bool_)
        if isinstance(end, SendingEnd):
            tables, carries = garble_carries(bits, await end.both_keys(bits.size), end.pads)
            await self._channel.send_array(self._peer, GARBLED_GATES, tables)
        else:
            keys = await end.chosen_keys(bits)
            data = await self._channel.receive_array(self._peer, GARBLED_GATES, 8 * TABLE_WORDS * bits.size)
            carries = evaluate_carries(bits, keys, data.view(np.uint64), end.pads)
        return np.packbits(carries, axis=1)

    async def _ripple(self, mine: Bytes) -> Bytes:
        """carry' = carry ⊕ (a ⊕ carry)·(b ⊕ carry): one AND and one round for each bit."""
        lines, length = 2 * len(mine) - 1, mine.shape[1]
        drawn = await self._end.random_products(-(-lines * length // 8))
        self._pads, self._products = (part[: lines * length].reshape(lines, length) for part in drawn)
        carries = [await self._cross(mine[:1])]
        for bit in mine[1:]:
            carry = carries[-1]
            crossed = await self._cross(np.concatenate([bit ^ carry, carry]))
            carries.append(carry ^ (bit ^ carry) & carry ^ crossed[:1] ^ crossed[1:])
        return np.concatenate(carries)

    async def _cross(self, mine: Bytes) -> Bytes:
        """Shares of (my bits AND the peer's), by Beaver's trick."""
        pads, self._pads = np.split(self._pads, [len(mine)])
        products, self._products = np.split(self._products, [len(mine)])
        theirs = await self._channel.exchange(self._peer, MASKED_BITS, mine ^ pads)
        shares: Bytes = products ^ theirs & (mine if self._is_first else pads)
        return shares
