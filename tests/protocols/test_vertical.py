import random

import numpy as np
import pytest

import naive
from memory import Network, joined, options, vertical
from veilmine.crypto import paillier
from veilmine.protocols import encrypted_rows, linking, scalar_product, share_chain, transfers
from veilmine.protocols.joint import Precision
from veilmine.wire.protocol_pb2 import CORRELATIONS, SLOTS


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    """So that these few rows fall on both sides of every boundary."""
    monkeypatch.setattr(scalar_product, "_ROWS_A_MESSAGE", 64)
    monkeypatch.setattr(scalar_product, "_ROWS_A_TASK", 24)
    monkeypatch.setattr(encrypted_rows, "_ROWS_A_TASK", 32)
    monkeypatch.setattr(encrypted_rows, "_PARTS_A_TASK", 3)
    monkeypatch.setattr(share_chain, "_NARROW", 5)
    monkeypatch.setattr(share_chain, "_RUN", 16)
    monkeypatch.setattr(share_chain, "_SUMS_AT_ONCE", 400)
    monkeypatch.setattr(share_chain, "_VALUES_AT_ONCE", 1 << 14)
    monkeypatch.setattr(share_chain, "_CANDIDATES_AT_ONCE", 100)
    monkeypatch.setattr(transfers, "_WORDS_AT_ONCE", 16)
    monkeypatch.setattr(transfers, "_BLOCKS_IN_CACHE", 512)
    monkeypatch.setattr(linking, "_POINTS_A_TASK", 32)
    monkeypatch.setattr(linking, "_POINTS_A_REPORT", 64)


def random_tables(seed, sites, union, shared, items=3):
    draw, tables = random.Random(seed), []
    lacking = {patient: draw.randrange(sites) for patient in range(shared, union)}
    for site in range(sites):
        patients = [p for p in draw.sample(range(union), union) if lacking.get(p) != site]
        chances = {f"s{site}={item}": draw.uniform(0.3, 0.95) for item in range(items)}
        tables.append(
            {f"id{p}": [i for i, chance in chances.items() if draw.random() < chance] for p in patients}
        )
    return tables


@pytest.mark.parametrize(
    ("sites", "union", "shared"),
    [
        (2, 63, 63),
        (2, 64, 30),
        (2, 65, 1),
        (2, 129, 100),
        (2, 20, 0),
        (3, 63, 40),
        (3, 65, 65),
        (3, 9, 0),
        (4, 64, 50),
    ],
)
def test_the_result_is_that_of_the_joined_rows(sites, union, shared):
    tables = random_tables(union, sites, union, shared)
    study = vertical(tables, options("0.2"))
    assert study.result.rows == shared
    assert naive.as_dict(study.result) == naive.frequent_itemsets(joined(tables), "0.2")
    by_paillier = any(study.network.received(site, SLOTS) for site in range(sites))
    assert by_paillier == (sites == 2)


def test_itemsets_that_need_several_passes(monkeypatch):
    monkeypatch.setattr(paillier, "slots_in", lambda *_: 6)
    tables = random_tables(3, 2, 50, 30, items=5)
    study = vertical(tables, options("0.3"))
    assert naive.as_dict(study.result) == naive.frequent_itemsets(joined(tables), "0.3")
    slots = np.frombuffer(study.network.received(0, SLOTS) + study.network.received(1, SLOTS), "<i4")
    assert slots.max() >= 6


def test_two_sites_with_too_much_to_encrypt_use_the_chain(monkeypatch):
    monkeypatch.setattr(scalar_product, "_MOST_PASSES", 0)
    tables = random_tables(4, 2, 40, 30)
    study = vertical(tables, options("0.2"))
    assert naive.as_dict(study.result) == naive.frequent_itemsets(joined(tables), "0.2")
    assert study.network.received(1, CORRELATIONS)


def test_many_items_of_which_few_are_frequent():
    tables = [
        {str(p): [f"x={p}", f"y={p % 20}", "z=1"] for p in range(60)},
        {str(p): [f"w={p % 2}"] for p in range(60)},
    ]
    assert naive.as_dict(vertical(tables, options("0.05")).result) == naive.frequent_itemsets(
        joined(tables), "0.05"
    )


@pytest.mark.parametrize("sites", [2, 3])
def test_after_hiding_the_threshold_follows_the_rows_that_are_left(sites):
    tables, withheld = random_tables(5, sites, 80, 70), {f"id{p}" for p in range(0, 80, 2)}
    study = vertical(tables, options("0.2"), withheld=withheld)
    assert study.result.rows == 35
    assert naive.as_dict(study.result) == naive.frequent_itemsets(joined(tables, withheld), "0.2")


@pytest.mark.parametrize("sites", [2, 3])
def test_without_counts_the_gate_finds_the_same_rules(sites):
    async def script(run):
        await run.mine()
        return await run.strong_rules(options("0.25", "0.75"))

    tables = random_tables(6, sites, 50, 40)
    _, rules = vertical(tables, options("0.2"), precision=Precision.NONE, script=script).result
    names = rules.itemsets.names_of
    found = {
        (frozenset(names(a)), frozenset(names(c)))
        for a, c in zip(rules.antecedent, rules.consequent, strict=True)
    }
    assert found == set(naive.strong_rules(joined(tables), "0.25", "0.75"))
    assert set(rules.itemsets.counts) == {8}


def test_every_site_puts_a_patient_in_the_same_place():
    tables = random_tables(7, 3, 70, 20)
    linkages = Network(3).run(
        lambda gate: linking.link(gate.seat, list(tables[gate.seat.me]), lambda *_: None)
    )
    places = {
        pair
        for table, own in zip(tables, linkages, strict=True)
        for pair in zip(table, own.positions, strict=True)
    }
    assert sorted(position for _, position in places) == list(range(70))
