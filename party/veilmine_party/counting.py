"""This site's side of the secure counting, for either partition."""

import hashlib
from dataclasses import asdict
from functools import partial

import numpy as np

from veilmine.data.dataset import Sanitized
from veilmine.errors import MemberError, NotHiddenError
from veilmine.mining.itemsets import Lattice
from veilmine.protocols.channel import COORDINATOR, FIRST, MAX_ROWS
from veilmine.protocols.columns import Columns
from veilmine.protocols.gate import Gate
from veilmine.protocols.horizontal import HorizontalCounter, Sum
from veilmine.protocols.joint import Counter, Setting, SiteRun
from veilmine.protocols.journal import Journal
from veilmine.protocols.linking import Linkage, link
from veilmine.protocols.secure_sum import SecureSum
from veilmine.protocols.vertical import VerticalCounter
from veilmine.study.choices import SumMethod
from veilmine.study.terms import Terms
from veilmine_party.alignment import check_overlap
from veilmine_party.desk import Desk
from veilmine_party.scale.partitions import Partitions


class Counting:
    def __init__(self, terms: Terms, gate: Gate, journal: Journal) -> None:
        self._terms, self._gate, self._journal = terms, gate, journal
        self._add_up: Sum = SecureSum(gate.seat) if terms.study.sum is SumMethod.PAILLIER else gate.gather
        self._linkage: Linkage | None = None
        self._rows = 0
        self.lattices: list[Lattice] = []
        """What each run so far found frequent."""

    async def count_rows(self, rows: int) -> None:
        self._rows = await self._gate.reveal(await self._add_up(np.array([rows]), MAX_ROWS), MAX_ROWS)

    async def link(self, identifiers: list[str], data: Sanitized, desk: Desk, *, resume: bool) -> None:
        """The pseudonyms of a release come from the linking, so a resumed study keeps the one that it had."""
        if resume:
            self._linkage = Linkage(**desk.get("linkage"))
        else:
            kept = [identifiers[row] for row in data.kept.tolist()]
            self._linkage = await link(self._gate.seat, kept, partial(check_overlap, self._terms))
            desk.put("linkage", asdict(self._linkage))
        self._rows = self._linkage.overlap
        self._positions = np.full(len(identifiers), -1)
        self._positions[data.kept] = self._linkage.positions

    def pseudonyms(self) -> list[str]:
        """The same for one patient at every site, and meaningless outside this study."""
        if not self._linkage:
            return []
        texts = (f"{self._linkage.salt} {position}".encode() for position in self._positions.tolist())
        return ["p" + hashlib.sha256(text).hexdigest()[:24] for text in texts]

    async def mine(self, data: Sanitized) -> SiteRun:
        if not self._linkage:
            return await self._run(HorizontalCounter(self._gate, self._add_up, data.data))
        columns = Columns(data.data, self._positions[data.kept], self._linkage.union)
        return await self._run(VerticalCounter(self._gate, columns, self._rows, self._terms.search))

    async def mine_partitions(self, partitions: Partitions) -> SiteRun:
        totals = partitions.source.dataset
        return await self._run(HorizontalCounter(self._gate, self._add_up, totals, partitions.count))

    async def _run(self, counter: Counter) -> SiteRun:
        """The first run is on the original data, and every later one on sanitized data."""
        terms, sanitized = self._terms, bool(self.lattices)
        run = SiteRun(
            self._gate, counter, self._journal, Setting(terms.search, self._rows, terms.precision, sanitized)
        )
        least_rows = (terms.study.min_count - 1) // terms.search.min_support + 1
        if not sanitized and terms.search.min_count(self._rows) < terms.study.min_count:
            raise _too_few_rows(terms)
        if sanitized and not await run.rows_reach(least_rows):
            message = "Every row would have to be withheld. Mine fewer --columns, or choose another --edit."
            raise _too_few_rows(terms) if least_rows > 1 else NotHiddenError.for_all(message)
        if self._gate.seat.me == FIRST:
            await self._gate.seat.channel.send_sizes([COORDINATOR], self._rows)
        self.lattices.append(await run.mine())
        return run


def _too_few_rows(terms: Terms) -> MemberError:
    return MemberError.for_all(
        f"The support threshold comes to fewer than {terms.study.min_count} rows. Raise min_support."
    )
