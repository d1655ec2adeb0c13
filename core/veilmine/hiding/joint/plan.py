"""Hides one goal in several files, so that it is hidden in each file and in every pooling of them.

A rule has two routes out of sight: too little support, or too little confidence. Each is a strict linear
inequality in the counts, so it holds for a pooling if it holds for every part. That fails when parts mix
routes, so a plan names one route for each rule. A sensitive rule that it does not list goes by support.
"""

from dataclasses import dataclass, fields, replace

import numpy as np

from veilmine.arrays import Bools, Ints
from veilmine.errors import MemberError
from veilmine.hiding.goal import Goal
from veilmine.hiding.lattices import lines_of, pair_keys, with_supersets
from veilmine.hiding.options import Edit
from veilmine.mining.itemsets import Itemsets, Lattice
from veilmine.mining.rules import Rules, generate_rules
from veilmine.mining.syntax import matching_any

FRAGILITY_EDGES = np.array([1.0, 1.05, 1.1, 1.2, 1.4, 1.8, 2.6])
"""An itemset's class is how many of these multiples of the minimum count it reaches."""
# With two parts, each would learn a range for the other's own count.
_PARTS_FOR_FRAGILITY = 3
# Below this minimum count, the narrowest class would span fewer than four counts.
_COUNT_FOR_FRAGILITY = 80
# In sparse data, rules seldom share rows, and a few thousand invented rows would hold none of them.
_REHEARSED_FROM_SUPPORT = 0.03


@dataclass(frozen=True, eq=False)
class Plan:
    """Flat arrays of ids into the lattice that all parts share. It holds no count."""

    whole: Ints
    antecedent: Ints
    by_confidence: Bools
    """The route of each listed rule."""
    kept_whole: Ints
    kept_antecedent: Ints
    """The rules to protect."""
    fragility: Ints
    """A class for each itemset of the lattice, or empty."""


def make_plan(goal: Goal, itemsets: Itemsets, edit: Edit, parts: int) -> Plan:
    """Plans from the pooled itemsets, mined at `goal.lowered`."""
    listed = goal.candidates(itemsets)
    least = goal.mining.min_count(itemsets.rows)
    routes = _choose_routes(goal, listed, edit)
    is_dense = goal.mining.min_support >= _REHEARSED_FROM_SUPPORT
    if (
        edit in (Edit.REMOVE, Edit.BLANK)
        and is_dense
        and routes.any()
        and len(goal.exposed(itemsets).rules) > 1
    ):
        from veilmine.hiding.joint.rehearsal import rehearse

        routes = _choose_routes(goal, replace(listed, itemsets=rehearse(goal, listed)), edit)
    strong = generate_rules(itemsets, goal.agreed)
    kept = strong[(strong.counts >= least) & ~goal.covers(strong)]
    fragility = np.searchsorted(FRAGILITY_EDGES, itemsets.counts / least, side="right").astype(np.int32)
    return Plan(
        listed.whole,
        listed.antecedent,
        routes,
        kept.whole,
        kept.antecedent,
        fragility if parts >= _PARTS_FOR_FRAGILITY and least >= _COUNT_FOR_FRAGILITY else fragility[:0],
    )


def _choose_routes(goal: Goal, rules: Rules, edit: Edit) -> Bools:
    """Confidence where that takes fewer edits, unless a shorter itemset must become rare anyway."""
    if goal.support_only:
        return np.zeros(len(rules), dtype=bool)
    itemsets = rules.itemsets
    support, confidence = float(goal.guard.min_support), float(goal.guard.min_confidence)
    over_support = rules.counts - support * itemsets.rows
    over_confidence = rules.counts - confidence * rules.antecedent_counts
    if edit is Edit.WITHHOLD:
        # A withheld row also leaves the count that the threshold is a share of.
        nearer = over_confidence * (1 - support) < over_support * (1 - confidence)
    else:
        editable = itemsets.tally(~matching_any(goal.protect, itemsets.names))[rules.consequent] > 0
        nearer = (over_confidence < over_support) & (editable | (over_confidence < 0))
    rare = with_supersets(itemsets, rules.whole[~nearer]) | goal.covers_itemsets(itemsets)
    by_confidence: Bools = ~rare[rules.whole]
    return by_confidence


def check_plan(goal: Goal, lattice: Lattice, plan: Plan, parts: int) -> None:
    """Raises MemberError unless the plan is well formed, and asks for nothing but the agreed goal."""

    def require(condition: object, fault: str) -> None:
        if not condition:
            raise MemberError.for_all(f"The hiding plan is refused: {fault}.")

    for field in fields(plan):
        array = getattr(plan, field.name)
        kind = "b" if field.name == "by_confidence" else "i"
        require(array.ndim == 1 and array.dtype.kind == kind, f"`{field.name}` has the wrong type")
    require(len(plan.by_confidence) == len(plan.whole), "it needs one route for each rule")
    allowed = (0, len(lattice)) if parts >= _PARTS_FOR_FRAGILITY else (0,)
    require(len(plan.fragility) in allowed, "it has fragility classes that it should not have")
    require(np.isin(plan.fragility, range(len(FRAGILITY_EDGES) + 1)).all(), "a fragility class is unknown")
    for whole, antecedent in [(plan.whole, plan.antecedent), (plan.kept_whole, plan.kept_antecedent)]:
        require(len(whole) == len(antecedent), "it needs one antecedent for each rule")
        ids = np.concatenate([whole, antecedent])
        require(((ids >= 0) & (ids < len(lattice))).all(), "it names an itemset that was not found")
        require(len(np.unique(pair_keys(whole, antecedent))) == len(whole), "it lists a rule twice")
        require(_are_rules(lattice, whole, antecedent), "an antecedent is not part of its rule")
    ones = np.ones(len(lattice), dtype=np.int64)
    found = goal.candidates(Itemsets(lattice.names, lattice.levels, 0, lattice.capped, 1, ones))
    sensitive = pair_keys(found.whole, found.antecedent)
    require(np.isin(pair_keys(plan.whole, plan.antecedent), sensitive).all(), "it hides a rule not agreed on")
    kept = pair_keys(plan.kept_whole, plan.kept_antecedent)
    require(not np.isin(kept, sensitive).any(), "it protects a sensitive rule")


def _are_rules(lattice: Lattice, whole: Ints, antecedent: Ints) -> bool:
    left, lengths = lines_of(lattice, antecedent), lattice.lengths[antecedent]
    items = lines_of(lattice, whole)
    inside = all(((items == left[:, [k]]).any(axis=1) | (lengths <= k)).all() for k in range(left.shape[1]))
    return inside and bool((lengths < lattice.lengths[whole]).all())
