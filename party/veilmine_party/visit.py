"""One visit to the coordinator: take the offered study, admit it, and make one attempt at it."""

import asyncio
from contextlib import AsyncExitStack
from typing import NoReturn

import grpc

from veilmine.errors import MemberError, VeilmineError
from veilmine.protocols.channel import COORDINATOR, FIRST
from veilmine.protocols.gate import Gate
from veilmine.protocols.journal import Journal
from veilmine.protocols.seat import Seat
from veilmine.study.frames import LinkBrokenError, failure_frame, first_to_finish
from veilmine.study.logs import log
from veilmine.study.study import digest_of
from veilmine.study.switchboard import Switchboard
from veilmine.study.terms import Terms
from veilmine_party.admission import Admission, admit
from veilmine_party.alignment import align
from veilmine_party.attempt import GatheredAttempt, PartitionedAttempt
from veilmine_party.connection import Line, StoppedElsewhereError, dial
from veilmine_party.desk import POLL_SECONDS
from veilmine_party.home import Home
from veilmine_party.operator import Operator
from veilmine_party.scale.hiring import hire

_FAREWELL_SECONDS = 5


class Visit:
    def __init__(self, home: Home, *, simulated: bool) -> None:
        self._home, self._simulated = home, simulated
        self.config, self._pinned, self.roster = home.config(), home.roster_text(), home.roster()
        self._identity = home.identity(self.roster)
        self._operator: Operator | None = None
        self.connected = self._finished = False

    async def run(self) -> None:
        # Workers are let go out here, where the end of the line cannot cut that short.
        async with AsyncExitStack() as hired, dial(self.config, self.roster, self._identity) as channel:
            line, patience = Line(channel), 0
            try:
                await first_to_finish(self._take_part(line, hired), line.ended(), self._heed_operator())
                patience = _FAREWELL_SECONDS
            except (LinkBrokenError, grpc.aio.AioRpcError):
                if not self._finished:
                    raise
            except Exception as error:
                patience = _FAREWELL_SECONDS
                await self._give_up(line, error)
            finally:
                if self._operator and line.board and line.board.sent:
                    sent = [[*route, size] for route, size in sorted(line.board.sent.items())]
                    self._operator.record("sent", bytes=sent)
                await line.hang_up(patience)

    async def _take_part(self, line: Line, hired: AsyncExitStack) -> None:
        text = await line.offered_study(self.roster)
        self.connected = True
        terms = await asyncio.to_thread(Terms.of, text, self.roster)
        if self._identity.card not in terms.sites:
            raise MemberError("The coordinator offered a study that does not include this site.")
        operator = Operator(terms, self._home, self._identity, line.report, self._simulated)
        operator.file_offer()
        self._operator = operator
        admission = await admit(
            operator, lambda config: hired.enter_async_context(hire(config, self._home.path))
        )

        me = terms.sites.index(self._identity.card)
        board = Switchboard(terms, me, lambda _, frame: line.outbox.send(frame))
        operator.enter("waiting for the other sites")
        await line.start(board)
        seat = Seat(board, me, len(terms.sites), terms.study.key_bits, admission.workers)
        if me == FIRST:
            seat.progress = line.report
        await _compute(admission, board, seat)
        self._finished = True

    async def _heed_operator(self) -> NoReturn:
        """A study can wait for days. A refusal or a new roster takes effect at once, whatever its stage."""
        while self._home.roster_text() == self._pinned:
            if self._operator:
                self._operator.check_not_refused()
            await asyncio.sleep(POLL_SECONDS)
        log.info("A new roster is pinned.")
        raise LinkBrokenError

    async def _give_up(self, line: Line, error: Exception) -> NoReturn:
        if isinstance(error, OSError) and error.strerror:
            error = MemberError(f"{error.filename or 'A file'}: {error.strerror}.")
        elif not isinstance(error, VeilmineError | StoppedElsewhereError):
            # Only the kind and the place: the text of an unforeseen error could quote data.
            error = MemberError(
                f"The study stopped on an unexpected {type(error).__name__} at {_place(error)}."
            )
        if self._operator:
            self._operator.stop(error)
        elif isinstance(error, VeilmineError):
            log.error("%s", error)
        if isinstance(error, VeilmineError):
            await asyncio.wait([line.outbox.post(failure_frame(error))], timeout=_FAREWELL_SECONDS)
        raise error


async def _compute(admission: Admission, board: Switchboard, seat: Seat) -> None:
    """Seals the links, agrees on where to resume, and runs the study from there."""
    operator, desk = admission.operator, admission.operator.desk
    steps, linkage = desk.steps(), digest_of(held["salt"]) if (held := desk.get("linkage")) else ""
    greetings = await board.greet(operator.identity, len(steps), linkage)
    journal = Journal(steps, min(len(steps), *(theirs.finished_steps for theirs in greetings.values())))
    linked = {theirs.linkage for peer, theirs in greetings.items() if peer != COORDINATOR}
    operator.record("started", roster=operator.terms.roster.fingerprint)
    gate = await Gate.open(seat)
    if partitions := admission.holding.partitions:
        await partitions.read_as(await align(gate, operator.terms, partitions.source))
        await PartitionedAttempt(admission, gate, journal).run(partitions)
    else:
        source = await align(gate, operator.terms, admission.holding.source)
        attempt = GatheredAttempt(admission, gate, journal, source)
        await attempt.run(keep_linkage=bool(linkage) and linked == {linkage})


def _place(error: BaseException) -> str:
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    return f"{trace.tb_frame.f_globals['__name__']}:{trace.tb_lineno}" if trace else "an unknown place"
