"""What each member sees, alone and in coalitions.

Inputs here are as regular as can be, so that anything which depends on them stands out from uniform noise.
"""

import asyncio
import hashlib
from itertools import combinations

import numpy as np
import pytest

from memory import Network, horizontal, key_of, looks_uniform, options, vertical
from veilmine.crypto.curve import Scalar, hash_to_curve
from veilmine.crypto.numbers import from_lines, unpack, unsqueeze
from veilmine.protocols import adder, discovery, linking, transfers
from veilmine.protocols.channel import COORDINATOR
from veilmine.protocols.gate import receive_report, slot_width
from veilmine.protocols.seat import Seat
from veilmine.protocols.secure_sum import SecureSum
from veilmine.wire import protocol_pb2 as wire

PADDED_KINDS = wire.CORRECTIONS, wire.CORRELATIONS, wire.GARBLED_GATES, wire.MASKED_BITS, wire.MASKED_SHARES
COUNT, BOUND = 4000, 2**14 - 1
WIDTH = slot_width(BOUND)


def ciphertexts(network, member, sender, key):
    data = np.frombuffer(network.received(member, wire.CIPHERTEXTS, sender), dtype=np.uint8)
    return from_lines(data.reshape(-1, key.public.ciphertext_bytes))


def slots_of(key, some, width):
    return unpack(key.decrypt(some), width, key.public.slots(width))


def low_bytes(shares):
    return shares.astype(np.uint8).tobytes()


@pytest.fixture(scope="module")
def summed():
    """Four sites that each count 5 for every candidate, against a threshold that half of them pass."""
    network = Network(4)
    counts = np.full(COUNT, 5)

    async def site(gate):
        shares = await SecureSum(gate.seat)(counts + (gate.seat.me == 3) * (np.arange(COUNT) % 2), BOUND)
        await gate.report(shares, gate.public(21, BOUND), 0)
        return shares

    *shares, _ = network.run(site, lambda end: receive_report(end, COUNT, BOUND, 0))
    return network, shares


def test_each_gatekeepers_share_looks_uniform(summed):
    _, (first, second, *_) = summed
    assert looks_uniform(first.astype("<u2").tobytes())
    assert looks_uniform(second.astype("<u2").tobytes())


def test_colluding_gatekeepers_cannot_read_one_sites_counts(summed):
    network, key = summed[0], key_of(0)
    third, fourth = (ciphertexts(network, 1, site, key) for site in (2, 3))
    assert looks_uniform(low_bytes(slots_of(key, third, WIDTH)[:COUNT]))
    assert set(slots_of(key, key.public.add(third, fourth), WIDTH)[:COUNT]) == {20, 22}


def test_colluding_gatekeepers_cannot_read_one_sites_plain_shares():
    network, like = Network(4), np.zeros(COUNT, dtype=np.uint64)

    async def site(gate):
        if gate.seat.me == 0:
            return [gate.seat.streams[peer].words(COUNT) for peer in (2, 3)]
        await gate.gather(np.full(COUNT, 5), BOUND)

    known, *_ = network.run(site)
    sent = [
        unsqueeze(np.frombuffer(network.received(1, wire.MASKED_SHARES, s), np.uint8), WIDTH, like)
        for s in (2, 3)
    ]
    assert looks_uniform(low_bytes(sent[0] + known[0]))
    assert looks_uniform(low_bytes(sent[0] + sent[1]))
    assert set((sum(sent) + sum(known)) % 2**WIDTH) == {20}


def bare_gate(count):
    network = Network(2)
    network.run(lambda gate: gate.reaches(np.full(count, 10, dtype=np.uint64), gate.public(21, BOUND)))
    return network


def test_the_gates_wires_look_uniform_even_on_bare_counts():
    network = bare_gate(3 * COUNT)
    assert looks_uniform(network.received(0, wire.MASKED_BITS))
    assert looks_uniform(network.received(1, wire.MASKED_BITS))
    assert looks_uniform(network.received(0, wire.CORRECTIONS))


def test_a_garbled_gate_shows_neither_side_the_others_bits_or_a_carry(monkeypatch):
    seen, evaluate = {}, adder.evaluate_carries

    def recording(bits, keys, tables, pads):
        seen.update(keys=keys, carries=evaluate(bits, keys, tables, pads))
        return seen["carries"]

    monkeypatch.setattr(adder, "evaluate_carries", recording)
    network = bare_gate(COUNT)
    tables = network.received(1, wire.GARBLED_GATES)
    assert looks_uniform(tables) and looks_uniform(network.received(0, wire.CORRECTIONS))
    assert looks_uniform(np.packbits(seen["carries"]).tobytes())
    # Were a gate's two hashes the same, its rows would differ by Δ or by nothing.
    rows = np.frombuffer(tables, np.uint64).reshape(WIDTH - 1, 2, -1)
    assert looks_uniform((rows[0, 0] ^ rows[0, 1]).tobytes())


def test_sites_open_one_bit_for_each_candidate_and_no_more(summed):
    network, _ = summed
    assert [len(network.received(site, wire.OPENED_BITS)) for site in range(4)] == [0, COUNT // 8, 0, 0]
    assert {message.kind for _, message in network.views[2] if isinstance(message, wire.Block)} == {
        wire.SEED,
        wire.VERDICTS,
    }


def test_the_coordinator_gets_the_frequent_counts_only(summed):
    network, _ = summed
    one, other = (
        np.frombuffer(network.received(COORDINATOR, wire.COUNT_SHARES, g), np.uint8) for g in (0, 1)
    )
    assert looks_uniform(one.tobytes())
    # Neither an infrequent count nor the carry bit: only the frequent half's excess, which is 0.
    assert (one ^ other).tolist() == [0] * ((WIDTH - 2) * COUNT // 2 // 8)


def test_the_coordinator_never_gets_a_gatekeepers_own_shares(monkeypatch):
    own, add = {}, adder.Adder.add

    async def recording(self, mine):
        own[self._is_first] = await add(self, mine)
        return own[self._is_first]

    monkeypatch.setattr(adder.Adder, "add", recording)
    network = Network(2)
    shares = np.full(COUNT, 10, dtype=np.uint64)
    network.run(
        lambda g: g.report(shares, g.public(1, BOUND), 0), lambda end: receive_report(end, COUNT, BOUND, 0)
    )
    sent = np.frombuffer(network.received(COORDINATOR, wire.COUNT_SHARES, 1), np.uint8)
    assert looks_uniform((sent ^ own[False][1:-1].ravel()).tobytes())


def hospital(common, rare_name, rare):
    return [["cough", "fever"]] * common + [[rare_name]] * rare + [["cough"]] * (20 - common - rare)


@pytest.fixture
def one_salt(monkeypatch):
    """Under about one salt in 4,000, the two frequent names share a prefix, and a round is shorter."""
    monkeypatch.setattr(Seat, "common_salt", lambda _: asyncio.sleep(0, bytes(16)))


@pytest.mark.usefixtures("one_salt")
def test_views_do_not_depend_on_local_counts_or_rare_items():
    """Two worlds with the same joint result: only random bytes may differ between what members see."""
    worlds = [
        [hospital(12, "Kuru", 3), hospital(3, "Kuru", 2), hospital(9, "Kuru", 1)],
        [hospital(1, "Fibrodysplasia", 0), hospital(14, "Yaws", 6), hospital(9, "Pinta", 0)],
    ]
    one, other = (horizontal(parts, options("0.3")) for parts in worlds)
    assert one.result.names == ("cough", "fever")
    for member in (0, 1, 2, COORDINATOR):
        assert one.network.shape(member) == other.network.shape(member)
        for name in (b"Fibrodysplasia", b"fibrodysplasia", b"Pinta", b"pinta"):
            assert name not in other.network.everything(member)
    for member in (0, 1, 2):
        assert not [message for _, message in one.network.views[member] if isinstance(message, wire.Names)]
        assert np.unpackbits(np.frombuffer(one.network.received(member, wire.VERDICTS), np.uint8)).sum() == (
            np.unpackbits(np.frombuffer(other.network.received(member, wire.VERDICTS), np.uint8)).sum()
        )


def test_rare_items_cannot_pass_a_prefix_together():
    """Every prefix has some of these items under it, and their sum would pass."""
    parts = [[[f"rare{n}" for n in range(20_000)]], [["x"]] * 2, [[]] * 2]
    study = horizontal(parts, options("0.8"), shares=True)
    assert not any(study.network.received(2, wire.VERDICTS))


def test_rare_items_cannot_pass_a_digit_together_under_a_frequent_items_prefix(monkeypatch):
    """The frequent item's tail is all zeros, and that of each rare one has a 3 in its first digit."""
    tails = {b"cough": 0} | {b"rare%d" % n: 3 << 28 | n for n in range(9)}
    monkeypatch.setattr(discovery, "_hash", lambda _, key: 12345 << 30 | tails[key])

    def verdicts(rare):
        parts = [[["cough"]] * 5, [rare], [["cough"]]]
        return horizontal(parts, options("0.8"), shares=True).network.received(2, wire.VERDICTS)

    assert verdicts([f"rare{n}" for n in range(9)]) == verdicts([])


@pytest.mark.usefixtures("one_salt")
def test_sites_never_learn_how_many_rows_were_withheld():
    parts = [hospital(12, "a", 0), hospital(3, "a", 0), hospital(9, "a", 0)[:15]]
    network = horizontal(parts, options("0.3"), withheld=5).network
    assert [network.received(site, wire.SIZES) for site in range(3)] == [b""] * 3
    assert network.shape(1) == horizontal(
        [*parts[:2], parts[2][:12]], options("0.3"), withheld=8
    ).network.shape(1)


def patients(sites, shared_first):
    """Each site has 300 patients, of whom 200 are shared: its first 200, or its last."""
    common = [f"patient-{number}" for number in range(200)]
    lists = [[f"only-{site}-{number}" for number in range(100)] for site in range(sites)]
    for pair in combinations(range(sites), 2) if sites > 2 else ():
        for site in pair:
            lists[site] = [f"only-{pair}-{number}" for number in range(50)] + lists[site][:50]
    return [
        {
            name: [f"column{site}=yes", f"secret{site}={name}"]
            for name in (common + own if shared_first else own + common)
        }
        for site, own in enumerate(lists)
    ]


@pytest.fixture(scope="module", params=[2, 3])
def linked(request):
    """A vertical study, with each site's scalars and row-wise shares recorded as well as its messages."""
    rings, shares, tables = {}, {}, patients(request.param, shared_first=True)
    start, send, choose = (
        linking._Ring.__init__,
        transfers.SendingEnd.multiply,
        transfers.ChoosingEnd.multiply,
    )

    def record_ring(self, seat, sizes):
        start(self, seat, sizes)
        rings[seat.me] = self

    def recording(multiply):
        async def record(self, *arguments):
            result = await multiply(self, *arguments)
            # Widening draws random bits by the same call, with one value for each transfer.
            if arguments[1].sizes.tolist() != [1] * 10:
                shares.setdefault((self._channel.me, self._peer), []).append(result.copy())
            return result

        return record

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(linking._Ring, "__init__", record_ring)
        patch.setattr(transfers.SendingEnd, "multiply", recording(send))
        patch.setattr(transfers.ChoosingEnd, "multiply", recording(choose))
        return vertical(tables, options("0.5")).network, tables, rings, shares


def points(network, member):
    """Each list of points that a member received."""
    blocks = [m.data for _, m in network.views[member] if isinstance(m, wire.Block) and m.kind == wire.POINTS]
    return [np.frombuffer(data, dtype="V32").tolist() for data in blocks]


def salt_of(network):
    return network.received(1, wire.SEED, 0)[16:32]


def test_no_view_holds_an_identifier_its_hash_or_a_rare_value(linked):
    network, tables, _, _ = linked
    names = sorted({name for table in tables for name in table})
    hashes = {
        *hash_to_curve(salt_of(network), names),
        *(hashlib.sha256(name.encode()).digest() for name in names),
    }
    for member in (*range(network.sites), COORDINATOR):
        view = network.everything(member)
        assert b"patient-" not in view and b"only-" not in view and b"secret" not in view
        assert not hashes & {point for received in points(network, member) for point in received}
    assert not any(network.received(site, wire.COUNT_SHARES) for site in range(network.sites))


def test_no_coalition_can_tell_which_of_its_patients_the_honest_site_has(linked):
    """The coalition tries all its scalars on all it received. Only whole lists of its own may match."""
    network, tables, rings, _ = linked
    for honest in range(network.sites):
        coalition = [site for site in range(network.sites) if site != honest]
        scalars = [scalar for site in coalition for scalar in (rings[site].first, rings[site].second)]
        products = [Scalar(1)]
        for scalar in scalars:
            products += [product * scalar for product in products]
        lists = [received for site in coalition for received in points(network, site)]
        for site in coalition:
            names = list(tables[site])
            order = np.argsort(rings[site].first.blind(hash_to_curve(salt_of(network), names)))
            is_shared = np.array([names[row] in tables[honest] for row in order])
            own_sized = [received for received in lists if len(received) == len(names)]
            for received in own_sized:
                for blinded in (product.blind(received[:60]) for product in products):
                    for other in own_sized:
                        matches = np.isin(np.array(blinded, dtype="S32"), np.array(other, dtype="S32"))
                        assert (matches != is_shared[:60]).any()


def test_the_common_order_keeps_no_trace_of_the_merge(linked):
    """The first site knows which points it merged. The order that it gets back must not follow that one."""
    network, _, rings, _ = linked
    sent, final = points(network, 1)[-1 if network.sites == 2 else -2], points(network, 0)[-1]
    for site in range(1, network.sites):
        sent = rings[site].second.blind(sent)
    assert set(sent) == set(final)
    assert sum(a == b for a, b in zip(sent, final, strict=True)) < 15


def test_views_are_alike_whichever_patients_are_shared(linked):
    network = linked[0]
    other = vertical(patients(network.sites, shared_first=False), options("0.5")).network
    for member in (*range(network.sites), COORDINATOR):
        assert network.shape(member) == other.shape(member)
        for kind in PADDED_KINDS:
            assert len(data := network.received(member, kind)) < 1280 or looks_uniform(data)


def test_row_wise_values_stay_secret(linked):
    network, _, _, shares = linked
    if network.sites == 2:
        key, rows = key_of(0), ciphertexts(network, 1, 0, key_of(0))[128:]
        assert len(set(rows)) == len(rows) == 400
        # The first few replies are those of the base transfers.
        replies = ciphertexts(network, 0, 1, key)[9:]
        assert len(set(slots_of(key, replies, slot_width(200)))) > 300
        # Modulo N a ciphertext is its blinding alone. Two replies here are products of the very same rows.
        assert len({reply % key.public.n for reply in replies}) == len(replies)
        return
    # What each site holds of the row-wise product once the last has joined. All three add up to its bits.
    held = [
        np.concatenate([block.ravel() for block in shares[link]]) for link in [(0, 2), (1, 2), (2, 0), (2, 1)]
    ]
    held = [held[0], held[1], held[2] + held[3]]
    assert set(sum(held) % 256) == {0, 1}
    for one, other in combinations(held, 2):
        assert looks_uniform(low_bytes(one + other))
