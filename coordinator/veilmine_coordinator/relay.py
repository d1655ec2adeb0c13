"""The gRPC service. It knows members by their certificates, and passes their sealed traffic on unread."""

import asyncio
import ssl
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import NoReturn, TypeVar

import grpc

from veilmine.errors import InputError, MemberError, VeilmineError
from veilmine.protocols.channel import COORDINATOR
from veilmine.study.frames import (
    STREAM_OPTIONS,
    LinkBrokenError,
    Outbox,
    differences,
    error_from,
    failure_frame,
    first_to_finish,
    hello,
    read_frame,
)
from veilmine.study.identity import Identity
from veilmine.study.logs import log
from veilmine.study.switchboard import Switchboard
from veilmine.study.terms import Terms
from veilmine.wire.relay_pb2 import Frame, Hello, Offer, Ready
from veilmine.wire.relay_pb2_grpc import RelayServicer, add_RelayServicer_to_server
from veilmine_coordinator.timeline import Timeline

T = TypeVar("T")
Context = grpc.aio.ServicerContext[Frame, Frame]

_HELLO_SECONDS, _FAREWELL_SECONDS = 30, 3
_MOST_BREAKS = 50
_STEADY_SECONDS = 1800
"""A study may wait for days, so breaks are counted afresh after an attempt that lasted this long."""


@dataclass(eq=False)
class _Guest:
    outbox: Outbox
    ready: bool = False
    dismissed: asyncio.Event = field(default_factory=asyncio.Event)


class Relay(RelayServicer):
    def __init__(self, terms: Terms, timeline: Timeline, patience: float) -> None:
        """A site may be out of reach for `patience` seconds. Once connected, it may take days."""
        self._terms, self._timeline, self._patience = terms, timeline, patience
        self._guests: dict[int, _Guest] = {}
        self._board: Switchboard | None = None
        self._changed, self._over = asyncio.Event(), False
        self._failure: VeilmineError | None = None
        self._complaints: dict[int, str] = {}
        self.blamed: str | None = None
        """The site that ended the study, if one did."""

    @asynccontextmanager
    async def listening(self, address: str, identity: Identity) -> AsyncIterator[int]:
        """Yields the port. Only the roster's certificates get through the TLS handshake."""
        trusted, key, certificate = identity.credentials(*self._terms.roster.members)
        server = grpc.aio.server(
            options=[*STREAM_OPTIONS, ("grpc.so_reuseport", 0), ("grpc.max_concurrent_streams", 4)]
        )
        add_RelayServicer_to_server(self, server)
        try:
            port = server.add_secure_port(
                address, grpc.ssl_server_credentials([(key, certificate)], trusted, True)
            )
        except RuntimeError:
            raise InputError(f"Cannot listen on {address}: it is in use, or is not this machine's.") from None
        await server.start()
        try:
            yield port
        finally:
            self._over = True
            self._dismiss_all()
            await server.stop(_FAREWELL_SECONDS)

    async def conduct(self, drive: Callable[[Switchboard], Awaitable[T]]) -> T:
        """Runs `drive` once all sites are ready, and again from the start whenever a link breaks."""
        try:
            breaks = 0
            while breaks < _MOST_BREAKS:
                board = await self._assemble()
                start = time.monotonic()
                with suppress(LinkBrokenError):
                    return await first_to_finish(drive(board), self._watch(board))
                breaks = 1 if time.monotonic() - start > _STEADY_SECONDS else breaks + 1
            raise MemberError(f"Links broke {_MOST_BREAKS} times. Check the sites' logs and the network.")
        except VeilmineError as error:
            self._over = True
            farewell = failure_frame(type(error).for_all(str(error)))
            if posted := [guest.outbox.post(farewell) for guest in self._guests.values()]:
                await asyncio.wait(posted, timeout=_FAREWELL_SECONDS)
            raise

    def fail(self, error: VeilmineError, site: str) -> None:
        if not self._failure:
            self._failure, self.blamed = error, site
            self._changed.set()

    async def Check(self, request: Hello, context: Context) -> Hello:
        return hello(self._terms.roster)

    async def Attend(self, requests: object, context: Context) -> None:
        presented = ssl.PEM_cert_to_DER_cert(next(iter(context.auth_context()["x509_pem_cert"])).decode())
        site = next((at for at, card in enumerate(self._terms.sites) if card.der == presented), None)
        if site is None or self._over:
            return
        first = None
        with suppress(TimeoutError, MemberError, grpc.aio.InternalError):
            # Left to the first write, the headers would be sent twice if the call ended during that write.
            await context.send_initial_metadata(())
            first = await asyncio.wait_for(read_frame(context.read, "A site"), _HELLO_SECONDS)
        if not first or self._over:
            return
        if complaint := differences(first.hello, hello(self._terms.roster)):
            if self._complaints.get(site) != complaint:
                log.warning("%s: %s", self._terms.name_of(site), complaint)
            self._complaints[site] = complaint
            return await context.write(failure_frame(MemberError.for_all(complaint)))
        self._leave(site)
        guest = self._guests[site] = _Guest(Outbox(context.write))
        self._complaints.pop(site, None)
        self._changed.set()
        log.info("%s connected.", self._terms.name_of(site))
        guest.outbox.post(Frame(offer=Offer(study=self._terms.text)))
        try:
            await first_to_finish(self._pass_on(site, guest, context), guest.dismissed.wait())
        except VeilmineError as error:
            self.fail(error, self._terms.name_of(site))
            await guest.dismissed.wait()
        finally:
            if self._guests.get(site) is guest:
                self._leave(site)

    async def _pass_on(self, site: int, guest: _Guest, context: Context) -> None:
        name = self._terms.name_of(site)
        while (frame := await read_frame(context.read, name)) and not guest.dismissed.is_set():
            match frame.WhichOneof("body"):
                case "chunk" | "credit" as body if self._board:
                    routed = getattr(frame, body)
                    receiver, routed.peer = routed.peer, site
                    self._timeline.relayed_bytes += frame.ByteSize()
                    if receiver == COORDINATOR:
                        self._board.deliver(frame)
                    elif receiver in self._guests and receiver != site:
                        # Waiting here keeps the relay to one frame for each sender.
                        await self._guests[receiver].outbox.send(frame)
                    else:
                        raise MemberError(f"{name} sent a frame to no member of this study.")
                case "ready" if not guest.ready:
                    guest.ready = True
                    log.info("%s approved the study, and is ready.", name)
                    self._changed.set()
                case "status":
                    self._timeline.status(name, frame.status)
                case "failure":
                    raise error_from(frame.failure, name)
                case _:
                    raise MemberError(f"{name} sent a frame out of turn.")

    async def _assemble(self) -> Switchboard:
        sites, now = range(len(self._terms.sites)), asyncio.get_running_loop().time
        deadlines: dict[int, float] = {}
        while not all(site in self._guests and self._guests[site].ready for site in sites):
            deadlines = {s: deadlines.get(s, now() + self._patience) for s in sites if s not in self._guests}
            try:
                async with asyncio.timeout_at(min(deadlines.values(), default=None)):
                    await self._next_change()
            except TimeoutError:
                absent = ", ".join(map(self._terms.name_of, deadlines))
                advice = next(
                    (self._complaints[site] for site in deadlines if site in self._complaints),
                    "Run the same study again to resume it.",
                )
                raise MemberError(
                    f"{absent} could not be reached for {self._patience:g} s. {advice}"
                ) from None
        guests = dict(self._guests)
        self._board = Switchboard(self._terms, COORDINATOR, lambda site, frame: _from_us(guests[site], frame))
        self._timeline.follow(self._board)
        for guest in guests.values():
            guest.outbox.post(Frame(ready=Ready()))
        return self._board

    async def _watch(self, board: Switchboard) -> NoReturn:
        while self._board is board or self._failure:
            await self._next_change()
        raise LinkBrokenError

    async def _next_change(self) -> None:
        if not self._failure:
            await self._changed.wait()
            self._changed.clear()
        if self._failure:
            raise self._failure

    def _leave(self, site: int) -> None:
        if guest := self._guests.pop(site, None):
            guest.dismissed.set()
            if self._board and not self._over and not self._failure:
                log.warning(
                    "The link to %s broke. The study resumes when it is back.", self._terms.name_of(site)
                )
                self._dismiss_all()
            self._changed.set()

    def _dismiss_all(self) -> None:
        self._board = None
        while self._guests:
            self._guests.popitem()[1].dismissed.set()


async def _from_us(guest: _Guest, frame: Frame) -> None:
    (frame.chunk if frame.HasField("chunk") else frame.credit).peer = COORDINATOR
    await guest.outbox.send(frame)
