"""The gate: turns two shares into the verdict `value >= threshold`, and opens nothing else.

*Shares* are arrays that the two gatekeepers hold. They add up, modulo 2 ** slot_width(bound), to twice each
value, plus perhaps 1. That lowest bit is a carry from a neighbouring Paillier slot: it depends on another
count, and is never opened. Every site calls every method in step; the shares of the other sites are zeros.
"""

from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import numpy as np

from veilmine.arrays import Bools, Bytes, Ints, Words
from veilmine.crypto.numbers import from_bits, squeeze, squeezed_size, unsqueeze
from veilmine.protocols.adder import Adder
from veilmine.protocols.channel import COORDINATOR, FIRST, SECOND, Channel, together
from veilmine.protocols.seat import Seat
from veilmine.protocols.transfers import ChoosingEnd, Fan, SendingEnd, open_end
from veilmine.wire.protocol_pb2 import COUNT_SHARES, MASKED_SHARES, OPENED_BITS

_CONVERTED_AT_ONCE = 1 << 15


def slot_width(bound: int) -> int:
    """Bits for a value from 0 to `bound`, the carry below it and the sign above it."""
    return max(bound, 1).bit_length() + 2


def doubled(values: Ints | Words) -> Words:
    return values.astype(np.uint64) << np.uint64(1)


@dataclass(frozen=True)
class Threshold:
    bound: int
    """No value that is tested exceeds this."""
    share: int
    """This site's part of the threshold, which need not be public."""


class Gate:
    def __init__(self, seat: Seat, end: SendingEnd | ChoosingEnd | None) -> None:
        self.seat, self.end = seat, end

    @classmethod
    async def open(cls, seat: Seat) -> Self:
        await seat.share_streams()
        return cls(seat, await open_end(seat, 1 - seat.me) if seat.is_gatekeeper else None)

    def public(self, threshold: int, bound: int) -> Threshold:
        return Threshold(bound, threshold if self.seat.me == FIRST else 0)

    async def gather(self, values: Ints | Words, bound: int) -> Words:
        """Shares of the sum of every site's values.

        All sites but the second add masks that cancel among them, so even the two gatekeepers together see
        only the other sites' total.
        """
        seat, width, shares = self.seat, slot_width(bound), doubled(values)
        if seat.me == SECOND:
            for peer in range(2, seat.sites):
                data = await seat.channel.receive_array(
                    peer, MASKED_SHARES, squeezed_size(len(shares), width)
                )
                shares += unsqueeze(data, width, shares)
            return shares
        shares += seat.cancelling_masks(set(seat.others) - {SECOND}, len(shares))
        if seat.me == FIRST:
            return shares
        await seat.channel.send_array(SECOND, MASKED_SHARES, squeeze(shares, width))
        return np.zeros_like(shares)

    async def any_site(self, flags: Bools) -> Bools:
        """Whether some site raised each flag, but not which, or how many."""
        return await self.above_zero(flags.astype(np.int64))

    async def above_zero(self, votes: Ints) -> Bools:
        """Whether each total of the sites' votes, of -1, 0 or 1, is above zero."""
        # The total less 1 must not fall below the range of the slots.
        bound = self.seat.sites + 1
        return await self.reaches(await self.gather(votes, bound), self.public(1, bound))

    async def reaches(self, shares: Words, threshold: Threshold) -> Bools:
        """Tells every site the verdicts."""
        return await self._announce(await self._difference(shares, threshold), len(shares))

    async def reaches_privately(self, shares: Words, threshold: Threshold, listener: int) -> Bools:
        """Tells one gatekeeper the verdicts. The other gets all False."""
        return await self._open_to(listener, await self._difference(shares, threshold), len(shares))

    async def report(self, shares: Words, threshold: Threshold, withheld_bits: int) -> Bools:
        """Tells every member the verdicts, and the coordinator by how much the passing values passed.

        It does not get that excess's lowest `withheld_bits` bits. `receive_report` is its half.
        """
        difference = await self._difference(shares, threshold)
        passed = await self._announce(difference, len(shares), COORDINATOR)
        if self.seat.is_gatekeeper:
            bits = np.unpackbits(difference[1 + withheld_bits : -1], axis=1, count=len(shares))
            excess = np.packbits(bits[:, passed], axis=1)
            # The pad makes these fresh shares, which say nothing of the adder's wires.
            padded = excess ^ self.seat.streams[1 - self.seat.me].take(*excess.shape)
            await self.seat.channel.send_array(COORDINATOR, COUNT_SHARES, padded)
        return passed

    async def reveal(self, shares: Words, bound: int) -> int:
        """Tells every site one value."""
        if not self.end:
            return (await self.seat.channel.receive_sizes(FIRST, 1, bound))[0]
        bits = await self._value_bits(shares, bound)
        value = int(
            from_bits(bits ^ await self.seat.channel.exchange(1 - self.seat.me, OPENED_BITS, bits))[0]
        )
        if self.seat.me == FIRST:
            await self.seat.channel.send_sizes(range(2, self.seat.sites), value)
        return value

    async def exact(self, shares: Words, bound: int) -> Words:
        """Additive shares of the values themselves, modulo 2 ** 64, fit for further arithmetic."""
        return await self._additive(await self._value_bits(shares, bound))

    async def hidden_threshold(self, rows: Words, support: Fraction, bound: int) -> Threshold:
        """ceil(support * rows), and at least 1, for a number of rows that stays in shares.

        It is 1 plus the number of j >= 1 with rows > j / support, and each of those is one comparison.
        """
        steps = [j * support.denominator // support.numerator + 1 for j in range(1, int(support * bound) + 1)]
        public = doubled(np.array([step for step in steps if step <= bound], dtype=np.int64))
        tests = rows - public if self.seat.me == FIRST else np.repeat(rows, len(public))
        signs = (await self._difference(tests, Threshold(bound, 0)))[-1]
        short = await self._additive(np.unpackbits(signs, count=len(tests))[:, None])
        return Threshold(bound, self.public(1 + len(tests), bound).share - int(short.sum()))

    async def _difference(self, shares: Words, threshold: Threshold) -> Bytes:
        """XOR shares of the bits of 2 * (value - threshold): the carry first, the sign last."""
        width = slot_width(threshold.bound)
        if not self.end or not len(shares):
            return np.zeros((width, -(-len(shares) // 8)), dtype=np.uint8)
        mine = (shares - np.uint64(2 * threshold.share % 2**64)).astype("<u8").view(np.uint8).reshape(-1, 8)
        columns = np.ascontiguousarray(mine[:, : -(-width // 8)].T)
        sliced = np.stack([np.packbits(columns[bit // 8] & (1 << bit % 8)) for bit in range(width)])
        return await Adder(self.seat, self.end).add(sliced)

    async def _value_bits(self, shares: Words, bound: int) -> Bytes:
        difference = await self._difference(shares, Threshold(bound, 0))
        return np.ascontiguousarray(np.unpackbits(difference[1:-1], axis=1, count=len(shares)).T)

    async def _announce(self, difference: Bytes, count: int, *also: int) -> Bools:
        """Through the second gatekeeper, which gets the first one's share along with the garbled circuit."""
        seat, passed = self.seat, await self._open_to(SECOND, difference, count)
        if seat.me != SECOND:
            return await seat.channel.receive_verdicts(SECOND, count)
        await seat.channel.send_verdicts([*seat.others, *also], passed)
        return passed

    async def _open_to(self, listener: int, difference: Bytes, count: int) -> Bools:
        channel, signs = self.seat.channel, difference[-1]
        if self.seat.me == listener:
            theirs = await channel.receive_array(1 - listener, OPENED_BITS, len(signs))
            return ~np.unpackbits(signs ^ theirs, count=count).view(np.bool_)
        if self.seat.is_gatekeeper:
            await channel.send_array(listener, OPENED_BITS, signs)
        return np.zeros(count, dtype=bool)

    async def _additive(self, bits: Bytes) -> Words:
        """From XOR shares of each value's bits to additive shares of the value: x ⊕ y = x + y - 2xy."""
        values, places = from_bits(bits), np.arange(1, bits.shape[1] + 1, dtype=np.uint64)
        fan = Fan(np.ones(bits.shape[1], dtype=np.int64), 64)
        for start in range(0, len(bits), _CONVERTED_AT_ONCE):
            rows = slice(start, start + _CONVERTED_AT_ONCE)
            if isinstance(self.end, SendingEnd):
                values[rows] -= (await self.end.multiply(bits[rows] << places, fan)).sum(axis=1)
            elif self.end:
                keys = await self.end.chosen_keys(choices := bits[rows] == 1)
                values[rows] -= (await self.end.multiply(choices, fan, keys)).sum(axis=1)
        return values


async def receive_report(channel: Channel, count: int, bound: int, withheld_bits: int) -> tuple[Bools, Ints]:
    """The verdicts, and by how much each passing value passed, rounded down."""
    passed = await channel.receive_verdicts(SECOND, count)
    passing, lines = int(passed.sum()), max(slot_width(bound) - 2 - withheld_bits, 0)
    shape = lines, -(-passing // 8)
    one, other = await together(channel.receive_array(peer, COUNT_SHARES, *shape) for peer in (FIRST, SECOND))
    excess = from_bits(np.unpackbits(one ^ other, axis=1, count=passing).T)
    return passed, excess.astype(np.int64) << withheld_bits
