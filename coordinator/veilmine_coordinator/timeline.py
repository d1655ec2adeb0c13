"""Where a study stands, for the progress bar; and what each phase cost, for the report."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable

from veilmine.mining.counting import OnProgress
from veilmine.report.findings import Phase
from veilmine.study.logs import log
from veilmine.study.switchboard import Switchboard
from veilmine.wire.relay_pb2 import Status


class Timeline:
    def __init__(self, report: OnProgress, announce: Callable[[str], None]) -> None:
        self._report, self.announce = report, announce
        self.relayed_bytes = 0
        self._board: Switchboard | None = None
        self._booked_rounds = 0
        self._said: dict[str, str] = {}
        self._seconds: defaultdict[str, float] = defaultdict(float)
        self._bytes: Counter[str] = Counter()
        self._rounds: Counter[str] = Counter()
        self._phase = self._label = "Connecting"
        self._since = time.monotonic()
        self._report(self._label, 0, None)

    def follow(self, board: Switchboard) -> None:
        """Each attempt has a new board, which counts its rounds from zero."""
        self._book()
        self._board, self._booked_rounds = board, 0

    def enter(self, phase: str) -> None:
        self._book()
        self._phase = self._label = phase
        log.info("%s.", phase)
        self._report(phase, 0, None)

    def level(self, candidates: int, length: int) -> None:
        self._label = f"{self._phase}: {candidates:,} itemsets of {length}"
        self._report(self._label, 0, None)

    def status(self, site: str, status: Status) -> None:
        label = status.label[:80]
        if status.total:
            self._report(f"{self._label} ({label.lower()})", min(status.done, status.total), status.total)
        elif self._said.get(site) != label:
            self._said[site] = label
            log.info("%s: %s.", site, label)

    def phases(self) -> tuple[Phase, ...]:
        self._book()
        return tuple(
            Phase(name, seconds, self._bytes[name], self._rounds[name])
            for name, seconds in self._seconds.items()
        )

    def _book(self) -> None:
        now = time.monotonic()
        self._seconds[self._phase] += now - self._since
        self._bytes[self._phase] += self.relayed_bytes - self._bytes.total()
        rounds = self._board.rounds if self._board else 0
        self._rounds[self._phase] += rounds - self._booked_rounds
        self._since, self._booked_rounds = now, rounds
