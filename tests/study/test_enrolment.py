"""Cards, rosters, the audit log and the preflight check, with no node running."""

import json
import re

import pytest

from consortium import Consortium, Site, baskets, command, patients
from veilmine.data.dataset import Dataset
from veilmine.study.identity import Identity
from veilmine.study.terms import Terms
from veilmine_party.ledger import Entry, row_hashes


@pytest.fixture
def hub(tmp_path):
    return Consortium(tmp_path, ["north", "south"]).enrol()


def test_a_roster_is_pinned_only_with_its_own_fingerprint(hub):
    north, roster, honest = hub.sites[0], hub.home / "roster.toml", hub.roster.fingerprint
    north.party("trust", roster, "--fingerprint", honest.lower().replace("-", " "))
    twin = Identity.create(hub.folder / "twin", "south", "site")
    for change in (
        ("--operated-by", "south"),
        ("--operated-by", "", "--replace", hub.folder / "twin/card.toml"),
    ):
        hub.hub("roster", *change)
        assert "Do not trust it" in north.party("trust", roster, "--fingerprint", honest, exits=2)
    assert twin.card == hub.roster.site("south")


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ('name = "north"', 'name = "west"', "was not made for west"),
        ('role = "site"', 'role = "coordinator"', "wrong role"),
        ("MII", "MIJ", "damaged"),
        ("version = 1", "version = 2", "Upgrade veilmine"),
    ],
)
def test_an_edited_card_is_refused(hub, old, new, reason):
    card = hub.folder / "card.toml"
    card.write_text((hub.sites[0].home / "card.toml").read_text().replace(old, new))
    assert reason in hub.hub("roster", "--remove", "north") + hub.hub("roster", "--add", card, exits=2)


def test_cards_and_studies_survive_windows(hub):
    study, card = hub.study(), hub.sites[0].home / "card.toml"
    for path in (study.path, card):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert hub.roster.fingerprint in hub.hub("roster", "--add", card)
    assert study.digest in hub.sites[0].party("check", "--study", study.path, exits=4)
    assert Terms.of(study.terms.text.replace("\n", "\r\n"), hub.roster).digest == study.digest


def test_init_never_replaces_a_key(hub):
    north = hub.sites[0]
    assert "already has a key" in north.party("init", "--name", "north", exits=2)
    assert "no site's key" in command("party", "init", "--renew", home=hub.home, exits=2)
    north.party("init", "--renew")
    hub.change_roster()
    assert len(list(north.home.glob("keys/*"))) == 2
    assert "PRIVATE" not in (north.home / "card.toml").read_text() + hub.roster.text()


@pytest.mark.parametrize("address", ["hub", "https://hub:443", "hub:99999", "unix:/run/x:1"])
def test_the_coordinators_address_is_a_host_and_a_port(tmp_path, address):
    site = Site(tmp_path, "north")
    assert "HOST:PORT" in site.party("init", "--name", "north", "--coordinator", address, exits=2)
    assert not site.home.exists()


@pytest.mark.parametrize(
    ("days", "said", "exits"), [(59, "ok   Roster: .* expires on", 4), (0, "expired on", 2)]
)
def test_an_expiring_certificate_warns(hub, days, said, exits):
    north, south = hub.sites
    assert "expire" not in north.party("check", exits=4)
    Identity.create(south.home, "south", "site", days)
    hub.change_roster("--replace", south.home / "card.toml")
    assert re.search(said, north.party("check", exits=exits))


def test_check_names_each_fix(hub):
    north = hub.sites[0]
    next(north.home.glob("keys/*")).chmod(0o644)
    datasets = {
        "absent": {"path": "absent.csv", "columns": ["age"]},
        "misspelt": {"path": "visits.csv", "columns": ["agee"]},
        "closed": {"path": "visits.csv"},
    }
    north.configure(datasets=datasets)
    said = north.party("check", "--study", hub.study().path, exits=2)
    for fix in ("chmod 600", "absent.csv: No such file", "'agee'", "no column", "no data set called visits"):
        assert any(line.startswith("FIX") and fix in line for line in said.splitlines()), said


@pytest.mark.parametrize(
    "tamper",
    [
        lambda lines: [lines[0].replace("key made", "key lost"), *lines[1:]],
        lambda lines: [*lines[:-1], lines[-1].replace("pinned", "burned")],
        lambda lines: [lines[0], *lines[2:]],
        lambda lines: [lines[1], lines[0], *lines[2:]],
        lambda lines: lines[:-1],
        lambda lines: [*lines, lines[-1]],
        lambda lines: [],
    ],
)
def test_tampering_with_the_audit_log_is_found(hub, tamper):
    north, log = hub.sites[0], hub.sites[0].home / "audit.jsonl"
    hub.change_roster()
    assert "All 3 entries are unbroken" in north.party("audit")
    log.write_text("".join(tamper(log.read_text().splitlines(keepends=True))))
    assert "altered" in north.party("audit", exits=2)
    hub.change_roster()
    assert "altered" in north.party("audit", exits=2)


def test_a_rewritten_audit_log_lacks_the_noted_head(hub):
    north = hub.sites[0]
    head = north.party("audit").split()[-1]
    for path in north.home.glob("audit*"):
        path.unlink()
    assert "deleted" in north.party("audit", exits=2)
    hub.change_roster()
    assert "rewritten" in north.party("audit", "--head", head, exits=2)


def test_a_crash_while_writing_the_audit_log_is_not_tampering(hub):
    north, head, log = hub.sites[0], hub.sites[0].home / "audit-head.json", hub.sites[0].home / "audit.jsonl"
    before = head.read_text()
    hub.change_roster()
    head.write_text(before)
    assert "All 3 entries" in north.party("audit")
    log.write_text(log.read_text() + '{"version": 1, "ti')
    hub.change_roster()
    assert "All 4 entries" in north.party("audit")
    assert json.loads(head.read_text())["value"]["entries"] == 4


def entry(rows, sites="abc", columns=("age", "smoker")):
    return Entry.of("visits", sites, row_hashes(Dataset.from_baskets(baskets(rows, columns))))


def test_the_ledger_tells_a_few_rows_from_many_even_among_equal_rows():
    rows, more = patients(0, 300), patients(1, 50)
    changed = [row | {"age": "unknown"} for row in rows]
    for other, difference in [
        (entry(rows[::-1]), None),
        (entry(rows + more[:10]), "a few rows"),
        (entry(rows + more[:11]), None),
        (entry(rows[50:]), None),
        (entry(changed[:10] + rows[10:]), "a few rows"),
        (entry(changed[:12] + rows[12:]), None),
        (entry(rows, columns=["drug"]), None),
        (entry(rows[1:], columns=["drug"]), "a few rows"),
        (entry(rows, "abcd"), "one site"),
        (entry(rows, "abd"), "one site"),
        (entry(rows, "abcde"), None),
    ]:
        assert other.small_difference(entry(rows), 11) == difference
