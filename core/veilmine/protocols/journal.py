"""The results of the steps that are finished, so that a study can resume. No key, mask or share is kept."""

from collections.abc import Awaitable, Callable
from typing import Any, Protocol, TypeVar

from veilmine.errors import MemberError

T = TypeVar("T")


class Steps(Protocol):
    def __len__(self) -> int: ...

    def __getitem__(self, step: int, /) -> Any: ...

    def append(self, result: Any, /) -> None: ...


class Journal:
    def __init__(self, steps: Steps, agreed: int) -> None:
        """Replays the first `agreed` steps, which every member has finished."""
        self._steps, self._agreed, self._next = steps, agreed, 0

    async def step(self, compute: Callable[[], Awaitable[T]]) -> T:
        """Results are made of lists, numbers and text."""
        at, self._next = self._next, self._next + 1
        result: T = self._steps[at] if at < self._agreed else await compute()
        if at == len(self._steps):
            self._steps.append(result)
        elif at >= self._agreed and result != self._steps[at]:
            # Otherwise a member could rewind the study, change something, and subtract the two results.
            raise MemberError.for_all(
                "A repeated step gave a different result, so some member's input has changed."
            )
        return result
