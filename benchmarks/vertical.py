"""Vertical studies, beside HEU, SPU and openmined.psi.

With `--full`, a study of a million rows runs too.
"""

import random
import re
import tempfile
from pathlib import Path

import numpy as np
from measure import DATA, heading, row
from secure import FULL, STUDY_COLUMNS, in_memory, peer, require, simulate

import naive
import studies
from veilmine.data.dataset import Dataset
from veilmine.protocols.columns import Columns
from veilmine.protocols.linking import link
from veilmine.protocols.scalar_product import Encrypting, Multiplying

ROWS, ITEMS, PATIENTS = 20_000, 100, 100_000
THRESHOLDS = studies.thresholds("0.1", "0.8")


def whole_studies(work):
    heading("Study", *STUDY_COLUMNS)
    visits, runs = studies.diabetes(DATA), {}
    for case, rules in [("V1", 3027), ("V2", 3033), ("V3", 3259)]:
        files = studies.by_columns(work, visits, case)
        runs[case] = simulate(work, *files, *studies.V_FLAGS, *THRESHOLDS)
        tables = [{line.pop("encounter_id"): line for line in studies.read_table(file)} for file in files]
        shared = set(tables[0]).intersection(*tables[1:])
        joined = studies.baskets_of(
            {k: v for table in tables for k, v in table[name].items()} for name in shared
        )
        require(studies.itemsets_in(work / "out") == naive.frequent_itemsets(joined, "0.1"), case)
        require(runs[case].summary["rules"] == rules, case)
        row(case, *runs[case].cells)
    run = simulate(work, *studies.eunomia(DATA), *studies.thresholds("0.5", "0.8"))
    require((run.summary["itemsets"], run.summary["rules"]) == (1147, 3590), "E1")
    row("E1", *run.cells)
    if FULL:
        drawn = [
            visit | {"encounter_id": n} for n, visit in enumerate(random.Random(0).choices(visits, k=10**6))
        ]
        row(
            "V1 resampled",
            *simulate(work, *studies.by_columns(work, drawn, "V1"), *studies.V_FLAGS, *THRESHOLDS).cells,
        )
    return runs["V1"]


def scalar_products(key_bits):
    marks = np.random.default_rng(0).random((2, ROWS, ITEMS)) < 0.3
    datasets = [Dataset.from_pairs(map(str, range(ITEMS)), ROWS, *np.nonzero(side)) for side in marks]
    parts = np.indices((ITEMS, ITEMS)).reshape(2, -1)

    async def site(gate):
        seat = gate.seat
        columns = Columns(datasets[seat.me], np.arange(ROWS), ROWS)
        if seat.me == 0:
            side = Encrypting(gate, columns, await seat.offer_key(1), ROWS, max_length=1)
        else:
            side = Multiplying(gate, columns, await seat.receive_key(0), ROWS)
        return await side.products(parts, [(item,) for item in range(ITEMS)], ROWS, gate.public(1, ROWS))

    (one, other), cost = in_memory(site, 2, key_bits, threads=2)
    require(((one + other) % 2**17 >> 1 == (marks[0].T.astype(int) @ marks[1]).ravel()).all(), "the products")
    return cost


def linking():
    lists = [[f"patient-{n}" for n in range(start, start + PATIENTS)] for start in (0, PATIENTS // 10)]
    (linkage, _), cost = in_memory(
        lambda gate: link(gate.seat, lists[gate.seat.me], lambda *_: None), 2, 2048, threads=2
    )
    require(linkage.overlap == PATIENTS - PATIENTS // 10, "the linking")
    return cost


def beside_peers(first):
    ours, theirs = ("CPU s", "Wall s", "MB"), ("Its CPU s", "Its wall s", "Its MB")
    heading("Work", *ours, "Peer", *theirs, "Times as fast: CPU", "Times as fast: wall")

    def compare(work, ours, name, theirs, megabytes=""):
        (cpu, wall, sent), its = ours, (theirs["cpu"], theirs["cpu_wall"])
        row(work, cpu, wall, sent / 1e6, name, *its, megabytes, its[0] / cpu, its[1] / wall)

    # These runs are short and the machine is noisy, so each side gets the best of three.
    spu, log = min((peer("spu_products", ROWS, ITEMS) for _ in range(3)), key=lambda run: run[0]["cpu_wall"])
    spu_megabytes = sum(map(int, re.findall(r"total send bytes (\d+)", log))) / 1e6
    for bits in (2048, 3072):
        work = f"{ITEMS} x {ITEMS} products, {bits} bits"
        ours = min((scalar_products(bits) for _ in range(3)), key=lambda cost: cost[1])
        compare(work, ours, "SPU Cheetah", spu, spu_megabytes)
        compare(work, ours, "HEU, packed", peer("heu_products", bits, ROWS, ITEMS)[0])
    compare(f"Linking {PATIENTS:,} a side", linking(), "openmined.psi", peer("psi_link", PATIENTS)[0])
    scale = 10
    heu = {
        name: scale * value
        for name, value in peer("heu_encrypt", 3072, first.summary["rows"] // scale)[0].items()
    }
    compare(
        "The whole of V1",
        (first.cost.cpu, first.cost.wall, first.total("relayed_bytes")),
        "HEU, one ciphertext a row",
        heu,
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        beside_peers(whole_studies(Path(folder)))
