"""Horizontal studies, beside HEU, MPyC and SPU.

With `--full`, ten sites also mine ten million rows. With `--answers`, this only puts every line of the
reference answers through a study.
"""

import random
import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import DATA, heading, row
from secure import FULL, STUDY_COLUMNS, in_memory, peer, require, simulate

import naive
import studies
from veilmine.protocols.secure_sum import SecureSum

ROWS = 88_162


def whole_studies(work):
    heading("Study", *STUDY_COLUMNS)
    visits = studies.diabetes(DATA)
    files, baskets = studies.by_rows(work, visits), studies.baskets_of(visits, studies.D_COLUMNS.split(","))
    for name, support, confidence, rules in [("D1", "0.05", "0.8", 5401), ("D2", "0.01", "0.6", 147_615)]:
        run = simulate(work, *files, *studies.D_FLAGS, *studies.thresholds(support, confidence))
        require(studies.itemsets_in(work / "out") == naive.frequent_itemsets(baskets, support), name)
        require(run.summary["rules"] == rules, name)
        row(f"{name}, 3 sites", *run.cells)
    (sensitive := work / "sensitive.txt").write_text("* => readmitted=<30\n")
    hiding = *studies.thresholds("0.01", "0.15"), "--sensitive", sensitive
    row("D3, 3 sites, hidden and proved", *simulate(work, *files, *studies.D_FLAGS, *hiding).cells)

    retail = *studies.by_lines(work, DATA / "baskets" / "retail.dat"), *studies.thresholds("0.001", "0.5")
    runs = {method: simulate(work, *retail, "--sum", method) for method in ("paillier", "shares")}
    for method, run in runs.items():
        require((run.summary["itemsets"], run.summary["rules"]) == (7589, 5731), "retail")
        row(f"retail, 3 sites, `--sum {method}`", *run.cells)
    for total in (1_000_000, 10_000_000) if FULL else ():
        files = studies.by_rows(work, random.Random(0).choices(visits, k=total), sites=10)
        row(
            "D1 resampled, 10 sites",
            *simulate(work, *files, *studies.D_FLAGS, *studies.thresholds(0.05, 0.8)).cells,
        )
    return runs["paillier"]


def sum_and_gate(candidates, by_paillier):
    counts = np.random.default_rng(0).integers(ROWS // 3, size=(3, candidates))

    async def site(gate):
        add_up = SecureSum(gate.seat) if by_paillier else gate.gather
        return await gate.reaches(await add_up(counts[gate.seat.me], ROWS), gate.public(ROWS // 2, ROWS))

    (*_, verdicts), (cpu, _, sent) = in_memory(site, sites=3, key_bits=3072)
    require((verdicts == (counts.sum(axis=0) >= ROWS // 2)).all(), "the gate")
    return cpu / candidates * 1e6, sent / candidates


def per_count(study):
    candidates = study.summary["candidates"]

    def micros(job, *sizes, count):
        return peer(job, *sizes, count, ROWS)[0]["cpu"] / count * 1e6

    heu = micros("heu_sum", 3072, count=candidates // 10)
    # Both slow down on large batches, so each gets the size that suits it best.
    mpyc, spu = (
        min(micros(job, count=n) for n in (5000, 20_000)) for job in ("mpyc_threshold", "spu_threshold")
    )
    whole = study.cost.cpu / candidates * 1e6
    (paillier, paillier_bytes), (shares, shares_bytes) = (sum_and_gate(1_000_000, by) for by in (True, False))
    heading("Work", "CPU µs a count", "Bytes a count", "Peer", "Its CPU µs", "Times as fast")
    bare, sizes = "HEU, packed sum alone", study.megabytes * 1e6 / candidates
    row("The whole retail study", whole, sizes, bare, heu, heu / whole)
    row("Paillier sum and gate", paillier, paillier_bytes, bare, heu, heu / paillier)
    row("Paillier sum and gate", paillier, paillier_bytes, "MPyC, sum and threshold", mpyc, mpyc / paillier)
    row("Shares and gate", shares, shares_bytes, "SPU Cheetah, warm", spu, spu / shares)


def reference_answers(work):
    heading("Data", "Support", "Itemsets", "Sum of counts", "Rules", "CPU s")
    for line in studies.read_table(DATA.parent / "reference" / "baskets.csv"):
        files = studies.by_lines(work, DATA / line["data"])
        flags = "--format", "baskets", *studies.thresholds(line["min_support"], line["min_confidence"])
        run, counts = simulate(work, *files, *flags), studies.itemsets_in(work / "out")
        found = len(counts), sum(counts.values()), run.summary["rules"]
        require(found == tuple(int(line[name]) for name in ("itemsets", "sum_of_counts", "rules")), line)
        row(Path(line["data"]).name, line["min_support"], *found, run.cost.cpu)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        if "--answers" in sys.argv:
            reference_answers(Path(folder))
        else:
            per_count(whole_studies(Path(folder)))
