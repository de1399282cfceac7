"""The searches of the whole problem that run beside decomposition: when each starts, and with what memory."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from nsplan.budget import Budget
from nsplan.pddl import Plan, Problem
from nsplan.planners.combining.lenient import Lenient
from nsplan.planners.combining.race import Race
from nsplan.planners.pace import Pace
from nsplan.planners.programs.downward.planner import FastDownward
from nsplan.planners.protocol import Planner, attempt, is_final
from nsplan.result import Result, Status

# In the race, each of the two programs gets the first. Fast Downward gets the second once it is alone.
_RACING_MB, _ALONE_MB = 1000, 3000
# Most tasks decompose within this time, and then no program is started.
_HEAD_START_SECONDS = 0.15
# About four seconds for both of its tries. A width search seldom succeeds later.
_WIDTH_EFFORT = 2.4e6
# After its first tries, this process leaves the cores to the programs for twice as long, up to a limit.
_REST, _LONGEST_REST_SECONDS = 2, 6
# Kairos divides its time among several searches, so with much time it would be long in coming to the second.
_KAIROS_FIRST_SECONDS = 12
_POLL_SECONDS = 0.005


@dataclass(frozen=True)
class Portfolio:
    """Races `planner` against Kairos. Fast Downward joins once either gives up, or `planner` is slow.

    If `planner` is stuck it makes way for a width search, and starts again later.
    """

    planner: Planner
    grace: Callable[[Plan], float] | None = None

    def solve(self, problem: Problem, budget: Budget) -> Result:
        pace = Pace(problem)
        own, kairos = _OwnLane(self.planner, pace), _KairosLane()
        downward = _DownwardLane(lambda: pace.is_slow() or own.has_yielded or kairos.has_ended.is_set())
        own.is_core_free = lambda: kairos.has_ended.is_set() or downward.has_ended.is_set()
        race = Race(Race(own, kairos, _HEAD_START_SECONDS, self.grace), downward, _HEAD_START_SECONDS)
        if (result := attempt(race, problem, budget)).status != Status.OUT_OF_MEMORY:
            return result
        budget.journal.note("retry", "Fast Downward gets the memory that the others have left")
        return attempt(FastDownward(memory_mb=_ALONE_MB), problem, budget)


class _OwnLane:
    def __init__(self, planner: Planner, pace: Pace) -> None:
        self._planner, self._pace = planner, pace
        self.has_yielded = False
        self.is_core_free: Callable[[], bool] = lambda: True

    def solve(self, problem: Problem, budget: Budget) -> Result:
        started = time.monotonic()
        try:
            with self._pace.watching():
                first = attempt(self._planner, problem, budget.share(until=self._pace.is_stuck))
        finally:
            self.has_yielded = True
        if is_final(first):
            return first
        # Loaded late, so that a task that decomposes does not pay for it.
        from nsplan.planners.lifted.planner import Width

        budget.check()
        is_stuck = first.status == Status.TIMEOUT
        budget.journal.note("route", f"{'stuck' if is_stuck else first.message}; searching by width")
        result = attempt(Width(_WIDTH_EFFORT), problem, budget)
        if is_final(result) or not is_stuck:
            return result
        rested = (now := time.monotonic()) + min(_REST * (now - started), _LONGEST_REST_SECONDS)
        _wait(budget, lambda: self.is_core_free() or time.monotonic() > rested)
        return attempt(self._planner, problem, budget)


class _KairosLane:
    """Kairos where it is installed and finds a plan. Any other verdict is left to Fast Downward."""

    shown_as = "Kairos"

    def __init__(self) -> None:
        self.has_ended = threading.Event()

    def solve(self, problem: Problem, budget: Budget) -> Result:
        from nsplan.planners.programs.kairos.planner import Kairos

        kairos = Lenient(Kairos(memory_mb=_RACING_MB))
        try:
            is_long = budget.remaining > 2 * _KAIROS_FIRST_SECONDS
            first = budget.share(_KAIROS_FIRST_SECONDS if is_long else None)
            if not (result := attempt(kairos, problem, first)).solved and not first.remaining:
                result = attempt(kairos, problem, budget)
        finally:
            self.has_ended.set()
        return result if result.solved else Result(Status.GAVE_UP, message=result.message)


class _DownwardLane:
    shown_as = "FastDownward"

    def __init__(self, is_due: Callable[[], bool]) -> None:
        self._is_due, self.has_ended = is_due, threading.Event()

    def solve(self, problem: Problem, budget: Budget) -> Result:
        try:
            _wait(budget, self._is_due)
            return attempt(FastDownward(memory_mb=_RACING_MB, reuse=True), problem, budget)
        finally:
            self.has_ended.set()


def _wait(budget: Budget, until: Callable[[], bool]) -> None:
    while budget.remaining and not until():
        time.sleep(_POLL_SECONDS)
