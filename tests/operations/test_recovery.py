"""A few telling faults. `benchmarks/faults.py` tries every member and link at every phase."""

import os

import pytest
from cryptography.hazmat.primitives.asymmetric.ec import ECDSA
from cryptography.hazmat.primitives.hashes import SHA256

from cable import Cable
from consortium import SENSITIVE, Consortium, expected_itemsets, free_port, itemsets_in, until
from naive import as_dict
from veilmine.errors import MemberError
from veilmine.protocols.channel import Channel
from veilmine.study.study import digest_of
from veilmine_coordinator.relay import Relay


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    with Consortium(tmp_path_factory.mktemp("recovery"), ["north", "south"]) as hub:
        yield hub.enrol().start()


def until_releases_wait(hub, study):
    for site in hub.sites:
        site.party("approve", site.asked(study, "study"))
    return [site.asked(study, "release") for site in hub.sites]


def test_restarts_after_sanitizing_give_the_same_single_release(hub):
    north, south = hub.sites
    run = hub.run(study := hub.study(hide=SENSITIVE))
    codes = until_releases_wait(hub, study)
    run.kill()
    north.node.kill()
    north.start()

    south.offer((rows := south.rows)[1:])
    with pytest.raises(MemberError, match="south: This site's data has changed"):
        hub.conduct(study)
    assert not north.release(study) and not south.release(study)

    south.offer(rows)
    # Another seed stands for anything that would make the hider choose other rows, such as an upgrade.
    south.desk(study).put("seed", (seed := south.desk(study).get("seed")) + 1)
    with pytest.raises(MemberError, match="south: This site's edits have changed"):
        hub.conduct(study)

    south.desk(study).put("seed", seed)
    hub.finish(study, hub.run(study))
    assert itemsets_in(study.out) == expected_itemsets(hub.rows)
    hub.conduct(study)
    for site, code in zip(hub.sites, codes, strict=True):
        assert digest_of(site.release(study).read_bytes()) == code
        assert [entry["release"] for entry in site.events(study, "released")] == [code]
        attested = north.events(study, "attested")[0]
        signed = f"veilmine attestation 1\n{study.digest}\n{site.name}\n{attested['verdicts']}\n{code}"
        signature = bytes.fromhex(attested["signatures"][site.name][1])
        hub.roster.site(site.name).parsed.public_key().verify(signature, signed.encode(), ECDSA(SHA256()))


@pytest.mark.parametrize(
    ("act", "reason"),
    [
        (lambda site, study, code: site.party("refuse", code), "refused the release"),
        (lambda site, study, code: site.party("refuse", study.digest), "refused the study"),
        (lambda site, study, code: (site.desk(study).staged / "visits.csv").write_text("x"), "was edited"),
    ],
)
def test_no_site_releases_unless_all_do(hub, monkeypatch, act, reason):
    north, south = hub.sites
    study = hub.study(hide=SENSITIVE)

    def operate(*_):
        for site in hub.sites:
            if (question := site.waiting(study)) and (site, question.subject) != (south, "release"):
                site.party("approve", question.code)
            elif question and "to sign" in north.stage(study):
                act(site, study, question.code)
                if "edited" in reason:
                    site.party("approve", question.code)

    monkeypatch.setattr(hub, "approve_all", operate)
    with pytest.raises(MemberError, match=f"south: .*{reason}"):
        hub.conduct(study)
    until(lambda: all(site.stage(study).startswith("stopped") for site in hub.sites))
    assert not any(site.release(study) or site.desk(study).staged.exists() for site in hub.sites)


def test_sites_that_get_different_plans_release_nothing(hub, monkeypatch):
    send_ids, study = Channel.send_ids, hub.study(hide=SENSITIVE)

    async def two_faced(self, peers, arrays):
        await send_ids(self, [0], arrays)
        is_plan = len(arrays) > 3
        await send_ids(self, [1], [*arrays[:2], ~arrays[2], *arrays[3:]] if is_plan else arrays)

    monkeypatch.setattr(Channel, "send_ids", two_faced)
    with pytest.raises(MemberError, match="different plans"):
        hub.conduct(study)
    assert not any(site.release(study) for site in hub.sites)


def test_a_link_through_a_proxy_is_cut_in_the_middle_of_a_level(hub):
    north, study, cuts = hub.sites[0], hub.study("--sum", "paillier"), []
    # Only the proxy knows the way from this port to the coordinator's.
    unused = free_port()
    with Cable(("127.0.0.1", hub.port), proxy=True) as cable:
        north.node.stop()
        north.configure(coordinator=f"localhost:{unused}", proxy=f"http://user:secret@{cable.address}")
        north.start(env=os.environ | {"no_proxy": "localhost"})

        class Cutting(Relay):
            async def _pass_on(self, site, guest, context):
                write = guest.outbox._write

                async def cut_or_write(frame):
                    # The single items are done, and south's ciphertexts for the pairs are on their way.
                    if site == 0 and not cuts and len(north.desk(study).steps()) >= 3:
                        cuts.append(cable.cut())
                    else:
                        await write(frame)

                guest.outbox._write = cut_or_write
                await super()._pass_on(site, guest, context)

        result = hub.conduct(study, relay=Cutting)
        north.configure(coordinator=f"127.0.0.1:{hub.port}", proxy=None)
    assert as_dict(result.before.itemsets) == expected_itemsets(hub.rows)
    assert len(north.events(study, "started")) == 2
    assert cable.requests[0].startswith(f"CONNECT localhost:{unused}") and "Basic" in cable.requests[0]
    assert "secret" not in north.node.said


def test_a_running_node_outlives_a_mistake_in_its_configuration(hub):
    north = hub.sites[0]
    assert "Another node is already running" in north.party("run", exits=2)
    north.configure(polcy={})
    north.node.hear("polcy: there is no such setting")
    north.configure(polcy=None)
    assert hub.conduct(hub.study()).before.itemsets.rows == len(hub.rows)


def test_a_site_that_never_returns_ends_the_study_with_no_release(hub, monkeypatch):
    north, south = hub.sites
    study = hub.study(hide=SENSITIVE)

    class Impatient(Relay):
        async def _watch(self, board):
            self._patience = 0.5
            await super()._watch(board)

    def operate(*_):
        for site in hub.sites:
            if question := site.waiting(study):
                dies = (site, question.subject) == (south, "release")
                south.node.kill() if dies else site.party("approve", question.code)

    monkeypatch.setattr(hub, "approve_all", operate)
    with pytest.raises(MemberError, match="south could not be reached"):
        hub.conduct(study, relay=Impatient)
    south.start()
    assert not north.release(study) and not south.release(study)
