"""The two examples that the surveys work through, with the rules that they overlook."""

from fractions import Fraction

import numpy as np
import pytest

from veilmine.hiding.checks.outcome import assess
from veilmine.hiding.methods.draft import Draft
from veilmine.hiding.methods.marks import Intervals, intervals, mark, with_marks
from veilmine.hiding.release import solve
from veilmine.mining.counting import mine

FIVE_ROWS = "xyz xyz xz ex dz"
SIX_ROWS = "abd ad acd bc abcd c"


def side_effects(problem, data):
    outcome = assess(problem.goal, problem.itemsets, mine(data, problem.goal.lowered))
    return [
        {rules.text(at).replace(" & ", "").replace(" => ", ">") for at in range(len(rules))}
        for rules in (outcome.lost_rules, outcome.ghost_rules)
    ]


@pytest.mark.parametrize(
    ("name", "aim", "rows", "lost", "ghosts"),
    [
        ("1a", "0.8", "xyz xyz xz exy dz", "y>z y>xz", "e>y e>xy ex>y ey>x"),
        ("1b", "0.8", "xy xyz xz ex dz", "y>z y>xz", ""),
        ("1b", "0.5", "xy xy xz ex dz", "y>z y>xz yz>x", ""),
    ],
)
def test_hiding_xy_to_z(posed, released, name, aim, rows, lost, ghosts):
    assert released(name, FIVE_ROWS, "xy>z", 1, aim) == rows
    data = solve(posed(name, FIVE_ROWS, "xy>z", 1, aim)).data
    assert side_effects(posed(name, FIVE_ROWS, "xy>z", 1, "0.8"), data) == [
        set(lost.split()),
        set(ghosts.split()),
    ]


def test_distorting_a_to_d(posed):
    problem = posed("dsr", SIX_ROWS, "a>d")
    draft, (a, d) = Draft(problem, problem.untouched, problem.targets), problem.data.find("ad")
    draft.remove(np.array([0]), d)
    assert (draft.wholes.counts[0], draft.lefts.counts[0], len(draft.live())) == (3, 4, 1)
    draft.add(np.array([3]), [a])
    assert (draft.wholes.counts[0], draft.lefts.counts[0], len(draft.live())) == (3, 5, 0)
    assert side_effects(problem, draft.result().data) == [{"ab>d", "bd>a", "ac>d"}, {"b>a", "c>a", "bc>a"}]


def test_blocking_a_to_d(posed):
    problem = with_marks(posed("cr", SIX_ROWS, "a>d"))
    draft, (a, d) = Draft(problem, problem.untouched, problem.targets), problem.data.find("ad")
    mark(draft, np.array([1]), d)
    mark(draft, np.array([4]), a)
    expected = Intervals((Fraction(2, 6), Fraction(4, 6)), (Fraction(1, 2), Fraction(1)))
    assert intervals(problem, draft.result().data, [a], [d]) == expected
