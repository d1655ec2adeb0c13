"""Counting when each site holds some of the columns: split candidates by site, then multiply in secret."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Protocol

import numpy as np

from veilmine.arrays import Ints, Words
from veilmine.crypto.sizes import slots_in
from veilmine.crypto.stream import random_order
from veilmine.errors import LimitError
from veilmine.mining.counting import mine
from veilmine.mining.options import MiningOptions
from veilmine.protocols.channel import FIRST, SECOND
from veilmine.protocols.columns import Columns, Part
from veilmine.protocols.discovery import MAX_ITEMS
from veilmine.protocols.gate import Gate, Threshold, doubled, slot_width
from veilmine.protocols.joint import Vocabulary
from veilmine.protocols.scalar_product import Encrypting, Multiplying, affordable_passes
from veilmine.protocols.share_chain import ShareChain
from veilmine.wire.protocol_pb2 import Names

_LIST_SIZES = 1 << np.arange(4, MAX_ITEMS.bit_length())
_LOCAL_CANDIDATES = 2_000_000


class Multiplier(Protocol):
    async def products(
        self, parts: Ints, mine: Sequence[Part], bound: int, threshold: Threshold | None
    ) -> Words:
        """Shares of each candidate's count. `parts[site, candidate]` is a place in that site's `mine`."""


class VerticalCounter:
    def __init__(self, gate: Gate, columns: Columns, overlap: int, options: MiningOptions) -> None:
        self._gate, self._seat, self._columns = gate, gate.seat, columns
        self._overlap, self._options = overlap, options
        self._multiplier: Multiplier | None = None

    async def rows(self, bound: int) -> Words:
        return await self._products(np.zeros((self._seat.sites, 1), dtype=np.int64), [()], None)

    async def frequent_items(self, support: Fraction, threshold: Threshold) -> list[list[str]]:
        """Items go by their place in a padded, shuffled list until they prove frequent."""
        seat, data = self._seat, self._columns.data
        ranked = np.argsort(-data.item_counts, kind="stable")
        sizes = await self._list_sizes(data.item_counts[ranked], threshold)
        size, first = int(sizes[seat.me]), int(sizes[: seat.me].sum())
        offered = np.append(ranked, np.full(size, self._columns.nowhere))[random_order(size)]
        parts = np.zeros((seat.sites, sizes.sum()), dtype=np.int64)
        parts[np.repeat(np.arange(seat.sites), sizes), np.arange(sizes.sum())] = np.concatenate(
            [np.arange(1, length + 1) for length in sizes]
        )
        shares = await self._products(parts, [(), *((item,) for item in offered.tolist())], threshold)
        frequent = (await self._gate.reaches(shares, threshold))[first : first + size]
        names = [data.names[item] for item in np.sort(offered[frequent & (offered < len(data.names))])]
        return [list(message.names) for message in await seat.tell_all(Names(names=names))]

    async def count(self, vocabulary: Vocabulary, candidates: Ints, threshold: Threshold) -> Words:
        local = self._columns.data.find(vocabulary.names)
        parts, mine = np.empty((self._seat.sites, len(candidates)), dtype=np.int64), []
        for site in range(self._seat.sites):
            owned = np.sort(np.where(vocabulary.owners[candidates] == site, candidates, -1), axis=1)
            distinct, parts[site] = np.unique(owned, axis=0, return_inverse=True)
            if site == self._seat.me:
                mine = [tuple(sorted(local[line[line >= 0]].tolist())) for line in distinct]
        return await self._products(parts, mine, threshold)

    async def _list_sizes(self, ranked_counts: Ints, threshold: Threshold) -> Ints:
        """For each site, the least power of two that covers the items which are frequent in its own file."""
        left_out = np.zeros((self._seat.sites, len(_LIST_SIZES)), dtype=np.int64)
        left_out[self._seat.me] = np.append(ranked_counts, 0)[np.minimum(_LIST_SIZES, len(ranked_counts))]
        shares = await self._gate.gather(np.minimum(left_out.ravel(), threshold.bound), threshold.bound)
        too_short = (await self._gate.reaches(shares, threshold)).reshape(left_out.shape)
        if too_short[:, -1].any():
            raise LimitError.for_all(f"A site has more than {MAX_ITEMS:,} common items. Raise --min-support.")
        sizes: Ints = _LIST_SIZES[too_short.sum(axis=1)]
        return sizes

    async def _products(self, parts: Ints, mine: Sequence[Part], threshold: Threshold | None) -> Words:
        self._multiplier = self._multiplier or await self._choose_multiplier()
        return await self._multiplier.products(parts, mine, self._overlap, threshold)

    async def _choose_multiplier(self) -> Multiplier:
        gate, seat, columns = self._gate, self._seat, self._columns
        encrypter = await self._cheaper_side() if seat.sites == 2 else None
        if encrypter is None:
            return await ShareChain.open(gate, columns)
        if seat.me == encrypter:
            key = await seat.offer_key(1 - seat.me)
            return Encrypting(gate, columns, key, self._overlap, self._options.max_length)
        return Multiplying(gate, columns, await seat.receive_key(encrypter), self._overlap)

    async def _cheaper_side(self) -> int | None:
        """The site with fewer itemsets of its own, unless both have too many to encrypt."""
        seat, data = self._seat, self._columns.data
        slots = slots_in(seat.key_bits, slot_width(self._overlap))
        most = affordable_passes(self._columns.rows, seat.key_bits) * slots
        support = min(Fraction(self._options.min_count(self._overlap), max(data.rows, 1)), Fraction(1))
        try:
            own = len(
                mine(data, replace(self._options, min_support=support, max_candidates=_LOCAL_CANDIDATES))
            )
        except LimitError:
            own = most
        own = min(own, most)
        # Shares of: the second's number less the first's; and the room that each has left.
        differences = [-own, most - 1 - own, 0] if seat.me == FIRST else [own, 0, most - 1 - own]
        first_is_cheaper, *fits = await self._gate.reaches(
            doubled(np.array(differences)), Threshold(most + 1, 0)
        )
        return (FIRST if first_is_cheaper else SECOND) if any(fits) else None
