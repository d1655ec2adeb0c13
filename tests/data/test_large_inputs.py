"""The compiled loops, which only large inputs reach, tried on small ones."""

import random
from unittest.mock import patch

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from veilmine import threads
from veilmine.data import baskets, cells, dataset, tokens
from veilmine.data import lines as lines_module
from veilmine.data.dataset import Dataset
from veilmine.data.options import InputOptions
from veilmine.data.read import read

WORDS = [
    "a",
    "A",
    "7",
    "007",
    "é",
    "",
    " ",
    "?",
    "8 bytes.",
    "a-long-name-1",
    "a-long-name-2",
    "b-long-name-1",
]
lines = st.lists(st.lists(st.sampled_from(WORDS), max_size=80), max_size=8)


@pytest.fixture(autouse=True, scope="module")
def compiled():
    with (
        patch.object(baskets, "COMPILED_ABOVE", 0),
        patch.object(cells, "COMPILED_ABOVE", 0),
        patch.object(dataset, "COMPILED_ABOVE", 0),
        patch.object(cells, "_LINES_AT_ONCE", 700),
        patch.object(lines_module, "_LINES_IN_CACHE", 700),
        patch.object(threads, "THREADS", 3),
    ):
        yield


@settings(deadline=None)
@given(lines, st.sampled_from(" ,"), st.sampled_from(["\n", "\r\n"]))
def test_the_splitter_reads_what_is_written(rows, separator, ending):
    text = ending.join(map(separator.join, rows)) + " "
    source = baskets.read_baskets(text.encode(), "big.csv", InputOptions(missing=("?",)), separator)
    written = [{item.strip().lower() for item in line.split(separator)} - {""} for line in text.split("\n")]
    assert [list(map(str.lower, row)) for row in source.dataset.baskets()] == [
        sorted(row - {"?"}) for row in written if row
    ]


def test_the_splitter_outgrows_its_table():
    words = [f"{'x' * (at % 23)}{at}" for at in range(5000)] * 2
    with patch.object(tokens, "_SPELLINGS_AT_FIRST", 2):
        found, starts = tokens.split("\n".join(words).encode(), ",")
    assert found.spellings == words[:5000]
    assert found.codes.tolist() == [*range(5000)] * 2
    assert starts.tolist() == [*range(10_001)]


def test_long_cells_with_one_key_stay_apart():
    def mixed(word):
        key = int.from_bytes(word, "little")
        return (key ^ key >> 29) * 0x9E3779B97F4A7C15 % 2**64

    draw = random.Random(0)
    while True:
        start = bytes(draw.choices(range(65, 91), k=8))
        end = (mixed(b"aaaaaaaa") ^ int.from_bytes(b"bbbbbbbb", "little") ^ mixed(start)).to_bytes(
            8, "little"
        )
        if end.isascii() and not set(end) & set(b",\n"):
            break
    found, _ = tokens.split(b"aaaaaaaabbbbbbbb," + start + end, ",")
    assert found.spellings == ["aaaaaaaabbbbbbbb", (start + end).decode()]


@pytest.mark.parametrize("items", [1, 64, 4096, 9000])
def test_rows_come_out_ascending_and_distinct(items):
    draw = np.random.default_rng(items)
    item_of = np.append(np.arange(-1, items), items - 1).astype(np.int32)
    starts = np.cumsum([0, 0, 3 * items, *draw.integers(20, size=50), 0])
    codes = draw.integers(len(item_of), size=starts[-1], dtype=np.int32)
    data = Dataset.from_cells([*map(str, range(items))], starts, codes, item_of)
    expected = [sorted(set(row.tolist()) - {-1}) for row in np.split(item_of[codes], starts[1:-1])]
    assert [list(map(int, row)) for row in data.baskets()] == expected
    assert data.item_counts.tolist() == np.bincount(data.entries, minlength=items).tolist()


@pytest.mark.parametrize("hashes", [16, 2**63])
def test_factorize_is_exact_even_when_hashes_collide(monkeypatch, hashes):
    real_hash = pl.Series.hash
    monkeypatch.setattr(pl.Series, "hash", lambda column: real_hash(column) % hashes)
    words = random.Random(0).choices([f"w{at}" for at in range(9000)], k=20_000)
    distinct, codes = cells.factorize(pl.Series(words))
    assert distinct.to_list() == list(dict.fromkeys(words))
    assert distinct.gather(codes).to_list() == words


@pytest.mark.parametrize("is_long", [False, True])
def test_tables_give_the_items_of_their_lines(is_long):
    draw = random.Random(0)
    table = [
        (f"p{draw.randrange(500)}", draw.choice("xyz"), draw.choice(["u", "v", ""])) for _ in range(2000)
    ]
    rows = {}
    for at, (person, b, a) in enumerate(table):
        rows.setdefault(person if is_long else at, set()).update({f"b={b}", f"a={a}"} - {"a="})
    options = InputOptions(id_column="id", item_columns=("a", "b") if is_long else ())
    source = read(pl.DataFrame(table, ["id", "b", "a"], orient="row"), options)
    assert source.dataset.baskets() == list(map(sorted, rows.values()))


@pytest.mark.parametrize("kind", [pl.String, pl.Categorical, pl.Int16, pl.Float64])
def test_a_column_of_lists_reads_as_its_lists_do(kind):
    lists = pl.Series([["10", None, "9", "10"], [], ["9"]]).cast(pl.List(kind))
    nine, ten = ("9.0", "10.0") if kind == pl.Float64 else ("9", "10")
    assert read(lists.to_frame(), InputOptions()).dataset.baskets() == [[ten, nine], [], [nine]]
    assert read(lists.clear().to_frame(), InputOptions()).dataset.rows == 0
