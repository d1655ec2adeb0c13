"""The sentences that the report, the summary and the terminal share."""

from fractions import Fraction
from typing import TYPE_CHECKING

from veilmine.hiding.options import Edit
from veilmine.mining.options import Correction, Listing, MiningOptions
from veilmine.report.findings import Cell, Findings, Share

if TYPE_CHECKING:
    from veilmine.hiding.checks.outcome import Outcome

_CORRECTIONS = {
    Correction.HOLM: "Holm",
    Correction.BONFERRONI: "Bonferroni",
    Correction.FDR: "Benjamini-Hochberg",
    Correction.NONE: "None",
}
_EDITS = {
    Edit.REMOVE: "Items removed",
    Edit.WITHHOLD: "Whole rows withheld",
    Edit.BLANK: "Cells blanked",
    Edit.REPLACE: "Values replaced",
}


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent(share: Fraction) -> str:
    return f"{float(share * 100):.10g}%"


def cell_text(cell: Cell) -> str:
    if isinstance(cell, Share):
        return f"{cell:.1%}" if not 0 < cell < 0.01 else f"{cell * 100:#.2g}%"
    if isinstance(cell, float):
        return f"{cell:,.2f}" if abs(cell) >= 0.1 else f"{cell:.2g}"
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    return f"{cell:,}" if isinstance(cell, int) else cell or ""


def headline(findings: Findings) -> str:
    itemsets, mining = findings.itemsets, findings.mining
    rows = counted(itemsets.rows, "row")
    if not itemsets.rows:
        return "Nothing was found: there are no rows."
    if not len(itemsets):
        return (
            f"Nothing was found: no item is in {percent(mining.min_support)} of the {rows}. "
            "Try a lower --min-support."
        )
    found = f"{counted(len(itemsets), 'frequent itemset')} in {rows}"
    if len(findings.rules):
        return f"Found {counted(len(findings.rules), 'rule')} and {found}."
    remedy = (
        "Loosen the filters" if findings.filtered_out else "Try a lower --min-support or --min-confidence"
    )
    return f"Found no rules, and {found}. {remedy}."


def hiding_headline(outcome: "Outcome") -> str:
    if not outcome.sensitive:
        return "No sensitive rule could be mined, so there was nothing to hide."
    lost, ghosts = (
        counted(len(outcome.lost_rules), "lost rule"),
        counted(len(outcome.ghost_rules), "ghost rule"),
    )
    return f"Hid {counted(len(outcome.sensitive), 'sensitive rule')}, with {lost} and {ghosts}."


def notes(findings: Findings) -> list[str]:
    mining, said = findings.mining, []
    if findings.itemsets.capped:
        said.append(
            f"The cap of --max-length {mining.max_length} was reached: "
            "longer itemsets and rules may exist, and are not listed."
        )
    if findings.filtered_out:
        said.append(f"{', '.join(filters(mining))} left out {counted(findings.filtered_out, 'rule')}.")
    if mining.itemsets != Listing.ALL:
        said.append(f"itemsets.csv lists only the {len(findings.listed_itemsets):,} {mining.itemsets} ones.")
    return list(dict.fromkeys([*said, *findings.notes, *(findings.hiding.notes if findings.hiding else ())]))


def filters(mining: MiningOptions) -> list[str]:
    """The filters in force, as flags."""
    flags = ["--non-redundant"] if mining.non_redundant else []
    for name in ("min_lift", "min_improvement", "max_p", "top"):
        if (value := getattr(mining, name)) is not None:
            flags.append(f"--{name.replace('_', '-')} {float(value):.10g}")
    return flags


def studied(findings: Findings) -> list[tuple[str, str]]:
    """What was asked, as labelled lines. Whatever was left at its default has none."""
    mining, study, hiding, rows = findings.mining, findings.study, findings.hiding, findings.itemsets.rows
    lines = {
        "Rows": f"{rows:,}",
        "Least support": f"{percent(mining.min_support)} ({counted(mining.min_count(rows), 'row')})",
        "Least confidence": percent(mining.min_confidence),
        "Most items in a rule": str(mining.max_length or "No cap"),
        "Rules start from": ", ".join(mining.antecedent),
        "Rules end in": ", ".join(mining.consequent),
        "Rules contain": ", ".join(mining.containing),
        "Items left out": ", ".join(mining.exclude),
        "Absences sought": ", ".join(mining.negate),
        "Filters": " ".join(filters(mining)),
        "P-value correction": _CORRECTIONS[mining.correction] if findings.statistics else "",
    }
    if hiding:
        lines["Hiding margin"] = percent(hiding.goal.margin) + (", listed rules only" * hiding.goal.literal)
        lines["Edit"] = _EDITS[hiding.edit] if hiding.edit else ""
    if study:
        lines |= {
            "Sites": ", ".join(study.sites),
            "Partition": study.partition,
            "Gatekeepers": " and ".join(study.gatekeepers),
            "Key size": f"{study.key_bits} bits",
            "Study digest": study.digest,
        }
    return [(name, value) for name, value in lines.items() if value]
