"""Malformed, oversized and endless messages, from either end. The other end refuses, and keeps serving."""

import asyncio
import resource
from contextlib import suppress
from itertools import chain, repeat

import grpc
import pytest

from consortium import Consortium, expected_itemsets
from naive import as_dict
from veilmine.errors import MemberError
from veilmine.protocols.channel import COORDINATOR
from veilmine.study.frames import WIRE_VERSION, dial_options, hello
from veilmine.study.identity import Identity
from veilmine.study.switchboard import MAX_MESSAGE_BYTES
from veilmine.wire.protocol_pb2 import Envelope
from veilmine.wire.relay_pb2 import Frame
from veilmine_coordinator.relay import Relay

GARBAGE, OVERSIZED = b"\xff" * 99, bytes(5 << 20)
# The cap is on all memory that a process may write to, with its threads' stacks.
CAP_MB, MOST_USED_MB = 2000, 400


def frame(**body):
    return Frame(**body).SerializeToString()


def chunk(data, peer=COORDINATOR):
    return frame(chunk={"peer": peer, "data": data})


def message(body):
    return chunk(len(body).to_bytes(4) + body)


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    with Consortium(tmp_path_factory.mktemp("hostile"), ["north", "south"]) as hub:
        hub.enrol().sites[0].start()
        resource.prlimit(hub.sites[0].node.popen.pid, resource.RLIMIT_DATA, (CAP_MB << 20,) * 2)
        yield hub


def offers(text):
    schema = "[input]\nschema = "
    return {
        "garbage": ([GARBAGE], "malformed"),
        "oversized": ([OVERSIZED], "hung up"),
        "empty": ([b""], "out of turn"),
        "no offer": ([chunk(b"x")], "out of turn"),
        "endless offers": (repeat(frame(offer={"study": text})), "out of turn"),
        **{
            name: ([frame(offer={"study": study})], "its operator can see why")
            for name, study in {
                "not TOML": "[[[",
                "long": "#" * (3 << 20) + "#",
                "nested": "a = " + "[" * 100_000,
                "deep key": "a." * 500_000 + "a = 1",
                "deep key in the schema": text.replace(
                    "[input]", schema + '"' + "a\\u002e" * 200_000 + 'a = 1"'
                ),
                "huge number": text.replace("2048", "1e999999999"),
                "long rule": text + '[hiding]\nsensitive = ["a' + " " * 1_000_000 + 'b"]',
                "later version": text.replace("version = 1", "version = 2"),
            }.items()
        },
    }


DURING_A_STUDY = {
    "garbage message": ([message(GARBAGE)], "malformed or too long"),
    "empty messages": (repeat(chunk(bytes(1000))), "malformed or too long"),
    "long message": ([chunk((MAX_MESSAGE_BYTES + 1).to_bytes(4))], "malformed or too long"),
    "wrong message": ([message(Envelope(commit={}).SerializeToString())], "its operator can see why"),
    "unknown sender": ([chunk(b"x", 77)], "no member of this study"),
    "endless chunks": (repeat(chunk(bytes(1 << 20), 1)), "more than it was allowed"),
    "endless credit": (repeat(frame(credit={"peer": 1, "bytes": 1 << 31})), "more than it was allowed"),
    "second start": ([frame(ready={})], "out of turn"),
}


def test_a_node_refuses_each_and_keeps_serving(hub):
    north, study, answers = hub.sites[0], hub.study(), {}
    cases = offers(study.terms.text) | DURING_A_STUDY
    waiting, done = list(cases), asyncio.Event()

    async def attend(_, context):
        if not waiting:
            return done.set()
        name = waiting.pop(0)
        answers[name] = "hung up"
        await context.read()
        if name in DURING_A_STUDY:
            await context.write(frame(offer={"study": study.terms.text}))
            while not Frame.FromString(await context.read()).HasField("ready"):
                hub.approve_all(study)
            await context.write(frame(ready={}))

        async def listen():
            while isinstance(data := await context.read(), bytes):
                if (heard := Frame.FromString(data)).HasField("failure"):
                    answers[name] = heard.failure.reason
                    return

        listening = asyncio.create_task(listen())
        with suppress(Exception):
            for _, data in zip(range(20_000), cases[name][0], strict=False):
                if not listening.done():
                    await context.write(data)
        await listening

    async def serve():
        trusted, *own = Identity.listed_in(hub.roster, hub.home).credentials(*hub.roster.sites)
        handler = {"Attend": grpc.stream_stream_rpc_method_handler(attend)}
        server = grpc.aio.server(
            handlers=[grpc.method_handlers_generic_handler("veilmine.wire.Relay", handler)]
        )
        server.add_secure_port(f"127.0.0.1:{hub.port}", grpc.ssl_server_credentials([own], trusted, True))
        await server.start()
        try:
            await asyncio.wait_for(done.wait(), 120)
        finally:
            await server.stop(None)

    asyncio.run(serve())
    for name, (_, reason) in cases.items():
        assert reason in answers[name], name
    assert "frame that is too long" in north.node.said
    assert "unexpected" not in north.node.said and "Traceback" not in north.node.said
    assert north.node.peak_mb < MOST_USED_MB
    assert as_dict(hub.conduct(study, beside=[hub.sites[1].visit]).before.itemsets) == expected_itemsets(
        hub.rows
    )


async def call_as_south(hub, frames):
    """Returns all that the coordinator said before it hung up."""
    credentials = Identity.listed_in(hub.roster, hub.sites[1].home).credentials(hub.roster.coordinator)
    address, heard = f"127.0.0.1:{hub.port}", []
    async with grpc.aio.secure_channel(
        address, grpc.ssl_channel_credentials(*credentials), dial_options()
    ) as to:
        call = to.stream_stream("/veilmine.wire.Relay/Attend", response_deserializer=Frame.FromString)()
        with suppress(grpc.aio.AioRpcError, asyncio.InvalidStateError):
            for _, data in zip(range(200), frames, strict=False):
                await call.write(data)
                if data == frame(ready={}):
                    while not (await call.read()).HasField("ready"):
                        pass
        with suppress(grpc.aio.AioRpcError):
            while answer := await call.read():
                heard.append(answer)
    return heard


@pytest.mark.parametrize(
    ("frames", "reason"),
    [
        ([GARBAGE], "south sent a frame that is malformed"),
        ([chunk(b"x")], "south sent a frame out of turn"),
        ([frame(ready={}), chunk(b"x", 77)], "south sent a frame to no member"),
        ([frame(ready={}), message(GARBAGE)], "south sent a message that is malformed"),
        (chain([frame(ready={})], repeat(chunk(bytes(1 << 20), 0))), "north: .*(allowed to|tampered with)"),
        ([frame(failure={"exit_code": 0, "reason": "\x1b[2J" + "x" * 9999})], r"^south:  \[2Jx{996}$"),
    ],
)
def test_the_coordinator_ends_a_study_whose_member_misbehaves(hub, frames, reason):
    with pytest.raises(MemberError, match=reason):
        hub.conduct(
            hub.study(), beside=[lambda: call_as_south(hub, chain([frame(hello=hello(hub.roster))], frames))]
        )


def test_the_coordinator_drops_a_bad_call_and_keeps_serving(hub, caplog):
    async def misbehave_then_take_part():
        assert not await call_as_south(hub, [GARBAGE])
        await call_as_south(hub, [frame(hello=hello(hub.roster)), OVERSIZED])
        (answer,) = await call_as_south(hub, [frame(hello={"version": WIRE_VERSION + 1})])
        assert "Install the same release" in answer.failure.reason

    class Tested(Relay):
        async def conduct(self, drive):
            await misbehave_then_take_part()
            self.south = asyncio.create_task(hub.sites[1].visit())
            return await super().conduct(drive)

    assert hub.conduct(hub.study(), relay=Tested).before.itemsets.rows == len(hub.rows)
    assert not [record for record in caplog.records if record.exc_info]
