import asyncio
from dataclasses import fields

import pandas as pd
import polars as pl
import pytest
from mlxtend.frequent_patterns import apriori
from mlxtend.preprocessing import TransactionEncoder

import naive
import veilmine
from veilmine.api.keywords import HidingKeywords
from veilmine.data.options import InputOptions
from veilmine.hiding.options import HidingOptions
from veilmine.mining.options import MiningOptions
from veilmine.records.options import AnonymityOptions

BASKETS = [["A", "B"]] * 7 + [["C"]] * 9 + [["A", "C"]] * 4 + [[]] * 5
TABLE = {"x": ["a"] * 14 + ["b"] * 6, "y": [4] * 12 + [5] * 8}
THRESHOLDS = {"min_support": 0.28, "min_confidence": "60%"}


def counts(result):
    return {
        frozenset(items.split(" & ")): count for items, count in result.itemsets["items", "count"].iter_rows()
    }


def test_a_float_threshold_means_its_decimal():
    assert counts(veilmine.mine(BASKETS, **THRESHOLDS)) == naive.frequent_itemsets(BASKETS, "0.28")


def test_paths_and_both_kinds_of_frame_agree(tmp_path):
    pl.DataFrame(TABLE).write_csv(path := tmp_path / "table.csv")
    expected = naive.frequent_itemsets(
        [[f"x={x}", f"y={y}"] for x, y in zip(*TABLE.values(), strict=True)], "0.28"
    )
    for data in (path, str(path), pl.DataFrame(TABLE), pd.DataFrame(TABLE)):
        assert counts(veilmine.mine(data, out=tmp_path / "out", **THRESHOLDS)) == expected
    assert (tmp_path / "out" / "report.html").exists()


def test_mlxtends_frames_go_in_and_come_out():
    encoder = TransactionEncoder().fit(BASKETS)
    one_hot = pd.DataFrame(encoder.transform(BASKETS), columns=encoder.columns_)
    theirs, ours = (
        apriori(one_hot, 0.25, use_colnames=True),
        veilmine.mine(one_hot, **THRESHOLDS).mlxtend_itemsets(),
    )
    assert dict(zip(ours.itemsets, ours.support, strict=True)) == dict(
        zip(theirs.itemsets, theirs.support, strict=True)
    )


# By either route, the table can keep only 2 of the rule's 12 rows.
@pytest.mark.parametrize(
    ("data", "rule", "rows"), [(BASKETS[:20], "A => B", 20), (pd.DataFrame(TABLE), "x=a => y=4", 10)]
)
def test_what_hide_gives_passes_verify(data, rule, rows):
    assert veilmine.verify([data], rule, **THRESHOLDS).failure
    (frame,) = veilmine.hide(data, rule, seed=1, **THRESHOLDS).release.values()
    assert veilmine.verify([frame], rule, **THRESHOLDS).failure is None
    assert frame.height == rows


def test_simulate_takes_data_in_memory_even_in_a_notebook():
    async def cell():
        return veilmine.simulate(
            {"north": BASKETS[::2], "south": BASKETS[1::2]}, "A => B", key_bits=2048, **THRESHOLDS
        )

    result = asyncio.run(cell())
    assert counts(result) == naive.frequent_itemsets(BASKETS, "0.28")
    assert list(result.release) == ["north.csv", "south.csv"]
    released = [basket for frame in result.release.values() for basket in frame["items"].to_list()]
    assert len(released) == 25
    assert (frozenset("A"), frozenset("B")) not in naive.strong_rules(released, "0.266", "0.57")


@pytest.mark.parametrize(
    ("keywords", "error", "words"),
    [
        ({"min_support": 5}, veilmine.InputError, "at most 1"),
        ({"rank_by": "luck"}, veilmine.InputError, "rank_by"),
        ({"colums": ["x"]}, TypeError, "colums"),
        ({"schema": "nowhere.toml"}, veilmine.InputError, "nowhere.toml"),
    ],
)
def test_a_mistake_names_its_cause(keywords, error, words):
    with pytest.raises(error, match=words):
        veilmine.mine(BASKETS, **THRESHOLDS | keywords)


def test_anonymize_and_hide_give_classes_of_k(tmp_path):
    people = pl.DataFrame({"age": range(20, 60), "x": ["a", "b"] * 20, "y": ["c", "d"] * 20})
    anonymity = {"quasi_identifiers": "age", "k": 5}
    (alone,) = veilmine.anonymize(people, **anonymity).release.values()
    (ages := tmp_path / "age.csv").write_text("".join(f"{age};{age // 10}0s;*\n" for age in range(20, 60)))
    anonymity["hierarchies"] = [ages]
    (both,) = veilmine.hide(
        people, "x=a => y=c", columns=["age", "x", "y"], **anonymity, **THRESHOLDS
    ).release.values()
    assert (alone.columns, alone.height, alone["age"].value_counts()["count"].min()) == (["age"], 40, 5)
    assert both["age"].value_counts()["count"].min() >= 5
    assert both.filter(x="a").height < 0.266 * both.height


def test_perturbed_baskets_are_reconstructed(tmp_path):
    veilmine.perturb(BASKETS * 400, "mask", out=tmp_path, seed=0, keep=0.95)
    folder = tmp_path / "release" / "data"
    found = veilmine.reconstruct(
        folder / "data.csv", folder / "parameters.json", min_support=0.2, min_confidence=0.5
    )
    assert counts(found) == pytest.approx(naive.frequent_itemsets(BASKETS * 400, "0.2"), rel=0.05)


def test_every_option_is_a_keyword():
    options = {
        field.name
        for kind in (MiningOptions, InputOptions, HidingOptions, AnonymityOptions)
        for field in fields(kind)
    }
    assert HidingKeywords.__annotations__.keys() == options - {"sensitive"}


def test_released_baskets_keep_their_order_and_those_with_no_item(tmp_path):
    (path := tmp_path / "in.dat").write_text("b a\n?\nc\n?\n" + "d\n" * 9)
    hidden = veilmine.hide(path, "a => b", min_support=0.5, min_confidence=0.5, missing="?")
    assert hidden.release["in.dat"]["items"].to_list() == [["a", "b"], [], ["c"], [], *[["d"]] * 9]
