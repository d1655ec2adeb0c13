"""One attempt at one study, step by step, as a site runs it. The coordinator's `driver` is the other half."""

import asyncio
import secrets
from dataclasses import replace

import numpy as np

from veilmine.data.agreement import spelling_warnings
from veilmine.data.source import Source
from veilmine.errors import MemberError
from veilmine.files import replacing, write_private
from veilmine.hiding.goal import Goal
from veilmine.hiding.options import HidingOptions
from veilmine.mining.rules import MAX_RULES, Rules
from veilmine.mining.syntax import IMPLIES
from veilmine.protocols.channel import COORDINATOR
from veilmine.protocols.gate import Gate
from veilmine.protocols.joint import SiteRun
from veilmine.protocols.journal import Journal
from veilmine.report.frames import itemset_texts
from veilmine.study.terms import verdicts_digest
from veilmine.wire.protocol_pb2 import Layout
from veilmine_party.admission import Admission
from veilmine_party.alignment import require_items
from veilmine_party.counting import Counting
from veilmine_party.hiding import JointHiding
from veilmine_party.ledger import edits_digest, no_edits_digest
from veilmine_party.release import approved_release, sign_and_release
from veilmine_party.sanitizer import Sanitizer
from veilmine_party.scale.partitions import Partitions


class Attempt:
    """The steps that do not depend on where the rows are."""

    def __init__(self, admission: Admission, gate: Gate, journal: Journal) -> None:
        self._admission, self._operator, self._gate = admission, admission.operator, gate
        self._terms, self._desk, self._channel = self._operator.terms, self._operator.desk, gate.seat.channel
        self._counting = Counting(self._terms, gate, journal)

    async def _introduce(self, source: Source) -> None:
        self._operator.confide(source.notes)
        await self._channel.send(COORDINATOR, Layout(format=source.format))

    async def _learn(self, run: SiteRun, source: Source) -> None:
        if not self._terms.vertical:
            # The protocol hides rare items, and so would also hide that this site spells one differently.
            support = self._terms.search.min_support
            self._operator.confide(spelling_warnings(source, run.vocabulary.names, support))
        self._desk.put("frequent-items", list(run.vocabulary.names))
        await self._learn_rules(run)

    async def _learn_rules(self, run: SiteRun) -> None:
        """Writes the joint rules, without counts, for the operator to read and choose from."""
        if not self._terms.gate_finds_rules:
            rules = Rules(run.itemsets, *await self._channel.receive_ids(COORDINATOR, 3, MAX_RULES))
            sides = np.concatenate([rules.antecedent, rules.consequent])
            even = len(rules.whole) == len(rules.antecedent) == len(rules.consequent)
            if not even or ((sides < 0) | (sides >= len(run.itemsets))).any():
                raise MemberError("The coordinator sent a rule over itemsets that were not found.")
        else:
            _, rules = await run.strong_rules(self._terms.study.mining)
        texts = itemset_texts(run.itemsets)
        lines = texts.gather(rules.antecedent) + IMPLIES + texts.gather(rules.consequent)
        with replacing(self._desk.rules_file) as draft:
            lines.to_frame().write_csv(draft, include_header=False, quote_style="never")

    async def _sign(self, release: str = "") -> None:
        await sign_and_release(
            self._operator, self._gate.seat, verdicts_digest(self._counting.lattices), release
        )


class PartitionedAttempt(Attempt):
    """A horizontal study that edits nothing, so that the rows can stay with the workers."""

    async def run(self, partitions: Partitions) -> None:
        source = partitions.source
        await self._introduce(source)
        self._admission.begin(no_edits_digest(source.dataset.rows))
        await self._counting.count_rows(source.dataset.rows)
        self._operator.enter("mining")
        await self._learn(await self._counting.mine_partitions(partitions), source)
        await self._sign()


class GatheredAttempt(Attempt):
    def __init__(self, admission: Admission, gate: Gate, journal: Journal, source: Source) -> None:
        super().__init__(admission, gate, journal)
        self._desk.put("seed", self._desk.get("seed", secrets.randbits(128)))
        given = self._terms.hiding.seed if self._terms.hiding else None
        seed = f"{self._desk.get('seed') if given is None else given} {gate.seat.me}"
        self._sanitizer = Sanitizer(source, self._terms, seed)

    async def run(self, *, keep_linkage: bool) -> None:
        operator, sanitizer, release = self._operator, self._sanitizer, ""
        try:
            await self._prepare()
            await self._find_rows(keep_linkage)
            run = await self._mine()
            if hiding := await self._agreed_hiding():
                hiding = self._terms.study.to_hide(hiding)
                goal, owners = Goal.of(self._terms.study.mining, hiding), run.vocabulary.owners
                exposure = await run.exposed(goal) if self._terms.vertical else None
                # A vertical run holds every row's ciphertexts, and the next one needs the room.
                del run
                await JointHiding(operator, self._gate.seat, self._counting, sanitizer).run(
                    hiding, exposure, owners
                )
                release = await approved_release(operator, sanitizer)
            await self._sign(release)
        finally:
            sanitizer.cancelled = True
            self._desk.discard_staged()

    async def _prepare(self) -> None:
        """All that comes before the first count."""
        source = self._sanitizer.source
        await self._introduce(source)
        if self._terms.study.hiding:
            await require_items(self._gate, self._terms.study.hiding, self._sanitizer.names)
        if rules := self._admission.holding.private_rules:
            await asyncio.to_thread(self._sanitizer.hide_privately, rules, self._operator.home.secret())
        self._admission.begin(edits_digest(source.dataset, self._sanitizer.current))

    async def _find_rows(self, keep_linkage: bool) -> None:
        source, data = self._sanitizer.source, self._sanitizer.current
        if self._terms.vertical:
            await self._channel.send_sizes([COORDINATOR], data.data.rows)
            self._operator.enter("linking")
            await self._counting.link(source.identifiers(), data, self._desk, resume=keep_linkage)
        else:
            await self._counting.count_rows(data.data.rows)

    async def _mine(self) -> SiteRun:
        self._operator.enter("mining")
        run = await self._counting.mine(self._sanitizer.current)
        self._sanitizer.check_joint(run.itemsets)
        await self._learn(run, self._sanitizer.source)
        return run

    async def _agreed_hiding(self) -> HidingOptions | None:
        hiding = self._terms.hiding
        if not hiding or not self._terms.study.agree_after_mining:
            return hiding
        hiding = replace(hiding, sensitive=await self._operator.agree_on_sensitive(self._gate.seat))
        await require_items(self._gate, hiding, self._sanitizer.names)
        self._desk.pin("agreed", list(hiding.sensitive), "The sensitive rules have changed")
        self._operator.record("agreed", rules=hiding.sensitive)
        write_private(self._desk.sensitive_file, "".join(f"{line}\n" for line in hiding.sensitive))
        return hiding if hiding.sensitive else None
