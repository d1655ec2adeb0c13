"""How long the default hider searches, and the operations on cells that it builds on."""

from fractions import Fraction

import numpy as np
import pytest

from veilmine.data.dataset import Dataset, Sanitized
from veilmine.data.options import InputOptions
from veilmine.data.read import read
from veilmine.data.release import random_words
from veilmine.hiding.history import lasting_pseudonyms
from veilmine.hiding.options import HidingOptions
from veilmine.hiding.release import pose, solve
from veilmine.hiding.rows import in_one_only
from veilmine.mining.options import MiningOptions


def searched(baskets, support, rules, effort):
    """The share of its budget that the search used, and how many items it removed."""
    mining, shares = MiningOptions(Fraction(support), Fraction(1, 2)), []
    hiding = HidingOptions(rules, literal=True, seed=1, effort=effort)
    problem = pose(read(baskets, InputOptions()), mining, hiding, progress=shares.append)
    removed = len(problem.data.entries) - len(solve(problem).data.entries)
    return max(shares[:-1]), removed


def test_a_glance_is_enough_where_every_start_ends_alike():
    used, removed = searched([["a", "b"]] * 6000 + [["a"]] * 2000, "0.1", ("a => b",), effort=1)
    assert used < 0.2
    assert removed == 2001


def test_the_whole_budget_is_used_where_the_starts_differ():
    holds = np.random.default_rng(0).random((600, 11)) < 0.7
    baskets = [[f"i{item}" for item in np.flatnonzero(row)] for row in holds]
    used, _ = searched(baskets, "0.12", ("i0 & i1 => i2", "i3 => i4", "i5 & i6 => i7"), effort=0.6)
    assert used == pytest.approx(1)


@pytest.mark.parametrize("sizes", [(0, 0), (0, 5), (1, 1), (40, 30)])
def test_cells_in_one_only(sizes):
    cells, others = (np.random.default_rng(size).permutation(50)[:size] for size in sizes)
    assert in_one_only(cells, others).tolist() == sorted(set(cells.tolist()) ^ set(others.tolist()))


@pytest.mark.parametrize("kept", [[], [1], [0, 2, 3]])
def test_lasting_pseudonyms_keep_the_form_that_earlier_releases_have(kept):
    state, expected = (
        Sanitized(np.array(kept, dtype=int), Dataset.from_baskets([["a"]] * len(kept))),
        [""] * 4,
    )
    for place, word in enumerate(random_words(len(kept), 7, b"lasting pseudonyms").tolist()):
        expected[kept[place]] = f"p{place:08x}{word % 2**40:010x}"
    assert lasting_pseudonyms(4, state, 7) == expected
