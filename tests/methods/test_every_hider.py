"""What holds for all hiders, checked on the written files with an independent miner."""

import csv
import random
from fractions import Fraction

import pytest

from naive import strong_rules
from sanitizing import sanitize
from veilmine.data.options import InputOptions
from veilmine.data.read import read
from veilmine.errors import InputError, NotHiddenError
from veilmine.hiding.algorithm import Change
from veilmine.hiding.algorithms import BUILT_IN, require_for_study
from veilmine.hiding.checks.verdicts import pool
from veilmine.hiding.goal import Goal
from veilmine.hiding.joint.plan import make_plan
from veilmine.hiding.options import HidingOptions
from veilmine.jobs.hide import hide_source
from veilmine.mining.counting import mine
from veilmine.mining.options import MiningOptions

MINING = MiningOptions(Fraction("0.1"), Fraction("0.7"))
SENSITIVE = [({"a=y"}, {"b=y"}), ({"a=y", "c=y"}, {"d=y"})]
LINES = ("a=y => b=y", "a=y & c=y => d=y")
ON_DATA = [name for name, found in BUILT_IN.items() if found.stop]
# These may run out of the edits that they allow themselves.
MAY_FAIL = {"1a", "isl", "dcis", "islrc", "isl-dsr", "dcl", "dcmhar", "rr", "rrlr", "limited", "ciilm"}


def patients(seed, count=60):
    draw = random.Random(seed)
    rows = []
    for ill in (draw.random() < 0.3 for _ in range(count)):
        chances = (0.95, 0.9, 0.8, 0.9, 0.5) if ill else (0.02, 0.2, 0.3, 0.2, 0.5)
        rows.append(
            [f"{c}={'y' if draw.random() < p else 'n'}" for c, p in zip("abcde", chances, strict=True)]
        )
    return rows


def source_of(folder, kind, rows):
    path, options = folder / ("in.dat" if kind == "baskets" else "in.csv"), InputOptions()
    if kind == "baskets":
        lines = [" ".join([item for item in row if item.endswith("y")] or ["none"]) for row in rows]
    elif kind == "table":
        lines = ["a,b,c,d,e", *(",".join(item[2:] for item in row) for row in rows)]
    else:
        options = InputOptions(id_column="id", item_columns=tuple("abcde"))
        lines = [
            "id,a,b,c,d,e",
            *(f"p{at}," + ",".join(item[2:] for item in row) for at, row in enumerate(rows)),
        ]
    path.write_text("\n".join(lines) + "\n")
    return read(path, options)


def baskets_in(path, kind):
    if kind == "baskets":
        return [line.split() for line in path.read_text().splitlines() if line]
    rows = {}
    for at, line in enumerate(csv.DictReader(path.read_text().splitlines())):
        rows.setdefault(line.pop("id", at), []).extend(
            f"{name}={value}" for name, value in line.items() if value
        )
    return list(rows.values())


def showing(baskets, literal):
    kept = 1 if literal else Fraction("0.95")
    return [
        (left, right)
        for left, right in strong_rules(baskets, MINING.min_support * kept, MINING.min_confidence * kept)
        if any(right == y and (left == x if literal else left >= x) for x, y in SENSITIVE)
    ]


def options(name, **more):
    return HidingOptions(LINES, name, seed=3, effort=0.05, **more)


@pytest.mark.parametrize(("kind", "literal"), [("baskets", True), ("baskets", False), ("table", False)])
@pytest.mark.parametrize("name", ON_DATA)
def test_hides_or_releases_nothing_and_repeats(tmp_path, name, kind, literal):
    source, files = source_of(tmp_path, kind, patients(1)), [tmp_path / "one.csv", tmp_path / "two.csv"]
    assert showing(source.dataset.baskets(), literal)
    try:
        for path in files:
            sanitize(source, MINING, options(name, literal=literal), path)
    except NotHiddenError:
        assert name in MAY_FAIL
        assert not files[0].exists()
        return
    before, after = source.dataset.baskets(), baskets_in(files[0], kind)
    assert not showing(after, literal)
    assert files[0].read_bytes() == files[1].read_bytes()
    change = BUILT_IN[name].change
    if change is Change.REMOVE:
        assert all(set() < set(new) <= set(old) for old, new in zip(before, after, strict=True))
    elif change in (Change.DELETE, Change.EXTEND):
        shorter, longer = (after, before) if change is Change.DELETE else (before, after)
        remaining = map(set, longer)
        assert all(set(row) in remaining for row in shorter)


@pytest.mark.parametrize("name", [name for name in ON_DATA if name != "fptree"])
def test_protected_items_stay(tmp_path, name):
    source = source_of(tmp_path, "table", patients(2))
    try:
        released = sanitize(
            source, MINING, options(name, protect=("c=*",), literal=True), tmp_path / "out.csv"
        )
    except NotHiddenError:
        assert name in MAY_FAIL or BUILT_IN[name].change is Change.DELETE
        return
    before, after = (
        [i for row in s.dataset.baskets() for i in row if i[0] == "c"] for s in (source, released)
    )
    assert before == after


@pytest.mark.parametrize("kind", ["baskets", "table", "long"])
@pytest.mark.parametrize(
    ("name", "notice"),
    [
        ("cr2", "leaves marks"),
        ("extension", "invents facts"),
        ("fptree", "invents facts"),
        ("ciilm", "invents facts"),
        ("dsa", "rules only"),
    ],
)
def test_the_whole_job_says_what_the_hider_did(tmp_path, kind, name, notice):
    source, out = source_of(tmp_path, kind, patients(1, 200)), tmp_path / "out"
    findings = hide_source("in", source, MINING, options(name), out)
    assert any(notice in note for note in findings.hiding.notes)
    assert "a=y,b=y," not in (out / "release" / "rules.csv").read_text()
    if name == "dsa":
        assert [path.name for path in (out / "release").iterdir()] == ["rules.csv"]
    else:
        path = out / "release" / "data" / source.release_name
        assert not showing(baskets_in(path, kind), literal=False)
        assert ("?" in path.read_text()) == (name == "cr2")
    if name != "ciilm":
        with pytest.raises(InputError, match="--previous"):
            hide_source("in", source, MINING, options(name), tmp_path / "later", previous=out)


@pytest.mark.parametrize("name", ON_DATA)
def test_hides_in_every_pooling_of_sites_or_says_why_not(tmp_path, name):
    with pytest.raises(InputError, match=f"A study cannot use --algorithm {name}: "):
        require_for_study(name, vertical=True)
    if BUILT_IN[name].change not in (Change.REMOVE, Change.DELETE):
        with pytest.raises(InputError, match="A study cannot use"):
            require_for_study(name, vertical=False)
        return
    require_for_study(name, vertical=False)
    hiding, sites = options(name), [source_of(tmp_path, "baskets", patients(seed, 40)) for seed in range(3)]
    goal = Goal.of(MINING, hiding)
    pooled = mine(pool([site.dataset for site in sites]), goal.lowered)
    shared = pooled, make_plan(goal, pooled, hiding.edit, len(sites))
    parts = [sanitize(site, MINING, hiding, tmp_path / "out", shared).dataset.baskets() for site in sites]
    for rows in (*parts, parts[0] + parts[1], parts[0] + parts[1] + parts[2]):
        assert not showing(rows, literal=False)


@pytest.mark.parametrize("name", ["inline", "tabu", "cpga2dt", "extension", "border-accuracy"])
def test_a_search_that_is_out_of_time_returns_its_best(tmp_path, name):
    source = source_of(tmp_path, "baskets", patients(1, 300))
    findings = hide_source("in", source, MINING, options(name, time_limit=1e-9), tmp_path / "out")
    assert any("--time-limit" in note for note in findings.hiding.notes)
    assert not showing(baskets_in(tmp_path / "out" / "release" / "data" / "in.dat", "baskets"), literal=False)


def test_a_mark_among_whole_numbers_leaves_the_other_values_readable(tmp_path):
    (tmp_path / "in.csv").write_text("a,b\n" + "1.0,2.0\n" * 4)
    source, hiding = read(tmp_path / "in.csv", InputOptions()), HidingOptions(("a=1 => b=2",), "cr")
    released = sanitize(source, MINING, hiding, tmp_path / "out.csv").dataset.baskets()
    assert released == [["a=1", "b=?"]] * 2 + [["a=1", "b=2"]] * 2
