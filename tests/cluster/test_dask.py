"""Real nodes on a real Dask cluster: a scheduler and worker processes on loopback, under TLS."""

import asyncio
import os
import signal
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import distributed
import polars as pl
import pytest

from consortium import COLUMNS, Consortium, expected_itemsets, free_port, patients, until
from dask_cluster import DaskCluster, make_certificates
from naive import as_dict
from veilmine.crypto.paillier import PrivateKey
from veilmine.errors import MemberError
from veilmine_party.config import Cluster, SiteConfig
from veilmine_party.scale import parcel
from veilmine_party.scale.hiring import connect, hire
from veilmine_party.scale.partitions import Partitions


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    with DaskCluster(tmp_path_factory.mktemp("dask")) as cluster:
        yield cluster


@pytest.fixture
def cluster(scheduler):
    """Mends what an earlier test killed."""
    if scheduler.scheduler.poll() is not None:
        scheduler.start_scheduler()
    if not scheduler.workers:
        scheduler.add_workers(1, "--no-nanny", "--nthreads", "2")
    return scheduler


@pytest.fixture
def hub(tmp_path, cluster):
    with Consortium(tmp_path, ["north", "south"]) as hub:
        north, _ = hub.enrol().sites
        north.rows = patients(0, 400)
        pl.DataFrame(north.rows).write_parquet(north.home / "visits", partition_by=["drug", "hiv"])
        data = {"path": "visits", "columns": COLUMNS, "identifier": "patient"}
        north.configure(datasets={"visits": data}, cluster=cluster.settings)
        yield hub


def security(cluster, **options):
    files = {"tls_ca_file": cluster.settings["ca"]}
    for role in ("client", "worker", "scheduler"):
        files |= {
            f"tls_{role}_cert": cluster.settings["certificate"],
            f"tls_{role}_key": cluster.settings["key"],
        }
    return distributed.Security(**files, **options)


@contextmanager
def inspector(cluster):
    with distributed.Client(
        cluster.settings["scheduler"], security=security(cluster), set_as_default=False
    ) as client:
        yield client


def kept(client):
    """Over all workers: partitions on shelves, keys, and tasks that Dask still knows."""

    def look(dask_worker):
        from veilmine.crypto.paillier import _restored
        from veilmine_party.scale.shelf import _shelf

        return len(_shelf), _restored.cache_info().currsize, len(dask_worker.state.tasks)

    return tuple(map(sum, zip(*client.run(look).values(), strict=True)))


def tasks_run(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def conduct(hub, study):
    """The nodes run in this process, where a test can watch them."""

    async def visit(site):
        await asyncio.gather(site.visit(), return_exceptions=True)

    return as_dict(hub.conduct(study, beside=[partial(visit, site) for site in hub.sites]).before.itemsets)


def test_a_study_on_the_cluster_is_exact_and_leaves_nothing_there(hub, cluster):
    north, _ = hub.start().sites
    study = hub.study("--sum", "paillier")
    said = north.party("check", "--study", study.path, exits=4)
    assert "ok   Cluster" in said and "sees: 7" in said and "400 rows, partition by partition" in said
    with inspector(cluster) as client:
        before = tasks_run(client)
        assert as_dict(hub.conduct(study).before.itemsets) == expected_itemsets(hub.rows)
        # Each of 7 files is surveyed, fingerprinted and counted at two levels or more.
        assert tasks_run(client) - before > 4 * 7
        until(lambda: kept(client) == (0, 0, 0), seconds=20)
    assert all(line.startswith('{"time"') for line in north.node.stop().splitlines())
    assert not any(word in cluster.logs for word in ("MRN-", "orphan", "readmitted", "visits"))

    # The ledger knows these rows, though the node never held them.
    north.configure(cluster=None)
    north.offer(north.rows[3:])
    assert "by a few rows" in north.party("check", "--study", hub.study().path, exits=4)


def test_linking_and_scalar_products_run_on_the_cluster(hub, cluster, monkeypatch):
    shared, sent, pack = hub.split_by_columns(), set(), parcel.Parcel.of
    hub.sites[1].configure(cluster=cluster.settings)

    def note(attempt, work):
        inner = work.func
        sent.add(getattr(inner, "func", inner).__name__)
        return pack(attempt, work)

    monkeypatch.setattr(parcel.Parcel, "of", note)
    study = hub.study("--partition", "vertical", "--id-column", "patient", "--sum", "paillier")
    assert conduct(hub, study) == expected_itemsets(shared)
    assert {"blind", "_encrypt_rows", "decrypt"} <= sent


def test_a_worker_that_dies_in_mid_level_changes_nothing(hub, cluster, monkeypatch):
    victim, count, held = cluster.add_workers(1, "--no-nanny"), Partitions.count, []

    async def count_and_kill(self, names, candidates):
        if candidates.shape[1] < 3 or held:
            return await count(self, names, candidates)
        # Frozen first, so that it surely dies with tasks in hand.
        os.kill(victim.pid, signal.SIGSTOP)
        counting = asyncio.ensure_future(count(self, names, candidates))
        await asyncio.sleep(0.5)
        held.append(not counting.done())
        os.kill(victim.pid, signal.SIGKILL)
        return await counting

    monkeypatch.setattr(Partitions, "count", count_and_kill)
    assert conduct(hub, hub.study()) == expected_itemsets(hub.rows)
    assert held == [True]


def on_cluster(settings, job):
    async def run():
        async with hire(SiteConfig.of(coordinator="127.0.0.1:1", cluster=settings), Path()) as workers:
            return await job(workers)

    return asyncio.run(run())


def test_dask_sees_no_argument_failure_or_result(cluster):
    with pytest.raises(MemberError, match="unexpected ValueError") as failure:
        on_cluster(cluster.settings, lambda workers: workers.each(int, ["MRN-secret"]))
    assert "MRN" not in str(failure.value) + cluster.logs
    packed = parcel.Parcel.of("attempt", partial(str.upper, "mrn-secret"))
    sealed = parcel.work_on(packed)
    assert "mrn" not in repr(packed) and b"MRN" not in sealed and packed.answer(sealed) == "MRN-SECRET"


def test_the_scheduler_keeps_no_parcel(cluster):
    def parcels():
        import gc

        gc.collect()
        return sum(type(thing).__name__ == "Parcel" for thing in gc.get_objects())

    on_cluster(cluster.settings, lambda workers: workers.each(abs, range(5)))
    with inspector(cluster) as client:
        until(lambda: not client.run_on_scheduler(parcels), seconds=10, every=0.5)


def test_a_worker_that_hangs_from_the_start_keeps_no_other_from_working(cluster):
    def job(workers):
        return workers.each(abs, [-1, -2])

    on_cluster(cluster.settings, job)
    os.kill((victim := cluster.add_workers(1, "--no-nanny")).pid, signal.SIGSTOP)
    try:
        assert on_cluster(cluster.settings | {"patience": 6}, job) == [1, 2]
    finally:
        cluster.kill(victim)


def test_workers_forget_a_key_even_if_the_node_never_asks(cluster):
    key = PrivateKey.generate(2048)

    def set_idle(seconds):
        from veilmine_party.scale import parcel

        parcel.IDLE_SECONDS = seconds

    async def job(workers):
        assert key.decrypt(await workers.map(key.encrypt, [5])) == [5] and kept(client)[1] == 1
        client.run(set_idle, 0.1)
        await workers.map(key.encrypt, [5])
        until(lambda: kept(client)[1] == 0, seconds=20)
        client.run(set_idle, parcel.IDLE_SECONDS)

    with inspector(cluster) as client:
        on_cluster(cluster.settings, job)


def test_check_names_each_fault_of_the_set_up(hub, cluster, tmp_path, monkeypatch):
    north, _ = hub.sites

    def said(exits, **changes):
        north.configure(cluster=cluster.settings | {"patience": 1} | changes)
        return north.party("check", exits=exits)

    for address in ("tcp://127.0.0.1:8786", "127.0.0.1:8786", "ws://127.0.0.1:8786", "tls://"):
        assert "must use TLS" in said(2, scheduler=address)
    assert "cannot be loaded" in said(2, key=cluster.settings["ca"])
    assert "No answer from the cluster" in said(4, scheduler=f"tls://127.0.0.1:{free_port()}")
    strangers = make_certificates(tmp_path)
    assert "No answer from the cluster" in said(4, ca=strangers["ca"])
    assert "No answer from the cluster" in said(4, **strangers | {"ca": cluster.settings["ca"]})
    with monkeypatch.context() as patch:
        patch.setattr(parcel, "version", lambda _: "0.0.1")
        assert "does not run what the node does" in said(4, patience=20)
    with monkeypatch.context() as patch:
        # A path that each process reads as its own folder: the node finds the files, and no worker does.
        patch.chdir(north.home)
        north.configure(datasets={"visits": {"path": "/proc/self/cwd/visits", "columns": COLUMNS}})
        assert "A worker cannot use" in said(4, patience=20)
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert 'pip install ".[dask]"' in said(2)


LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


@pytest.mark.parametrize(
    ("protocols", "required", "cause"),
    [(["tls"], False, "without TLS"), (["tls", "tcp"], False, "without TLS"), (["tls"], True, "no worker")],
)
def test_a_lax_or_empty_cluster_is_refused(cluster, protocols, required, cause):
    async def run():
        keys, ports = security(cluster, require_encryption=required), [0] * len(protocols)
        async with distributed.Scheduler(protocol=protocols, port=ports, security=keys, **LOOPBACK) as lax:
            settings = Cluster(**cluster.settings | {"scheduler": lax.address, "patience": 1})
            async with connect(settings, Path()):
                pass

    with pytest.raises(MemberError, match=cause) as refused:
        asyncio.run(run())
    assert "127.0.0.1" not in refused.value.public


def test_a_worker_that_listens_without_tls_gets_no_task(cluster, tmp_path):
    keys = security(cluster, require_encryption=False)

    async def job(workers):
        address = cluster.settings["scheduler"]
        async with distributed.Worker(
            address, protocol="tcp", security=keys, local_directory=str(tmp_path), **LOOPBACK
        ) as plain:
            with pytest.raises(MemberError, match="listens without TLS"):
                await workers.each(abs, range(100_000))
            assert plain.state.executed_count == 0

    on_cluster(cluster.settings, job)


def test_a_study_that_loses_its_cluster_stops_and_resumes_without_it(hub, cluster, monkeypatch):
    north, count = hub.sites[0], Partitions.count
    north.configure(cluster=cluster.settings | {"patience": 2})

    async def kill_and_count(self, names, candidates):
        if candidates.shape[1] == 3:
            for worker in cluster.workers:
                cluster.kill(worker)
        return await count(self, names, candidates)

    monkeypatch.setattr(Partitions, "count", kill_and_count)
    with pytest.raises(
        MemberError, match=r"^north: The site's own cluster is not ready\. Its operator can see"
    ):
        conduct(hub, study := hub.study())
    assert "no worker running" in north.stage(study)

    north.configure(cluster=None)
    north.offer(pl.read_parquet(sorted((north.home / "visits").rglob("*.parquet"))).to_dicts())
    assert conduct(hub, study) == expected_itemsets(hub.rows)


def test_a_lost_scheduler_stops_the_study_with_one_plain_line(hub, cluster):
    north, south = hub.start().sites
    run = hub.run(study := hub.study())
    north.party("approve", north.asked(study, "study"))
    until(lambda: "waiting for the other sites" in north.stage(study))
    for process in (cluster.scheduler, *cluster.workers):
        cluster.kill(process)
    south.party("approve", south.asked(study, "study"))
    assert "north: The site's own cluster is not ready" in run.ended(exits=4)
    assert all(line.startswith('{"time"') for line in north.node.stop().splitlines())
