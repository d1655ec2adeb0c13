"""Hiding the agreed rules with the other sites: check the plan, edit, write, and prove the written file."""

import asyncio
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from veilmine.arrays import Ints
from veilmine.data.dataset import Sanitized
from veilmine.errors import MemberError
from veilmine.hiding.goal import Exposure, Goal
from veilmine.hiding.joint.blind import MAX_STEPS, MAX_TRIES, Thinning, check_thinning
from veilmine.hiding.joint.plan import Plan, check_plan
from veilmine.hiding.options import HidingOptions
from veilmine.mining.rules import MAX_RULES
from veilmine.protocols.channel import COORDINATOR
from veilmine.protocols.joint import Precision
from veilmine.protocols.seat import Seat
from veilmine.study.study import digest_of
from veilmine.study.terms import still_exposed
from veilmine.wire.protocol_pb2 import PlanDigest
from veilmine_party.counting import Counting
from veilmine_party.ledger import row_hashes
from veilmine_party.operator import Operator
from veilmine_party.sanitizer import Sanitizer


@dataclass(frozen=True)
class JointHiding:
    operator: Operator
    seat: Seat
    counting: Counting
    sanitizer: Sanitizer

    async def run(self, hiding: HidingOptions, exposure: Exposure | None, owners: Ints) -> None:
        """Leaves a proven file waiting for approval. A vertical study may need several tries."""
        terms = self.operator.terms
        goal = Goal.of(terms.study.mining, hiding)
        shared = None if terms.vertical else (self.counting.lattices[0], await self._receive_plan(goal))
        self.sanitizer.add_agreed(hiding, shared)
        for attempt in range(MAX_TRIES if terms.vertical else 1):
            self.operator.enter("hiding")
            if exposure is not None:
                await self._thin(attempt, exposure, owners)
            await asyncio.to_thread(self.sanitizer.settle)
            path = self.operator.desk.stage(self.sanitizer.source.release_name)
            written = await asyncio.to_thread(self.sanitizer.write, path, self.counting.pseudonyms())
            # A resumed proof replays stored verdicts, and a new version of the hider might edit other rows.
            edits = digest_of(written.kept.astype("<i8").tobytes() + row_hashes(written.data).tobytes())
            self.operator.desk.pin(f"edits-{attempt}", edits, "This site's edits have changed")
            self.operator.enter("proving")
            exposure, owners = await self._prove(written, goal)
            if not exposure:
                return
            failure = still_exposed(exposure)
        raise failure

    async def _receive_plan(self, goal: Goal) -> Plan:
        arrays: list[Any] = await self._receive_pinned("plan", len(fields(Plan)), MAX_RULES)
        plan = Plan(*arrays)
        plan = replace(plan, by_confidence=plan.by_confidence != 0)
        check_plan(goal, self.counting.lattices[0], plan, self.seat.sites)
        return plan

    async def _thin(self, attempt: int, exposure: Exposure, owners: Ints) -> None:
        steps = Thinning(*await self._receive_pinned(f"plan-{attempt}", len(fields(Thinning)), MAX_STEPS))
        check_thinning(steps, exposure, owners)
        mine = np.flatnonzero(owners[steps.victims] == self.seat.me)
        self.sanitizer.take_steps(steps, exposure.rules.itemsets, mine)

    async def _receive_pinned(self, name: str, arrays: int, most: int) -> list[Ints]:
        """Two plans would give two releases of the same rows, and their difference would show the edits."""
        received = await self.seat.channel.receive_ids(COORDINATOR, arrays, most)
        digests = [digest_of(array.tobytes()) for array in received]
        # Sites that took different routes would each pass, and yet some pooling of them could show the rule.
        if any(
            list(theirs.arrays) != digests for theirs in await self.seat.tell_all(PlanDigest(arrays=digests))
        ):
            raise MemberError.for_all("The coordinator sent the sites different plans for hiding.")
        self.operator.desk.pin(name, digests, "The hiding plan has changed")
        return received

    async def _prove(self, written: Sanitized, goal: Goal) -> tuple[Exposure, Ints]:
        terms, run = self.operator.terms, await self.counting.mine(written)
        self.sanitizer.check_joint(run.itemsets)
        exposure = await run.exposed(goal)
        if not exposure and terms.precision is not Precision.EXACT:
            await run.strong_rules(terms.study.mining)
        return exposure, run.vocabulary.owners
