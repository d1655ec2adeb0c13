"""The default hider against public tools, across sites, on a wide table, and on a million rows.

python benchmarks/hiding.py [peers] [sites] [readmissions] [million]
"""

import csv
import gzip
import json
import math
import sys
import tempfile
from fractions import Fraction
from pathlib import Path

import numpy as np
from measure import DATA, VEILMINE, heading, measure, row
from secure import require

from sanitizing import sanitize
from veilmine.data.options import InputOptions
from veilmine.data.read import read
from veilmine.hiding.checks.outcome import assess
from veilmine.hiding.checks.verdicts import pool
from veilmine.hiding.goal import Goal
from veilmine.hiding.joint.plan import make_plan
from veilmine.hiding.options import HidingOptions
from veilmine.hiding.release import default_edit
from veilmine.hiding.sensitive_file import read_sensitive
from veilmine.mining.counting import mine
from veilmine.mining.options import MiningOptions

CASES = DATA.parent / "reference" / "hiding"
DIABETES = DATA / "health" / "diabetes130" / "diabetic_data.csv.gz"
DIABETES_COLUMNS = (
    "race,gender,age,admission_type_id,discharge_disposition_id,number_inpatient,"
    "A1Cresult,metformin,insulin,change,diabetesMed,readmitted"
)
READMISSION = "* => readmitted=<30"
HEART_NAMES = "age,sex,cp,trestbps,chol,fbs,restecg,thalach,exang,oldpeak,slope,ca,thal,num"
HEART_COLUMNS = "sex,cp,fbs,restecg,exang,slope,thal,num"
# Both sides of that comparison search equally long, and less than by default, to save time.
SITES_EFFORT = 0.2


def peer_scores():
    with (CASES / "peers.csv").open() as file:
        scores = sorted(csv.DictReader(file), key=lambda line: -int(line["lost"]) - int(line["ghost"]))
    return dict(sorted({line["case"]: line for line in scores}.items()))


def hide(work, data, support, confidence, sensitive, *flags):
    thresholds = ["--min-support", support, "--min-confidence", confidence, "--sensitive", sensitive]
    cost = measure(VEILMINE, "hide", data, *thresholds, *flags, "--seed", 1, "--out", work / "out")
    return json.loads((work / "out" / "summary.json").read_text())["hiding"], cost


def peers(work):
    heading(
        "Case",
        "Best public tool",
        "Its lost + ghost",
        "Ours",
        "Ratio",
        "Floor",
        "Items added",
        "Seconds",
        "CPU seconds",
    )
    ratios = []
    for case, best in peer_scores().items():
        thresholds = best["min_support"], best["min_confidence"]
        found, cost = hide(work, DATA / best["data"], *thresholds, CASES / f"{case}.txt", "--literal")
        theirs, ours = int(best["lost"]) + int(best["ghost"]), found["lost_rules"] + found["ghost_rules"]
        ratios.append(ours / theirs)
        row(
            case,
            best["tool"],
            theirs,
            ours,
            ratios[-1],
            found["floor"],
            found["items_added"],
            cost.wall,
            cost.cpu,
        )
    print(f"\nGeometric mean of the ratios: {math.prod(ratios) ** (1 / len(ratios)):.3f}.")
    print(
        "All the public tools but FHSAR hide a rule's whole itemset, which is stricter than hiding the rule."
    )


def compare_sites(work, name, parts, suffix, header, reading, mining, hiding):
    """Side effects on the pooled rows, when they are hidden as one file and when each part follows a plan."""

    def source(label, lines):
        path = work / f"{label}{suffix}"
        path.write_text("".join(f"{line}\n" for line in [*header, *lines]))
        return read(path, reading)

    goal, sources = Goal.of(mining, hiding), [source(number, lines) for number, lines in enumerate(parts)]
    whole = source("pooled", [line for lines in parts for line in lines])
    before = mine(whole.dataset, goal.lowered)
    shared = before, make_plan(goal, before, default_edit(whole.format), len(parts))
    alone = sanitize(whole, mining, hiding, work / "release").dataset
    planned = pool([sanitize(part, mining, hiding, work / "release", shared).dataset for part in sources])
    outcomes = []
    for data in (alone, planned):
        after = mine(data, goal.lowered)
        require(not goal.exposed(after), name)
        outcomes.append(assess(goal, before, after))
    one, several = (len(outcome.lost_rules) + len(outcome.ghost_rules) for outcome in outcomes)
    withheld = " / ".join(f"{before.rows - data.rows:,}" for data in (alone, planned))
    row(name, outcomes[0].summary()["rules_before"], one, several, several / max(one, 1), withheld)


def in_three(lines):
    site = np.random.default_rng(0).integers(3, size=len(lines))
    return [[line for line, at in zip(lines, site, strict=True) if at == number] for number in range(3)]


def sites(work):
    def options(support, confidence, rules, literal):
        mining = MiningOptions(Fraction(support), Fraction(confidence))
        return mining, HidingOptions(rules, literal=literal, seed=1, effort=SITES_EFFORT)

    heading("Case", "Rules", "Lost + ghost, one file", "Across sites", "Ratio", "Rows withheld")
    for case, line in peer_scores().items():
        parts = in_three((DATA / line["data"]).read_text().splitlines())
        for literal in [True, False] if case.endswith("-10") and "chess" not in case else [True]:
            asked = options(
                line["min_support"], line["min_confidence"], read_sensitive(CASES / f"{case}.txt"), literal
            )
            compare_sites(work, case + ", literal" * literal, parts, ".dat", [], InputOptions(), *asked)
    header, *visits = gzip.decompress(DIABETES.read_bytes()).decode().splitlines()
    reading = InputOptions(columns=tuple(DIABETES_COLUMNS.split(",")), missing=("?",))
    asked = options("0.01", "0.15", (READMISSION,), False)
    compare_sites(work, "diabetes", in_three(visits), ".csv", [header], reading, *asked)
    hospitals = []
    for path in sorted((DATA / "health" / "heart").glob("processed.*")):
        patients = [line.rpartition(",") for line in path.read_text().split()]
        hospitals.append([f"{rest},{min(int(disease), 1)}" for rest, _, disease in patients])
    reading = InputOptions(columns=tuple(HEART_COLUMNS.split(",")), missing=("?",))
    asked = options("0.05", "0.8", ("cp=4 & exang=1 => num=1",), False)
    shuffled = in_three([line for lines in hospitals for line in lines])
    for name, parts in [("heart, split at random", shuffled), ("heart, the four hospitals", hospitals)]:
        compare_sites(work, name, parts, ".csv", [HEART_NAMES], reading, *asked)


def hide_readmissions(work, data):
    (work / "rules.txt").write_text(READMISSION)
    return hide(
        work, data, "0.01", "0.15", work / "rules.txt", "--columns", DIABETES_COLUMNS, "--missing", "?"
    )


def readmissions(work):
    found, cost = hide_readmissions(work, DIABETES)
    heading(
        "Diabetes", "Rows withheld", "Floor on rows", "Lost", "Ghost", "Of rules", "Checks passed", "Seconds"
    )
    passed = [check["passed"] for check in found["recovery_checks"]]
    figures = [
        found[key] for key in ("rows_withheld", "rows_floor", "lost_rules", "ghost_rules", "rules_before")
    ]
    row(f"`{READMISSION}`", *figures, f"{sum(passed)} of {len(passed)}", cost.wall)


def million(work):
    """Rows drawn with replacement. In the table, a tenth of the cells come from other rows."""
    random, rows = np.random.default_rng(0), 1_000_000
    heading(
        "A million rows", "Lost + ghost", "Of rules", "Cells changed", "Seconds", "CPU seconds", "Peak MB"
    )

    def show(name, found, cost):
        damage = found["lost_rules"] + found["ghost_rules"]
        row(name, damage, found["rules_before"], found["distance"], cost.wall, cost.cpu, cost.peak_mb)

    line = peer_scores()["retail-50"]
    baskets = (DATA / line["data"]).read_text().splitlines(keepends=True)
    (work / "big.dat").write_text("".join(baskets[at] for at in random.integers(len(baskets), size=rows)))
    thresholds = line["min_support"], line["min_confidence"]
    show("retail-50", *hide(work, work / "big.dat", *thresholds, CASES / "retail-50.txt"))
    with gzip.open(DIABETES, "rt") as file:
        visits = list(csv.DictReader(file))
    drawn, columns = random.integers(len(visits), size=rows), []
    for name in DIABETES_COLUMNS.split(","):
        origins = np.where(random.random(rows) < 0.1, random.permutation(drawn), drawn)
        columns.append(np.array([visit[name] for visit in visits], dtype=object)[origins])
    (work / "big.csv").write_text("\n".join([DIABETES_COLUMNS, *map(",".join, zip(*columns, strict=True))]))
    show("diabetes", *hide_readmissions(work, work / "big.csv"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for part in (peers, sites, readmissions, million):
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                part(Path(folder))
