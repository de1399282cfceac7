"""A search over which preferences to make hard. It needs only a planner, and so takes time and any size.

It tries all at once, then growing groups, then the sets that give up least. An action's preference is kept in
all its steps or left to chance. Tries end by the clock, so the plan can differ between machines.
"""

from __future__ import annotations

import heapq
import math
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from nsplan.analysis.structure.forbidden import is_cut_off
from nsplan.budget import Budget, OutOfTime
from nsplan.pddl import Plan, Problem
from nsplan.planners.preferring.choice import Choice
from nsplan.planners.preferring.wishes import Wishes
from nsplan.result import Result, Status

Solve = Callable[[Problem, Budget], Result]
_Set = frozenset[int]

# A try may take these seconds and more for each new preference, or this many times the slowest that worked.
_SECONDS, _SECONDS_EACH, _SLOWER = 1.0, 0.02, 3
_MOST_TRIES, _MOST_SETS = 100, 10_000
# With no proof to be had, the search through all sets ends once this many tries have run out of time.
_MOST_TIMEOUTS = 3
_GROWTH = 4
_TOLERANCE = 1e-9


class Hardening:
    """Better plans go to `choice`. The plan that it has took these `seconds` to find."""

    def __init__(self, choice: Choice, wishes: Wishes, solve: Solve, seconds: float) -> None:
        self._choice, self._wishes, self._solve, self._slowest = choice, wishes, solve, seconds
        self._tried: dict[_Set, Status] = {frozenset(): Status.SOLVED}
        self._judged: tuple[Plan, dict[int, int]] | None = None

    def try_all(self, budget: Budget) -> None:
        """All that do not plainly exclude each other. Of equal weights, those that are met go first."""
        missed, weights = self._missed(), self._wishes.weights
        order = sorted(self._wishes.places, key=lambda place: (-weights[place], place in missed))
        self._try(frozenset(self._wishes.compatible(order)), budget)
        self.settle()

    def settle(self) -> None:
        """Take note if the plan in hand gives up no more than any must."""
        self._choice.is_optimal |= self._stake() <= self._wishes.least_loss() + _TOLERANCE

    def run(self, budget: Budget) -> None:
        self._add_greedily(budget)
        self._try_in_order(budget)

    def _add_greedily(self, budget: Budget) -> None:
        """Groups grow while they can be added and pay, and are halved when not."""
        missed = self._missed()
        waiting, size = sorted(missed), _GROWTH
        while len(self._tried) < _MOST_TRIES:
            met = self._wishes.places.difference(missed)
            waiting = [place for place in waiting if place in missed]
            if not (group := [p for p in self._wishes.compatible([*met, *waiting]) if p in missed][:size]):
                return
            if self._try(met.union(group), budget):
                missed, size = self._missed(), size * _GROWTH
            elif not (size := len(group) // 2):
                waiting.remove(group[0])
                size = 1

    def _try_in_order(self, budget: Budget) -> None:
        """Every set that could beat the plan in hand, those that give up least first."""
        is_proved, stake = self._wishes.is_exact, self._stake()
        for count, (given_up, chosen) in enumerate(self._sets()):
            budget.check()
            if given_up >= stake:
                break
            if len(self._tried) >= _MOST_TRIES or count > _MOST_SETS:
                return
            if not is_proved and list(self._tried.values()).count(Status.TIMEOUT) >= _MOST_TIMEOUTS:
                return
            if len(self._wishes.compatible(chosen)) < len(chosen):
                is_proved &= self._wishes.can_prove_clashes
                continue
            if self._try(chosen, budget):
                stake = self._stake()
            is_proved &= given_up >= stake or Status.UNSOLVABLE in self._outcomes_within(chosen)
        self._choice.is_optimal |= is_proved

    def _stake(self) -> float:
        """A set that gives up this weight is no better. Where more counts than violations, any may be."""
        if not self._wishes.is_exact:
            return math.inf
        return sum(self._wishes.weights[place] * count for place, count in self._missed().items())

    def _sets(self) -> Iterator[tuple[float, _Set]]:
        places, weights = self._wishes.places, self._wishes.weights
        queue: list[tuple[float, tuple[int, ...]]] = [(0, ())]
        while queue:
            weight, dropped = heapq.heappop(queue)
            yield weight, places.difference(dropped)
            # Each set comes once: the next weightier preference is dropped too, or in the last one's place.
            if (place := (dropped[-1] if dropped else len(places)) - 1) >= 0:
                for others in {dropped, dropped[:-1]}:
                    more = (*others, place)
                    heapq.heappush(queue, (sum(weights[each] for each in more), more))

    def _outcomes_within(self, chosen: _Set) -> set[Status]:
        return {status for other, status in self._tried.items() if other <= chosen}

    def _try(self, chosen: _Set, budget: Budget) -> bool:
        """Whether a plan that keeps these is better than the one in hand."""
        if chosen in self._tried or self._outcomes_within(chosen) != {Status.SOLVED}:
            return False
        budget.check()
        seconds = max(_SECONDS + _SECONDS_EACH * len(chosen & self._missed().keys()), _SLOWER * self._slowest)
        started, result = time.monotonic(), Result(Status.TIMEOUT)
        with suppress(OutOfTime):
            rewrite, share = self._wishes.made_hard(chosen), budget.share(seconds, record=False)
            if is_cut_off(rewrite.problem, share):
                result = Result(Status.UNSOLVABLE)
            else:
                result = rewrite.back(self._solve(rewrite.problem, share))
        self._tried[chosen] = result.status
        if result.solved:
            self._slowest = max(self._slowest, time.monotonic() - started)
        return self._choice.offer(result)

    def _missed(self) -> dict[int, int]:
        if self._judged is None or self._judged[0] is not self._choice.plan:
            self._judged = self._choice.plan, self._wishes.missed(self._choice.plan)
        return self._judged[1]
