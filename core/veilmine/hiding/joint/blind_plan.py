"""Plans blind hiding: whose rows, which item and what share, from the joint counts alone.

Editing a share f of the rows that hold S takes f·count(I and S) from each itemset I, on average. That
forecast prices every choice in lost and ghost rules, and the cheapest progress is taken, greedily.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from veilmine.arrays import Bools, Floats, Ints
from veilmine.hiding.goal import Exposure, Goal
from veilmine.hiding.joint.blind import GRID, MAX_STEPS, MAX_TRIES, Thinning
from veilmine.hiding.options import Edit
from veilmine.mining.itemsets import Itemsets
from veilmine.mining.rules import generate_rules
from veilmine.mining.syntax import matching_any

# Another try costs a whole secure run, so aim this many standard deviations past the threshold.
_CAUTION = 2.0
# Fewer rows mean a lower minimum count, and so ghosts from itemsets that no one has counted.
_GHOST_RATE = 2
_NARROWER_STRATA = 3
_MOST_STEPS_REFINED, _PLANS_TRIMMED = 24, 3
_SHARES_WITHOUT_COUNTS = (4, 5, 7, 11, 16, GRID)


@dataclass(frozen=True)
class _Step:
    stratum: tuple[int, ...]
    victim: int
    share: int = GRID


def plan_thinning(
    goal: Goal, exposure: Exposure, owners: Ints, edits: Sequence[Edit], attempt: int, *, counted: bool
) -> Thinning:
    """The steps of one try, numbered from 0. Unless `counted`, only the verdicts are used."""
    itemsets = exposure.rules.itemsets
    exposed = [itemsets.items_of(i) for i in np.union1d(exposure.rules.whole, exposure.itemsets).tolist()]
    steps: list[_Step] = []
    # An owner hides what lies wholly in its own file with open eyes, and so more cheaply: let it go first.
    if attempt or all(len(set(owners[items])) > 1 for items in exposed):
        if counted and attempt < MAX_TRIES - 1:
            steps = _Forecast(goal, exposure, owners, edits).plan()
        else:
            steps = _by_verdicts(goal, exposure, owners, _SHARES_WITHOUT_COUNTS[attempt])
    lines = [(itemsets.find(np.array([s.stratum]))[0], s.victim, s.share) for s in steps[:MAX_STEPS]]
    return Thinning(*np.array(lines, dtype=np.int32).reshape(-1, 3).T)


def _by_verdicts(goal: Goal, exposure: Exposure, owners: Ints, share: int) -> list[_Step]:
    """Thins a consequent item, which lowers support and confidence together, by more at each try."""
    rules, lattice = exposure.rules, exposure.rules.itemsets
    editable = ~matching_any(goal.protect, lattice.names)
    wanted = set()
    for whole, end in [
        *zip(rules.whole, rules.consequent, strict=True),
        *((i, i) for i in exposure.itemsets),
    ]:
        items = lattice.items_of(whole).tolist()
        for victim in [item for item in (*lattice.items_of(end).tolist(), *items) if editable[item]][:1]:
            wanted.add(_Step(tuple(item for item in items if owners[item] == owners[victim]), victim, share))
    steps: list[_Step] = []
    for step in sorted(wanted, key=lambda step: (len(step.stratum), step.stratum, step.victim)):
        if not any(
            step.victim == wider.victim and set(wider.stratum) <= set(step.stratum) for wider in steps
        ):
            steps.append(step)
    return steps


class _Forecast:
    """A state is two lines, expected counts and their variances, each ending with that of all rows."""

    def __init__(self, goal: Goal, exposure: Exposure, owners: Ints, edits: Sequence[Edit]) -> None:
        self._itemsets = itemsets = exposure.rules.itemsets
        self._goal, self._owners, self._edits = goal, owners, edits
        self._editable = ~matching_any(goal.protect, itemsets.names)
        self._start = np.stack([np.append(itemsets.counts, itemsets.rows), np.zeros(len(itemsets) + 1)])
        rules = goal.candidates(itemsets)
        self._whole = np.concatenate([rules.whole, exposure.itemsets])
        self._antecedent = np.concatenate([rules.antecedent, exposure.itemsets])
        self._is_rule = np.arange(len(self._whole)) < len(rules)
        self._involved = np.zeros(len(itemsets.names), dtype=bool)
        for itemset in np.union1d(exposure.rules.whole, exposure.itemsets).tolist():
            self._involved[itemsets.items_of(itemset)] = True
        near = generate_rules(
            itemsets, replace(goal.mining, min_confidence=goal.mining.min_confidence * 3 / 4)
        )
        self._bystanders = near[~goal.covers(near)]
        self._strong_before = self._strong(self._start[0])
        self._with_item, self._unions = cache(self._find_with_item), cache(self._find_unions)

    def plan(self) -> list[_Step]:
        """A cheap first step can leave dear ones to take, so a short plan is tried from every first step."""
        plain = self._greedy([])
        if not plain or len(plain) > _MOST_STEPS_REFINED:
            return plain
        firsts = self._sized_moves(self._start, int(self._open_targets(self._start)[0]))
        plans = [plain, *(self._greedy([first]) for first in firsts)]
        best = sorted(plans, key=self._merit)[:_PLANS_TRIMMED]
        return min(map(self._trimmed, best), key=self._merit)

    def _greedy(self, steps: list[_Step]) -> list[_Step]:
        state, hopeless = self._after(self._start, *steps), list[int]()
        while len(steps) < MAX_STEPS:
            target = next((t for t in self._open_targets(state).tolist() if t not in hopeless), None)
            if target is None:
                break
            if moves := self._sized_moves(state, target):
                steps = [*steps, min(moves, key=lambda step: self._price(state, step))]
                state = self._after(state, steps[-1])
            else:
                hopeless.append(target)
        return steps

    def _open_targets(self, state: Floats) -> Ints:
        """Shortest first, since what hides a rule does much to hide its longer versions."""
        excess = self._excess(state)
        order = np.lexsort((-excess, self._itemsets.lengths[self._whole]))
        return order[excess[order] > 0]

    def _sized_moves(self, state: Floats, target: int) -> list[_Step]:
        return [step for move in self._moves(target) if (step := self._least_share(state, move, target))]

    def _moves(self, target: int) -> Iterator[_Step]:
        counts, whole = self._itemsets.counts, self._whole[target]
        items = self._itemsets.items_of(whole).tolist()
        for victim in (item for item in items if self._editable[item] and self._involved[item]):
            part = tuple(item for item in items if self._owners[item] == self._owners[victim])
            # The item alone can serve many rules at once; a narrower stratum wastes fewer edits on one.
            yield from (_Step(stratum, victim) for stratum in dict.fromkeys([part, (victim,)]))
            purity = {}
            for extra in np.flatnonzero(self._owners == self._owners[victim]).tolist():
                if extra not in part and (joint := self._with_item(extra)[whole]) >= 0:
                    narrower = tuple(sorted((*part, extra)))
                    purity[narrower] = counts[joint] / counts[self._itemsets.find(np.array([narrower]))[0]]
            yield from (_Step(s, victim) for s in sorted(purity, key=purity.__getitem__)[-_NARROWER_STRATA:])

    def _least_share(self, state: Floats, move: _Step, target: int) -> _Step | None:
        taken = self._taken(state[0], move)
        for share in range(1, GRID + 1):
            columns = [self._whole[target], self._antecedent[target], -1]
            (count, antecedent, rows), (variance, _, _) = _thinned(state[:, columns], taken[columns], share)
            if self._over(count, variance, antecedent, rows, self._is_rule[target]) <= 0:
                return replace(move, share=share)
        return None

    def _harm(self, state: Floats) -> float:
        """Lost counts stand for the rules that come nearer the edge."""
        flipped = np.count_nonzero(self._strong(state[0]) != self._strong_before)
        thinned, withheld = 1 - state[0].sum() / self._start[0].sum(), 1 - state[0, -1] / self._start[0, -1]
        return float(flipped + (thinned + _GHOST_RATE * withheld) * (len(self._bystanders) + 1))

    def _price(self, state: Floats, step: _Step) -> float:
        after = self._after(state, step)
        progress = self._excess(state).clip(0).sum() - self._excess(after).clip(0).sum()
        return float(max(self._harm(after) - self._harm(state), 1e-9) / max(progress, 1e-9))

    def _merit(self, steps: list[_Step]) -> tuple[int, float]:
        """Less is better."""
        state = self._after(self._start, *steps)
        return len(self._open_targets(state)), self._harm(state)

    def _trimmed(self, steps: list[_Step]) -> list[_Step]:
        """Later steps do some of the earlier ones' work, so those can shrink."""
        left, _ = self._merit(steps)
        for at in range(len(steps)):
            for cut in (16, 8, 4, 2, 1, 1):
                trial = [
                    *steps[:at],
                    replace(steps[at], share=max(steps[at].share - cut, 0)),
                    *steps[at + 1 :],
                ]
                steps = trial if trial != steps and self._merit(trial)[0] <= left else steps
        return [step for step in steps if step.share]

    def _after(self, state: Floats, *steps: _Step) -> Floats:
        for step in steps:
            state = _thinned(state, self._taken(state[0], step), step.share)
        return state

    def _taken(self, counts: Floats, step: _Step) -> Floats:
        """What each itemset would lose if every row of the stratum were edited."""
        unions, guessed_share = self._unions(step.stratum)
        taken = np.minimum(np.where(unions >= 0, counts[unions], counts * guessed_share), counts)
        if self._edits[self._owners[step.victim]] is not Edit.WITHHOLD:
            taken *= self._with_item(step.victim) == np.arange(len(counts))
        return taken

    def _excess(self, state: Floats) -> Floats:
        counts, variances = state
        whole, antecedent = self._whole, self._antecedent
        return self._over(counts[whole], variances[whole], counts[antecedent], counts[-1], self._is_rule)

    def _over(
        self, count: Floats, variance: Floats, antecedent: Floats, rows: float, is_rule: Bools
    ) -> Floats:
        """By how many rows a sensitive rule or itemset may still show."""
        support, confidence = float(self._goal.guard.min_support), float(self._goal.guard.min_confidence)
        doubt = _CAUTION * np.sqrt(variance) + 1e-6
        # A withheld row leaves the antecedent's count too, so chance moves the confidence less.
        steadier = 1 - confidence if set(self._edits) == {Edit.WITHHOLD} else 1
        by_confidence = np.where(is_rule, count + doubt * steadier - confidence * antecedent, np.inf)
        over: Floats = np.where(count < 0.5, 0, np.minimum(count + doubt - support * rows, by_confidence))
        return over

    def _strong(self, counts: Floats) -> Bools:
        mining, rules = self._goal.mining, self._bystanders
        bar = np.maximum(
            float(mining.min_support) * counts[-1], float(mining.min_confidence) * counts[rules.antecedent]
        )
        strong: Bools = counts[rules.whole] >= bar
        return strong

    def _find_with_item(self, item: int) -> Ints:
        """The id of each itemset with this item added, or -1."""
        itemsets = self._itemsets
        ids = np.full(len(itemsets) + 1, -1, dtype=np.int32)
        for length, level in enumerate(itemsets.levels):
            lines, places = np.nonzero(level.items == item)
            holders = lines + itemsets.offsets[length]
            ids[holders] = holders
            ids[level.subsets[lines, places] + (itemsets.offsets[length - 1] if length else -1)] = holders
        return ids

    def _find_unions(self, stratum: tuple[int, ...]) -> tuple[Ints, Floats]:
        """Each itemset's union with the stratum; and where that is not frequent, a guess at its share."""
        counts, least = self._start[0], self._goal.guard.min_count(self._itemsets.rows)
        everything = np.arange(len(counts))
        unions, guess, so_far = everything, np.ones(len(counts)), len(counts) - 1
        for item in stratum:
            with_item = self._with_item(item)
            unions = np.where(unions >= 0, with_item[unions], -1)
            guess *= np.where(with_item == everything, 1, counts[with_item[so_far]] / counts[so_far])
            guess[:-1] *= self._itemsets.tally(_rivals(self._itemsets, item, with_item)) == 0
            so_far = with_item[so_far]
        # No step is credited with progress on a guess.
        guess[self._whole] = 0
        return unions, np.minimum(guess, least / counts)


def _thinned(state: Floats, taken: Floats, share: int) -> Floats:
    chance = share / GRID
    return state + np.stack([-chance * taken, chance * (1 - chance) * taken])


def _rivals(itemsets: Itemsets, item: int, with_item: Ints) -> Bools:
    """Values of the item's own column that are never frequent with it, and most likely exclude it."""
    columns = np.array([name.partition("=")[0] for name in itemsets.names])
    singles = itemsets.find(np.arange(len(columns))[:, None])
    rivals: Bools = (columns == columns[item]) & (with_item[singles] < 0)
    return rivals
