"""Relaxed plans for a chosen set of soft goals, on a ground task in which violations are priced."""

from __future__ import annotations

import math
from collections import defaultdict, deque
from typing import NamedTuple

from nsplan.budget import checkpoint
from nsplan.planners.numeric.quantities import Test
from nsplan.planners.numeric.scores import fixed_cost
from nsplan.planners.numeric.space import Space
from nsplan.planners.numeric.task import Change, Move, Outcome
from nsplan.planners.search.space import Unions, bits_of, transposed

# How many bytes of a union take a microsecond, and how many look-ups.
_BYTES_PER_EFFORT, _LOOK_UPS_PER_EFFORT = 4000, 12
# In layers, for an operator of the median cost and for any.
_USUAL_DELAY, _LONGEST_DELAY = 3, 12


class Estimate(NamedTuple):
    cost: float
    moves: set[Move]
    out_of_reach: int
    """The targets that nothing can bring about."""


class _Relaxed(NamedTuple):
    cost: float
    needs: int
    adds: int
    move: Move | None


class Estimates:
    """Works on literals: a state's bits, and above them their negations. `last` ends every plan."""

    def __init__(self, space: Space, last: Move) -> None:
        self._space, self._last, task = space, last, space.task
        rules = [rule for stratum in task.strata for rule in stratum]
        parts = [outcome[:4] for move in task.moves for outcome in move.outcomes] + [r[:3] for r in rules]
        self._width = max(space.start[0], *map(max, parts), *(test.bit for test in task.tests)).bit_length()
        self._all = (1 << self._width) - 1
        # No effect says when these turn false, so that is taken to be free.
        self._computed = sum({rule.adds for rule in rules} | {test.bit for test in task.tests})
        self.costs = {move: max(0, fixed_cost(task, move.main) or 0) for move in task.moves}
        relaxed = [_Relaxed(0, self._literals(rule.needs, rule.forbids), rule.adds, None) for rule in rules]
        relaxed += [self._relax(move, o) for move in task.moves if move is not last for o in move.outcomes]
        self._relaxed = sorted(relaxed, key=lambda operator: operator.cost)
        self._by_delay = _by_delay([operator.cost for operator in self._relaxed])
        self._needed_by = Unions(transposed([each.needs for each in self._relaxed], 2 * self._width))
        self._added_by = Unions([each.adds for each in self._relaxed])
        self._adders = transposed([each.adds for each in self._relaxed], 2 * self._width)
        self._goal = self._literals(last.main.needs, last.main.forbids)
        look_ups, size = (2 * self._width + len(relaxed)) / 8, self._width * len(relaxed) / 16
        self._layer_effort = 2 + round(look_ups / _LOOK_UPS_PER_EFFORT + size / _BYTES_PER_EFFORT)
        self.prices: dict[int, float] = defaultdict(float)
        """What it costs to end without each of these literals, by its index."""
        self._rewards = 0.0
        for outcome in last.conditional:
            self._price(outcome)

    def _price(self, charge: Outcome) -> None:
        score, (_, values) = self._space.task.score, self._space.start
        row = list(values)
        for change in charge.changes:
            row[change.variable] += change.amount.offset
        weight = score.at(row) - score.at(values)
        if weight < 0 or not charge.needs | charge.forbids:
            self._rewards += weight
        if charge.needs | charge.forbids and (weight < 0 or weight > 0):
            needs, forbids = charge[:2] if weight < 0 else (charge.forbids, charge.needs)
            self.prices[self._literals(needs, forbids).bit_length() - 1] += abs(weight)

    def least_score(self) -> float:
        """No plan scores less."""
        task = self._space.task
        costs = (fixed_cost(task, o) for move in task.moves if move is not self._last for o in move.outcomes)
        if task.score.weights is None or not all(cost is not None and cost >= 0 for cost in costs):
            return -math.inf
        estimate = self.of(self._space.start[0], sum(1 << index for index in self.prices))
        fixed = task.score.at(task.values) + (fixed_cost(task, self._last.main) or 0) + self._rewards
        return fixed + self.price_of(estimate.out_of_reach) if estimate else math.inf

    def price_of(self, targets: int) -> float:
        return sum(self.prices[index] for index in bits_of(targets))

    def held(self, bits: int) -> int:
        """The literals that are true in a state."""
        return self._literals(bits, self._all ^ bits)

    def of(self, bits: int, targets: int) -> Estimate | None:
        """A plan that ignores deletes, for the hard goal and the targets in reach. None proves a dead end."""
        checkpoint()
        reached = self.held(bits) | self._computed << self._width
        literals, operators = (1 << 2 * self._width) - 1, (1 << len(self._relaxed)) - 1
        wanted, enabled, fired, new = self._goal | targets, 0, 0, 1
        due = deque([0] * len(self._by_delay))
        layers: list[tuple[int, int]] = []
        while wanted & ~reached:
            if new:
                self._space.effort += self._layer_effort
                fresh = operators ^ self._needed_by.of(literals ^ reached) ^ enabled
                enabled |= fresh
                for delay, some in enumerate(self._by_delay):
                    due[delay] |= fresh & some
            if fired == enabled:
                break
            due.append(0)
            fired |= (firing := due.popleft())
            if new := firing and self._added_by.of(firing) & ~reached:
                layers.append((new, fired))
                reached |= new
        if self._goal & ~reached:
            return None
        moves = self._chosen(wanted, layers)
        return Estimate(sum(self.costs[move] for move in moves), set(moves), targets & ~reached)

    def _chosen(self, wanted: int, layers: list[tuple[int, int]]) -> dict[Move, None]:
        moves: dict[Move, None] = {}
        for new, enabled in reversed(layers):
            missing = wanted & new
            while missing:
                self._space.effort += 1
                candidates = self._adders[missing.bit_length() - 1] & enabled
                _, needs, adds, move = self._relaxed[(candidates & -candidates).bit_length() - 1]
                missing, wanted = missing & ~adds, wanted | needs
                if move:
                    moves[move] = None
        return moves

    def _literals(self, true: int, false: int) -> int:
        return true | false << self._width

    def _relax(self, move: Move, outcome: Outcome) -> _Relaxed:
        readers = self._space.task.readers
        tests = {test.bit for c in outcome.changes for test in readers[c.variable] if _may_help(c, test)}
        needs = self._literals(move.main.needs | outcome.needs, move.main.forbids | outcome.forbids)
        return _Relaxed(
            self.costs[move], needs, self._literals(outcome.adds | sum(tests), outcome.deletes), move
        )


def _by_delay(costs: list[float]) -> list[int]:
    """The sets of operators whose effects come 0, 1, … layers late, so that cheap ways arrive first."""
    paid = [cost for cost in costs if cost]
    unit = paid[len(paid) // 2] / _USUAL_DELAY if len(set(costs)) > 1 else math.inf
    delays = [1 << min(round(cost / unit), _LONGEST_DELAY) for cost in costs]
    return transposed(delays, max(delays, default=1).bit_length())


def _may_help(change: Change, test: Test) -> bool:
    if test.is_negated or test.quantity.weights is None or not change.is_fixed_sum:
        return True
    shift = test.quantity.weights.get(change.variable, 0) * change.amount.offset
    return (shift > 0 and test.low > -math.inf) or (shift < 0 and test.high < math.inf)
