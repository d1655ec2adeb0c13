import asyncio
import random

import pytest

import naive
from memory import horizontal, options
from veilmine.errors import LimitError, MemberError
from veilmine.protocols import discovery
from veilmine.protocols.joint import Precision
from veilmine.protocols.journal import Journal


def random_parts(seed, sites, rows=90):
    draw = random.Random(seed)
    chances = {item: draw.random() for item in ["a", "B", "c=1", "Größe=é", "e & f", "7", "007"]}
    baskets = [[item for item, chance in chances.items() if draw.random() < chance] for _ in range(rows)]
    # Very uneven, and often empty.
    homes = draw.choices(range(sites), [draw.random() ** 6 for _ in range(sites)], k=rows)
    return [[b for b, home in zip(baskets, homes, strict=True) if home == site] for site in range(sites)]


def pooled(parts):
    return [basket for part in parts for basket in part]


def rule_set(rules):
    names = rules.itemsets.names_of
    return {
        (frozenset(names(a)), frozenset(names(c)))
        for a, c in zip(rules.antecedent, rules.consequent, strict=True)
    }


@pytest.mark.parametrize("sites", range(2, 11))
def test_the_result_is_that_of_the_pooled_rows(sites):
    parts, support = random_parts(sites, sites), random.Random(sites).choice(["0.02", "0.1", "0.3"])
    study = horizontal(parts, options(support), shares=sites in (4, 7, 9))
    expected = naive.frequent_itemsets(pooled(parts), support)
    assert naive.as_dict(study.result) == expected
    assert all(naive.as_dict(lattice).keys() == expected.keys() for lattice in study.site_results)


def test_a_count_exactly_at_the_threshold_is_frequent():
    study = horizontal([["AB"] * 3 + ["C"] * 9, ["AB"] * 4, ["C"] * 9], options("0.28"))
    assert naive.as_dict(study.result)[frozenset("AB")] == 7


@pytest.mark.parametrize("parts", [[[], []], [["a"], ["b"], ["c"]]])
def test_nothing_to_find(parts):
    assert len(horizontal(parts, options("0.9")).result) == 0


def test_spellings_that_differ_in_case_are_one_item():
    study = horizontal([[["Sex=Male"]] * 3, [["sex=MALE"]], [["Sex=Male"]] * 2], options("0.5"))
    assert naive.as_dict(study.result) == {frozenset(["Sex=Male"]): 6}


@pytest.mark.parametrize("capitalised", [10, 30])
def test_the_spelling_does_not_tell_who_holds_most(capitalised):
    parts = [[["Flu"]] * capitalised, [["flu"]] * (40 - capitalised)]
    assert horizontal(parts, options("0.625")).result.names == ("flu",)


def test_after_hiding_the_threshold_follows_the_rows_that_are_left():
    parts = random_parts(1, 3)
    study = horizontal(parts, options("0.1"), withheld=61)
    assert (study.result.rows, naive.as_dict(study.result)) == (
        90,
        naive.frequent_itemsets(pooled(parts), "0.1"),
    )
    assert [lattice.rows for lattice in study.site_results] == [151] * 3


@pytest.mark.parametrize("withheld", [None, 9])
def test_with_rounded_counts_the_gate_still_decides_ties_exactly(withheld):
    # Many of these rules have a confidence of exactly a half.
    baskets = [[item for bit, item in enumerate("abcd") if row >> bit & 1] for row in range(16)] * 5 + [["a"]]

    async def script(run):
        await run.mine()
        return await run.strong_rules(options("0.1", "0.5", max_consequent=2))

    parts = [baskets[:7], baskets[7:60], baskets[60:]]
    study = horizontal(parts, options("0.05"), precision=Precision.ROUNDED, withheld=withheld, script=script)
    expected = set(naive.strong_rules(baskets, "0.1", "0.5", 2))
    assert all(rule_set(rules) == expected for _, rules in [*study.site_results, study.result])
    rounded, exact = naive.as_dict(study.result[1].itemsets), naive.frequent_itemsets(baskets, "0.05")
    assert len({count % 16 for count in rounded.values()}) == 1
    assert all(0 <= exact[itemset] - count <= 16 for itemset, count in rounded.items())


def test_a_blow_up_stops():
    with pytest.raises(LimitError, match="--ignore-value"):
        horizontal([[list(map(str, range(40)))]] * 2, options("1"))


def test_a_journal_replays_what_all_finished_and_refuses_a_changed_step():
    def giving(value):
        return lambda: asyncio.sleep(0, value)

    async def resume(steps, second):
        journal = Journal(steps, agreed=1)
        return [await journal.step(giving(value)) for value in ("never computed", second, [3])]

    steps = [[1], [2]]
    assert asyncio.run(resume(steps, [2])) == steps == [[1], [2], [3]]
    with pytest.raises(MemberError, match="different result"):
        asyncio.run(resume(steps, [9]))


def test_items_whose_hashes_share_a_long_prefix_are_told_apart(monkeypatch):
    """Two frequent items and a rare one, alike in their first thirty bits."""
    tails = {b"a": 0, b"b": 0b01_10_00_11, b"rare": 0b01_00_00_00}
    monkeypatch.setattr(discovery, "_hash", lambda _, key: 12345 << 30 | tails[key])
    parts = [[["a", "b"]] * 3, [["a"], ["b"], ["rare"], ["rare"]], [["b"]]]
    assert naive.as_dict(horizontal(parts, options("0.5")).result) == {frozenset("a"): 4, frozenset("b"): 5}


def test_items_whose_digits_spell_too_many_mixtures_are_still_found(monkeypatch):
    tails = {b"a": 0, b"b": 2**30 // 3, b"c": 2**30 - 1}
    monkeypatch.setattr(discovery, "_hash", lambda _, key: 12345 << 30 | tails[key])
    monkeypatch.setattr(discovery, "MAX_ITEMS", 100)
    study = horizontal([[["a"], ["b"], ["c"]]] * 2, options("0.3"))
    assert study.result.names == ("a", "b", "c")
