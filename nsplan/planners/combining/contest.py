"""For timed problems: nsplan's own planner and Kairos at once, of whose plans the better is kept."""

from __future__ import annotations

import math
import threading
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from nsplan.analysis.schedules.relaxed_times import is_about_time, is_shortest
from nsplan.budget import Budget, OutOfTime
from nsplan.errors import NsplanError
from nsplan.pddl import Plan, Problem, TimedPlan
from nsplan.pddl.state.durations import SEPARATION
from nsplan.planners.combining.entrant import Entrant
from nsplan.planners.combining.lenient import Lenient
from nsplan.planners.combining.race import Race
from nsplan.planners.deadlines.own import OwnPlanner
from nsplan.planners.improve.programs import kairos_plans
from nsplan.planners.improve.results import best_of
from nsplan.planners.programs.kairos.planner import Kairos
from nsplan.planners.protocol import attempt, is_final
from nsplan.planners.scheduling.rescheduling import rescheduled
from nsplan.result import Result, Status
from nsplan.rewriting.costs import minimizing

# Kairos looks for ever better plans for at least this long, and at most this long while the other works.
_LEAST_SECONDS, _MOST_SECONDS = 0.4, 1.5
# It would not get far with a longer plan, and so is not waited for.
_LONGEST_AWAITED = 150
# Without a timeout, how long it goes on alone once the other has found plans that miss only deadlines.
_ALONE_SECONDS = 10
_POLL_SECONDS = 0.005


class Contest:
    """For one call. A plan from Kairos does not end it while the other's steps are being scheduled.

    Unless `is_thorough`, Kairos looks for one plan only, and is not waited for once there is another.
    """

    def __init__(self, program: Path, is_thorough: bool) -> None:
        self._program, self._is_thorough = program, is_thorough
        self._own = OwnPlanner(is_thorough, fallback=False, on_scheduling=self._on_scheduling)
        self._own_result: Result | None = None
        self._rival_plans: list[Plan] = []
        self._started, self._rival_ends = time.monotonic(), math.inf
        self._is_scheduling, self._sampled = False, threading.Event()
        self._sampling, self._searching = Budget(), Budget()

    def solve(self, problem: Problem, budget: Budget) -> Result:
        race = Race(
            Entrant(self._run_own, "Decompose"),
            Entrant(self._run_rival, "Kairos"),
            0 if self._is_thorough else Race.delay,
        )
        result, own = attempt(race, problem, budget), self._own_result
        if own and is_final(own):
            result = own
        if result.status == Status.UNSOLVABLE:
            return result
        rivals = [("kairos", plan) for plan in self._rival_plans if not _is_as_long(problem, plan, own)]
        best = best_of(problem, result, rivals, budget)
        if not best.solved:
            return replace(best, message=self._own.missed or best.message)
        if best is own or not self._is_thorough:
            return best
        with suppress(OutOfTime):
            if (shorter := rescheduled(problem, best, budget, quick=bool(own and own.solved))).solved:
                return shorter
        return best

    def _on_scheduling(self, steps: int) -> None:
        """Kairos's core and memory are better left to the scheduler."""
        self._is_scheduling = steps > 0
        if steps:
            self._searching.cancel()
        if steps > _LONGEST_AWAITED:
            self._sampling.cancel()

    def _run_own(self, problem: Problem, budget: Budget) -> Result:
        self._own_result = result = attempt(self._own, problem, budget)
        if self._is_thorough and _is_worth_waiting(problem, result, budget):
            self._sampled.wait(min(budget.remaining, self._started + _LEAST_SECONDS - time.monotonic()))
        self._sampling.cancel()
        if self._own.missed and budget.remaining == math.inf:
            self._rival_ends = time.monotonic() + _ALONE_SECONDS
            self._searching.cancel()
        return result

    def _run_rival(self, problem: Problem, budget: Budget) -> Result:
        result = self._sample(problem, budget) if self._is_thorough else Result(Status.TIMEOUT)
        while budget.remaining:
            if self._is_scheduling or (result.solved and self._has_head_start()):
                budget.threads.sleep(_POLL_SECONDS)
            elif result.status != Status.TIMEOUT:
                break
            elif (seconds := self._rival_ends - time.monotonic()) <= 0:
                return Result(Status.GAVE_UP)
            else:
                self._searching = budget.share(seconds)
                result = attempt(Lenient(Kairos(path=self._program)), problem, self._searching)
        return result

    def _has_head_start(self) -> bool:
        """Whether the other planner, still at work, is waited for: its plans are often shorter."""
        seconds = _MOST_SECONDS if self._is_thorough else _LEAST_SECONDS
        return self._own_result is None and time.monotonic() < self._started + seconds

    def _sample(self, problem: Problem, budget: Budget) -> Result:
        """The best plan of a short anytime search. Without one, its status is `timeout`."""
        self._sampling = budget.share(_LEAST_SECONDS if self._own_result else _MOST_SECONDS)
        # Plans are read after the search is cancelled too, so this is not under the budget.
        with suppress(NsplanError, OutOfTime), Budget().enforced():
            self._rival_plans = kairos_plans(self._program, minimizing(problem).problem, self._sampling)
        self._sampled.set()
        if self._own_result and is_final(self._own_result):
            return self._own_result
        return best_of(problem, Result(Status.TIMEOUT), [("kairos", p) for p in self._rival_plans], budget)


def _is_as_long(problem: Problem, plan: Plan, own: Result | None) -> bool:
    """Narrower gaps between steps are no gain, and nsplan's own plan is the same every time."""
    if not (
        own and isinstance(own.plan, TimedPlan) and isinstance(plan, TimedPlan) and is_about_time(problem)
    ):
        return False
    return plan.makespan + SEPARATION * len(own.plan) >= own.plan.makespan


def _is_worth_waiting(problem: Problem, result: Result, budget: Budget) -> bool:
    if not isinstance(plan := result.plan, TimedPlan):
        return result.status == Status.GAVE_UP
    return len(plan) <= _LONGEST_AWAITED and not is_shortest(problem, plan, budget)
