"""The findings as fact tables, for the report and the terminal."""

from decimal import ROUND_DOWN, Decimal
from itertools import count
from typing import TYPE_CHECKING

import numpy as np

from veilmine.mining.interest import ranking, redundant
from veilmine.mining.measures import Measures
from veilmine.mining.options import Rank
from veilmine.mining.rules import Rules
from veilmine.report.findings import Cell, FactTable, Findings, Share, StudyFacts
from veilmine.report.wording import percent

if TYPE_CHECKING:
    from veilmine.hiding.checks.outcome import Outcome, SensitiveRule

_RULES_SHOWN = 10
_RULES_A_TURN = 2
_RULES_WEIGHED = 5_000
_MOST_LINES = 500
_RULE_COLUMNS = ("Rule", "Rows", "Confidence", "Lift")
_KEY_MEASURES = {
    "rules_before",
    "rules_after",
    "lost_rules",
    "floor",
    "ghost_rules",
    "rules_published",
    "rows_withheld",
}


def other_tables(findings: Findings) -> list[FactTable]:
    return [*(_study_tables(findings.study) if findings.study else ()), *findings.tables]


def top_rules(findings: Findings) -> FactTable:
    """The first rules that say something new: none as good is shorter, and none before has the same items."""
    if not findings.counted:
        return listed_rules("Rules", findings.rules, "rules.csv has them all.")
    rules = findings.rules[:_RULES_WEIGHED]
    rules = rules[~redundant(rules)]
    rules = rules[np.sort(np.unique(rules.whole, return_index=True)[1])]
    # One outcome must not crowd out the rest, so each takes its turn.
    turns = {side: count() for side in set(rules.consequent.tolist())}
    rounds = [next(turns[side]) // _RULES_A_TURN for side in rules.consequent.tolist()]
    rules = rules[np.sort(np.argsort(rounds, kind="stable")[:_RULES_SHOWN])]
    note = (
        "A varied choice, without rules that only restate another."
        if len(rules) < len(findings.rules)
        else ""
    )
    return FactTable(f"Top rules by {findings.mining.rank_by}", _RULE_COLUMNS, _rule_lines(rules), note)


def listed_rules(title: str, rules: Rules, note: str) -> FactTable:
    """The first rules, without figures."""
    return FactTable(
        title, ("Rule",), tuple((rules.text(at),) for at in range(len(rules[:_MOST_LINES]))), note
    )


def _rule_lines(rules: Rules) -> tuple[tuple[Cell, ...], ...]:
    measures = Measures.of(rules)
    texts, confidences = map(rules.text, range(len(rules))), map(Share, measures.confidence())
    return tuple(zip(texts, measures.both.tolist(), confidences, measures.lift().tolist(), strict=True))


def hiding_tables(outcome: "Outcome | None") -> list[FactTable]:
    if not outcome:
        return []
    measures = {
        m.key: (m.label, m.value if isinstance(m.value, int) else Share(m.value), m.meaning)
        for m in outcome.measures
    }
    key = tuple(line for name, line in measures.items() if name in _KEY_MEASURES)
    rest = tuple(line for name, line in measures.items() if name not in _KEY_MEASURES)
    checks = tuple((c.label, "passed" if c.passed else "FAILED", c.detail) for c in outcome.checks)
    return [
        _before_and_after(outcome),
        FactTable("Side effects", ("Measure", "Value", "Meaning"), key),
        FactTable("Attempts to recover the rules", ("Attempt", "Check", "What came of it"), checks),
        _returns(outcome),
        FactTable("Other measures of hiding", ("Measure", "Value", "Meaning"), rest, in_terminal=False),
        _strongest(
            "Lost rules", outcome.lost_rules, "They hold in the original data, and not in the release."
        ),
        _strongest(
            "Ghost rules", outcome.ghost_rules, "They hold only in the release; the figures are its own."
        ),
    ]


def _before_and_after(outcome: "Outcome") -> FactTable:
    guard = outcome.goal.guard

    def line(rule: "SensitiveRule") -> tuple[Cell, ...]:
        before, after = rule.before, rule.after
        return (
            rule.text + (" (longer version)" if rule.longer else ""),
            Share(before.support),
            _rounded_down(after.support) if after else f"< {percent(guard.min_support)}",
            None if before.confidence is None else Share(before.confidence),
            None if not after or after.confidence is None else _rounded_down(after.confidence),
        )

    columns = ("Rule", "Support before", "Support after", "Confidence before", "Confidence after")
    note = (
        f"A rule is hidden when its support is below {percent(guard.min_support)} "
        f"or its confidence is below {percent(guard.min_confidence)}. The figures after are rounded down."
    )
    lines = tuple(map(line, outcome.sensitive[:_MOST_LINES]))
    return FactTable(
        "Sensitive rules, before and after", columns, lines, note + _more(len(outcome.sensitive))
    )


def _rounded_down(share: float) -> Share:
    """To the digits shown, so that a rule just below a threshold never seems to reach it."""
    exact = Decimal(str(share))
    return Share(exact.quantize(Decimal(10) ** min(-3, exact.adjusted() - 1), ROUND_DOWN))


def _returns(outcome: "Outcome") -> FactTable:
    known = sorted(
        (r for r in outcome.sensitive if r.returns_at is not None), key=lambda r: r.returns_at or 0
    )
    lines = tuple(
        (rule.text, Share(rule.returns_at or 0), "not known" if rule.among is None else rule.among)
        for rule in known[:_MOST_LINES]
    )
    columns = ("Rule", "Thresholds lowered by", "Other new rules by then")
    note = "How far someone must lower both thresholds to find each rule in the release." + _more(len(known))
    return FactTable("When the hidden rules return", columns, lines, note, in_terminal=False)


def _strongest(title: str, rules: Rules, note: str) -> FactTable:
    lines = _rule_lines(rules[ranking(rules, Rank.LIFT)[:_MOST_LINES]])
    return FactTable(title, _RULE_COLUMNS, lines, note + _more(len(rules)), in_terminal=False)


def _more(total: int) -> str:
    return f" Only {_MOST_LINES} are here; summary.json has all {total:,}." if total > _MOST_LINES else ""


def _study_tables(study: StudyFacts) -> list[FactTable]:
    learnt = tuple((line.fact, line.sites, line.coordinator) for line in study.disclosures)
    phases = tuple(
        (phase.name, phase.seconds, phase.relayed_bytes / 1e6, phase.rounds) for phase in study.phases
    )
    return [
        FactTable("Who learnt what", ("Fact", "Sites", "Coordinator"), learnt, in_terminal=False),
        FactTable(
            "Time and traffic", ("Phase", "Seconds", "Relayed MB", "Rounds"), phases, in_terminal=False
        ),
    ]
