import json
import random
import re
from fractions import Fraction
from itertools import combinations

import pytest

import naive
from veilmine.data.dataset import Dataset
from veilmine.data.options import InputOptions
from veilmine.data.read import read
from veilmine.hiding.checks.disclosure import publishable
from veilmine.hiding.checks.outcome import assess
from veilmine.hiding.checks.verdicts import verify
from veilmine.hiding.goal import Goal
from veilmine.hiding.options import Edit, HidingOptions
from veilmine.mining.counting import mine
from veilmine.mining.options import MiningOptions
from veilmine.mining.rules import generate_rules


def goal_of(support, confidence, *sensitive, literal=True, **more):
    mining = MiningOptions(Fraction(support), Fraction(confidence), **more)
    return Goal.of(mining, HidingOptions(sensitive, literal=literal))


def outcome_of(goal, before, after, edit=None):
    found = (mine(Dataset.from_baskets(rows), goal.lowered) for rows in (before, after))
    return assess(goal, *found, edit)


def sides(rules):
    names = rules.itemsets.names_of
    return {
        (frozenset(names(a)), frozenset(names(b)))
        for a, b in zip(rules.antecedent, rules.consequent, strict=True)
    }


@pytest.mark.parametrize(
    ("after", "lost", "ghost", "confidence"),
    [
        (
            "XYZ XYZ XZ XYE ZD",
            {"Y => Z", "Y => X & Z"},
            {"E => Y", "E => X & Y", "E & X => Y", "E & Y => X"},
            2 / 3,
        ),
        ("XY XYZ XZ XE ZD", {"Y => Z", "Y => X & Z"}, set(), 1 / 2),
        ("XY XY XZ XE ZD", {"Y => Z", "Y => X & Z", "Y & Z => X"}, set(), None),
    ],
)
def test_a_worked_example(after, lost, ghost, confidence):
    goal = goal_of("0.2", "0.8", "X & Y => Z", max_consequent=2)
    summary = json.loads(
        json.dumps(outcome_of(goal, ["XYZ", "XYZ", "XZ", "XE", "ZD"], after.split()).summary())
    )
    assert (set(summary["lists"]["lost_rules"]), set(summary["lists"]["ghost_rules"])) == (lost, ghost)
    assert (summary["rules_before"], summary["hiding_failure"]) == (7, 0)
    assert summary["misses_cost"] == len(lost) / 6
    assert summary["artificial_cost"] == len(ghost) / summary["rules_after"]
    [rule] = summary["sensitive"]
    assert rule["before"] == {"count": 2, "support": 0.4, "confidence": 1}
    assert (rule["after"] and rule["after"]["confidence"]) == confidence
    assert rule["returns_at"] == (confidence and pytest.approx(1 - confidence / 0.8))


@pytest.mark.parametrize("seed", range(10))
def test_side_effects_match_the_naive_miner_when_items_are_numbered_differently(seed):
    rng = random.Random(seed)
    before = [[item for item in "bcdefg" if rng.random() < 0.6] for _ in range(40)]
    after = [
        [item for item in row if item != "d" and rng.random() < 0.9] + ["a"] * (rng.random() < 0.4)
        for row in before[5:]
    ]
    outcome = outcome_of(goal_of("0.2", "0.6", "b => c", literal=False), before, after)
    old, new = (naive.strong_rules(rows, "0.2", "0.6").keys() for rows in (before, after))
    assert sides(outcome.lost_rules) == {(a, b) for a, b in old - new if not ("b" in a and b == {"c"})}
    assert sides(outcome.ghost_rules) == new - old
    old, new = (naive.frequent_itemsets(rows, "0.2").keys() for rows in (before, after))
    assert {frozenset(outcome.before.names_of(i)) for i in outcome.lost_itemsets} == old - new
    assert {frozenset(outcome.after.names_of(i)) for i in outcome.ghost_itemsets} == new - old


def test_the_floor_counts_rules_that_go_with_the_itemset():
    rows = ["abc"] * 5 + ["d"] * 5
    # b => a and the three rules of abc need ab, and a => b is confident whenever ab is frequent.
    assert outcome_of(goal_of("0.5", "0.9", "a => b"), rows, rows, Edit.REMOVE).floor == 4
    assert outcome_of(goal_of("0.3", "0.9", "a => b"), rows, rows, Edit.REMOVE).floor == 0


def test_a_rule_that_still_shows_is_a_failure():
    goal, rows = goal_of("0.5", "0.9", "a => b"), ["ab"] * 3 + ["c"]
    outcome = outcome_of(goal, rows, rows)
    assert outcome.summary()["hiding_failure"] == 1
    assert not outcome.checks[0].passed
    (verdict,) = verify([("the release", read(map(list, rows), InputOptions()))], goal)
    assert re.search(r"a => b is not hidden.*support 75.00% and confidence 100.00%", str(verdict.failure))


@pytest.mark.parametrize("seed", range(10))
def test_published_counts_expose_no_small_cell(seed):
    rng = random.Random(seed)
    values = {"a": "0001", "b": "01", "c": "0" * 30 + "1", "d": "0" * 12 + "1" * 6 + "2"}
    rows = [{f"{name}={rng.choice(drawn)}" for name, drawn in values.items()} for _ in range(400)]
    rows = [row | {"e=1"} if {"a=0", "b=0"} <= row or rng.random() < 0.02 else row for row in rows]
    goal = goal_of("0.01", "0.1", "b=1 => a=1")
    rules = generate_rules(mine(Dataset.from_baskets(rows), goal.agreed), goal.agreed)
    published = sides(publishable(rules, goal))
    assert 0 < len(published) < len(rules)
    assert (frozenset({"b=1"}), frozenset({"a=1"})) not in published
    known = {frozenset()} | {side for a, b in published for side in (a, b, a | b)}
    groups = {items: frozenset(n for n, row in enumerate(rows) if items <= row) for items in known}
    assert all(len(group) > 10 for group in groups.values())
    for one, other in combinations(known, 2):
        if one < other or other < one:
            assert not 0 < len(groups[one] ^ groups[other]) <= 10
    for base in known:
        for name in values:
            parts = [groups[k] for k in known if base < k and len(k - base) == 1 and min(k - base)[0] == name]
            assert not 0 < len(groups[base].difference(*parts)) <= 10


def test_published_rules_do_not_give_a_blanked_rule_back():
    rows = [["age=old", "fate=home"]] * 20 + [["age=old", "fate=died"]] * 30 + [["age=old"]] * 50
    rows += [["age=young", "fate=died"]] * 40 + [["age=young", "fate=home"]] * 20
    rows += [["age=old", "fate=home"]] * 40
    goal = goal_of("0.1", "0.4", "age=old => fate=died")
    rules = generate_rules(mine(Dataset.from_baskets(rows), goal.agreed), goal.agreed)
    telling = (frozenset({"age=old"}), frozenset({"fate=home"}))
    assert telling in sides(publishable(rules))
    assert telling not in sides(publishable(rules, goal))
    checks = outcome_of(goal, rows, rows, Edit.BLANK).checks
    assert [check.key for check in checks if not check.passed] == ["subtract_counts"]
