"""One joint run of the miner. Sites count in secret and learn verdicts; the coordinator follows along.

Every member derives each level's candidates from the verdicts by itself, so no one can pose a query.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import IntEnum
from fractions import Fraction
from functools import cached_property, partial
from typing import Protocol

import numpy as np

from veilmine.arrays import Bools, Ints, Words
from veilmine.data.dataset import item_key
from veilmine.hiding.goal import Exposure, Goal
from veilmine.mining.itemsets import Itemsets
from veilmine.mining.options import MiningOptions
from veilmine.mining.rules import Rules, generate_rules
from veilmine.mining.search import Batch, Search
from veilmine.protocols.channel import COORDINATOR, FIRST, SECOND, Channel
from veilmine.protocols.gate import Gate, Threshold, doubled, receive_report
from veilmine.protocols.journal import Journal
from veilmine.wire.protocol_pb2 import Names


class Precision(IntEnum):
    """What the coordinator gets of a frequent itemset's count, as the number of low bits withheld."""

    EXACT = 0
    ROUNDED = 4
    NONE = 63


@dataclass(frozen=True)
class Vocabulary:
    groups: list[list[str]]
    """The frequent items: one group for each site in a vertical study, and one in all otherwise."""

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(
            sorted((name for group in self.groups for name in group), key=lambda n: (item_key(n), n))
        )

    @cached_property
    def owners(self) -> Ints:
        owner = {name: site for site, group in enumerate(self.groups) for name in group}
        return np.array([owner[name] for name in self.names], dtype=np.int64)


class Counter(Protocol):
    """Each `Words` result is shares, as the gate takes them."""

    async def rows(self, bound: int) -> Words: ...

    async def frequent_items(self, support: Fraction, threshold: Threshold) -> list[list[str]]: ...

    async def count(self, vocabulary: Vocabulary, candidates: Ints, threshold: Threshold) -> Words: ...


@dataclass(frozen=True)
class Setting:
    """What every member of one run starts from."""

    options: MiningOptions
    rows: int
    precision: Precision
    sanitized: bool
    """If so, `rows` is only a bound: the number withheld would betray a local count."""


class Run(ABC):
    vocabulary: Vocabulary
    itemsets: Itemsets
    """Where counts are not known, at every site and at some coordinators, they are placeholders."""

    def __init__(self, journal: Journal, setting: Setting) -> None:
        self._journal, self._options, self._bound = journal, setting.options, setting.rows
        self._precision, self._sanitized = setting.precision, setting.sanitized

    async def mine(self, on_level: Callable[[Batch], None] = lambda _: None) -> Itemsets:
        self.vocabulary = Vocabulary(await self._journal.step(self._frequent_items))
        rows = await self._journal.step(self._rows)
        search, least = Search(self.vocabulary.names, self._options), self._options.min_count(rows)
        for batch in search:
            on_level(batch)
            passing, excess = await self._journal.step(partial(self._test, batch.candidates))
            frequent = np.zeros(len(batch.candidates), dtype=bool)
            frequent[passing] = True
            batch.answer(frequent, least + np.array(excess or [0] * len(passing), dtype=np.int64))
        self.itemsets = search.itemsets(rows)
        return self.itemsets

    async def strong_rules(self, options: MiningOptions) -> tuple[Bools, Rules]:
        """The frequent itemsets and the rules at these thresholds, when no one has the counts to tell."""
        rules = generate_rules(self.itemsets, replace(options, min_confidence=Fraction(0)))
        frequent, confident = await self._judge(np.arange(len(self.itemsets)), rules, options)
        return frequent, rules[confident & frequent[rules.whole]]

    async def exposed(self, goal: Goal) -> Exposure:
        """What is not hidden. The gate decides, so that no site need take the coordinator's word."""
        rules = goal.candidates(self.itemsets)
        _, confident = await self._judge(np.union1d(rules.whole, rules.antecedent), rules, goal.guard)
        return Exposure(rules[confident], np.flatnonzero(goal.covers_itemsets(self.itemsets)))

    @abstractmethod
    async def _frequent_items(self) -> list[list[str]]: ...

    @abstractmethod
    async def _rows(self) -> int: ...

    @abstractmethod
    async def _test(self, candidates: Ints) -> list[list[int]]:
        """The places of the frequent candidates, and by how much each passed, if that is known."""

    @abstractmethod
    async def _judge(self, ids: Ints, rules: Rules, options: MiningOptions) -> tuple[Bools, Bools]:
        """Which of these itemsets are frequent, and which rules among them are confident."""


class SiteRun(Run):
    def __init__(self, gate: Gate, counter: Counter, journal: Journal, setting: Setting) -> None:
        super().__init__(journal, setting)
        self._gate, self._counter = gate, counter
        self._thresholds: dict[Fraction, Threshold] = {}
        self._row_shares: Words | None = None

    async def rows_reach(self, least: int) -> bool:
        threshold = self._gate.public(min(least, self._bound + 1), self._bound)
        return bool(await self._gate.reaches(await self._shared_rows(), threshold))

    async def _shared_rows(self) -> Words:
        if self._row_shares is None:
            self._row_shares = await self._counter.rows(self._bound)
        return self._row_shares

    async def _threshold(self, options: MiningOptions) -> Threshold:
        support = options.min_support
        if not self._sanitized:
            return self._gate.public(options.min_count(self._bound), self._bound)
        if support not in self._thresholds:
            rows = await self._shared_rows()
            self._thresholds[support] = await self._gate.hidden_threshold(rows, support, self._bound)
        return self._thresholds[support]

    async def _frequent_items(self) -> list[list[str]]:
        seat, threshold = self._gate.seat, await self._threshold(self._options)
        groups = await self._counter.frequent_items(self._options.min_support, threshold)
        if seat.me == FIRST:
            await seat.channel.send_sizes([COORDINATOR], len(groups))
            for names in groups:
                await seat.channel.send(COORDINATOR, Names(names=names))
        return groups

    async def _rows(self) -> int:
        if self._sanitized:
            await self._gate.report(await self._shared_rows(), Threshold(self._bound, 0), self._precision)
        return self._bound

    async def _test(self, candidates: Ints) -> list[list[int]]:
        threshold = await self._threshold(self._options)
        shares = await self._counter.count(self.vocabulary, candidates, threshold)
        return [np.flatnonzero(await self._gate.report(shares, threshold, self._precision)).tolist(), []]

    async def _judge(self, ids: Ints, rules: Rules, options: MiningOptions) -> tuple[Bools, Bools]:
        gate, lattice, shares = self._gate, self.itemsets, np.zeros(len(ids), dtype=np.uint64)
        for length in np.unique(lattice.lengths[ids]).tolist():
            here = lattice.lengths[ids] == length
            lines = lattice.levels[length - 1].items[ids[here] - lattice.offsets[length - 1]]
            shares[here] = await self._counter.count(
                self.vocabulary, lines, await self._threshold(self._options)
            )
        if not len(ids):
            return np.zeros(0, dtype=bool), np.zeros(0, dtype=bool)
        frequent = await gate.report(shares, await self._threshold(options), Precision.NONE)
        # Raw shares carry a borrow, which would be multiplied up and get ties wrong.
        counts = np.zeros(len(lattice), dtype=np.uint64)
        counts[ids] = await gate.exact(shares, self._bound)
        p, q = options.confidence_ratio(self._bound)
        surplus = doubled(np.uint64(q) * counts[rules.whole] - np.uint64(p) * counts[rules.antecedent])
        return frequent, await gate.report(surplus, Threshold(q * self._bound, 0), Precision.NONE)


class CoordinatorRun(Run):
    def __init__(self, channel: Channel, journal: Journal, setting: Setting) -> None:
        super().__init__(journal, setting)
        self._channel = channel

    async def _frequent_items(self) -> list[list[str]]:
        (groups,) = await self._channel.receive_sizes(FIRST, 1, COORDINATOR)
        return [list((await self._channel.receive(FIRST, Names)).names) for _ in range(groups)]

    async def _rows(self) -> int:
        if not self._sanitized:
            return self._bound
        _, rows = await receive_report(self._channel, 1, self._bound, self._precision)
        return max(int(rows.sum()), 1)

    async def _test(self, candidates: Ints) -> list[list[int]]:
        frequent, excess = await receive_report(self._channel, len(candidates), self._bound, self._precision)
        return [np.flatnonzero(frequent).tolist(), excess.tolist()]

    async def _judge(self, ids: Ints, rules: Rules, options: MiningOptions) -> tuple[Bools, Bools]:
        frequent = await self._channel.receive_verdicts(SECOND, len(ids))
        return frequent, await self._channel.receive_verdicts(SECOND, len(rules))
