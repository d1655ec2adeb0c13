"""What the two ends of the gRPC stream have in common."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from signal import SIGINT, SIGTERM
from typing import TypeVar

from google.protobuf.message import DecodeError

from veilmine.errors import InputError, LimitError, MemberError, NotHiddenError, VeilmineError
from veilmine.study.roster import SERVER_NAME, Roster
from veilmine.wire.relay_pb2 import Failure, Frame, Hello

T = TypeVar("T")

WIRE_VERSION = 2
# Pings keep a quiet link open through proxies, and find a dead one in half a minute. The server must allow
# them more often than the client sends them, or it hangs up.
STREAM_OPTIONS = [
    ("grpc.keepalive_time_ms", 10_000),
    ("grpc.keepalive_timeout_ms", 20_000),
    ("grpc.http2.ping_timeout_ms", 20_000),
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.http2.min_ping_interval_without_data_ms", 5_000),
]
_KINDS = {kind.exit_code: kind for kind in (InputError, NotHiddenError, MemberError, LimitError)}
_REASON_LENGTH = 1000


class LinkBrokenError(Exception):
    """This attempt is over, but the study is not: members dial again and resume."""


class Outbox:
    """The one writer of a stream. gRPC ends a stream whose writes overlap, or are cancelled half-way."""

    def __init__(self, write: Callable[[Frame], Awaitable[None]]) -> None:
        self._write, self._turn = write, asyncio.Lock()
        self._pending: set[asyncio.Task[None]] = set()

    def post(self, frame: Frame) -> asyncio.Task[None]:
        task = asyncio.create_task(self._write_in_turn(frame))
        self._pending.add(task)
        task.add_done_callback(self._pending.discard)
        return task

    async def send(self, frame: Frame) -> None:
        await asyncio.shield(self.post(frame))

    async def _write_in_turn(self, frame: Frame) -> None:
        async with self._turn:
            # A write fails only on a broken stream, and the stream's reader reports that.
            with suppress(Exception):
                await self._write(frame)


async def read_frame(read: Callable[[], Awaitable[object]], sender: str) -> Frame | None:
    """None at the end of the stream."""
    with suppress(DecodeError):
        # Where a server raises, gRPC's client gives None.
        if (frame := await read()) is not None:
            return frame if isinstance(frame, Frame) else None
    raise MemberError.for_all(f"{sender} sent a frame that is malformed.")


def stop_on_signals() -> None:
    """Cancels the current task, even in a process whose parent had it ignore Ctrl-C."""
    if task := asyncio.current_task():
        for number in (SIGINT, SIGTERM):
            task.get_loop().add_signal_handler(number, task.cancel)


def dial_options(proxy: str | None = None) -> list[tuple[str, object]]:
    return [
        *STREAM_OPTIONS,
        ("grpc.ssl_target_name_override", SERVER_NAME),
        # A node has its own back-off, and a fresh channel must not inherit an earlier one's.
        ("grpc.use_local_subchannel_pool", 1),
        # Only the configured route: neither a proxy variable nor a DNS record may change it.
        ("grpc.http_proxy", proxy) if proxy else ("grpc.enable_http_proxy", 0),
        ("grpc.service_config_disable_resolution", 1),
    ]


def hello(roster: Roster) -> Hello:
    return Hello(version=WIRE_VERSION, roster=roster.fingerprint)


def differences(node: Hello, coordinator: Hello) -> str | None:
    if node.version != coordinator.version:
        return (
            f"The node speaks version {node.version} of the protocol and the coordinator version "
            f"{coordinator.version}. Install the same release of veilmine at both."
        )
    if node.roster != coordinator.roster:
        return "The node and the coordinator have different rosters. Pin the current one with `party trust`."
    return None


async def first_to_finish(*jobs: Awaitable[T]) -> T:
    """The result or failure of whichever job ends first. The others are stopped, and have tidied up."""
    tasks = [asyncio.ensure_future(job) for job in jobs]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return next(task for task in tasks if task.done()).result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def failure_frame(error: VeilmineError) -> Frame:
    reason = error.public or "It stopped; its operator can see why."
    return Frame(failure=Failure(exit_code=error.exit_code, reason=reason))


def error_from(failure: Failure, sender: str) -> VeilmineError:
    reason = "".join(c if c.isprintable() else " " for c in failure.reason[:_REASON_LENGTH])
    message = f"{sender}: {reason}"
    return _KINDS.get(failure.exit_code, MemberError).for_all(message)
