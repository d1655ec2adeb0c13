"""One attempt at one study, as the coordinator runs it. A node's `attempt` is the other half."""

import asyncio
from dataclasses import dataclass, fields, replace

from veilmine.arrays import Bools
from veilmine.data.options import Format
from veilmine.errors import MemberError
from veilmine.hiding.goal import Goal
from veilmine.hiding.joint.blind import MAX_TRIES, Thinning
from veilmine.hiding.joint.blind_plan import plan_thinning
from veilmine.hiding.joint.plan import Plan, make_plan
from veilmine.hiding.options import Edit, HidingOptions
from veilmine.hiding.release import default_edit
from veilmine.mining.itemsets import Itemsets
from veilmine.mining.rules import Rules, generate_rules
from veilmine.protocols.channel import FIRST, Channel, M, together
from veilmine.protocols.joint import CoordinatorRun, Precision, Setting
from veilmine.protocols.journal import Journal
from veilmine.study.terms import Terms, still_exposed, verdicts_digest
from veilmine.wire.protocol_pb2 import Attestation, Commit, Layout, Stance
from veilmine_coordinator.estimate import estimate
from veilmine_coordinator.timeline import Timeline


@dataclass(frozen=True, eq=False)
class Mined:
    """One joint run, as far as the coordinator may know it."""

    itemsets: Itemsets
    """At the study's search threshold."""
    frequent: Bools
    rules: Rules
    """These two are at the agreed thresholds."""


@dataclass(frozen=True, eq=False)
class Result:
    before: Mined
    after: Mined | None
    goal: Goal | None
    edits: list[Edit]
    attestations: list[Attestation]


class Driver:
    def __init__(self, terms: Terms, channel: Channel, journal: Journal, timeline: Timeline) -> None:
        self._terms, self._channel, self._journal, self._timeline = terms, channel, journal, timeline
        self._sites = range(len(terms.sites))
        self._lattices: list[Itemsets] = []

    async def run(self) -> Result:
        terms, channel = self._terms, self._channel
        formats = [layout.format for layout in await self._from_all(Layout)]
        if not set(formats) <= set(Format):
            raise MemberError("A site named a format that does not exist.")
        if terms.vertical:
            lists = [(await channel.receive_sizes(site, 1))[0] for site in self._sites]
            self._timeline.announce(estimate(lists, terms.study.key_bits))
            self._timeline.enter("Linking")
        run = await self._mine("Mining")
        before = await self._conclude(run, by_gate=terms.gate_finds_rules)
        if not terms.gate_finds_rules:
            await channel.send_ids(
                self._sites, [before.rules.whole, before.rules.antecedent, before.rules.consequent]
            )
        hiding, goal, after, edits = await self._agreed_hiding(), None, None, []
        if hiding:
            goal, edits = (
                Goal.of(terms.study.mining, terms.study.to_hide(hiding)),
                [hiding.edit or default_edit(Format(f)) for f in formats],
            )
            proof = await self._hide(run, goal, edits)
            after = await self._conclude(proof, by_gate=terms.precision is not Precision.EXACT)
        self._timeline.enter("Approving and signing")
        attestations = await self._from_all(Attestation)
        terms.check_attestations(attestations, verdicts_digest(self._lattices))
        return Result(before, after, goal, edits, attestations)

    async def commit(self) -> None:
        await together(self._channel.send(site, Commit()) for site in self._sites)
        await self._from_all(Commit)

    async def _from_all(self, kind: type[M]) -> list[M]:
        return await together(self._channel.receive(site, kind) for site in self._sites)

    async def _mine(self, phase: str) -> CoordinatorRun:
        terms, sanitized = self._terms, bool(self._lattices)
        (rows,) = await self._channel.receive_sizes(FIRST, 1)
        self._timeline.enter(phase)
        run = CoordinatorRun(
            self._channel, self._journal, Setting(terms.search, rows, terms.precision, sanitized)
        )
        self._lattices.append(await run.mine(lambda batch: self._timeline.level(*batch.candidates.shape)))
        return run

    async def _conclude(self, run: CoordinatorRun, *, by_gate: bool) -> Mined:
        mining, itemsets = self._terms.study.mining, run.itemsets
        if not by_gate:
            frequent, rules = (
                itemsets.counts >= mining.min_count(itemsets.rows),
                generate_rules(itemsets, mining),
            )
        else:
            frequent, rules = await run.strong_rules(mining)
        frequent &= itemsets.lengths <= (mining.max_length or len(itemsets.levels))
        return Mined(itemsets, frequent, rules[frequent[rules.whole]])

    async def _agreed_hiding(self) -> HidingOptions | None:
        hiding = self._terms.hiding
        if not hiding or not self._terms.study.agree_after_mining:
            return hiding
        self._timeline.enter("Agreeing on sensitive rules")
        while True:
            stances = await self._from_all(Stance)
            lines, code = self._terms.sensitive_list(stances)
            if all(stance.approved == code for stance in stances):
                return replace(hiding, sensitive=lines) if lines else None

    async def _hide(self, run: CoordinatorRun, goal: Goal, edits: list[Edit]) -> CoordinatorRun:
        vertical, counted = self._terms.vertical, self._terms.precision is Precision.EXACT
        exposure = await run.exposed(goal) if vertical else None
        for attempt in range(MAX_TRIES if vertical else 1):
            self._timeline.enter("Hiding")
            plan: Plan | Thinning
            if exposure is None:
                plan = await asyncio.to_thread(make_plan, goal, run.itemsets, edits[FIRST], len(self._sites))
            else:
                plan = plan_thinning(goal, exposure, run.vocabulary.owners, edits, attempt, counted=counted)
            await self._channel.send_ids(self._sites, [getattr(plan, field.name) for field in fields(plan)])
            run = await self._mine("Proving")
            exposure = await run.exposed(goal)
            if not exposure:
                return run
            failure = still_exposed(exposure)
        raise failure
