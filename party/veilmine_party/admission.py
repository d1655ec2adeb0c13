"""What a study must pass before this site counts anything: the policy, the operator and the ledger."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from veilmine.protocols.workers import Workers
from veilmine_party.config import SiteConfig
from veilmine_party.holding import Holding
from veilmine_party.ledger import Entry, check_ledger
from veilmine_party.operator import Operator
from veilmine_party.policy import check_study

_DATA_CHANGED = "This site's data has changed"


@dataclass(frozen=True)
class Admission:
    operator: Operator
    workers: Workers
    holding: Holding
    few_rows: int | None
    """Fewer rows than this are too small a difference for the ledger. None if the operator allows any."""

    def check(self, entry: Entry) -> None:
        desk = self.operator.desk
        desk.check_same("data", self.holding.digest, _DATA_CHANGED)
        if self.few_rows and not desk.get("ledger"):
            check_ledger(entry, self.operator.home.desks(), self.few_rows)

    def begin(self, edits: str) -> None:
        """Called before the first count. Until then, a site may still mend its data and go on."""
        terms, desk = self.operator.terms, self.operator.desk
        entry = replace(self.holding.entry, edits=edits)
        self.check(entry)
        desk.pin("terms", [terms.precision, *(card.name for card in terms.sites)], "The roster has changed")
        desk.pin("data", self.holding.digest, _DATA_CHANGED)
        desk.put("ledger", vars(entry))


async def admit(operator: Operator, hire: Callable[[SiteConfig], Awaitable[Workers]]) -> Admission:
    """No worker hears of a study before its approval."""
    terms, home = operator.terms, operator.home
    check_study(home.config(), terms)
    decision = await operator.approve_study()
    # Days may have passed, and the policy that counts is today's.
    config = home.config()
    check_study(config, terms)
    workers = await hire(config)
    holding = await Holding.read(config, terms, home.path, workers)
    operator.confide(holding.notes)
    admission = Admission(
        operator, workers, holding, None if decision.allow_similar else config.policy.min_count
    )
    admission.check(holding.entry)
    return admission
