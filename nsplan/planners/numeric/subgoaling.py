"""An estimate of the steps that are left. Infinity is a proof that the goal is out of reach."""

from __future__ import annotations

import heapq
import math
from typing import NamedTuple

from nsplan.planners.numeric.leaps import Run
from nsplan.planners.numeric.quantities import Values
from nsplan.planners.numeric.space import Space
from nsplan.planners.numeric.task import Change, Move, State, bits_of, changed
from nsplan.planners.search.grounding import checked

# What a comparison is taken to cost where nothing shows how far off it is.
_UNKNOWN = 2.0
# A comparison's tolerance must not make for one more repetition.
_SLACK = 1e-12
_FARTHEST = 1e18


class _Achiever(NamedTuple):
    """An outcome or a derivation. A rate is None where it depends on the state."""

    move: Move | None
    needs: list[int]
    adds: list[int]
    rates: list[tuple[int, float | None]]
    changes: tuple[Change, ...]


class Subgoaling:
    """The length of a relaxed plan in which a step is repeated until a comparison holds (Scala et al., 2020).

    `advice` is the latest such plan.
    """

    def __init__(self, space: Space) -> None:
        self._space, task = space, space.task
        self._achievers: list[_Achiever] = []
        self._tests = {_index(test.bit): test for test in task.tests}
        for move in checked(task.moves):
            for needs, _, adds, _, changes in move.outcomes:
                self._include(move, needs | move.main.needs, adds, changes)
        for needs, _, adds, _ in (rule for stratum in task.strata for rule in stratum):
            self._include(None, needs, adds, ())
        self._goal = _indices(task.goal[0])
        self._users: dict[int, list[int]] = {index: [] for index in self._goal}
        for number, achiever in enumerate(self._achievers):
            for index in achiever.needs:
                self._users.setdefault(index, []).append(number)
        self._read = sum(1 << index for index in self._users)
        self._counts = [len(achiever.needs) for achiever in self._achievers]
        self._free = [number for number, count in enumerate(self._counts) if not count]
        self.advice: Run = ()
        self._sums: list[float] = []

    def _include(self, move: Move | None, needs: int, adds: int, changes: tuple[Change, ...]) -> None:
        rates = []
        for test, rate in self._space.task.rates(changes).items():
            helps = rate is None or (
                rate and (test.is_negated or math.isfinite((test.low, test.high)[rate < 0]))
            )
            if helps and not test.bit & needs:
                rates.append((_index(test.bit), rate))
        self._achievers.append(_Achiever(move, _indices(needs), _indices(adds & ~needs), rates, changes))

    def __call__(self, state: State) -> float:
        if (best := self._explore(state)) is None:
            return math.inf
        times: dict[int, float] = {}
        waiting = list(self._goal)
        while waiting:
            if supporter := best.pop(waiting.pop(), None):
                number, repeats = supporter
                if repeats > times.setdefault(number, 0.0):
                    times[number] = repeats
                waiting += self._achievers[number].needs
        in_order = sorted(times, key=self._sums.__getitem__)
        steps = {move: times[number] for number in in_order if (move := self._achievers[number].move)}
        self.advice = tuple((move, math.ceil(repeats - _SLACK)) for move, repeats in steps.items())
        return sum(steps.values()) + (state[0] & self._space.task.goal[1]).bit_count()

    def _explore(self, state: State) -> dict[int, tuple[int, float]] | None:
        """For each bit that is clear, its cheapest achiever and how often that is repeated."""
        bits, values = state
        achievers, users, missing = self._achievers, self._users, self._counts.copy()
        held = _indices(bits & self._read)
        costs, sums = dict.fromkeys(held, 0.0), [0.0] * len(achievers)
        self._sums = sums
        best: dict[int, tuple[int, float]] = {}
        gaps: dict[int, float] = {}
        queue = [(0.0, index) for index in held]
        goals, ready, work = set(self._goal), self._free, len(held)
        while goals:
            for number in ready:
                _, _, adds, rates, changes = achievers[number]
                before, moved = sums[number], None
                work += 1 + len(rates)
                for index in adds:
                    if before + 1 < costs.get(index, math.inf) and index in users:
                        costs[index], best[index] = before + 1, (number, 1.0)
                        heapq.heappush(queue, (before + 1, index))
                for index, rate in rates:
                    if before + 1 >= (known := costs.get(index, math.inf)) or index not in users:
                        continue
                    if (off := gaps.get(index)) is None:
                        off = gaps[index] = self._tests[index].gap(values)
                    if rate is None:
                        moved = moved or _moved(values, changes)
                        at, work = self._tests[index].quantity.at, work + 3
                        rate = at(moved) - at(values)
                        repeats = off / rate if off * rate > 0 else _UNKNOWN * (1 + abs(off))
                    elif (repeats := off / rate) < 0:
                        continue
                    repeats = 1.0 if repeats < 1 else repeats if repeats < _FARTHEST else _FARTHEST
                    if before + repeats < known:
                        costs[index], best[index] = before + repeats, (number, repeats)
                        heapq.heappush(queue, (before + repeats, index))
            if not queue:
                break
            cost, index = heapq.heappop(queue)
            ready = []
            if cost == costs[index]:
                goals.discard(index)
                for number in users[index]:
                    sums[number] += cost
                    missing[number] -= 1
                    if not missing[number]:
                        ready.append(number)
                work += 1 + len(users[index]) // 6
        self._space.effort += 10 + work
        return None if goals else best


def _moved(values: Values, changes: tuple[Change, ...]) -> list[float]:
    row = list(values)
    for index, symbol, amount in changes:
        row[index] = changed(row[index], symbol, amount.at(values))
    return row


def _index(bit: int) -> int:
    return bit.bit_length() - 1


def _indices(mask: int) -> list[int]:
    return [bit.bit_length() - 1 for bit in bits_of(mask)]
