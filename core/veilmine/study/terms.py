"""What follows from a study file and the roster. Every member works this out for itself."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from veilmine.errors import InputError, LimitError, MemberError, NotHiddenError
from veilmine.hiding.goal import Exposure, Goal
from veilmine.hiding.options import HidingOptions
from veilmine.mining.itemsets import Lattice
from veilmine.mining.options import MiningOptions
from veilmine.mining.syntax import format_items
from veilmine.protocols.channel import COORDINATOR
from veilmine.protocols.joint import Precision
from veilmine.study.choices import Partition
from veilmine.study.roster import Card, Roster
from veilmine.study.study import MAX_STUDY_BYTES, Study, check_rules, digest_of
from veilmine.wire.protocol_pb2 import Attestation, Stance


@dataclass(frozen=True)
class Terms:
    text: str
    study: Study
    roster: Roster
    sites: tuple[Card, ...]
    """In protocol order: the first two are the gatekeepers."""

    @classmethod
    def of(cls, text: str, roster: Roster, name: str = "The study") -> Self:
        if len(text.encode()) > MAX_STUDY_BYTES:
            raise LimitError(f"{name} is longer than {MAX_STUDY_BYTES >> 20} MB.")
        # A study keeps its hash when a mail program or an editor changes its line ends.
        text = text.replace("\r\n", "\n")
        study = Study.parse(text, name)
        if strangers := [site for site in study.sites if not roster.site(site)]:
            raise InputError(f"{name} names {', '.join(strangers)}, which the roster does not list.")
        cards = [card for card in roster.sites if card.name in study.sites]
        # A site that operates the coordinator is a gatekeeper only if there is no one else.
        cards.sort(key=lambda card: (card.name == roster.operated_by, card.name))
        return cls(text, study, roster, tuple(cards))

    @cached_property
    def digest(self) -> str:
        return digest_of(self.text)

    @property
    def vertical(self) -> bool:
        return self.study.partition is Partition.VERTICAL

    @property
    def precision(self) -> Precision:
        """A site could combine counts with its own data, so a coordinator that one operates gets less."""
        if not self.roster.operated_by:
            return Precision.EXACT
        return Precision.NONE if self.vertical else Precision.ROUNDED

    @property
    def gate_finds_rules(self) -> bool:
        """A coordinator may lack the counts; or, where sites choose what to hide, could leave a rule out."""
        return self.precision is not Precision.EXACT or self.study.agree_after_mining

    @property
    def hiding(self) -> HidingOptions | None:
        return self.study.hiding or (HidingOptions(()) if self.study.agree_after_mining else None)

    @property
    def search(self) -> MiningOptions:
        """What "frequent" means in this study's joint runs."""
        if not self.hiding:
            return self.study.mining
        lowered = Goal.of(self.study.mining, self.hiding).lowered
        # No vertical site can check a rule's longer versions alone, so the joint run must reach them.
        return replace(lowered, max_length=None) if self.vertical else lowered

    def name_of(self, peer: int) -> str:
        return self.roster.coordinator.name if peer == COORDINATOR else self.sites[peer].name

    def sensitive_list(self, stances: Iterable[Stance]) -> tuple[tuple[str, ...], str]:
        """Everything proposed so far, and the code by which operators approve it."""
        listed = self.hiding.sensitive if self.hiding else ()
        proposed = set(listed)
        for card, stance in zip(self.sites, stances, strict=True):
            try:
                check_rules(stance.proposed)
            except InputError as error:
                raise MemberError.for_all(f"{card.name} proposed too much. {error}") from None
            proposed.update(stance.proposed)
        lines = tuple(sorted(proposed))
        return lines, digest_of(repr((self.digest, lines)))

    def statement(self, site: str, verdicts: str, release: str) -> bytes:
        """What a site signs at the end."""
        return "\n".join(["veilmine attestation 1", self.digest, site, verdicts, release]).encode()

    def check_attestations(self, attestations: Iterable[Attestation], verdicts: str) -> None:
        for card, given in zip(self.sites, attestations, strict=True):
            if not card.signed(self.statement(card.name, verdicts, given.release), given.signature):
                raise MemberError.for_all(
                    f"The signature of {card.name} does not match the verdicts that were seen here."
                )


def verdicts_digest(lattices: Iterable[Lattice]) -> str:
    digest = hashlib.sha256()
    for lattice in lattices:
        digest.update(repr((lattice.names, [len(level) for level in lattice.levels])).encode())
        for level in lattice.levels:
            digest.update(np.ascontiguousarray(level.items, dtype="<i4").data)
    return digest.hexdigest()


def still_exposed(exposure: Exposure) -> NotHiddenError:
    """From verdicts alone, so every member can say it."""
    rules = exposure.rules
    text = rules.text(0) if len(rules) else format_items(rules.itemsets.names_of(exposure.itemsets[0]))
    return NotHiddenError.for_all(
        f"{text} can still be mined from the sanitized data, so nothing is released: too few of its rows "
        "could be edited. Protect fewer items, or choose another --edit."
    )
