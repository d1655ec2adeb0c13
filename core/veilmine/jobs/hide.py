"""Hides rules in one source, and writes the results and the release."""

from pathlib import Path

from veilmine.data.options import Format
from veilmine.data.source import Source
from veilmine.errors import InputError
from veilmine.hiding.algorithm import Change
from veilmine.hiding.algorithms import find_algorithm
from veilmine.hiding.checks.review import review
from veilmine.hiding.history import EDITS_FILE, continued, lasting_pseudonyms, new_key, save_edits
from veilmine.hiding.options import HidingOptions
from veilmine.hiding.release import pose, solve, write_checked
from veilmine.mining.counting import OnProgress
from veilmine.mining.options import MiningOptions
from veilmine.records.options import AnonymityOptions, require
from veilmine.report.findings import Findings, findings_of, missingness
from veilmine.report.folder import staged_release
from veilmine.report.write import write_release_rules, write_results

_STEPS = 1000


def hide_source(
    name: str,
    source: Source,
    mining: MiningOptions,
    hiding: HidingOptions,
    out: Path,
    report: OnProgress = lambda label, done, total: None,
    previous: Path | None = None,
    anonymity: AnonymityOptions | None = None,
) -> Findings:
    """Fills the folder `out`. Its release appears last, and only if everything else succeeded.

    With the folder of a `previous` run, the rows that it released stay as they were.
    """
    change = find_algorithm(hiding.algorithm).change
    if anonymity:
        from veilmine.jobs.hide_anonymously import hide_anonymously

        require(not previous, "--previous cannot be used with --k: new rows change the classes.")
        require(change.is_repeatable, f"--algorithm {hiding.algorithm} ({change}) cannot be used with --k.")
        return hide_anonymously(name, source, mining, hiding, anonymity, out, report)
    if previous and not change.is_repeatable:
        raise InputError(f"--algorithm {hiding.algorithm} ({change}) cannot continue a --previous release.")
    problem = pose(source, mining, hiding, progress=lambda done: report("Hiding", int(done * _STEPS), _STEPS))
    problem, key = continued(problem, previous) if previous else (problem, new_key(problem.data, hiding.seed))
    report("Mining", 0, None)
    itemsets = problem.itemsets
    sanitized = None if change is Change.RULES else solve(problem, last_step=True)
    report("Checking the release", 0, None)
    with staged_release(out) as staged:
        if sanitized is None:
            from veilmine.hiding.methods.rule_lists import hide_in_list

            outcome = hide_in_list(problem)
            (staged / "data").rmdir()
        else:
            lasting = source.format is Format.LONG and change.is_repeatable
            pseudonyms = lasting_pseudonyms(problem.data.rows, sanitized, key) if lasting else ()
            path = staged / "data" / source.release_name
            outcome = review(problem, sanitized, write_checked(source, problem, sanitized, path, pseudonyms))
        findings = findings_of(
            [name],
            itemsets,
            mining,
            notes=source.notes,
            hiding=outcome,
            tables=missingness(source),
            one_value_columns=source.columns if source.format is Format.TABLE else (),
        )
        write_release_rules(staged / "rules.csv", outcome.published)
        write_results(out, findings)
        if sanitized and change.is_repeatable:
            save_edits(out, problem, sanitized, key)
        else:
            (out / EDITS_FILE).unlink(missing_ok=True)
    return findings
