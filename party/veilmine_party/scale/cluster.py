"""The site's own Dask cluster, as an executor for `Workers`. Only this module imports Dask.

Keys and rows reach the workers, so each task is pinned to a worker that has passed the checks. Dask would
otherwise hand it to whichever one joined last. The node therefore also moves the tasks of a worker that dies.
"""

import asyncio
import logging
import secrets
import ssl
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Executor, Future
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Self

import distributed

from veilmine.data.parquet import Partition
from veilmine.errors import InputError, MemberError, VeilmineError
from veilmine_party.config import Cluster
from veilmine_party.scale import parcel
from veilmine_party.scale.parcel import Parcel

_LOOK_SECONDS, _FAREWELL_SECONDS = 0.5, 5
_MOST_TRIES = 4
_PUBLIC = "The site's own cluster is not ready. Its operator can see why."
_dask: Any = distributed  # Most of it is untyped.


class ClusterExecutor(Executor):
    """Lives on the node's event loop, for one attempt: `async with ClusterExecutor(...) as executor`."""

    def __init__(self, config: Cluster, home: Path) -> None:
        self._config, self._home, self._attempt = config, home, secrets.token_hex(8)
        self.threads: dict[str, int] = {}
        """Of each worker that is running, and has passed the checks."""
        self._checks: dict[str, asyncio.Task[bool]] = {}
        self._used: set[str] = set()
        self._busy, self._places = Counter[str](), dict[object, str]()
        self._client: Any = None
        self._watching: asyncio.Task[None] | None = None
        # Dask writes to standard error in a format of its own. What matters becomes an error here.
        for name in [*logging.root.manager.loggerDict]:
            if name.startswith(("distributed", "tornado")):
                logging.getLogger(name).disabled = True
        warnings.filterwarnings("ignore", module="distributed")

    async def __aenter__(self) -> Self:
        self._loop = asyncio.get_running_loop()
        try:
            await self._connect()
            self._watching = asyncio.create_task(self._watch())
            await self._some_worker()
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._watching:
            self._watching.cancel()
            self._watching.add_done_callback(_ignore)
        for check in self._checks.values():
            check.cancel()
        if not (client := self._client):
            return
        try:
            # A worker that cannot be reached now forgets by itself, once it is idle.
            if used := list(self._used):
                with suppress(Exception):
                    ending = client.run(parcel.end, self._attempt, workers=used, on_error="ignore")
                    await asyncio.wait_for(ending, _FAREWELL_SECONDS)
            with suppress(Exception):
                await client.close(_FAREWELL_SECONDS)
        finally:
            # Cut short, the client would try again when it is collected, and print a traceback.
            client.status = "closed"

    def submit(self, work: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        affinity = next((arg.affinity for arg in args if hasattr(arg, "affinity")), None)
        packed = Parcel.of(self._attempt, partial(work, *args, **kwargs))
        return asyncio.run_coroutine_threadsafe(self._compute(packed, affinity), self._loop)

    async def check_files(self, partitions: Sequence[Partition]) -> None:
        asking = self._client.run(parcel.unseen, partitions, workers=list(self.threads), on_error="return")
        for worker, reason in (await self._ask(asking)).items():
            if reason:
                raise _failure(f"{worker}: {reason}")

    async def _connect(self) -> None:
        config = self._config
        ca, certificate, key = (
            str(self._home / path) for path in (config.ca, config.certificate, config.key)
        )
        try:
            # Without this, OpenSSL would ask the terminal for an encrypted key's password.
            ssl.create_default_context(cafile=ca).load_cert_chain(certificate, key, password="")
        except OSError as error:
            raise InputError(
                f"The cluster's ca, certificate and key cannot be loaded ({error.strerror}). Give PEM files, "
                f"with a key that fits the certificate and has no password: {ca}, {certificate}, {key}.",
                public=_PUBLIC,
            ) from None
        security = _dask.Security(
            require_encryption=True, tls_ca_file=ca, tls_client_cert=certificate, tls_client_key=key
        )
        self._client = _dask.Client(
            config.scheduler,
            security=security,
            timeout=config.patience,
            asynchronous=True,
            set_as_default=False,
            direct_to_workers=False,
        )
        await self._ask(self._client)
        try:
            is_encrypted = await self._ask(self._client.run_on_scheduler(parcel.is_encrypted))
        except MemberError:
            raise _failure("The scheduler cannot run veilmine. Install the node's version there.") from None
        if not is_encrypted:
            raise _failure(
                "The scheduler allows connections without TLS. Start it on tls:// alone, and leave Dask's "
                "require-encryption on."
            )

    async def _ask(self, question: Any) -> Any:
        try:
            return await asyncio.wait_for(question, self._config.patience)
        except Exception:
            raise _failure(
                f"No answer from the cluster at {self._config.scheduler}. Check that its scheduler runs "
                "there under TLS, and that the authority in `ca` signed both its certificate and the node's."
            ) from None

    async def _watch(self) -> None:
        """Keeps `threads` true, and ends only by raising."""
        while True:
            if self._client.status != "running":
                raise _failure(f"The connection to the cluster at {self._config.scheduler} was lost.")
            known = (await self._ask(self._client.scheduler.identity(n_workers=-1)))["workers"]
            if plain := [worker for worker in known if not worker.startswith("tls://")]:
                raise _failure(f"The worker {plain[0]} listens without TLS. Start it with --protocol tls.")
            # A worker that is short of memory pauses, perhaps for ever.
            running = {worker: own["nthreads"] for worker, own in known.items() if own["status"] == "running"}
            await self._check_all(running)
            passed = {worker for worker, check in self._checks.items() if check.done() and check.result()}
            self.threads = {worker: threads for worker, threads in running.items() if worker in passed}
            await asyncio.sleep(_LOOK_SECONDS)

    async def _check_all(self, workers: Collection[str]) -> None:
        """Each worker by itself, so that one that hangs keeps no other from its work."""
        for worker, check in [*self._checks.items()]:
            if (check.done() and not check.result()) or worker not in workers:
                self._checks.pop(worker).cancel()
        for worker in workers:
            if worker not in self._checks:
                self._checks[worker] = asyncio.create_task(self._passes(worker))
                self._checks[worker].add_done_callback(_ignore)
        if self._checks and not self._used and not self.threads:
            # The first count of threads settles how many tasks are under way at once.
            await asyncio.wait(self._checks.values(), timeout=self._config.patience / 2)

    async def _passes(self, worker: str) -> bool:
        """False if it could not be asked."""
        try:
            theirs = (await self._client.run(parcel.versions, workers=[worker], on_error="return"))[worker]
        except OSError:
            return False
        await self._ask(self._client.run_on_scheduler(parcel.keep_no_copies, worker))
        if theirs != (ours := parcel.versions()) and not isinstance(theirs, OSError):
            wanted = ", ".join(f"{name} {number}" for name, number in ours.items())
            raise _failure(f"The worker {worker} does not run what the node does. Install {wanted}.")
        return bool(theirs == ours)

    async def _wait(self, *jobs: "asyncio.Future[Any]", seconds: float = _LOOK_SECONDS) -> None:
        """Until a job is done, or that long. Raises if the cluster has failed."""
        watching = [self._watching] if self._watching else []
        await asyncio.wait([*jobs, *watching], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        for task in watching:
            if task.done():
                task.result()

    async def _some_worker(self) -> None:
        deadline = self._loop.time() + self._config.patience
        while not self.threads:
            if self._loop.time() > deadline:
                raise _failure(
                    f"The cluster at {self._config.scheduler} has had no worker running for "
                    f"{self._config.patience} s. Start some, or give them more memory."
                )
            await self._wait(seconds=0.02)

    async def _compute(self, packed: Parcel, affinity: object) -> Any:
        for _ in range(_MOST_TRIES):
            await self._some_worker()
            if (worker := self._places.get(affinity, "")) not in self.threads:
                worker = min(self.threads, key=lambda own: (self._busy[own] + 1) / self.threads[own])
            if affinity:
                self._places[affinity] = worker
            self._used.add(worker)
            self._busy[worker] += 1
            try:
                if sealed := await self._try(packed, worker):
                    return packed.answer(sealed)
            finally:
                self._busy[worker] -= 1
        raise _failure(f"One task failed on {_MOST_TRIES} workers in turn. Give them more memory.")

    async def _try(self, packed: Parcel, worker: str) -> bytes | None:
        """None if the worker was lost."""
        await self._wait(seconds=0)
        # Dask's own name for a task would be a hash of its arguments.
        name = f"veilmine-{secrets.token_hex(16)}"
        future = self._client.submit(parcel.work_on, packed, key=name, workers=[worker], pure=False)
        # Dask fetches several results in one job, so cancelling this wait would cancel others' too.
        result = asyncio.ensure_future(future)
        result.add_done_callback(_ignore)
        try:
            while not result.done() and worker in self.threads:
                await self._wait(result)
            if not result.done():
                return None
            if result.cancelled() or result.exception():
                await self._wait()
                return None
            sealed: bytes = result.result()
            return sealed
        finally:
            future.release()


def _ignore(done: "asyncio.Future[Any]") -> None:
    """Asyncio logs a failure that nobody has looked at."""
    if not done.cancelled():
        done.exception()


def _failure(message: str) -> VeilmineError:
    return MemberError(message, public=_PUBLIC)
