"""Blind hiding, with the secure runs replaced by mining in the clear."""

import random
from dataclasses import replace

import numpy as np
import pytest

import naive
from memory import options
from veilmine.data.dataset import Dataset
from veilmine.errors import MemberError
from veilmine.hiding.goal import Goal
from veilmine.hiding.joint.blind import GRID, MAX_TRIES, MIN_BATCH, Thinning, check_thinning, thin
from veilmine.hiding.joint.blind_plan import plan_thinning
from veilmine.hiding.options import Edit, HidingOptions
from veilmine.hiding.problem import Problem
from veilmine.mining.counting import mine


def problem_of(seed, sensitive, edit, protect=()):
    draw, rows = random.Random(seed), []
    for _ in range(600):
        ill = draw.random() < 0.5
        cells = {
            "a": ill,
            "b": draw.random() < 0.6,
            "x": draw.random() < (0.9 if ill else 0.3),
            "y": draw.random() < 0.5,
        }
        rows.append([f"{name}={int(value)}" for name, value in cells.items()])
    hiding = HidingOptions(sensitive, protect=protect)
    columns = np.repeat(np.arange(4), 2)
    return Problem(Dataset.from_baskets(rows), Goal.of(options("0.1", "0.7"), hiding), hiding, edit, columns)


OWNERS = np.repeat([0, 1], 4)


def hide_blindly(problem, counted):
    chance = np.random.default_rng(0)
    for attempt in range(MAX_TRIES):
        itemsets = mine(problem.data, problem.goal.lowered)
        if not (exposure := problem.goal.exposed(itemsets)):
            break
        plan = plan_thinning(problem.goal, exposure, OWNERS, [problem.edit] * 2, attempt, counted=counted)
        check_thinning(plan, exposure, OWNERS)
        for stratum, victim, share in zip(plan.strata, plan.victims, plan.shares, strict=True):
            problem = replace(
                problem, data=thin(problem, itemsets.items_of(stratum), victim, share, chance).data
            )
    return problem.data


@pytest.mark.parametrize("counted", [True, False])
@pytest.mark.parametrize("edit", Edit)
@pytest.mark.parametrize("seed", range(3))
def test_rules_across_sites_go_with_their_longer_versions(seed, edit, counted):
    left = hide_blindly(problem_of(seed, ("a=1 => x=1", "b=0 & y=1"), edit), counted).baskets()
    assert not [r for r in naive.strong_rules(left, "0.095", "0.665") if "a=1" in r[0] and "x=1" in r[1]]
    assert frozenset({"b=0", "y=1"}) not in naive.frequent_itemsets(left, "0.095")
    assert sum(map(len, left)) > 600


def test_a_protected_item_is_spared():
    problem = problem_of(0, ("a=1 => x=1",), Edit.REMOVE, protect=("x=*",))
    after = hide_blindly(problem, counted=True)
    assert (after.item_counts[4:6] == problem.data.item_counts[4:6]).all()
    assert frozenset({"a=1", "x=1"}) not in naive.frequent_itemsets(after.baskets(), "0.095")


def test_the_smallest_step_still_edits_a_batch():
    problem = problem_of(0, ("a=1 => x=1",), Edit.WITHHOLD)
    assert len(thin(problem, np.array([4]), 4, 1, np.random.default_rng(0)).kept) == 600 - MIN_BATCH


@pytest.mark.parametrize(
    ("stratum", "victim", "share"),
    [(("a=1", "x=1"), "x=1", 1), (("a=0",), "a=0", 1), (("a=1",), "x=1", 1), (("x=1",), "x=1", GRID + 1)],
)
def test_a_site_refuses_a_step_that_the_rule_does_not_call_for(stratum, victim, share):
    problem = problem_of(0, ("a=1 => x=1",), Edit.WITHHOLD)
    data, itemsets = problem.data, problem.itemsets
    plan = Thinning(itemsets.find(data.find(stratum)[None]), data.find([victim]), np.array([share]))
    with pytest.raises(MemberError, match="refused"):
        check_thinning(plan, problem.goal.exposed(itemsets), OWNERS)
