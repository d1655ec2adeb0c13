"""Tries to get the sensitive rules back from released rows, as their recipient might."""

from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from math import comb

import numpy as np

from veilmine.arrays import Floats, Ints
from veilmine.data.dataset import Dataset
from veilmine.errors import LimitError
from veilmine.hiding.checks.outcome import Check, SensitiveRule, returns_at, share, standing
from veilmine.hiding.goal import Goal
from veilmine.hiding.lattices import PAD
from veilmine.hiding.readings import at_agreed_thresholds, blank_rows, complete_rows, filled, hidden_values
from veilmine.hiding.rows import fingerprints
from veilmine.hiding.targets import Targets, find_targets
from veilmine.mining.counting import mine
from veilmine.mining.rules import generate_rules

REACH = Fraction(1, 10)
"""How far past the margin the thresholds are lowered. Much further, and dense data cannot be mined."""
_LONGER_CANDIDATES = 300_000


def on_a_budget(goal: Goal, data: Dataset) -> Goal:
    """Lower thresholds can blow up dense data, and a figure for the report is not worth a long wait."""
    items = int((data.item_counts >= goal.lowered.less(REACH).min_count(data.rows)).sum())
    most = min(goal.mining.max_candidates, len(data.names) + comb(items + 1, 2) + _LONGER_CANDIDATES)
    return replace(goal, mining=replace(goal.mining, max_candidates=most))


def described(goal: Goal, data: Dataset, old: Targets, new: Targets, rows: int) -> tuple[SensitiveRule, ...]:
    """The targets as they stood in the data, and as they stand now in this many rows."""
    rules = []
    for target, longer in enumerate(old.longer(goal, data.names).tolist()):
        is_rule = old.antecedent[target, 0] != PAD
        before = standing(old.counts[target], old.antecedent_counts[target] * is_rule, data.rows)
        after = standing(new.counts[target], new.antecedent_counts[target] * is_rule, rows)
        rules.append(
            SensitiveRule(old.text(target, data.names), longer, before, after, returns_at(goal, after))
        )
    return tuple(sorted(rules, key=lambda rule: (rule.longer, -rule.before.count)))


def with_company(rules: tuple[SensitiveRule, ...], data: Dataset, goal: Goal) -> tuple[SensitiveRule, ...]:
    """Adds how many harmless rules appear before each sensitive one returns, as far as that can be mined."""
    limit = float(1 - (1 - goal.margin) * (1 - REACH))
    near = [rule.returns_at for rule in rules if rule.returns_at is not None and rule.returns_at <= limit]
    for lowest in (max(near), min(near)) if near else ():
        with suppress(LimitError):
            arrivals = _arrivals(data, on_a_budget(goal, data), lowest)
            return tuple(
                rule
                if rule.returns_at is None or rule.returns_at > lowest
                else replace(rule, among=int(np.searchsorted(arrivals, rule.returns_at + 1e-12)))
                for rule in rules
            )
    return rules


def _arrivals(data: Dataset, goal: Goal, lowest: float) -> Floats:
    """How far the thresholds must fall for each harmless rule that does not hold yet, ascending."""
    options = goal.mining.less(Fraction(int(lowest * 10_000) + 1, 10_000))
    rules = generate_rules(mine(data, options), options)
    rules = rules[~goal.covers(rules)]
    reached = rules.counts / (data.rows * float(goal.mining.min_support))
    if goal.mining.min_confidence:
        reached = np.minimum(
            reached, rules.counts / rules.antecedent_counts / float(goal.mining.min_confidence)
        )
    return np.sort(1 - reached[reached < 1 - 1e-12])


def blank_checks(data: Dataset, goal: Goal, columns: Ints | None, new_blanks: bool = True) -> list[Check]:
    """Only a wide table shows where a value is absent."""
    if columns is None:
        return []
    returned = 0
    if new_blanks:
        values = [
            item for item in hidden_values(goal, data.names) if len(blank_rows(data, columns, columns[item]))
        ]
        returned = sum(_showing(filled(data, columns, item), goal) for item in values)
    detail = f"Sensitive rules found when every blank is read as a hidden value: {returned:,}."
    blanks = Check(
        "read_blanks",
        "Reading blanks as the hidden value",
        not returned,
        detail if new_blanks else "No blank was added, so none stands for a hidden value.",
    )
    complete = data.take(complete_rows(data, columns))
    returned = _showing(complete, goal)
    detail = f"Sensitive rules found in the {complete.rows:,} rows that have no blank: {returned:,}."
    return [blanks, Check("drop_incomplete", "Dropping incomplete rows", not returned, detail)]


def _showing(data: Dataset, goal: Goal) -> int:
    agreed = at_agreed_thresholds(goal)
    return int(find_targets(data, agreed).unmet(agreed.guard, data.rows).sum())


def unique_rows(data: Dataset) -> float:
    """The share of the rows whose items no other row has."""
    return share((np.unique(fingerprints(data), return_counts=True)[1] == 1).sum(), data.rows)
