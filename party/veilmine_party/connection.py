"""The node's one connection: outbound, to the coordinator, under mutual TLS."""

import asyncio
import os
from contextlib import suppress
from typing import NoReturn

import grpc

from veilmine.errors import MemberError, VeilmineError
from veilmine.study.frames import (
    LinkBrokenError,
    Outbox,
    dial_options,
    differences,
    error_from,
    hello,
    read_frame,
)
from veilmine.study.identity import Identity
from veilmine.study.roster import Roster
from veilmine.study.switchboard import Switchboard
from veilmine.wire.relay_pb2 import Frame, Ready, Status
from veilmine.wire.relay_pb2_grpc import RelayStub
from veilmine_party.config import SiteConfig

_CHECK_SECONDS = 10


class StoppedElsewhereError(Exception):
    """Another member ended the study."""

    def __init__(self, cause: VeilmineError) -> None:
        super().__init__(str(cause))
        self.exit_code = cause.exit_code


class Line:
    """One stream to the coordinator. Every byte that leaves the site goes through its outbox."""

    def __init__(self, channel: grpc.aio.Channel) -> None:
        self._call = RelayStub(channel).Attend()
        self.outbox = Outbox(self._call.write)
        self.board: Switchboard | None = None
        self._study = ""
        self._offered, self._started = asyncio.Event(), asyncio.Event()
        self._listening = asyncio.create_task(self._listen())

    async def offered_study(self, roster: Roster) -> str:
        await self.outbox.send(Frame(hello=hello(roster)))
        await self._offered.wait()
        return self._study

    async def start(self, board: Switchboard) -> None:
        """Says that this site is ready, and waits until every site is."""
        self.board = board
        await self.outbox.send(Frame(ready=Ready()))
        await self._started.wait()

    def report(self, label: str, done: int = 0, total: int = 0) -> None:
        self.outbox.post(Frame(status=Status(label=label, done=done, total=total)))

    async def ended(self) -> NoReturn:
        """Raises whatever ends the stream."""
        await asyncio.shield(self._listening)

    async def hang_up(self, seconds: float) -> None:
        """Lets the coordinator go first, or our last frame could be lost, and we would pass for a crash."""
        with suppress(Exception):
            async with asyncio.timeout(seconds):
                with suppress(MemberError):
                    await self._listening
                while await self._call.read():
                    pass

    async def _listen(self) -> NoReturn:
        while frame := await read_frame(self._call.read, "The coordinator"):
            match frame.WhichOneof("body"):
                case "failure":
                    raise StoppedElsewhereError(error_from(frame.failure, "The coordinator reports"))
                case "offer" if not self._offered.is_set():
                    self._study = frame.offer.study
                    self._offered.set()
                case "ready" if self.board and not self._started.is_set():
                    self._started.set()
                case "chunk" | "credit" if self.board and self._started.is_set():
                    self.board.deliver(frame)
                case _:
                    raise MemberError.for_all("The coordinator sent a frame out of turn.")
        raise LinkBrokenError


def dial(config: SiteConfig, roster: Roster, identity: Identity) -> grpc.aio.Channel:
    # gRPC would let these lead it round the configured proxy.
    for name in ("no_proxy", "no_grpc_proxy"):
        os.environ.pop(name, None)
    credentials = grpc.ssl_channel_credentials(*identity.credentials(roster.coordinator))
    return grpc.aio.secure_channel(f"dns:///{config.coordinator}", credentials, dial_options(config.proxy))


def unreachable(config: SiteConfig, error: grpc.aio.AioRpcError) -> str:
    details, address = (error.details() or "").lower(), config.coordinator
    if error.code() is grpc.StatusCode.RESOURCE_EXHAUSTED:
        return f"The coordinator at {address} sent a frame that is too long, so this node hung up."
    if "proxy" in details:
        return f"The proxy does not connect to {address}. Is the coordinator up, and is CONNECT allowed?"
    if any(sign in details for sign in ("refused", "resol", "timed out", "deadline", "unreachable")):
        return f"No coordinator answers at {address}. Check the address, and the firewall or proxy."
    if "verify" in details:
        return (
            f"What answers at {address} lacks the coordinator's pinned certificate, or that has expired. Pin "
            "the current roster with `party trust`, and exempt the address from any TLS inspection."
        )
    return (
        f"The connection to {address} was cut. If that lasts, the coordinator's roster may not "
        "list this site's card, or a certificate has expired: compare the roster's fingerprint."
    )


async def check_connection(config: SiteConfig, roster: Roster, identity: Identity) -> None:
    async with dial(config, roster, identity) as channel:
        try:
            answer = await RelayStub(channel).Check(hello(roster), timeout=_CHECK_SECONDS)
        except grpc.aio.AioRpcError as error:
            raise MemberError(unreachable(config, error)) from None
    if mismatch := differences(hello(roster), answer):
        raise MemberError(mismatch)
