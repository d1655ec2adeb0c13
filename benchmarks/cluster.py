"""One site with millions of rows as partitioned Parquet: gathered, counted by the node, and on a cluster.

The other site is small. The cluster has a worker process for each core, on this same machine, so this shows
what the node is spared and what Dask costs, not what more machines would gain.
"""

import os
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, suppress
from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl
import psutil
from measure import ROOT, heading, row

sys.path.append(str(ROOT / "tests"))
from consortium import Consortium, itemsets_in, write_table
from dask_cluster import DaskCluster

FILES, ROWS_A_FILE, SUPPORT, CORES = 32, 250_000, 50, len(os.sched_getaffinity(0))
COLUMNS = [f"fact{at}" for at in range(8)]


def invent(seed, rows):
    """Each column leans on the one before, so that there are long itemsets to find."""
    draw = np.random.default_rng(seed)
    values, columns = draw.integers(4, size=rows), {}
    for name in COLUMNS:
        values = np.where(draw.random(rows) < 0.6, values, draw.integers(4, size=rows))
        columns[name] = pl.Series(["none", "mild", "moderate", "severe"]).gather(values)
    return pl.DataFrame(columns)


def expected(kinds):
    """By grouping, which shares no code with the miner. `kinds` has each distinct row, and how many."""
    found, total = Counter(), kinds["len"].sum()
    for length in range(1, len(COLUMNS) + 1):
        for names in combinations(COLUMNS, length):
            groups = kinds.group_by(names).agg(pl.col("len").sum()).filter(pl.col("len") * SUPPORT >= total)
            for *values, count in groups.rows():
                found[frozenset(map("{}={}".format, names, values))] = count
    return found


def family(pids):
    parents = list(map(psutil.Process, pids))
    return [*parents, *(child for parent in parents for child in parent.children(recursive=True))]


def cpu(processes):
    """With that of the children that have ended."""
    return sum(sum(process.cpu_times()[:4]) for process in processes)


def peak_mb(process):
    with suppress(OSError, IndexError):
        return int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) >> 10
    return 0


def run(hub, label, answer, cluster=None, **data):
    large = hub.sites[0]
    large.configure(
        datasets={"visits": {"path": "visits", "columns": COLUMNS, **data}},
        cluster=cluster and cluster.settings,
        workers=CORES,
    )
    large.start()
    study = hub.study("--columns", ",".join(COLUMNS), "--min-support", 1 / SUPPORT, "--sum", "paillier")
    coordinator = hub.run(study)
    for site in hub.sites:
        site.asked(study, "study")
    pids = [large.node.popen.pid, *(process.pid for process in (cluster.processes if cluster else ()))]
    before, start, largest = cpu(family(pids)), time.perf_counter(), 0
    hub.approve_all(study, "--allow-similar")
    while coordinator.running:
        largest = max([largest, *(peak_mb(process) for process in family(pids) if process.pid != pids[0])])
        time.sleep(0.1)
    wall = time.perf_counter() - start
    coordinator.ended()
    if itemsets_in(study.out) != answer:
        raise RuntimeError(f"{label}: wrong itemsets")
    row(label, wall, cpu(family(pids)) - before, large.node.peak_mb, largest or "")
    large.node.stop()


def main(stack, folder):
    hub = stack.enter_context(Consortium(folder, ["large", "small"]).enrol())
    large, small = hub.sites
    (large.home / "visits").mkdir()
    write_table(small.home / "visits.csv", (few := invent(FILES, 1000)).to_dicts())
    small.configure(datasets={"visits": {"path": "visits.csv", "columns": COLUMNS}})
    small.start()
    kinds = [few.group_by(COLUMNS).len()]
    for at in range(FILES):
        (part := invent(at, ROWS_A_FILE)).write_parquet(large.home / "visits" / f"part-{at:02}.parquet")
        kinds.append(part.group_by(COLUMNS).len())
    answer = expected(pl.concat(kinds).group_by(COLUMNS).agg(pl.col("len").sum().cast(pl.Int64)))
    pl.scan_parquet(large.home / "visits").sink_parquet(large.home / "whole.parquet")

    print(f"\n{FILES * ROWS_A_FILE:,} rows of {len(COLUMNS)} columns; {len(answer):,} frequent itemsets.")
    heading("The site's data", "Wall s", "The site's CPU s", "Node's peak MB", "Largest other process, MB")
    run(hub, "One file, gathered at the node", answer, path="whole.parquet")
    run(hub, f"{FILES} files, node alone", answer)
    cluster = stack.enter_context(DaskCluster(folder))
    cluster.add_workers(CORES)
    run(hub, f"{FILES} files, cluster of {CORES} new workers", answer, cluster=cluster)
    run(hub, f"{FILES} files, the same workers again", answer, cluster=cluster)


if __name__ == "__main__":
    with ExitStack() as stack:
        main(stack, Path(stack.enter_context(tempfile.TemporaryDirectory())))
