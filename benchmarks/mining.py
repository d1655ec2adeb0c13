"""`veilmine mine`, from file to written rules: beside pyfim and mlxtend, on small files, and on blow-ups.

The large files are rows drawn at random, with replacement, from public data sets. With `--full`, pyfim
also runs Apriori and mlxtend is given ten minutes a file; without it, mlxtend is stopped once it has
taken twelve times as long as veilmine.
"""

import csv
import gzip
import random
import sys
import tempfile
from pathlib import Path

from measure import DATA, PEER_PYTHON, VEILMINE, heading, measure, row

FULL = "--full" in sys.argv
ROWS = 1_000_000
LARGE = [
    ("connect", "dense", 0.95, 0.8),
    ("mushroom", "dense", 0.3, 0.8),
    ("T10I4D100K", "sparse", 0.001, 0.5),
    ("retail", "sparse", 0.001, 0.5),
]
PEERS = Path(__file__).with_name("mining_peers.py")
DIABETES = DATA / "health" / "diabetes130" / "diabetic_data.csv.gz"


def mine(work, data, support, confidence, *flags, exits=0):
    thresholds = ("--min-support", support, "--min-confidence", confidence)
    command = (VEILMINE, "mine", data, *thresholds, *flags, "--out", work / "out")
    # Twice, since the first run after installing compiles.
    return min((measure(*command, exits=exits) for _ in range(2)), key=lambda cost: cost.wall)


def drawn(work, name, rows):
    lines = (DATA / "baskets" / f"{name}.dat").read_text().splitlines(keepends=True)
    (path := work / "drawn.dat").write_text("".join(random.Random(rows).choices(lines, k=rows)))
    return path


def rule_counts(path):
    with path.open() as file:
        return sorted(int(line["count"]) for line in csv.DictReader(file))


def peer(work, name, algorithm, job, seconds):
    """Its wall time, or None if it ran out of time."""
    out = work / "peer.csv"
    try:
        cost = measure("timeout", seconds, PEER_PYTHON, PEERS, name, algorithm, *job, out)
    except RuntimeError as error:
        if "gave exit 124" not in str(error):
            raise
        return None
    ours, theirs = rule_counts(work / "out" / "rules.csv"), rule_counts(out)
    # mlxtend compares confidences as floats, and so drops a few rules that are exactly at the threshold.
    if ours != theirs and not (name == "mlxtend" and 0.99 * len(ours) <= len(theirs) <= len(ours)):
        raise RuntimeError(f"{name} found {len(theirs):,} rules and veilmine {len(ours):,}.")
    return cost.wall


def against_peers(work):
    ours = ("Wall s", "CPU s", "Peak MB", "Wall s, a tenth of the rows")
    heading("A million rows", "Support", "Rules", *ours, "pyfim s", "Speed-up", "mlxtend s", "Speed-up")
    for name, kind, *thresholds in LARGE:
        tenth = mine(work, drawn(work, name, ROWS // 10), *thresholds)
        job = (drawn(work, name, ROWS), *thresholds)
        cost = mine(work, *job)
        algorithms = ("fpgrowth", "eclat", "apriori") if FULL else ("fpgrowth", "eclat")
        pyfim = min(filter(None, (peer(work, "pyfim", algorithm, job, 120) for algorithm in algorithms)))
        allowed = 600.0 if FULL else 12 * cost.wall
        wall = peer(work, "mlxtend", "apriori" if kind == "dense" else "fpgrowth", job, allowed)
        slower = (wall, wall / cost.wall) if wall else (f"> {allowed:.0f}", f"> {allowed / cost.wall:.0f}")
        rules = len(rule_counts(work / "out" / "rules.csv"))
        figures = (cost.wall, cost.cpu, cost.peak_mb, tenth.wall, pyfim, pyfim / cost.wall, *slower)
        row(f"{name} ({kind})", thresholds[0], rules, *figures)


def alone(work):
    (long := work / "long.dat").write_text((" ".join(map(str, range(40))) + "\n") * 2)
    with gzip.open(DIABETES, "rt") as file:
        every_column = ("--missing", "?", "--columns", ",".join(next(csv.reader(file))[2:]))
    groceries = (DATA / "baskets" / "groceries.csv", 0.001, 0.5, "--format", "baskets")
    heading("Work", "Wall s", "CPU s", "Peak MB")
    for label, job, exits in [
        ("Groceries: 9,835 rows, 5,668 rules", groceries, 0),
        ("The same with `--statistics --non-redundant`", (*groceries, "--statistics", "--non-redundant"), 0),
        ("Chess: 3,196 rows, 313,748 rules", (DATA / "baskets" / "chess.dat", 0.7, 0.8), 0),
        ("Refusing two equal 40-item baskets", (long, 0.5, 0.8), 5),
        ("Refusing all 48 diabetes columns at 10%", (DIABETES, 0.1, 0.8, *every_column), 5),
    ]:
        cost = mine(work, *job, exits=exits)
        row(label, cost.wall, cost.cpu, cost.peak_mb)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        alone(Path(folder))
        against_peers(Path(folder))
