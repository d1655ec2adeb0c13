"""What a cluster carries for the node, and what its workers and scheduler run. Nothing here imports Dask.

Dask logs the arguments of a task that fails, unpickles every task at its scheduler, and may spill results to
disk. So it gets a parcel that shows nothing and opens only on a worker, and the answer comes back encrypted.
"""

import pickle
import platform
import secrets
import threading
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any, Self

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from veilmine.crypto import paillier
from veilmine.data.parquet import Partition
from veilmine.errors import MemberError, VeilmineError
from veilmine_party.scale import shelf

IDLE_SECONDS = 300
"""A worker that hears nothing for this long forgets keys and rows, since a killed node cannot ask."""

_NONCE_BYTES = 12
_lock = threading.Lock()
_ended: set[str] = set()
_timers: list[threading.Timer] = []


@dataclass(frozen=True)
class Parcel:
    attempt: str
    content: bytes = field(repr=False)
    key: bytes = field(repr=False)

    @classmethod
    def of(cls, attempt: str, work: Callable[[], object]) -> Self:
        return cls(attempt, pickle.dumps(work, pickle.HIGHEST_PROTOCOL), AESGCM.generate_key(256))

    def answer(self, sealed: bytes) -> Any:
        plain = AESGCM(self.key).decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], None)
        failure, result = pickle.loads(plain)  # noqa: S301 (the site's own worker, which held the key)
        if failure:
            raise failure
        return result


def work_on(parcel: Parcel) -> bytes:
    answer: tuple[VeilmineError | None, object]
    try:
        answer = None, pickle.loads(parcel.content)()  # noqa: S301 (the site's own node, under mutual TLS)
    except VeilmineError as error:
        answer = error, None
    except BaseException as error:
        # Only the kind, since the text could quote data. A panic of Polars is no `Exception`.
        answer = (
            MemberError.for_all(f"A worker of the cluster stopped on an unexpected {type(error).__name__}."),
            None,
        )
    finally:
        _forget_later(parcel.attempt)
    nonce = secrets.token_bytes(_NONCE_BYTES)
    return nonce + AESGCM(parcel.key).encrypt(nonce, pickle.dumps(answer, pickle.HIGHEST_PROTOCOL), None)


def end(attempt: str) -> None:
    """A task that is still running forgets for itself, when it is done."""
    with _lock:
        _ended.add(attempt)
    _forget()


def versions() -> dict[str, str]:
    """What must match: workers must read as the node would, and hash identifiers alike."""
    python = ".".join(platform.python_version_tuple()[:2])
    return {"Python": python} | {name: version(name) for name in ("veilmine", "polars", "distributed")}


def is_encrypted(dask_scheduler: Any) -> bool:
    listeners = dask_scheduler.listeners
    return bool(dask_scheduler.security.require_encryption) and all(
        listener.listen_address.startswith("tls://") for listener in listeners
    )


def keep_no_copies(worker: str, dask_scheduler: Any) -> None:
    """The scheduler would keep its last thousand messages to each worker, parcels and all, to debug with."""
    if worker in dask_scheduler.stream_comms:
        dask_scheduler.stream_comms[worker].recent_message_log = deque(maxlen=0)


def unseen(partitions: Sequence[Partition]) -> str | None:
    """Why this worker could not read these files."""
    try:
        for partition in partitions:
            shelf.check_visible(partition)
    except VeilmineError as error:
        return str(error)
    return None


def _forget() -> None:
    shelf.clear()
    paillier._restored.cache_clear()


def _forget_later(attempt: str) -> None:
    with _lock:
        if attempt in _ended:
            _forget()
            return
        while _timers:
            _timers.pop().cancel()
        _timers.append(timer := threading.Timer(IDLE_SECONDS, _forget))
        timer.daemon = True
        timer.start()
