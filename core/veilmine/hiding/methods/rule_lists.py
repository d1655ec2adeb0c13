"""The hiders that leave the data alone, and drop rules from the list that is published."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from veilmine.arrays import Bools
from veilmine.errors import NotHiddenError
from veilmine.hiding.algorithms import find_algorithm, load
from veilmine.hiding.checks.disclosure import publishable
from veilmine.hiding.checks.outcome import Check, Outcome, assess, share
from veilmine.hiding.lattices import PAD, find_lines, with_supersets
from veilmine.hiding.problem import Problem
from veilmine.mining.rules import Rules, generate_rules

ListHider = Callable[[Problem, Rules], tuple[Bools, str]]
"""Takes the strong rules. Returns which of them stay, and a sentence on what it did."""


def dsa(problem: Problem, rules: Rules) -> tuple[Bools, str]:
    """Drops a pair from inside each sensitive itemset, so that neither subsets nor supersets imply it."""
    itemsets, shown = rules.itemsets, problem.unmet(problem.data)
    pairs: list[list[int]] = []
    for line in sorted(shown.whole.tolist(), key=lambda line: -line.count(PAD)):
        items = [item for item in line if item != PAD]
        if not any(set(pair) <= set(items) for pair in pairs):
            pairs.append(sorted(problem.random.permutation(items)[:2].tolist()))
    ids = find_lines(itemsets, np.array([[*pair, PAD][:2] for pair in pairs], dtype=np.int32).reshape(-1, 2))
    stays = ~with_supersets(itemsets, ids[ids >= 0])[rules.whole]
    return stays, f"Every rule that contains one of {len(pairs):,} chosen pairs of items was dropped."


def counter(problem: Problem, rules: Rules) -> tuple[Bools, str]:
    """Raises a counter h for each sensitive rule until count(XY) / (count(X) + h) is under the threshold."""
    sensitive, confidence = problem.goal.covers(rules), problem.goal.guard.min_confidence
    pairs = zip(rules.counts[sensitive].tolist(), rules.antecedent_counts[sensitive].tolist(), strict=True)
    if not confidence:
        return np.ones(len(rules), dtype=bool), "No counter brings a confidence under 0."
    highest = max((math.floor(count / confidence) - base + 1 for count, base in pairs), default=0)
    return ~sensitive, f"The highest hiding counter is {highest:,}. Other rules may imply the hidden ones."


def hide_in_list(problem: Problem) -> Outcome:
    """The outcome of a hider that releases rules only. Its `published` rules are the whole release."""
    goal, algorithm = problem.goal, find_algorithm(problem.options.algorithm)
    unchanged = assess(goal, problem.itemsets, problem.itemsets)
    rules = generate_rules(unchanged.before, goal.agreed)
    hider: ListHider = load(algorithm)
    stays, note = hider(problem, rules)
    sensitive = goal.covers(rules)
    if len(exposed := rules[stays & sensitive]):
        raise NotHiddenError(
            f"{exposed.text(0)} is not hidden by --algorithm {algorithm.name}. Nothing is released."
        )
    lost, published = rules[~stays & ~sensitive], publishable(rules[stays], goal)
    missed = share(len(lost), (~sensitive).sum())
    values = {
        "hiding_failure": 0.0,
        "privacy_level": 1.0,
        "rules_after": int(stays.sum()),
        "lost_rules": len(lost),
        "misses_cost": missed,
        "data_utility": 1 - missed,
        "rules_published": len(published),
    }
    return replace(
        unchanged,
        lost_rules=lost,
        published=published,
        measures=tuple(replace(m, value=values.get(m.key, m.value)) for m in unchanged.measures),
        checks=(Check("mine_data", "Mining the data", not unchanged.sensitive, "The data is unchanged."),),
        notes=(*algorithm.notices(wide=False), note),
    )
