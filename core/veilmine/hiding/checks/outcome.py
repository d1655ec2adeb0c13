"""What hiding achieved and what it cost, from the itemsets before and after alone.

`review.py` adds what takes rows to measure, and `disclosure.py` picks the rules to publish.
"""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from veilmine.arrays import Bools, Ints
from veilmine.errors import NotHiddenError
from veilmine.hiding.checks.disclosure import giving_away, publishable, remainders
from veilmine.hiding.goal import Goal
from veilmine.hiding.lattices import pair_keys, same_items, translate, with_supersets
from veilmine.hiding.options import Edit
from veilmine.mining.itemsets import Itemsets
from veilmine.mining.rules import Rules, generate_rules
from veilmine.mining.syntax import format_items


@dataclass(frozen=True)
class Standing:
    count: int
    support: float
    confidence: float | None
    """None for an itemset, and for a rule whose antecedent no row holds."""


@dataclass(frozen=True)
class SensitiveRule:
    """A sensitive rule or itemset that could be mined before, at the thresholds less the margin."""

    text: str
    longer: bool
    """Whether it is only a longer version of a listed rule."""
    before: Standing
    after: Standing | None
    """None if all that is known is that it is below the support less the margin."""
    returns_at: float | None = None
    """The share by which both thresholds must fall for it to return; None if unknown, or never."""
    among: int | None = None
    """How many other rules appear by then; None if unknown."""


@dataclass(frozen=True)
class Measure:
    key: str
    label: str
    value: int | float
    """An int is a number of things, and a float is a share."""
    meaning: str


@dataclass(frozen=True)
class Check:
    """One attempt to recover the sensitive rules from the release."""

    key: str
    label: str
    passed: bool
    detail: str


@dataclass(frozen=True, eq=False)
class Outcome:
    goal: Goal
    edit: Edit | None
    before: Itemsets
    after: Itemsets
    """Both at the agreed support."""
    sensitive: tuple[SensitiveRule, ...]
    lost_rules: Rules
    ghost_rules: Rules
    lost_itemsets: Ints
    """Ids in `before`."""
    ghost_itemsets: Ints
    """Ids in `after`."""
    floor: int
    """No hider with this kind of edit can lose fewer rules."""
    published: Rules
    """For `release/rules.csv`."""
    measures: tuple[Measure, ...]
    checks: tuple[Check, ...]
    notes: tuple[str, ...] = ()

    def summary(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        return {
            "edit": self.edit and self.edit.value,
            "literal": self.goal.literal,
            "margin": float(self.goal.margin),
            **{measure.key: measure.value for measure in self.measures},
            "sensitive": [asdict(rule) for rule in self.sensitive],
            "recovery_checks": [asdict(check) for check in self.checks],
            "notes": list(self.notes),
            "lists": {
                "lost_rules": [self.lost_rules.text(i) for i in range(len(self.lost_rules))],
                "ghost_rules": [self.ghost_rules.text(i) for i in range(len(self.ghost_rules))],
                "lost_itemsets": [format_items(self.before.names_of(i)) for i in self.lost_itemsets],
                "ghost_itemsets": [format_items(self.after.names_of(i)) for i in self.ghost_itemsets],
            },
        }


def not_hidden(text: str, found: Standing, where: str, others: int) -> NotHiddenError:
    confidence = "" if found.confidence is None else f" and confidence {found.confidence:.2%}"
    return NotHiddenError(
        f"{text} is not hidden in {where}: it has support {found.support:.2%}{confidence}, which a miner "
        "finds at the thresholds less the margin." + (f" {others:,} more are not hidden." if others else ""),
        public="A sensitive rule is not hidden.",
    )


def standing(count: Any, antecedent_count: Any, rows: int) -> Standing:
    return Standing(
        int(count), share(count, rows), float(count / antecedent_count) if antecedent_count else None
    )


def share(part: Any, whole: Any) -> float:
    return float(part / whole) if whole else 0.0


def returns_at(goal: Goal, found: Standing | None) -> float | None:
    if not found or not found.count:
        return None
    reached = found.support / float(goal.mining.min_support)
    if found.confidence is not None and goal.mining.min_confidence:
        reached = min(reached, found.confidence / float(goal.mining.min_confidence))
    return max(0.0, 1 - reached)


def assess(goal: Goal, before: Itemsets, after: Itemsets, edit: Edit | None = None) -> Outcome:
    """Compares two runs at `goal.lowered`. Without the edit, no floor is proved."""
    old, new = (found.within(goal.mining.min_count(found.rows)) for found in (before, after))
    old_rules, new_rules = generate_rules(old, goal.agreed), generate_rules(new, goal.agreed)
    forward, backward = translate(old, new), translate(new, old)
    secret, stays = goal.covers(old_rules), found_in(old_rules, forward, new_rules)
    lost, ghost = old_rules[~secret & ~stays], new_rules[~found_in(new_rules, backward, old_rules)]
    secret_sets = goal.covers_itemsets(old)
    lost_sets, ghost_sets = np.flatnonzero((forward < 0) & ~secret_sets), np.flatnonzero(backward < 0)
    doomed = with_supersets(before, _support_only(goal, before, edit))[translate(old, before)]
    floor = int((doomed[old_rules.whole] & ~secret).sum())
    published = publishable(new_rules, goal)
    sensitive = _sensitive_rules(goal, before, after)
    exposure = goal.exposed(after)
    showing = len(exposure.rules) + len(exposure.itemsets)
    failure = share(showing, max(showing, len(sensitive)))
    kept, kept_sets = int((~secret).sum()), int((~secret_sets).sum())
    measures = [
        ("sensitive_rules", "Sensitive rules", len(sensitive), "Minable before, with longer versions"),
        ("hiding_failure", "Hiding failure", failure, "Share of them that can still be mined"),
        ("privacy_level", "Privacy level", 1 - failure, "One less the hiding failure"),
        ("rules_before", "Rules before", len(old_rules), "At the agreed thresholds"),
        ("rules_after", "Rules after", len(new_rules), "In the released data"),
        ("lost_rules", "Lost rules", len(lost), "Harmless rules that no longer hold"),
        ("floor", "Proved floor", floor, "Rules that any hider with this edit must lose"),
        ("ghost_rules", "Ghost rules", len(ghost), "Rules that hold only in the release"),
        ("misses_cost", "Misses cost", share(len(lost), kept), "Lost rules, of the harmless ones"),
        (
            "artificial_cost",
            "Artificial cost",
            share(len(ghost), len(new_rules)),
            "Ghosts, of the rules after",
        ),
        ("data_utility", "Data utility", 1 - share(len(lost), kept), "Harmless rules that still hold"),
        ("lost_itemsets", "Lost itemsets", len(lost_sets), "Harmless itemsets that are no longer frequent"),
        (
            "ghost_itemsets",
            "Ghost itemsets",
            len(ghost_sets),
            "Itemsets that are frequent only in the release",
        ),
        ("itemset_misses_cost", "Itemset misses cost", share(len(lost_sets), kept_sets), "Of the harmless"),
        (
            "itemset_artificial_cost",
            "Itemset artificial cost",
            share(len(ghost_sets), len(new)),
            "Of all after",
        ),
        ("rows_withheld", "Rows withheld", max(0, before.rows - after.rows), "Left out of the release"),
        ("dissimilarity", "Dissimilarity", _dissimilarity(before, after), "Change in frequent items' counts"),
        ("rules_published", "Rules published", len(published), "Those that pass disclosure control"),
    ]
    checks = (threshold_check(goal, sensitive, showing), subtraction_check(goal, new, edit))
    listed = tuple(Measure(*measure) for measure in measures)
    return Outcome(
        goal, edit, old, new, sensitive, lost, ghost, lost_sets, ghost_sets, floor, published, listed, checks
    )


def threshold_check(goal: Goal, sensitive: tuple[SensitiveRule, ...], showing: int) -> Check:
    first = min(
        (r for r in sensitive if r.returns_at is not None), key=lambda r: r.returns_at or 0, default=None
    )
    if showing:
        detail = f"{showing:,} can be mined within the margin."
    elif first and all(rule.after for rule in sensitive):
        company = "" if first.among is None else f", among {first.among:,} other new rules"
        detail = f"The first returns when both thresholds are {first.returns_at:.1%} lower{company}."
    else:
        detail = f"None returns when both thresholds are {float(goal.margin):.1%} lower."
    return Check("lower_thresholds", "Lowering the thresholds", not showing, detail)


def subtraction_check(goal: Goal, itemsets: Itemsets, edit: Edit | None) -> Check:
    """Takes the counts of a column's other values from an antecedent's count, and reads what is left."""
    derived = len(giving_away(remainders(itemsets, np.arange(len(itemsets))), goal))
    detail = f"Sensitive rules that follow from the counts of a column's other values: {derived:,}."
    if derived and edit is Edit.WITHHOLD:
        derived, detail = 0, "No cell was changed, so what is left over was blank or rare before."
    return Check("subtract_counts", "Subtracting released counts", not derived, detail)


def found_in(rules: Rules, ids: Ints, others: Rules) -> Bools:
    """Which rules are among the others, given the id that each of their itemsets has there."""
    return np.isin(
        pair_keys(ids[rules.whole], ids[rules.antecedent]), pair_keys(others.whole, others.antecedent)
    )


def _support_only(goal: Goal, before: Itemsets, edit: Edit | None) -> Ints:
    """Itemsets that must become rare: while items are only removed, their rule is confident if frequent."""
    rules = goal.candidates(before)
    if edit not in (Edit.REMOVE, Edit.BLANK):
        return rules.whole[:0]
    p, q = goal.guard.confidence_ratio(before.rows)
    return rules.whole[q * goal.guard.min_count(before.rows) >= p * rules.antecedent_counts]


def _dissimilarity(before: Itemsets, after: Itemsets) -> float:
    """Over the items that are frequent in both, since no other item's count is known."""
    if not len(before) or not len(after):
        return 0.0
    items = same_items(before.names, after.names)[before.levels[0].items]
    ids = np.where(items[:, 0] >= 0, after.find(np.maximum(items, 0)), -1)
    old = before.counts[: len(ids)][ids >= 0]
    return share(np.abs(old - after.counts[ids[ids >= 0]]).sum(), old.sum())


def _sensitive_rules(goal: Goal, before: Itemsets, after: Itemsets) -> tuple[SensitiveRule, ...]:
    exposure, ids = goal.exposed(before), translate(before, after)
    rules = exposure.rules[~goal.covers_itemsets(before)[exposure.rules.whole]]
    named = np.zeros(len(rules), dtype=bool)
    for line in goal.patterns:
        named |= line.covers_rules(rules, longer=False)
    lengths = {len(line.terms) for line in goal.patterns if not line.consequent}
    entries = [(rules.text(i), not named[i], rules.whole[i], rules.antecedent[i]) for i in range(len(rules))]
    entries += [
        (format_items(before.names_of(i)), before.lengths[i] not in lengths, i, None)
        for i in exposure.itemsets
    ]
    found = []
    for text, longer, whole, left in entries:
        old = standing(before.counts[whole], None if left is None else before.counts[left], before.rows)
        new = None
        if ids[whole] >= 0:
            new = standing(
                after.counts[ids[whole]], None if left is None else after.counts[ids[left]], after.rows
            )
        found.append(SensitiveRule(text, longer, old, new, returns_at(goal, new)))
    return tuple(sorted(found, key=lambda rule: (rule.longer, -rule.before.count)))
