"""The lines for the Python API. Each call runs in a fresh process, `everything_call.py`."""

import json
import sys
from dataclasses import replace
from pathlib import Path

from everything_commands import (
    K,
    perturbed,
    require_anonymous,
    require_estimate,
    require_hidden,
    without_rule,
)
from everything_inputs import CATEGORIES, CONFIDENCE, MEASUREMENTS, QUASI_IDENTIFIERS, SUPPORT, rule
from everything_lines import line
from measure import measure

from veilmine.records.options import Method

_THRESHOLDS = {"min_support": SUPPORT, "min_confidence": CONFIDENCE}
_MINING = _THRESHOLDS | {"columns": list(CATEGORIES)}


def call(bench, data, *arguments, **keywords):
    """The time is the call's own, with its imports. The memory is the whole process's."""
    job = bench.line.command.removeprefix("veilmine."), bench.line.variant, data, arguments, keywords
    cost = measure(
        sys.executable, Path(__file__).with_name("everything_call.py"), json.dumps(job, default=str)
    )
    return bench.figures(replace(cost, **json.loads(cost.output), output=""))


def mine(bench):
    figures = call(bench, bench.patients.file("wide"), **_MINING, out=bench.out)
    bench.require_count("wide")
    return figures


def hide(bench):
    figures = call(bench, bench.patients.file("wide"), rule("wide"), **_MINING, out=bench.out)
    require_hidden(bench, "wide")
    return figures


def verify(bench):
    return call(bench, without_rule(bench), rule("wide"), **_MINING)


def simulate(bench):
    figures = call(bench, bench.patients.by_rows("wide"), **_MINING, out=bench.out)
    bench.require_count("wide")
    return figures


def anonymize(bench):
    figures = call(
        bench, bench.patients.file("wide"), quasi_identifiers=QUASI_IDENTIFIERS, k=K, out=bench.out
    )
    require_anonymous(bench)
    return figures


def perturb(bench):
    figures = call(bench, bench.patients.file("wide"), "additive", columns=MEASUREMENTS, out=bench.out)
    bench.require(bench.release and bench.summary["rows"] == bench.patients.rows, "the rows")
    return figures


def reconstruct(bench):
    figures = call(bench, *perturbed(bench, Method.MASK), **_THRESHOLDS, out=bench.out)
    require_estimate(bench, "smoker", len(bench.patients.codes.filter(code="smoker")))
    return figures


LINES = [
    *(
        line(f"veilmine.{run.__name__}", given, 30_000, run)
        for run in (mine, hide, verify, simulate, anonymize, perturb)
        for given in ("path", "pandas")
    ),
    line("veilmine.mine", "Polars", 30_000, mine),
    # It takes no frame.
    line("veilmine.reconstruct", "path", 20_000, reconstruct),
]
