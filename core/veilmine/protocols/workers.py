"""Spreads big-number and curve work over the cores."""

import asyncio
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from itertools import chain
from typing import Any, TypeVar

from veilmine.protocols.channel import together

T = TypeVar("T")
# A pool costs about this much to start and warm, so a small study is better off without one.
_SECONDS_BEFORE_POOL = 1.5


class Workers:
    def __init__(self, processes: int = 1, executor: Executor | None = None) -> None:
        """Runs that many tasks at once: on `executor`, or else in a pool of this machine's processes."""
        self._processes, self._pool = processes, executor
        self._seconds_alone = 0.0

    async def each(self, work: Callable[[Any], T], tasks: Iterable[Any]) -> list[T]:
        """`work(task)` for each task, in order. Tasks are drawn only as they are needed."""
        results: dict[int, T] = {}
        numbered = enumerate(tasks)

        async def draw_from_queue() -> None:
            for number, task in numbered:
                results[number] = await asyncio.get_running_loop().run_in_executor(self._pool, work, task)

        while self._pool is None and (drawn := next(numbered, None)):
            start = time.process_time()
            results[drawn[0]] = await asyncio.to_thread(work, drawn[1])
            self._seconds_alone += time.process_time() - start
            if not self._pool and self._processes > 1 and self._seconds_alone > _SECONDS_BEFORE_POOL:
                # gRPC does not survive a fork.
                spawn = multiprocessing.get_context("spawn")
                self._pool = ProcessPoolExecutor(self._processes, spawn, initializer=_follow_parent)
        await together(draw_from_queue() for _ in range(self._processes))
        return [results[number] for number in range(len(results))]

    async def map(self, work: Callable[[Any], list[T]], values: Sequence[Any], at_once: int = 256) -> list[T]:
        """As `work(values)`, for work that maps a list to a list."""
        parts = await self.each(work, (values[at : at + at_once] for at in range(0, len(values), at_once)))
        return list(chain.from_iterable(parts))

    def close(self) -> None:
        """Ends the processes, and with them their copies of this run's keys."""
        if self._pool:
            self._pool.shutdown(cancel_futures=True)


def _follow_parent() -> None:
    """A worker leaves Ctrl-C to its parent, and never outlives it."""

    def wait_for_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait_for_parent, daemon=True).start()
