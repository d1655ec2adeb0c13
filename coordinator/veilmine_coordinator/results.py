"""From what the coordinator learnt to the output folder."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from veilmine.hiding.checks.outcome import assess, found_in
from veilmine.hiding.lattices import translate
from veilmine.mining.options import MiningOptions
from veilmine.mining.rules import Rules
from veilmine.protocols.joint import Precision
from veilmine.report.findings import FactTable, Findings, Phase, StudyFacts, findings_of
from veilmine.report.folder import staged_release
from veilmine.report.sections import listed_rules
from veilmine.report.write import write_release_rules, write_results
from veilmine.study.sheet import disclosures
from veilmine.study.terms import Terms
from veilmine_coordinator.driver import Result

_NEEDING_COUNTS = "min_lift", "min_improvement", "non_redundant", "max_p", "statistics", "top", "itemsets"


def findings_from(
    terms: Terms, result: Result, phases: tuple[Phase, ...], notes: Iterable[str] = ()
) -> Findings:
    study, names = terms.study, [card.name for card in terms.sites]
    facts = StudyFacts(
        terms.digest,
        study.partition,
        study.sites,
        (names[0], names[1]),
        study.key_bits,
        phases,
        disclosures(terms),
    )
    signatures = FactTable(
        "Signatures",
        ("Site", "Verdicts", "Release", "Signature"),
        tuple(
            (n, a.verdicts, a.release, a.signature.hex())
            for n, a in zip(names, result.attestations, strict=True)
        ),
        "Each site signed the study, the verdicts that it saw and the hash of its own release.",
        in_terminal=False,
    )
    if terms.precision is not Precision.EXACT:
        findings = _from_verdicts(terms, result)
        return replace(
            findings, study=facts, notes=(*notes, *findings.notes), tables=(*findings.tables, signatures)
        )
    outcome = None
    if result.goal and result.after:
        edit = result.edits[0] if len(set(result.edits)) == 1 else None
        outcome = assess(result.goal, result.before.itemsets, result.after.itemsets, edit)
    before = result.before.itemsets
    return findings_of(
        study.sites, before, study.mining, notes=notes, study=facts, hiding=outcome, tables=[signatures]
    )


def write_out(out: Path, findings: Findings, add_data: Callable[[Path], None] = Path.rmdir) -> None:
    """Sanitized files stay at their sites, so only a simulation has any to add to `release/data`."""
    rules = findings.hiding.published if findings.hiding else findings.unmeasured_release
    if rules is None:
        return write_results(out, findings)
    with staged_release(out) as staged:
        add_data(staged / "data")
        write_release_rules(staged / "rules.csv", rules, counted=findings.hiding is not None)
        write_results(out, findings)


def _from_verdicts(terms: Terms, result: Result) -> Findings:
    """For a coordinator that a site operates. The gate decided the rules, so their list is exact."""
    mining, before, counted = terms.study.mining, result.before, terms.precision is Precision.ROUNDED
    note = f"Counts are rounded down in steps of {2**Precision.ROUNDED}, and every measure follows from them."
    if not counted:
        note = "No counts are known, so rules have no measures, and no filter that needs one was applied."
        mining = replace(mining, **{name: getattr(MiningOptions, name) for name in _NEEDING_COUNTS})
    least = mining.min_count(before.itemsets.rows)
    itemsets = replace(before.itemsets, counts=np.maximum(before.itemsets.counts, least) * before.frequent)
    notes = [f"{terms.roster.operated_by} operates the coordinator. {note}"]
    findings = replace(
        findings_of(terms.study.sites, itemsets, mining, notes=notes, decided=before.rules), counted=counted
    )
    if not result.goal or not result.after:
        return findings
    harmless, after = before.rules[~result.goal.covers(before.rules)], result.after.rules
    changes = {"Lost rules": _lacking(harmless, after), "Ghost rules": _lacking(after, before.rules)}
    sizes = [
        ("Sensitive rules hidden", len(before.rules) - len(harmless)),
        *((k, len(v)) for k, v in changes.items()),
    ]
    lists = (replace(listed_rules(title, rules, ""), in_terminal=False) for title, rules in changes.items())
    tables = FactTable("Side effects", ("Measure", "Value"), tuple(sizes)), *lists
    return replace(findings, tables=tables, unmeasured_release=after)


def _lacking(rules: Rules, others: Rules) -> Rules:
    return rules[~found_in(rules, translate(rules.itemsets, others.itemsets), others)]
