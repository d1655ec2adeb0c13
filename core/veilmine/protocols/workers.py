"""Spreads big-number, curve and counting work over this machine's cores, or over a site's cluster."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from itertools import chain
from typing import Any, TypeVar

from veilmine.protocols.channel import together

T = TypeVar("T")


class Workers:
    def __init__(self, at_once: int = 1, executor: Executor | None = None) -> None:
        """Without an executor, tasks run on threads: they release the GIL, and share each key's tables."""
        self._at_once, self._executor = at_once, executor or ThreadPoolExecutor(at_once)

    async def each(self, work: Callable[[Any], T], tasks: Iterable[Any]) -> list[T]:
        """`work(task)` for each task, in order. Tasks are drawn only as they are needed."""
        results: dict[int, T] = {}
        numbered = enumerate(tasks)

        async def draw_from_queue() -> None:
            for number, task in numbered:
                results[number] = await asyncio.get_running_loop().run_in_executor(self._executor, work, task)

        await together(draw_from_queue() for _ in range(self._at_once))
        return [results[number] for number in range(len(results))]

    async def map(self, work: Callable[[Any], list[T]], values: Sequence[Any], size: int = 256) -> list[T]:
        """As `work(values)`, for work that maps a list to a list."""
        parts = await self.each(work, (values[at : at + size] for at in range(0, len(values), size)))
        return list(chain.from_iterable(parts))

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)
