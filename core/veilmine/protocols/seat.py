"""One site's place in a run: who it is, how it reaches the others, and this run's keys and seeds."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from veilmine.arrays import Words
from veilmine.crypto.numbers import Big, from_lines, to_lines
from veilmine.crypto.paillier import PrivateKey, PublicKey
from veilmine.crypto.stream import SEED_BYTES, Stream, random_bytes
from veilmine.errors import MemberError
from veilmine.protocols.channel import FIRST, SECOND, Channel, M, together, while_sending
from veilmine.protocols.workers import Workers
from veilmine.wire.protocol_pb2 import CIPHERTEXTS, SEED, PaillierKey


@dataclass(eq=False)
class Seat:
    channel: Channel
    me: int
    sites: int
    key_bits: int
    workers: Workers = field(default_factory=Workers)
    progress: Callable[[str, int, int], Any] = lambda *_: None
    """Told a label, how much is done, and of how much. The coordinator sees this, so all must be public."""
    streams: dict[int, Stream] = field(default_factory=dict, init=False, repr=False)
    """A random stream shared with each other site."""
    _key: PrivateKey | None = field(default=None, init=False, repr=False)

    @property
    def others(self) -> list[int]:
        return [site for site in range(self.sites) if site != self.me]

    @property
    def is_gatekeeper(self) -> bool:
        return self.me in (FIRST, SECOND)

    async def share_streams(self) -> None:
        async def share(peer: int) -> None:
            mine = random_bytes(SEED_BYTES)
            self.streams[peer] = Stream((mine ^ await self.channel.exchange(peer, SEED, mine)).tobytes())

        await together(map(share, self.others))

    def cancelling_masks(self, peers: Iterable[int], count: int) -> Words:
        """Random words, whose sum over a group of sites is zero if each names the rest of the group."""
        masks = np.zeros(count, dtype=np.uint64)
        for peer in peers:
            words = self.streams[peer].words(count)
            masks += words if self.me < peer else -words
        return masks

    async def common_salt(self) -> bytes:
        """Fresh random bytes that every site knows, and the coordinator does not."""
        if self.me != FIRST:
            return (await self.channel.receive_array(FIRST, SEED, SEED_BYTES)).tobytes()
        salt = random_bytes(SEED_BYTES)
        await together(self.channel.send_array(peer, SEED, salt) for peer in self.others)
        return salt.tobytes()

    async def tell_all(self, message: M) -> list[M]:
        """Sends one message to every other site, and returns every site's, in their order."""
        sending = together(self.channel.send(peer, message) for peer in self.others)
        heard = await while_sending(
            sending, together(self.channel.receive(p, type(message)) for p in self.others)
        )
        heard.insert(self.me, message)
        return heard

    async def offer_key(self, *peers: int) -> PrivateKey:
        """This site's Paillier key, made on first use and never stored. The peers get its public half."""
        self._key = self._key or await asyncio.to_thread(PrivateKey.generate, self.key_bits)
        public = self._key.public
        n, h = (line.tobytes() for line in to_lines([public.n, public.h], public.ciphertext_bytes))
        await together(self.channel.send(peer, PaillierKey(n=n, h=h)) for peer in peers)
        return self._key

    async def receive_key(self, peer: int) -> PublicKey:
        message = await self.channel.receive(peer, PaillierKey)
        n, h = (int.from_bytes(number, "little") for number in (message.n, message.h))
        if n.bit_length() != self.key_bits:
            raise MemberError("A site sent a Paillier key that is not of the agreed size.")
        return PublicKey(n, h)

    async def send_ciphertexts(self, peer: int, key: PublicKey, ciphertexts: Sequence[Big]) -> None:
        await self.channel.send_array(peer, CIPHERTEXTS, to_lines(ciphertexts, key.ciphertext_bytes))

    async def receive_ciphertexts(self, peer: int, key: PublicKey, count: int) -> list[Big]:
        return from_lines(await self.channel.receive_array(peer, CIPHERTEXTS, count, key.ciphertext_bytes))
