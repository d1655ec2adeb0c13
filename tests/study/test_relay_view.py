"""Everything that sites send, and everything that the relay sees of it, over the real sealed links."""

from collections import defaultdict

import pytest

from consortium import SENSITIVE, Consortium
from veilmine.protocols.channel import COORDINATOR
from veilmine.study.frames import Outbox
from veilmine.study.switchboard import Switchboard

_TLS_CIPHER_CHANGE, _TLS_HANDSHAKE, _TLS_ENCRYPTED = 20, 22, 23


def record_kinds(stream):
    at, kinds = 0, []
    while at < len(stream):
        kinds.append(stream[at])
        at += 5 + int.from_bytes(stream[at + 3 : at + 5])
    return kinds


@pytest.mark.parametrize("vertical", [False, True])
def test_the_relay_sees_no_site_traffic_and_no_message_holds_patient_data(tmp_path, monkeypatch, vertical):
    said, frames, streams = [], [], defaultdict(bytes)
    send, post, deliver = Switchboard.send, Outbox.post, Switchboard.deliver

    async def note_message(board, peer, message):
        said.append((COORDINATOR not in (board._me, peer), message.SerializeToString()))
        await send(board, peer, message)

    def note_frame(outbox, frame):
        frames.append(frame.SerializeToString())
        return post(outbox, frame)

    def note_chunk(board, frame):
        if frame.HasField("chunk") and COORDINATOR not in (board._me, frame.chunk.peer):
            streams[frame.chunk.peer, board._me] += frame.chunk.data
        deliver(board, frame)

    monkeypatch.setattr(Switchboard, "send", note_message)
    monkeypatch.setattr(Outbox, "post", note_frame)
    monkeypatch.setattr(Switchboard, "deliver", note_chunk)
    hub = Consortium(tmp_path, ["north", "south", "east"][: 3 - vertical]).enrol()
    if vertical:
        hub.split_by_columns()
        study = hub.study("--partition", "vertical", "--id-column", "patient", hide=SENSITIVE)
    else:
        (hub.sites[0].home / "private.txt").write_text("age=old => smoker=yes")
        hub.sites[0].offer(hub.sites[0].rows, private_rules="private.txt")
        study = hub.study("--sum", "paillier", hide=SENSITIVE)
    hub.conduct(study, beside=[site.visit for site in hub.sites])

    seen, public = b"".join(frames), {message for between_sites, message in said if not between_sites}
    # The coordinator gets these too: the study's hash in a greeting, frequent names, and the signatures.
    secret = [m for between_sites, m in said if between_sites and len(m) >= 24 and m not in public]
    assert len(secret) > 50 and not any(message in seen for message in secret[:300])
    assert len(streams) == len(hub.sites) * (len(hub.sites) - 1)
    for stream in streams.values():
        first, *later = record_kinds(stream)
        assert first == _TLS_HANDSHAKE and set(later) <= {_TLS_CIPHER_CHANGE, _TLS_ENCRYPTED}
    everything = seen + b"".join(message for _, message in said)
    everything += b"".join((site.home / "audit.jsonl").read_bytes() for site in hub.sites)
    for text in (b"MRN-0-", b"MRN-1-", b"orphan", b"positive", b"=> smoker", b"PRIVATE KEY"):
        assert text not in everything
    assert b"outcome=readmitted" in everything
