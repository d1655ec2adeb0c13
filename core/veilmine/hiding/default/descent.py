"""One search over a board: from a smooth cost and large steps, down to the true cost and single moves."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from veilmine.arrays import Floats
from veilmine.hiding.default.board import Layout
from veilmine.hiding.default.kernels import descend
from veilmine.hiding.default.stakes import select
from veilmine.hiding.default.tableau import ALL_ROWS, NEVER, Pace, Stakes, State

_CACHE_BYTES = 1 << 23
_ROUNDS, _RAMP_ROUNDS, _STEPS = 30, 8, 50
_MANY_MOVES = 200.0
_POLISH_ROUNDS, _POLISH_TRIALS, _PATIENCE = 8, 100, 12


@dataclass(frozen=True)
class Terms:
    toll: float
    """What one edit costs, in rules."""
    doubt: float
    """How many rows the stakes' slacks may be out by."""
    owed: float
    """The share of each demand that is left for other rows."""


class Schedule:
    """The rounds of a descent, and about how long each takes on an ordinary core."""

    def __init__(self, layout: Layout, terms: Terms) -> None:
        self._terms = terms
        board, demands = layout.board, layout.demands
        self.need = max(
            1.0, (1 - terms.owed) * np.minimum(demands.support_start, demands.confidence_start).max()
        )
        changed = np.bitwise_count(board.held[:1000]).sum(axis=1).mean() * (
            0.8 if len(board.holders) == 2 else 0.2
        )
        fetch = 500 if board.held.nbytes > _CACHE_BYTES else 100
        self.trial_seconds = 1e-9 * float(fetch + 3 * board.held.shape[1] + changed)
        self._step_seconds = 1e-9 * (len(layout.counts) + len(layout.stakes.whole) + 15 * len(demands.whole))

    def seconds(self, paces: list[Pace]) -> float:
        return sum(
            (pace.steps + 30) * self._step_seconds
            + pace.steps * pace.moves * pace.trials * self.trial_seconds
            for pace in paces
        )

    def shaping(self, trials: float, tail: float) -> list[Pace]:
        """Hides all rules at one rate, then hardens the cost, whose tail starts at this share of the need."""
        terms, paces = self._terms, []
        # Sixteen moves for each edit let a search wander. Where edits are very many, three are enough.
        least = self.need / (_RAMP_ROUNDS * _STEPS)
        most = max(1.0, 3 * least, min(16 * least, _MANY_MOVES))
        first_tail, last_tail = tail * self.need, max(2.0, terms.doubt, self.need / 50)
        rate = (1 - terms.owed) / _RAMP_ROUNDS
        for number in range(_ROUNDS):
            ramp = number < _RAMP_ROUNDS
            late = max(0, number - _RAMP_ROUNDS) / (_ROUNDS - 1 - _RAMP_ROUNDS)
            moves = most ** (1 - late**2)
            pace = Pace(
                steps=_STEPS,
                moves=round(moves),
                trials=round(trials * (most / moves) ** 0.5),
                tail=max(first_tail, last_tail) ** (1 - late) * last_tail**late,
                blur=max(moves, terms.doubt),
                smooth=1.0,
                width=6 * moves,
                gain=0.3 if ramp else 0.1,
                owed=1 - rate * min(number, _RAMP_ROUNDS),
                repaid=rate / _STEPS if ramp else 0.0,
                patience=0,
            )
            paces.append(pace)
        return paces

    def polishing(self, steps: int) -> list[Pace]:
        """Single moves, which stand only where they lead to a better state that hides everything."""
        doubt, paces = self._terms.doubt, []
        for late in np.linspace(0, 1, _POLISH_ROUNDS).tolist() if not self._terms.owed else []:
            pace = Pace(
                steps=steps,
                moves=1,
                trials=_POLISH_TRIALS,
                tail=max(doubt, max(4.0, self.need / 50) ** (1 - late)),
                blur=max(1.0, doubt),
                # Estimated slacks are never sharp enough to count damaged rules by.
                smooth=1e3 if doubt else 30 ** (1 - late) * 0.3**late,
                width=0.7,
                gain=0.1,
                owed=0.0,
                repaid=0.0,
                patience=_PATIENCE,
            )
            paces.append(pace)
        return paces


class Descent:
    def __init__(
        self, layout: Layout, schedule: Schedule, terms: Terms, seed: int, start: State | None
    ) -> None:
        self._layout, self._schedule, self._terms = layout, schedule, terms
        words = np.zeros(layout.board.held.shape[1], dtype=np.uint64)
        start = start or State(
            absent=layout.absent,
            spare=layout.spare,
            counts=layout.counts,
            tolls=np.append(np.where(layout.absent[:-1], -terms.toll, terms.toll), 0).astype(np.float32),
            tolls_paid=np.zeros(1),
            urgency=np.full(len(layout.demands.whole), terms.toll),
            prices=layout.counts,
            priced=words,
            scratch=words,
            seed=words,
        )
        self.state = State._make(map(np.copy, start._replace(seed=np.array([seed], dtype=np.uint64))))

    def run(self, paces: list[Pace], leaning: float, tick: Callable[[float], None]) -> None:
        """For the first two thirds, confidence is the route until it is `leaning` times as far as support.

        `tick` takes the reckoned seconds of each round that is done.
        """
        layout, state = self._layout, self.state
        for number, pace in enumerate(paces):
            demands = layout.demands._replace(leaning=leaning if number < len(paces) * 2 / 3 else 1.0)
            stakes = self._near(pace.blur + 6 + self._schedule.need * (0.02 if pace.patience else 0.15))
            edited = np.flatnonzero(state.absent[:-1] != layout.absent[:-1])
            edited = np.append(edited, np.zeros(pace.steps * pace.moves, dtype=np.int64))
            descend(
                layout.board, stakes, demands, state, pace, edited, np.zeros((pace.patience, 3), np.int64)
            )
            tick(self._schedule.seconds([pace]))

    def cost(self) -> float:
        """The damaged rules and the edits. A demand that is still unmet will take blind edits."""
        weight, slack = self._layout.stakes.weight, np.minimum(*self._slacks())
        past = np.where(weight > 0, -slack, slack)
        damage = (1 + np.tanh(past / self._terms.doubt)) / 2 if self._terms.doubt else past > 0
        demands, counts = self._layout.demands, self.state.counts
        excess = np.minimum(
            counts[demands.whole] - demands.support * counts[ALL_ROWS] + demands.support_offset,
            counts[demands.whole]
            - demands.confidence * counts[demands.antecedent]
            + demands.confidence_offset,
        ).max()
        cost = float((np.abs(weight) * damage).sum() + self.state.tolls_paid[0])
        return (
            cost
            if excess < 0 or self._terms.owed
            else (cost + 1) * (1.05 + float(excess) / self._schedule.need)
        )

    def _slacks(self) -> tuple[Floats, Floats]:
        stakes, counts = self._layout.stakes, self.state.counts
        whole = counts[stakes.whole]
        return (
            whole - stakes.support * counts[ALL_ROWS] + stakes.support_offset,
            whole - stakes.confidence * counts[stakes.antecedent] + stakes.confidence_offset,
        )

    def _near(self, reach: float) -> Stakes:
        """The stakes near or past a threshold. An itemset's rules are one stake while only support counts."""
        stakes = self._layout.stakes
        by_support, by_confidence = self._slacks()
        slack = np.minimum(by_support, by_confidence)
        near = np.where(stakes.weight > 0, slack, -slack) < reach
        plain = near & (stakes.weight > 0) & (by_confidence > np.minimum(by_support, 0) + reach)
        weights = np.bincount(stakes.whole[plain], stakes.weight[plain], len(self.state.counts))
        offsets = np.zeros(len(weights))
        offsets[stakes.whole[plain]] = stakes.support_offset[plain]
        nodes = np.flatnonzero(weights).astype(np.int32)
        single = select(stakes, np.flatnonzero(near & ~plain))
        return single._replace(
            whole=np.append(nodes, single.whole),
            antecedent=np.append(nodes, single.antecedent),
            support_offset=np.append(offsets[nodes], single.support_offset),
            confidence_offset=np.append(np.full(len(nodes), NEVER), single.confidence_offset),
            weight=np.append(weights[nodes], single.weight),
        )
