"""The packed Paillier scalar product between two sites.

The *encrypting* site sends one ciphertext for each row, whose slots say which of about 150 of its itemsets
the row holds: one *pass*. For each of its own itemsets, the *multiplying* site multiplies the ciphertexts of
the rows that hold it, adds a random R, re-randomises, and returns the result. The plaintext and -R are then
shares of 150 counts at once.

Encryption is the main cost, so slots are filled ahead of the search, with the site's commonest itemsets in a
random order. The gate tells that site alone which of them are frequent, and it never names any other slot.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial

import numpy as np

from veilmine.arrays import Bools, Bytes, Ints, Words
from veilmine.crypto.numbers import pack, to_lines, unpack
from veilmine.crypto.paillier import PrivateKey, PublicKey
from veilmine.crypto.stream import random_order
from veilmine.errors import LimitError, MemberError
from veilmine.protocols.columns import Columns, Part
from veilmine.protocols.commonest import Commonest
from veilmine.protocols.encrypted_rows import EncryptedRows
from veilmine.protocols.gate import Gate, Threshold, doubled, slot_width
from veilmine.wire.protocol_pb2 import CIPHERTEXTS, SLOTS

_ROWS_A_MESSAGE = 1 << 13
_ROWS_A_TASK = 1 << 10
_STORED_BYTES = 5 << 29
_MOST_PASSES = 64


def affordable_passes(rows: int, key_bits: int) -> int:
    """The multiplying site keeps every pass in memory."""
    return min(_MOST_PASSES, _STORED_BYTES // max(rows * key_bits // 4, 1))


class _Side(ABC):
    """What the two sites do in step."""

    def __init__(self, gate: Gate, columns: Columns, key: PublicKey, bound: int, encrypter: int) -> None:
        self._gate, self._seat, self._columns, self._key = gate, gate.seat, columns, key
        self._encrypter, self._peer = encrypter, 1 - gate.seat.me
        self._width = slot_width(bound)
        self._slots = key.slots(self._width)
        self._passes = self._judged = 0

    async def products(self, parts: Ints, mine: Sequence[Part], _: int, threshold: Threshold | None) -> Words:
        if not self._passes:
            await self._add_pass()
        while threshold and self._judged < self._passes:
            await self._judge_pass(threshold)
        slots = (await self._name_slots(mine, parts[self._encrypter].max() + 1))[parts[self._encrypter]]
        # A candidate with no slot is not frequent. Zeros as its shares tell the gate just that.
        shares, live = np.zeros(len(slots), dtype=np.uint64), np.flatnonzero(slots >= 0)
        for number in np.unique(slots[live] // self._slots).tolist():
            here = live[slots[live] // self._slots == number]
            wanted, line = np.unique(parts[1 - self._encrypter, here], return_inverse=True)
            shares[here] = (await self._multiply(number, wanted, mine))[line, slots[here] % self._slots]
        return shares

    async def _judge_pass(self, threshold: Threshold) -> None:
        """Finds the frequent slots of the latest pass, and adds a pass if an itemset is still in doubt."""
        (counts,) = await self._multiply(self._judged, np.zeros(1, dtype=np.int64), [()])
        next_count = self._learn(await self._gate.reaches_privately(counts, threshold, self._encrypter))
        self._judged += 1
        (more,) = await self._gate.reaches(doubled(np.array([min(next_count, threshold.bound)])), threshold)
        if more:
            await self._add_pass()

    async def _add_pass(self) -> None:
        if self._passes > affordable_passes(self._columns.rows, self._seat.key_bits) * 5 // 4:
            raise LimitError.for_all(
                "One site has too many frequent itemsets of its own. Raise --min-support."
            )
        rows = self._columns.rows
        self._start_pass()
        for start in range(0, rows, _ROWS_A_MESSAGE):
            await self._pass_rows(start, min(start + _ROWS_A_MESSAGE, rows))
            self._seat.progress("Encrypting rows", min(start + _ROWS_A_MESSAGE, rows), rows)
        self._passes += 1

    @abstractmethod
    def _start_pass(self) -> None: ...

    @abstractmethod
    async def _pass_rows(self, start: int, stop: int) -> None: ...

    @abstractmethod
    def _learn(self, frequent: Bools) -> int:
        """Takes the latest pass's verdicts, and returns the local count of the best itemset left out."""

    @abstractmethod
    async def _name_slots(self, mine: Sequence[Part], count: int) -> Ints:
        """The slot of each of the encrypting site's parts, numbered across passes; -1 if not frequent."""

    @abstractmethod
    async def _multiply(self, number: int, wanted: Ints, mine: Sequence[Part]) -> Words:
        """Shares of every slot of this pass, for each wanted part of the multiplying site."""


class Encrypting(_Side):
    def __init__(
        self, gate: Gate, columns: Columns, key: PrivateKey, bound: int, max_length: int | None
    ) -> None:
        super().__init__(gate, columns, key.public, bound, gate.seat.me)
        self._private, self._queue = key, Commonest(columns, max_length)
        self._filled: list[Part] = []
        self._slot_of: dict[Part, int] = {(): 0}

    def _start_pass(self) -> None:
        first: list[Part] = [] if self._passes else [()]
        room = self._slots - len(first)
        taken = self._queue.take(room)
        taken += [(self._columns.nowhere,)] * (room - len(taken))
        # In order, a slot's number would give its itemset's rank by local count.
        self._filled = first + [taken[at] for at in random_order(room)]

    async def _pass_rows(self, start: int, stop: int) -> None:
        bits = self._columns.holding(self._filled, start, stop)
        tasks = (bits[at : at + _ROWS_A_TASK] for at in range(0, len(bits), _ROWS_A_TASK))
        lines = await self._seat.workers.each(partial(_encrypt_rows, self._private, self._width), tasks)
        await self._seat.channel.send_array(self._peer, CIPHERTEXTS, np.concatenate(lines))

    def _learn(self, frequent: Bools) -> int:
        for slot, part in enumerate(self._filled):
            if frequent[slot]:
                self._slot_of[part] = self._judged * self._slots + slot
            else:
                self._queue.rule_out(part)
        return self._queue.next_count()

    async def _name_slots(self, mine: Sequence[Part], count: int) -> Ints:
        slots = np.array([self._slot_of.get(part, -1) for part in mine[:count]], dtype="<i4")
        await self._seat.channel.send_array(self._peer, SLOTS, slots)
        return slots

    async def _multiply(self, number: int, wanted: Ints, mine: Sequence[Part]) -> Words:
        ciphertexts = await self._seat.receive_ciphertexts(self._peer, self._key, len(wanted))
        plaintexts = await self._seat.workers.map(self._private.decrypt, ciphertexts, 128)
        return unpack(plaintexts, self._width, self._slots).reshape(len(wanted), self._slots)


class Multiplying(_Side):
    def __init__(self, gate: Gate, columns: Columns, key: PublicKey, bound: int) -> None:
        super().__init__(gate, columns, key, bound, 1 - gate.seat.me)
        self._stored: list[EncryptedRows] = []

    def _start_pass(self) -> None:
        self._stored.append(EncryptedRows(self._seat.workers, self._columns, self._key))

    async def _pass_rows(self, start: int, stop: int) -> None:
        shape = stop - start, self._key.ciphertext_bytes
        await self._stored[-1].put(
            start, await self._seat.channel.receive_array(self._peer, CIPHERTEXTS, *shape)
        )

    def _learn(self, frequent: Bools) -> int:
        return 0

    async def _name_slots(self, mine: Sequence[Part], count: int) -> Ints:
        slots = (await self._seat.channel.receive_array(self._peer, SLOTS, 4 * count)).view("<i4")
        if slots.max() >= self._passes * self._slots:
            raise MemberError("A site named a slot that it never sent.")
        return slots

    async def _multiply(self, number: int, wanted: Ints, mine: Sequence[Part]) -> Words:
        products = await self._stored[number].products([mine[part] for part in wanted])
        masks = self._key.masks(len(products), self._width)
        # The sender knows each row's blinding, and could otherwise tell which rows went into a product.
        replies = await self._seat.workers.map(self._key.rerandomise, self._key.add_plain(products, masks))
        await self._seat.send_ciphertexts(self._peer, self._key, replies)
        return -unpack(masks, self._width, self._slots).reshape(len(wanted), self._slots)


def _encrypt_rows(key: PrivateKey, width: int, bits: Bools) -> Bytes:
    plaintexts = pack(doubled(bits.ravel().view(np.int8)), width, bits.shape[1])
    return to_lines(key.encrypt(plaintexts), key.public.ciphertext_bytes)
