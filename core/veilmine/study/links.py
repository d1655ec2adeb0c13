"""Byte streams to other members, all carried by one relayed stream of frames."""

import asyncio
import ssl
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Self

from veilmine.errors import MemberError
from veilmine.study.identity import Identity
from veilmine.study.roster import Card
from veilmine.wire.relay_pb2 import Chunk, Credit, Frame

WINDOW = 8 << 20
"""How far a sender may run ahead. So one fast site neither fills a node's memory nor blocks the others."""
_CHUNK_BYTES = 1 << 20
_RECORD_BYTES = 1 << 14
# Charged for each chunk, so that a flood of tiny ones is bounded too.
_CHUNK_COST = 128


class Link:
    def __init__(self, peer: int, emit: Callable[[Frame], Awaitable[None]]) -> None:
        self._peer, self._emit = peer, emit
        self._inbox: deque[bytes] = deque()
        self._arrived, self._credited = asyncio.Event(), asyncio.Event()
        self._credit, self._outstanding, self._used = WINDOW, 0, 0

    def deliver(self, frame: Frame) -> None:
        if frame.HasField("credit"):
            self._credit += frame.credit.bytes
            self._credited.set()
        else:
            self._inbox.append(frame.chunk.data)
            self._outstanding += len(self._inbox[-1]) + _CHUNK_COST
            self._arrived.set()
        if max(self._credit, self._outstanding) > WINDOW:
            raise MemberError.for_all("A member sent more than it was allowed to.")

    async def write(self, data: bytes) -> None:
        for start in range(0, len(data), _CHUNK_BYTES):
            piece = data[start : start + _CHUNK_BYTES]
            while self._credit < len(piece) + _CHUNK_COST:
                self._credited.clear()
                await self._credited.wait()
            self._credit -= len(piece) + _CHUNK_COST
            await self._emit(Frame(chunk=Chunk(peer=self._peer, data=piece)))

    async def read(self) -> bytes:
        while not self._inbox:
            self._arrived.clear()
            await self._arrived.wait()
        data = self._inbox.popleft()
        self._used += len(data) + _CHUNK_COST
        if self._used >= WINDOW // 4:
            used, self._used = self._used, 0
            self._outstanding -= used
            await self._emit(Frame(credit=Credit(peer=self._peer, bytes=used)))
        return data


class SealedLink:
    """TLS 1.3 from site to site, inside a link. The relay cannot read, alter, repeat or reorder it."""

    def __init__(self, link: Link, identity: Identity, peer: Card, *, as_server: bool) -> None:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if as_server else ssl.PROTOCOL_TLS_CLIENT)
        context.minimum_version = ssl.TLSVersion.TLSv1_3
        context.check_hostname, context.verify_mode = False, ssl.CERT_REQUIRED
        if as_server:
            context.num_tickets = 0
        context.load_cert_chain(identity.path)
        # This one certificate only: trusting the roster would let the coordinator sit in the middle.
        context.load_verify_locations(cadata=peer.der)
        self._link, self._peer = link, peer
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls = context.wrap_bio(self._incoming, self._outgoing, server_side=as_server)

    async def handshake(self) -> Self:
        while True:
            try:
                self._tls.do_handshake()
                break
            except ssl.SSLWantReadError:
                await self._link.write(self._outgoing.read())
                self._incoming.write(await self._link.read())
            except ssl.SSLError:
                raise self._broken_seal() from None
        await self._link.write(self._outgoing.read())
        if self._tls.getpeercert(binary_form=True) != self._peer.der:
            raise self._broken_seal()
        return self

    async def write(self, data: bytes) -> None:
        self._tls.write(data)
        await self._link.write(self._outgoing.read())

    async def read(self) -> bytes:
        records: list[bytes] = []
        while True:
            try:
                records.append(self._tls.read(_RECORD_BYTES))
            except ssl.SSLWantReadError:
                if records:
                    return b"".join(records)
                self._incoming.write(await self._link.read())
            except ssl.SSLError:
                raise self._broken_seal() from None
            if records and not records[-1]:
                raise self._broken_seal()

    def _broken_seal(self) -> MemberError:
        return MemberError.for_all(
            f"The sealed channel to {self._peer.name} was tampered with, or its certificate is not valid."
        )
