"""Shares of products between two sites, by oblivious transfer. The earlier site sends, the later chooses."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from veilmine.arrays import Bools, Bytes, Ints, Words, ranges
from veilmine.crypto import base_transfer
from veilmine.crypto.numbers import Lanes, squeeze, squeezed_size, unsqueeze
from veilmine.crypto.stream import SEED_BYTES, random_bytes
from veilmine.crypto.transfer import BASE_TRANSFERS, GROUPS, Chooser, Pads, Sender, base_choices
from veilmine.protocols.seat import Seat
from veilmine.wire.protocol_pb2 import CORRECTIONS, CORRELATIONS

_WORDS_AT_ONCE = 1 << 11
_BLOCKS_IN_CACHE = 1 << 13


@dataclass(frozen=True, eq=False)
class Fan:
    """How a row's transfers carry its values: transfer i carries the next `sizes[i]` of them."""

    sizes: Ints
    width: int
    """Products are shared modulo 2 ** width."""

    @property
    def dtype(self) -> type[np.unsignedinteger[Any]]:
        return np.uint16 if self.width <= 16 else np.uint32 if self.width <= 32 else np.uint64

    def pads(self, hashing: Pads, keys: Words) -> Iterator[tuple[slice, Lanes]]:
        """For a few rows at a time, a pad for each value: (alternatives, rows, values)."""
        per_block = 16 // np.dtype(self.dtype).itemsize
        blocks = -(-self.sizes // per_block)
        used = ranges((np.cumsum(blocks) - blocks) * per_block, self.sizes)
        rows, step = keys.shape[1] // len(blocks), max(1, _BLOCKS_IN_CACHE // int(blocks.sum()))
        repeats = np.tile(blocks, step)
        for start in range(0, rows, step):
            part = keys[:, start * len(blocks) : (start + step) * len(blocks)]
            pads = hashing.of(part, repeats[: part.shape[1]]).view(self.dtype)
            lanes = pads.reshape(len(keys), part.shape[1] // len(blocks), -1)
            yield slice(start, start + step), lanes.take(used, axis=2, mode="clip")


class _End:
    def __init__(self, seat: Seat, peer: int) -> None:
        self._channel, self._peer = seat.channel, peer
        self.pads = Pads(seat.streams[peer].take(SEED_BYTES).tobytes())

    def _low_bits(self, keys: Words) -> Bytes:
        steps = range(0, keys.shape[1], _BLOCKS_IN_CACHE)
        pads = (self.pads.of(keys[:, at : at + _BLOCKS_IN_CACHE])[:, :, 0].astype(np.uint8) for at in steps)
        return np.concatenate([np.packbits(pad & 1, axis=1, bitorder="little") for pad in pads], axis=1)


class SendingEnd(_End):
    _sender: Sender

    @classmethod
    async def open(cls, seat: Seat, peer: int) -> Self:
        key, choices = await seat.offer_key(peer), base_choices()
        await seat.send_ciphertexts(peer, key.public, base_transfer.ask(key, choices))
        count = base_transfer.reply_count(key.public, BASE_TRANSFERS)
        received = base_transfer.read(
            key, await seat.receive_ciphertexts(peer, key.public, count), BASE_TRANSFERS
        )
        end = cls(seat, peer)
        end._sender = Sender(choices, received)
        return end

    async def random_products(self, words: int) -> tuple[Bytes, Bytes]:
        """Random bits, and XOR shares of their products with the peer's random bits: 64 to a word."""
        pads = [self._low_bits(await self._next_keys(count)) for count in _pieces(words)]
        zero, one = np.concatenate(pads, axis=1)
        return zero ^ one, zero

    async def both_keys(self, transfers: int) -> Words:
        """For each of the peer's next choices, the keys for 0 and for 1: (2, transfers, 2)."""
        pieces = [await self._next_keys(count) for count in _pieces(-(-transfers // 64))]
        return np.concatenate(pieces, axis=1)[:, :transfers]

    async def multiply(self, values: Lanes | Bools, fan: Fan) -> Lanes:
        """Additive shares of each value times the peer's choice for the transfer that carries it."""
        keys = await self.both_keys(len(values) * len(fan.sizes))
        shares, hidden = np.empty(values.shape, dtype=fan.dtype), np.empty(values.shape, dtype=fan.dtype)
        for rows, (zero, one) in fan.pads(self.pads, keys):
            np.negative(zero, out=shares[rows])
            np.add(zero - one, values[rows], out=hidden[rows])
        await self._channel.send_array(self._peer, CORRELATIONS, squeeze(hidden, fan.width))
        return shares

    async def _next_keys(self, words: int) -> Words:
        corrections = await self._channel.receive_array(self._peer, CORRECTIONS, GROUPS, 8 * words)
        keys = self._sender.keys(corrections.view(np.uint64)).reshape(words, 128)
        return np.stack([keys, keys ^ np.tile(self._sender.delta, 64)]).reshape(2, -1, 2)


class ChoosingEnd(_End):
    _chooser: Chooser

    @classmethod
    async def open(cls, seat: Seat, peer: int) -> Self:
        end = cls(seat, peer)
        end._chooser = Chooser()
        key = await seat.receive_key(peer)
        asked = await seat.receive_ciphertexts(peer, key, BASE_TRANSFERS)
        await seat.send_ciphertexts(peer, key, base_transfer.reply(key, asked, end._chooser.base_pairs))
        return end

    async def random_products(self, words: int) -> tuple[Bytes, Bytes]:
        choices = [random_bytes(8 * count) for count in _pieces(words)]
        pads = [self._low_bits(await self._next_keys(piece)) for piece in choices]
        return np.concatenate(choices), np.concatenate(pads, axis=1)[0]

    async def chosen_keys(self, choices: Bools) -> Words:
        """The key of each choice: (1, transfers, 2)."""
        packed = np.packbits(np.pad(choices.ravel(), (0, -choices.size % 64)), bitorder="little")
        pieces = np.split(packed, range(8 * _WORDS_AT_ONCE, len(packed), 8 * _WORDS_AT_ONCE))
        return np.concatenate([await self._next_keys(piece) for piece in pieces], axis=1)[:, : choices.size]

    async def multiply(self, choices: Bools, fan: Fan, keys: Words) -> Lanes:
        """The other half of `SendingEnd.multiply`, with one choice and its key for each row and transfer."""
        shares = np.empty((len(choices), fan.sizes.sum()), dtype=fan.dtype)
        for rows, (pads,) in fan.pads(self.pads, keys):
            shares[rows] = pads
        data = await self._channel.receive_array(
            self._peer, CORRELATIONS, squeezed_size(shares.size, fan.width)
        )
        hidden = unsqueeze(data, fan.width, shares)
        hidden *= np.repeat(choices, fan.sizes, axis=1)
        shares += hidden
        return shares

    async def _next_keys(self, choices: Bytes) -> Words:
        corrections, keys = self._chooser.choose(choices.view(np.uint64))
        await self._channel.send_array(self._peer, CORRECTIONS, corrections)
        return keys[None]


async def open_end(seat: Seat, peer: int) -> SendingEnd | ChoosingEnd:
    return await (SendingEnd.open(seat, peer) if seat.me < peer else ChoosingEnd.open(seat, peer))


def _pieces(words: int) -> list[int]:
    return [min(_WORDS_AT_ONCE, words - start) for start in range(0, words, _WORDS_AT_ONCE)]
