"""Every release is judged by the naive miner, which shares no code with the hider or its check."""

import itertools
import random
import subprocess
import sys
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import naive
from sanitizing import sanitize
from veilmine.data.dataset import Dataset, Sanitized
from veilmine.data.options import InputOptions
from veilmine.data.read import read
from veilmine.errors import InputError, MemberError, NotHiddenError
from veilmine.hiding.checks.review import review
from veilmine.hiding.checks.verdicts import pool, verify
from veilmine.hiding.default import hider, optimiser
from veilmine.hiding.goal import Goal
from veilmine.hiding.joint.plan import check_plan, make_plan
from veilmine.hiding.options import Edit, HidingOptions
from veilmine.hiding.release import pose, solve, write_checked
from veilmine.mining.counting import mine
from veilmine.mining.options import MiningOptions


def thresholds(support, confidence, **more):
    return MiningOptions(Fraction(support), Fraction(confidence), **more)


@pytest.fixture
def source(tmp_path):
    numbers = itertools.count()

    def write(rows, header=None):
        path = tmp_path / f"{next(numbers)}.{'csv' if header else 'dat'}"
        lines = [header, *map(",".join, rows)] if header else map(" ".join, rows)
        path.write_text("".join(f"{line}\n" for line in lines))
        return read(path, InputOptions())

    return write


@pytest.fixture
def hide(tmp_path):
    def run(source, mining, *sensitive, shared=None, **options):
        hiding = HidingOptions(sensitive, **{"seed": 1, "effort": 0.2, **options})
        return sanitize(source, mining, hiding, tmp_path / f"release-{source.release_name}", shared)

    return run


def showing(baskets, mining, rules, literal=False):
    """The sensitive rules and itemsets that the naive miner finds. An itemset has no right side."""
    kept = 1 if literal else Fraction(95, 100)
    support, confidence = mining.min_support * kept, mining.min_confidence * kept
    found = [*naive.strong_rules(baskets, support, confidence, 2)]
    found += [(items, frozenset()) for items in naive.frequent_itemsets(baskets, support)]
    return [
        (left, right)
        for left, right in found
        for a, b in rules
        if right == set(b) and (left == set(a) if literal else left >= set(a))
    ]


def lines(rules):
    return [" => ".join(" & ".join(side) for side in rule if side) for rule in rules]


def random_baskets(rng, rows):
    odds = {item: rng.uniform(0.3, 1.05) for item in "abcdef"}
    return [[item for item in odds if rng.random() < odds[item]] + [rng.choice("xyz")] for _ in range(rows)]


def random_rules(rng):
    """Few items, so they overlap; some undo each other, and some never held."""
    rules = []
    for _ in range(rng.randint(1, 4)):
        items = rng.sample("abcdef", rng.randint(2, 4))
        cut = rng.randint(max(1, len(items) - 2), len(items))
        rules.append((items[:cut], items[cut:]))
    left, right = rules[0]
    return [*rules, (right, left)] if right and len(left) <= 2 else rules


@pytest.mark.parametrize("seed", range(48))
def test_nothing_sensitive_is_left(source, hide, seed):
    rng = random.Random(seed)
    baskets = [list("abcdef"), *[["x"]] * 3, *random_baskets(rng, rng.choice([3, 25, 120]))]
    rules, literal = random_rules(rng), seed % 2 == 1
    edit = [Edit.REMOVE, Edit.WITHHOLD, Edit.REPLACE][seed % 3]
    mining = thresholds(
        rng.choice(["0.1", "0.28", "0.5"]),
        rng.choice(["0", "0.4", "0.7", "1"]),
        max_length=rng.choice([None, 2]),
    )
    effort = 0 if seed % 8 == 7 else 0.2
    release = hide(source(baskets), mining, *lines(rules), literal=literal, edit=edit, effort=effort)
    after = release.dataset.baskets()
    assert not showing(after, mining, rules, literal)
    assert not verify(
        [("release", release)], Goal.of(mining, HidingOptions(tuple(lines(rules)), literal=literal))
    )[0].failure
    if not showing(baskets, mining, rules, literal):
        assert after == baskets
    elif edit is Edit.REMOVE:
        assert all(new and set(new) <= set(old) for old, new in zip(baskets, after, strict=True))
    elif edit is Edit.WITHHOLD:
        original = iter(baskets)
        assert all(row in original for row in after)


def test_seven_of_25_rows_must_become_six(source, hide):
    release = hide(source([["A", "B"]] * 7 + [["C"]] * 18), thresholds("0.28", "0.1"), "A => B", literal=True)
    assert release.dataset.baskets().count(["A", "B"]) == 6


def test_withholding_lowers_the_minimum_count(source, hide):
    # Two rows fewer would do if there were still ten, but 4 of 8 is a half again.
    release = hide(
        source([["A", "B"]] * 6 + [["C"]] * 4),
        thresholds("0.5", "0.9"),
        "A => B",
        literal=True,
        edit=Edit.WITHHOLD,
    )
    assert release.dataset.baskets() == [["A", "B"]] * 3 + [["C"]] * 4


@pytest.mark.parametrize("seed", range(4))
def test_the_search_finds_the_best_edits_of_a_tiny_file(source, hide, seed):
    rng = random.Random(seed)
    baskets = [["a", "b", *rng.sample("cde", rng.randint(0, 2))] for _ in range(6)]
    baskets += [rng.sample("abcde", 2) for _ in range(6)]
    secret, before = (frozenset("a"), frozenset("b")), naive.strong_rules(baskets, "0.25", "0.6").keys()
    assert secret in before

    def damage(rows):
        after = naive.strong_rules(rows, "0.25", "0.6").keys()
        return 999 if secret in after else len(before ^ after) - 1

    choices = [
        [row, *([i for i in row if i != x] for x in "ab")] if {"a", "b"} <= {*row} else [row]
        for row in baskets
    ]
    release = hide(source(baskets), thresholds("0.25", "0.6"), "a => b", literal=True, effort=1)
    assert damage(release.dataset.baskets()) == min(map(damage, itertools.product(*choices)))


@pytest.mark.parametrize(
    ("rows", "line", "options", "reason"),
    [
        ([["a"]] * 5, "a", {}, "last item"),
        ([["a", "b"]] * 5, "a => b", {"protect": ("a", "b")}, "protected"),
        ([["a", "b"]] * 5, "a => b", {"edit": Edit.WITHHOLD}, "every row"),
        ([["a", "b", "c"]] * 5 + [["d"]], "a => b", {"edit": Edit.WITHHOLD, "protect": ("c",)}, "protected"),
    ],
)
def test_impossible_hiding_names_the_rule_and_the_reason(source, hide, tmp_path, rows, line, options, reason):
    with pytest.raises(NotHiddenError, match=f"Cannot hide {line}: .*{reason}"):
        hide(source(rows), thresholds("0.5", "0.5"), line, literal=True, **options)
    assert not list(tmp_path.glob("release*"))


def test_a_hider_that_fails_releases_nothing(source, hide, tmp_path, monkeypatch):
    monkeypatch.setattr(hider, "hide", lambda problem: problem.untouched)
    with pytest.raises(NotHiddenError, match="a => b is not hidden"):
        hide(source([["a", "b"]] * 5), thresholds("0.5", "0.5"), "a => b")
    assert not list(tmp_path.glob("release*"))


def test_a_mistyped_item_is_refused(source, hide):
    with pytest.raises(InputError, match="Did you mean 'insulin'"):
        hide(source([["insulin", "b"]] * 5), thresholds("0.5", "0.5"), "insuln => b")


def test_protected_items_and_weighted_rules_are_spared(source, hide):
    rows = [["a", "b", "c"]] * 10 + [["d"]] * 10
    mining = thresholds("0.5", "0.5")
    for spared, options in [
        ("a", {"protect": ("a",)}),
        ("b", {"protect": ("b",)}),
        ("a", {"keep": (("a => c", 50),)}),
        ("b", {"keep": (("b => c", 50),)}),
    ]:
        after = hide(source(rows), mining, "a => b", literal=True, **options).dataset.baskets()
        assert sum(spared in row for row in after) == 10


def test_longer_versions_are_hidden_where_mining_them_all_would_blow_up(source, hide):
    wide = [f"i{n:02}" for n in range(40)]
    mining = thresholds("0.3", "0.9", max_length=2)
    release = hide(source([wide] * 4 + [["i00"]] * 6), mining, "i00 => i01")
    assert sum({"i00", "i01"} <= set(row) for row in release.dataset.baskets()) == 2


def test_the_same_seed_gives_the_same_rows_and_no_seed_does_not(source, hide):
    data, mining = source(random_baskets(random.Random(5), 400)), thresholds("0.1", "0.3")
    runs = [hide(data, mining, "a => b", seed=seed).dataset.baskets() for seed in (7, 7, None, None)]
    assert runs[0] == runs[1]
    assert runs[2] != runs[3]


def test_rows_too_many_for_one_board_are_edited_in_parts(source, monkeypatch):
    data, mining = source(random_baskets(random.Random(5), 900)), thresholds("0.1", "0.3")
    problem = pose(data, mining, HidingOptions(("a => b",), seed=1, effort=0.2))
    monkeypatch.setattr(optimiser, "_MOST_CELLS", 1000)
    assert showing(data.dataset.baskets(), mining, [("a", "b")])
    assert not showing(optimiser.optimise(problem, problem.untouched, 1).data.baskets(), mining, [("a", "b")])


def test_numba_is_not_loaded_where_there_is_nothing_to_hide(tmp_path):
    (tmp_path / "data.dat").write_text("a b\n" + "a\n" * 9)
    (tmp_path / "rules.txt").write_text("a => b\n")
    program = "import sys; sys.modules['numba'] = None; from veilmine.cli.main import main; main()"
    flags = "hide data.dat --min-support 0.5 --min-confidence 0.5 --sensitive rules.txt --out out"
    subprocess.run([sys.executable, "-c", program, *flags.split()], cwd=tmp_path, check=True)
    assert (tmp_path / "out/release/data/data.dat").read_text() == (tmp_path / "data.dat").read_text()


def ward(rng, rows):
    """Old patients die more often, above all those whose sex is known."""
    table = []
    for _ in range(rows):
        age, sex = rng.choice(["old", "young"]), rng.choice(["F", "M", "F", "M", ""])
        dies = rng.random() < ((0.8 if sex else 0.2) if age == "old" else 0.1)
        table.append([age, sex, "died" if dies else rng.choice(["home", "care"])])
    return table


@pytest.mark.parametrize("edit", [None, Edit.BLANK, Edit.REPLACE])
def test_edits_of_a_wide_table(source, tmp_path, edit):
    rows, mining = ward(random.Random(2), 600), thresholds("0.25", "0.6")
    data = source(rows, "age,sex,fate")
    problem = pose(
        data,
        mining,
        HidingOptions(("age=old => fate=died",), seed=1, edit=edit, protect=("age=*",) if edit else ()),
    )
    sanitized = solve(problem)
    release = write_checked(data, problem, sanitized, tmp_path / "release.csv")
    assert not showing(release.dataset.baskets(), mining, [(["age=old"], ["fate=died"])])
    written = [line.split(",") for line in (tmp_path / "release.csv").read_text().splitlines()[1:]]
    changes = [
        (rows[row][2], new[2]) for row, new in zip(sanitized.kept, written, strict=True) if new != rows[row]
    ]
    failed = {check.key for check in review(problem, sanitized, release).checks if not check.passed}
    if edit is Edit.BLANK:
        assert {new for _, new in changes} == {""}
        assert 2 * sum(old == "died" for old, _ in changes) == len(changes)
        assert "read_blanks" in failed
    elif edit is Edit.REPLACE:
        assert len(written) == 600
        assert {old for old, _ in changes} == {"died"}
        assert all(new for _, new in changes)
    else:
        assert not changes
        assert not failed
        complete = [row for row in release.dataset.baskets() if len(row) == 3]
        assert not showing(complete, mining, [(["age=old"], ["fate=died"])], literal=True)


@pytest.mark.parametrize("seed", range(12))
def test_a_plan_hides_in_every_part_and_every_pooling(source, hide, seed):
    rng = random.Random(seed)
    parts = [random_baskets(rng, rng.choice([0, 1, 12, 90])) for _ in range(2)] + [random_baskets(rng, 60)]
    parts[0] = [[item for item in row if item != "a"] for row in parts[0]]
    rules, edit = random_rules(rng), [Edit.REMOVE, Edit.WITHHOLD][seed % 2]
    mining = thresholds("0.2", "0.6", max_length=rng.choice([None, 2]))
    goal, sources = Goal.of(mining, HidingOptions(tuple(lines(rules)))), list(map(source, parts))
    joint = mine(pool([part.dataset for part in sources]), goal.lowered)
    plan = make_plan(goal, joint, edit, 3)
    check_plan(goal, joint, plan, 3)
    released = [hide(part, mining, *lines(rules), edit=edit, shared=(joint, plan)) for part in sources]
    for size in (1, 2, 3):
        for chosen in itertools.combinations(released, size):
            assert not showing([row for part in chosen for row in part.dataset.baskets()], mining, rules)


def test_a_plan_has_no_class_so_narrow_that_it_is_a_count():
    goal = Goal.of(thresholds("0.5", "0.5"), HidingOptions(("a => b",)))
    joint = mine(Dataset.from_baskets([["a", "b", "c"]] * 40), goal.lowered)
    assert len(make_plan(goal, joint, Edit.WITHHOLD, 3).fragility) == 0


def test_a_bad_plan_is_refused():
    goal = Goal.of(thresholds("0.5", "0.5"), HidingOptions(("a => b",)))
    joint = mine(Dataset.from_baskets([["a", "b", "c"]] * 160), goal.lowered)
    plan = make_plan(goal, joint, Edit.REMOVE, 3)
    harmless = {"whole": plan.kept_whole[:2], "antecedent": plan.kept_antecedent[:2]}
    for fault, change in [
        ("not agreed", harmless),
        ("not found", {"whole": plan.whole + 99}),
        ("not found", {"antecedent": plan.antecedent - 99}),
        ("not part", {"antecedent": plan.whole}),
        ("twice", {"whole": plan.whole[[0, 0]], "antecedent": plan.antecedent[[0, 0]]}),
        ("one route", {"by_confidence": plan.by_confidence[:1]}),
        ("wrong type", {"whole": plan.whole.astype(float)}),
        ("unknown", {"fragility": plan.fragility + 50}),
        ("protects", {"kept_whole": plan.whole, "kept_antecedent": plan.antecedent}),
    ]:
        with pytest.raises(MemberError, match=fault):
            check_plan(goal, joint, replace(plan, **change), 3)
    with pytest.raises(MemberError, match="fragility"):
        check_plan(goal, joint, plan, 2)
    assert not len(make_plan(goal, joint, Edit.REMOVE, 2).fragility)


def test_a_hider_may_not_change_rows_that_were_released(source, monkeypatch):
    data = source([["a", "b"]] * 6 + [["c"]] * 4)
    careless = Sanitized(np.arange(5, 10), data.dataset.take(np.arange(5, 10)))
    monkeypatch.setattr(hider, "hide", lambda _: careless)
    problem = pose(data, thresholds("0.5", "0.5"), HidingOptions(("a => b",)))
    with pytest.raises(NotHiddenError, match="released before"):
        solve(replace(problem, settled=2))
