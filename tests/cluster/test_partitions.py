"""A folder of Parquet files reads as its one table does, whether it is gathered or counted where it lies."""

import asyncio
import os
import random
from datetime import date
from fractions import Fraction
from itertools import combinations
from types import SimpleNamespace
from urllib.parse import quote

import numpy as np
import polars as pl
import pyarrow.parquet
import pytest

from consortium import COLUMNS, command, expected_itemsets, itemsets_in, patients
from veilmine.data.agreement import on_common_values, spelling_warnings
from veilmine.data.dataset import Sanitized
from veilmine.data.draft import draft_schema
from veilmine.data.options import InputOptions
from veilmine.data.read import read
from veilmine.errors import InputError, MemberError
from veilmine.protocols.workers import Workers
from veilmine_party.config import SiteConfig
from veilmine_party.holding import Holding
from veilmine_party.ledger import edits_digest, no_edits_digest
from veilmine_party.scale import shelf


@pytest.fixture(autouse=True)
def empty_shelf():
    yield
    shelf.clear()


def write(home, *parts):
    """As a folder, and as one file."""
    (home / "parts").mkdir()
    frames = [pl.DataFrame(part).cast(pl.String) for part in parts]
    for at, frame in enumerate(frames):
        frame.select(frame.columns[:: -1 if at else 1]).write_parquet(home / "parts" / f"{at:02}.parquet")
    pl.concat(frames).write_parquet(home / "whole.parquet")


def hold(home, path, mapping="", offered=("*",), **flags):
    (home / "mapping.toml").write_text(mapping)
    data = {"path": path, "columns": offered, "mapping": "mapping.toml" if mapping else None}
    config = SiteConfig.of(coordinator="127.0.0.1:1", policy={"min_rows": 0}, datasets={"visits": data})
    study = SimpleNamespace(dataset="visits", input=InputOptions(**flags), sites=["a", "b"], anonymity=None)
    terms = SimpleNamespace(study=study, vertical=False, hiding=None)
    return asyncio.run(Holding.read(config, terms, home, Workers()))


def check_same(home, *, apart=True, **flags):
    held, whole = hold(home, "parts", **flags), hold(home, "whole.parquet", **flags)
    assert (held.partitions is not None) == apart, held.notes
    assert (held.digest, held.entry) == (whole.digest, whole.entry)
    for fact in ("format", "columns", "inputs", "text_columns", "notes", "left_out"):
        assert getattr(held.source, fact) == getattr(whole.source, fact)
    assert held.source.dataset.names == whole.source.dataset.names
    return held, whole


def check_counts(partitions, whole):
    data, rows = partitions.source.dataset, [set(row) for row in whole.dataset.baskets()]
    assert (data.names, data.rows) == (whole.dataset.names, len(rows))
    names = (*data.names[::2], "found=elsewhere")
    for length in (1, 2, 3):
        candidates = np.array(list(combinations(range(len(names)), length)))
        counts = asyncio.run(partitions.count(names, candidates))
        assert counts.tolist() == [
            sum({names[at] for at in line} <= row for row in rows) for line in candidates
        ]


SCHEMA = """
missing = ["?"]
[cohort]
ward = { exclude = ["icu"] }
[columns.weight]
quantiles = 3
[columns.code]
[columns.grade]
[columns.sex]
"""
MAPPING = 'missing = ["n/a"]\n[codes.sex]\n1 = "Male"\n'


def awkward_part(draw, number, is_long):
    """Each file has habits of its own, which must not show."""
    lines = draw.choice([0, 1, 9, 40])
    pools = {
        "id": [f"{number}-{at}" for at in range(6 if is_long else 1000)],
        "code": draw.choice([["4", "4.0", "7"], ["4.0", "V45", "?"], ["4"], [None]]),
        "grade": draw.choice([["1.0", "2.0"], ["1", "n/a"]]),
        "sex": draw.choice([["1", "female"], ["Female", " FEMALE", "male"]]),
        "weight": [*(str(number * 10 + at) for at in range(5)), f"{number * 10}.0", "?", None],
        "ward": ["a"] * 12 + ["ICU"],
    }
    return {name: draw.choices(pool, k=lines) for name, pool in pools.items()}


@pytest.mark.parametrize("seed", range(4))
def test_partitions_read_and_count_as_their_pooled_table(tmp_path, monkeypatch, seed):
    draw, is_long = random.Random(seed), seed % 2
    monkeypatch.setattr(shelf, "SHELF_BYTES", [0, 1 << 20][seed % 3 > 0])
    write(tmp_path, *(awkward_part(draw, number, is_long) for number in range(5)))
    flags = {"id_column": "id", "item_columns": ("code",)} if is_long else {}
    schema = "exact_case = true\n" * (seed % 4 == 2) + SCHEMA
    held, whole = check_same(tmp_path, mapping=MAPPING, schema=schema, **flags)
    assert held.source.dataset.item_counts.tolist() == whole.source.dataset.item_counts.tolist()

    # Another site makes `grade` a column of text, and moves the quantiles.
    other = pl.DataFrame({"id": ["x"], "code": ["4"], "grade": ["high"], "sex": ["m"], "weight": ["99"]})
    other = read(other.with_columns(ward=pl.lit("a")), InputOptions(schema=schema, **flags))
    outline, pooled = (on_common_values([own.source, other])[0] for own in (held, whole))
    asyncio.run(held.partitions.read_as(outline))
    check_counts(held.partitions, pooled)
    told = [spelling_warnings(source, ["sex=m"], Fraction(1, 10)) for source in (outline, pooled)]
    assert told[0] == told[1]


TYPED = {
    "grade": ([1, 4, -9], [pl.Int8, pl.Float64, pl.String]),
    "smoker": ([True, False], [pl.Boolean, pl.String]),
    "seen": ([date(2020, 1, 31), date(2021, 2, 3)], [pl.Date, pl.String]),
    "drug": (["no", "5% a/b=c", "ü"], [pl.Categorical, pl.String]),
}


@pytest.mark.parametrize("seed", range(4))
def test_typed_files_in_hive_folders_count_as_their_rows(tmp_path, seed):
    draw, key, rows = random.Random(seed), [*TYPED][seed], []
    for at in range(6):
        value = draw.choice([*TYPED[key][0], None])
        own = [
            {name: draw.choice([*pool, None]) for name, (pool, _) in TYPED.items()} | {key: value, "n": at}
            for _ in range(draw.choice([0, 5, 20]))
        ]
        columns = [
            pl.Series(name, [row[name] for row in own], kinds[0]).cast(draw.choice(kinds))
            for name, (_, kinds) in draw.sample([*TYPED.items()], len(TYPED))
            if name != key or at % 2
        ]
        text = "__HIVE_DEFAULT_PARTITION__" if value is None else quote(str(value).lower(), safe="")
        (folder := tmp_path / "parts" / f"n={at}" / f"{key}={text}").mkdir(parents=True)
        pl.DataFrame(columns).write_parquet(folder / "0.parquet")
        rows += own
    held = hold(tmp_path, "parts", columns=(*TYPED, "n"), missing=("-9",), ignore_values=("no",))
    items = [{f"{n}={v}".lower() for n, v in row.items() if v not in (None, -9, "no")} for row in rows]
    check_counts(held.partitions, read(items, InputOptions()))


@pytest.mark.parametrize(
    ("first", "second", "flags", "reason"),
    [
        (["7"], ["7.0 "], {"id_column": "a", "item_columns": ("b",)}, "several files"),
        (["4.0"], ["V45"], {"schema": '[cohort]\na = { values = ["4"] }\n[columns.b]'}, "whole numbers"),
        (["4.0"], ["V45"], {"columns": ("a",), "mapping": '[codes.a]\n4 = "four"'}, "whole numbers"),
        (["a"], ["c"], {"columns": ("a", "b")}, "repeats the header"),
        ([f"n{at}" for at in range(30)], [f"m{at}" for at in range(30)], {}, "lists no columns"),
        (["7"], ["7"], {"id_column": "a", "schema": 'repeats = "first"\n[columns.b]'}, "first line"),
    ],
)
def test_what_cannot_be_read_apart_is_gathered(tmp_path, first, second, flags, reason):
    write(tmp_path, {"a": first, "b": ["b"] * len(first)}, {"a": second, "b": ["x"] * len(second)})
    held, _ = check_same(tmp_path, apart=False, **flags)
    assert reason in held.notes[0]


def test_no_edits_are_the_same_to_the_ledger_however_the_rows_are_held():
    data = read([["a"]] * 300_000, InputOptions()).dataset
    assert no_edits_digest(data.rows) == edits_digest(data, Sanitized(np.arange(data.rows), data))


@pytest.mark.parametrize("change", ["rewritten", "disguised", "added", "removed"])
def test_a_change_in_mid_study_stops_it(tmp_path, change):
    write(tmp_path, {"a": ["x"], "b": ["y"]}, {"a": ["x"], "b": ["y"]})
    partitions, file = hold(tmp_path, "parts", columns=("a", "b")).partitions, tmp_path / "parts/00.parquet"
    before = file.stat()
    if change == "removed":
        file.unlink()
    else:
        pl.DataFrame({"a": ["z"], "b": ["y"]}).write_parquet(
            file.with_stem("02") if change == "added" else file
        )
    if change == "disguised":
        # The same size and time, and a worker that must read it again.
        assert file.stat().st_size == before.st_size
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
        shelf.clear()
    with pytest.raises(MemberError, match="changed during the study") as stopped:
        asyncio.run(partitions.count(("a=x", "b=y"), np.array([[0, 1]])))
    assert "parts" not in stopped.value.public


def test_commands_read_a_folder_as_spark_writes_it(tmp_path):
    rows, folder = patients(0), tmp_path / "visits.parquet"
    rows[1]["drug"], rows[2]["drug"] = None, "5% a/b=c"
    for row in rows[3:40]:
        row["drug"] = "007 ü"
    pyarrow.parquet.write_to_dataset(pl.DataFrame(rows).to_arrow(), folder, partition_cols=["drug", "age"])
    assert (folder / "drug=__HIVE_DEFAULT_PARTITION__").is_dir()
    first = next(folder.rglob("*.parquet"))
    first.rename(first.with_name("000000_0"))
    for mark in (folder / "_SUCCESS", first.with_name(".part-0.parquet.crc")):
        mark.write_text("crc")
    flags = "--columns", ",".join(COLUMNS), "--min-support", "0.1", "--min-confidence", "0.6"
    command("mine", folder, *flags, "--out", tmp_path / "out")
    assert itemsets_in(tmp_path / "out") == expected_itemsets(rows)
    assert "drug=5% a/b=c" in read(folder, InputOptions(columns=("drug",))).dataset.names

    assert "[columns.drug]" in draft_schema(folder, InputOptions())

    (tmp_path / "rules.txt").write_text("age=old => smoker=yes\n")
    command("hide", folder, *flags, "--sensitive", tmp_path / "rules.txt", "--out", tmp_path / "out")
    released = pl.read_parquet(tmp_path / "out/release/data/visits.parquet")
    assert set(released.columns) == set(COLUMNS) and 0 < released.height < len(rows)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("more.csv", b"a\nx\n", "may hold nothing else"),
        ("01.parquet", b"", "damaged"),
        ("01.parquet", pl.DataFrame({"b": [1]}), "same columns"),
        ("_delta_log/0.json", b"{}", "Delta Lake"),
        ("metadata/v1.metadata.json", b"{}", "Iceberg"),
        ("a=caf%E9/0.parquet", pl.DataFrame({"a": ["x"]}), "not UTF-8"),
        (os.fsdecode(b"a=caf\xe9/0.parquet"), b"", "not UTF-8"),
        ("_temporary/0/part-1.parquet", b"", "not finished"),
    ],
)
def test_a_folder_that_may_not_be_the_whole_table_is_refused(tmp_path, name, content, cause):
    write(tmp_path, {"a": ["x"]})
    (path := tmp_path / "parts" / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content) if isinstance(content, bytes) else content.write_parquet(path)
    for flags in ({}, {"columns": ("a",)}):
        with pytest.raises(InputError, match=cause) as refused:
            hold(tmp_path, "parts", **flags)
        assert str(tmp_path) not in refused.value.public


@pytest.mark.parametrize(("link", "target"), [("latest.parquet", "00.parquet"), ("again", ".")])
def test_a_link_does_not_count_rows_twice(tmp_path, link, target):
    write(tmp_path, {"a": ["x"]})
    (tmp_path / "parts" / "elsewhere.parquet").symlink_to(tmp_path / "whole.parquet")
    assert hold(tmp_path, "parts", columns=("a",)).source.dataset.rows == 2
    (tmp_path / "parts" / link).symlink_to(target)
    with pytest.raises(InputError, match="count twice"):
        hold(tmp_path, "parts", columns=("a",))


def test_a_file_of_nothing_but_lists_still_has_rows(tmp_path):
    for ward, rows in (("a", 3), ("b", 0), ("c", 2)):
        (folder := tmp_path / "parts" / f"ward={ward}").mkdir(parents=True)
        pl.DataFrame({"codes": [[1]] * 3}).head(rows).write_parquet(folder / "0.parquet")
    for flags in ({}, {"columns": ("ward",)}):
        data = hold(tmp_path, "parts", **flags).source.dataset
        assert (data.names, data.item_counts.tolist()) == (("ward=a", "ward=c"), [3, 2])


@pytest.mark.parametrize("path", ["parts", "whole.parquet"])
@pytest.mark.parametrize("guess", ["Ada", "Bo"])
def test_a_refusal_does_not_tell_what_a_withheld_column_holds(tmp_path, path, guess):
    """The reading fails only if some line has the guessed name, which is no number."""
    write(tmp_path, {"a": ["x"], "name": ["Ada"]})
    schema = f'[columns.a]\n[cohort.name]\nvalues = ["{guess}"]\nmin = 0'
    with pytest.raises(MemberError) as refused:
        hold(tmp_path, path, offered=("a",), schema=schema)
    assert refused.value.public.endswith("it does not offer the column 'name'.")
