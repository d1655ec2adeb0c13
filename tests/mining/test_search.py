import csv
import gzip
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import naive
from veilmine.data import dataset
from veilmine.data.dataset import Dataset
from veilmine.data.options import Format, InputOptions
from veilmine.data.read import read
from veilmine.errors import LimitError
from veilmine.mining import counting
from veilmine.mining.counting import LocalCounter, mine
from veilmine.mining.options import MiningOptions
from veilmine.mining.preview import CONFIDENCES, ladder
from veilmine.mining.rules import generate_rules
from veilmine.mining.scope import Scope
from veilmine.mining.search import Search

some_baskets = st.lists(st.lists(st.sampled_from("abcdefg"), max_size=7), min_size=5, max_size=40)
some_items = st.lists(st.sampled_from("abcdefg"), max_size=4, unique=True).map(tuple)


def options(support, confidence="0.5", **more):
    return MiningOptions(Fraction(support), Fraction(confidence), **more)


def drive_by_verdicts(data, chosen, asked):
    """As a secure study does. `asked` gains the size of each batch."""
    search, counter = Search(data.names, chosen), LocalCounter(data)
    for batch in search:
        asked.append(len(batch.candidates))
        batch.answer(counter.count(batch.candidates) >= chosen.min_count(data.rows))
    return search.lattice()


def baskets_file(path):
    return read(path, InputOptions(format=Format.BASKETS)).dataset


def test_reference_answers(public_data):
    with (public_data.parent / "reference" / "baskets.csv").open() as file:
        lines = list(csv.DictReader(file))
    assert len(lines) > 20
    files = {name: baskets_file(public_data / name) for name in {line["data"] for line in lines}}
    for line in lines:
        data, chosen = files[line["data"]], options(line["min_support"], line["min_confidence"])
        itemsets = mine(data, chosen)
        found = {
            "rows": data.rows,
            "min_count": chosen.min_count(data.rows),
            "itemsets": len(itemsets),
            "sum_of_counts": itemsets.counts.sum(),
            "candidates": itemsets.candidates,
            "rules": len(generate_rules(itemsets, chosen)),
        }
        if int(line["rules_any_consequent"]) < 1_000_000:
            widest = options(line["min_support"], line["min_confidence"], max_consequent=99)
            found["rules_any_consequent"] = len(generate_rules(itemsets, widest))
        assert found == {name: int(line[name]) for name in found}, line


@pytest.mark.parametrize(
    ("file", "chosen", "rules"),
    [
        ("groceries.csv", options("0.001", "0.5"), 5668),
        ("groceries.csv", options("0.006", "0.25"), 463),
        ("adult_baskets.csv.gz", options("0.01", "0.6", max_length=10), 276_437),
    ],
)
def test_the_counts_that_arules_prints(public_data, file, chosen, rules):
    assert len(generate_rules(mine(baskets_file(public_data / "baskets" / file), chosen), chosen)) == rules


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize(("rows", "items", "share"), [(33_001, 9, 0.6), (33_001, 150, 0.01), (64, 9, 0.6)])
def test_both_counters_agree_with_a_boolean_table(monkeypatch, compiled, rows, items, share):
    for module in (counting, dataset):
        monkeypatch.setattr(module, "COMPILED_ABOVE", -1 if compiled else float("inf"))
    monkeypatch.setattr(counting, "_WORDS_BETWEEN_REPORTS", 20_000)
    random = np.random.default_rng(rows + items)
    table = random.random((rows, items)) < share
    counter = LocalCounter(Dataset.from_pairs([str(item) for item in range(items)], rows, *table.nonzero()))
    pairs = np.column_stack(np.triu_indices(items - 2, 1)) + 1
    together = table.T.astype(np.float32) @ table
    assert counter.count(pairs).tolist() == together[pairs[:, 0], pairs[:, 1]].tolist()
    for length in (3, 5):
        lines = np.unique(np.sort(random.random((60, items)).argsort()[:, :length]), axis=0)
        assert counter.count(lines).tolist() == table[:, lines].all(axis=2).sum(axis=0).tolist()


@given(some_baskets, some_items, some_items, some_items, st.integers(1, 2), st.sampled_from([None, 3]))
def test_a_focused_search_finds_what_its_rules_need(baskets, left, right, excluded, width, cap):
    chosen = options(
        "0.1",
        antecedent=left,
        consequent=right,
        exclude=excluded[:1],
        focus=True,
        max_consequent=width,
        max_length=cap,
    )
    leading, following = set(left or "abcdefg"), set(right or "abcdefg")
    frequent = naive.frequent_itemsets(baskets, "0.1")
    useful = [
        items
        for items in frequent
        if items <= (leading | following) - set(excluded[:1]) and len(items) <= (cap or 7)
        if items & following and len(items - leading) <= width
    ]
    expected = {items: count for items, count in frequent.items() if any(items <= whole for whole in useful)}
    data = Dataset.from_baskets(baskets)
    scope, focused, wide = Scope(data.names, chosen), mine(data, chosen), mine(data, chosen.less(Fraction(0)))
    assert naive.as_dict(scope.restrict(focused)) == naive.as_dict(scope.restrict(wide)) == expected
    asked = []
    lattice = drive_by_verdicts(data, chosen, asked)
    assert {frozenset(lattice.names_of(i)) for i in range(len(lattice))} == set(naive.as_dict(focused))
    assert 0 not in asked
    assert sum(asked) == lattice.candidates <= wide.candidates


def test_focusing_on_a_rare_outcome_saves_most_candidates():
    random = np.random.default_rng(0)
    shares = np.append(np.full(12, 0.6), 0.06)
    data = Dataset.from_pairs(list("abcdefghijklz"), 2000, *(random.random((2000, 13)) < shares).nonzero())
    wide, focused = (mine(data, options("0.02", consequent=("z",), focus=on)) for on in (False, True))
    assert naive.as_dict(wide) == naive.as_dict(mine(data, options("0.02")))
    assert focused.candidates * 5 < wide.candidates


@pytest.mark.parametrize("length", [26, 40, 200, 1000])
@pytest.mark.parametrize("more", [{}, {"consequent": ("7",), "focus": True}])
def test_two_long_equal_baskets_are_refused_after_few_candidates(length, more):
    asked = []
    with pytest.raises(LimitError, match="--ignore-value"):
        drive_by_verdicts(Dataset.from_baskets([map(str, range(length))] * 2), options("0.5", **more), asked)
    assert sum(asked) < 100_000


def test_all_diabetes_columns_blow_up_until_no_and_none_are_ignored(public_data):
    path, asked = public_data / "health" / "diabetes130" / "diabetic_data.csv.gz", []
    with gzip.open(path, "rt") as file:
        columns = tuple(next(csv.reader(file))[2:])
    data = read(path, InputOptions(columns=columns, missing=("?",))).dataset
    with pytest.raises(LimitError, match="--ignore-value No"):
        drive_by_verdicts(data, options("0.1"), asked)
    assert sum(asked) < 100_000
    informative = np.array([not name.endswith(("=No", "=None")) for name in data.names])
    plain = data.keep_entries(informative[data.entries])
    assert len(mine(plain, options("0.1"))) == 3084


def test_the_preview_counts_what_mining_would_find():
    baskets = [set(row) for row in np.random.default_rng(0).choice(list("abcdef"), (60, 3)).tolist()]
    rungs = list(ladder(Dataset.from_baskets(baskets), options("1")))
    assert [rung.min_count for rung in rungs[-2:]] == [2, 1]
    for rung in rungs:
        assert rung.itemsets == len(naive.frequent_itemsets(baskets, rung.min_support))
        assert rung.rules == tuple(len(naive.strong_rules(baskets, rung.min_support, c)) for c in CONFIDENCES)


def test_the_preview_stops_at_a_blow_up():
    rungs = list(ladder(Dataset.from_baskets([map(str, range(40)), "a"]), options("1")))
    assert [rung.itemsets for rung in rungs] == [0, 0, None]
