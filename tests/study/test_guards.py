"""Strangers, former members and a dishonest coordinator, against real nodes on loopback."""

import asyncio
from datetime import UTC, datetime, timedelta

import grpc
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from consortium import Consortium, Site, StudyFile, expected_itemsets
from naive import as_dict
from veilmine.errors import MemberError
from veilmine.protocols.channel import together
from veilmine.study.frames import dial_options, hello
from veilmine.study.identity import Identity
from veilmine.study.links import SealedLink
from veilmine.wire.protocol_pb2 import Greeting
from veilmine.wire.relay_pb2 import Frame
from veilmine.wire.relay_pb2_grpc import RelayStub
from veilmine_coordinator.relay import Relay

NORTH, SOUTH = 0, 1


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    with Consortium(tmp_path_factory.mktemp("guards"), ["north", "south"]) as hub:
        yield hub.enrol().start()


def meddling(change):
    """A relay that writes `change(site, frame)`, a list, in place of each frame for a site."""

    class Meddler(Relay):
        async def Attend(self, requests, context):
            name = next(iter(context.auth_context()["x509_common_name"])).split()[0]

            class Context:
                read, auth_context = context.read, context.auth_context
                send_initial_metadata = context.send_initial_metadata

                async def write(self, frame):
                    for changed in change(int(name == b"south"), frame):
                        await context.write(changed)

            await super().Attend(requests, Context())

    return Meddler


def flipped(frames):
    frames[-1].chunk.data = frames[-1].chunk.data[:-1] + bytes([frames[-1].chunk.data[-1] ^ 1])
    return frames[-1:]


# North sends south two flights of handshake, its greeting and a seed, and needs no answer to the greeting.
@pytest.mark.parametrize(
    "changes",
    [
        pytest.param({2: flipped}, id="altered handshake"),
        pytest.param({6: flipped}, id="altered"),
        pytest.param({4: lambda sent: [sent[3], sent[3]]}, id="replayed"),
        pytest.param({3: lambda sent: [], 4: lambda sent: [sent[3], sent[2]]}, id="reordered"),
        pytest.param({3: lambda sent: []}, id="dropped"),
    ],
)
def test_the_relay_cannot_touch_sealed_messages(hub, changes):
    sent = []

    def change(site, frame):
        if site != SOUTH or not frame.HasField("chunk") or frame.chunk.peer != NORTH:
            return [frame]
        sent.append(frame)
        return changes.get(len(sent), lambda _: [frame])(sent)

    with pytest.raises(MemberError, match="south: The sealed channel to north was tampered with"):
        hub.conduct(hub.study(), relay=meddling(change))


def test_a_message_from_an_earlier_attempt_is_of_no_use(hub):
    earlier = []

    def record(site, frame):
        if site == SOUTH and frame.HasField("chunk") and frame.chunk.peer == NORTH:
            earlier.append(frame)
        return [frame]

    def replay(site, frame):
        if site == SOUTH and frame.HasField("chunk") and frame.chunk.peer == NORTH:
            return [earlier.pop(0), earlier.pop(0)]
        return [frame]

    result = hub.conduct(study := hub.study(), relay=meddling(record))
    assert as_dict(result.before.itemsets) == expected_itemsets(hub.rows)
    with pytest.raises(MemberError, match="tampered with"):
        hub.conduct(study, relay=meddling(replay))


async def agree_with_everyone(board, _):
    for site in (NORTH, SOUTH):
        heard = await board.receive(site, Greeting)
        heard.sender, heard.receiver = heard.receiver, heard.sender
        await board.send(site, heard)
    await asyncio.Event().wait()


def test_two_sites_notice_that_they_were_shown_different_studies(hub):
    study, other = hub.study(), hub.study("--min-support", "0.2")

    def change(site, frame):
        if site == SOUTH and frame.HasField("offer"):
            frame.offer.study = other.terms.text
        return [frame]

    async def approve_the_other():
        while True:
            hub.approve_all(other)
            await asyncio.sleep(0.05)

    with pytest.raises(MemberError, match="was shown a different study"):
        hub.conduct(study, relay=meddling(change), drive=agree_with_everyone, beside=[approve_the_other])
    assert not any(site.events(shown, "started") for site in hub.sites for shown in (study, other))


def test_the_coordinator_cannot_answer_in_a_sites_name(hub):
    links = {}

    def change(site, frame):
        if frame.HasField("chunk") and (site, frame.chunk.peer) == (SOUTH, NORTH):
            links["to north"].put_nowait(frame.chunk.data)
            return []
        return [frame]

    class Impostor(meddling(change)):
        async def conduct(self, drive):
            links["to north"], links["relay"] = asyncio.Queue(), self
            return await super().conduct(drive)

    async def drive(board, identity):
        class AsSouth:
            read = links["to north"].get

            async def write(self, data):
                await links["relay"]._guests[NORTH].outbox.send(Frame(chunk={"peer": SOUTH, "data": data}))

        sealed = SealedLink(AsSouth(), identity, hub.roster.site("north"), as_server=True)
        await together([agree_with_everyone(board, identity), sealed.handshake()])

    with pytest.raises(MemberError, match=r"north: The sealed channel to south .* not valid"):
        hub.conduct(hub.study(), relay=Impostor, drive=drive)


def issued_by(issuer, card):
    """A key, and a chain in which one member vouches for it under another member's name."""
    key, now, pem = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC), serialization.Encoding.PEM
    valid = now - timedelta(days=1), now + timedelta(days=1)
    builder = x509.CertificateBuilder(
        issuer.card.parsed.subject, card.parsed.subject, key.public_key(), 1, *valid
    )
    signed = builder.sign(serialization.load_pem_private_key(issuer.path.read_bytes(), None), hashes.SHA256())
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return secret, signed.public_bytes(pem) + issuer.card.pem.encode()


def test_only_the_rosters_own_certificates_get_through(hub, tmp_path):
    former = Site(tmp_path, "former")
    former.party("init", "--name", "former", "--coordinator", f"127.0.0.1:{hub.port}")
    hub.hub("roster", "--add", former.home / "card.toml")
    earlier = hub.roster
    hub.hub("roster", "--remove", "former")
    roster, north = hub.roster, Identity.listed_in(hub.roster, hub.sites[0].home)
    callers = {
        "a member": north.credentials()[1:],
        "no certificate": (None, None),
        "a stranger": Identity.create(tmp_path / "stranger", "south", "site").credentials()[1:],
        "a removed member": Identity.listed_in(earlier, former.home).credentials()[1:],
        "north as south": issued_by(north, roster.site("south")),
    }

    async def gets_through(key, chain):
        credentials = grpc.ssl_channel_credentials(roster.coordinator.pem.encode(), key, chain)
        async with grpc.aio.secure_channel(f"127.0.0.1:{hub.port}", credentials, dial_options()) as channel:
            try:
                return await RelayStub(channel).Check(hello(roster), timeout=60) == hello(roster)
            except grpc.aio.AioRpcError as error:
                assert error.code() is grpc.StatusCode.UNAVAILABLE
                return False

    async def try_all(*_):
        return [name for name, credentials in callers.items() if await gets_through(*credentials)]

    assert hub.conduct(hub.study(), drive=try_all) == ["a member"]


def test_a_node_takes_no_study_from_a_stranger(hub, tmp_path):
    impostor = Consortium(tmp_path)
    impostor.port = hub.port
    impostor.hub("init")
    impostor.hub("roster", *(part for site in hub.sites for part in ("--add", site.home / "card.toml")))
    study = impostor.study()

    class Waiting(Relay):
        async def conduct(self, _):
            await asyncio.to_thread(hub.sites[0].node.hear, "lacks the coordinator's pinned certificate")

    impostor.conduct(study, relay=Waiting)
    assert study.digest not in hub.sites[0].party("studies")


def test_an_approval_lapses_with_the_roster_that_it_was_given_under(hub, monkeypatch):
    north, study = hub.sites[0], hub.study()
    hub.conduct(study)
    hub.hub("roster", "--operated-by", "south")

    class Waiting(Relay):
        async def conduct(self, _):
            await asyncio.to_thread(north.node.hear, "different rosters")
            hub.change_roster()
            await asyncio.to_thread(north.asked, study, "study")

    monkeypatch.setattr(hub, "approve_all", lambda *_: None)
    hub.conduct(StudyFile(study.path, hub.roster), relay=Waiting)
    assert "operated by south" in north.party("show", study.digest)
    hub.change_roster("--operated-by", "")
