"""Runs two planners at once and stops the loser."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from nsplan.budget import Budget
from nsplan.errors import PlannerError
from nsplan.pddl import Plan, Problem
from nsplan.pddl.model.features import Feature
from nsplan.planners.combining.route import Route
from nsplan.planners.costs import objective
from nsplan.planners.protocol import Planner, attempt, features_of, is_final, lacking, require_planners
from nsplan.result import Result, Status


@dataclass(frozen=True)
class Race:
    """Runs two planners at once. The first to find a plan, or to prove that there is none, wins.

    If one lacks a feature of the problem, the other runs alone.

    A `PlannerError` on one side is raised only if the other has no answer. A lost race does not interrupt a
    model call. If the system refuses a thread, the two run in turn.

    Attributes:
        first: Runs in the calling thread.
        second: Runs from another thread. Only a planner that works in a subprocess, such as Fast
            Downward, gains a core by that.
        delay: The seconds that `second` waits before it starts.
        grace: Given the first plan of a classical problem, the most seconds that the other planner may go
            on. It gets no more than the two have run side by side. The cheaper plan then wins.
    """

    first: Planner
    second: Planner
    delay: float = 0.05
    grace: Callable[[Plan], float] | None = None

    def __post_init__(self) -> None:
        require_planners(self.first, self.second)

    @property
    def features(self) -> frozenset[Feature]:
        """What at least one of the two supports."""
        return features_of(self.first, self.second)

    def solve(self, problem: Problem, budget: Budget) -> Result:
        """Run both planners within the budget, and stop the loser."""
        if lacking(self.first, problem) or lacking(self.second, problem):
            return self._in_turn(problem, budget)
        own, rivals = budget.share(record=False), budget.share(record=False)
        go, has_ended, both_since = threading.Event(), threading.Event(), time.monotonic() + self.delay
        outcomes: list[Result | Exception] = []

        def run_rival() -> None:
            go.wait(self.delay)
            try:
                outcomes.append(outcome := attempt(self.second, problem, rivals))
                if is_final(outcome):
                    has_ended.wait(self._grace(outcome, both_since))
                    own.cancel()
            except Exception as error:  # Raised below, and only if the other planner has no answer.
                outcomes.append(error)

        thread = threading.Thread(target=run_rival, name="nsplan-race")
        try:
            thread.start()
        except RuntimeError:  # A limit on memory or processes leaves no room for a thread.
            return self._in_turn(problem, budget)
        crash = None
        try:
            try:
                result = attempt(self.first, problem, own)
            except PlannerError as error:
                crash, result = error, Result(Status.GAVE_UP)
                own.journal.note("crash", f"{type(self.first).__name__}: {error}")
            except MemoryError:
                result = Result(Status.OUT_OF_MEMORY)
                own.journal.note("crash", f"{type(self.first).__name__} ran out of memory")
            has_ended.set()
            if not is_final(result):
                go.set()
                thread.join()
            elif not outcomes:
                thread.join(self._grace(result, both_since))
        finally:
            has_ended.set()
            rivals.cancel()
            go.set()
            thread.join()
            budget.journal.events += own.journal.events
        if is_final(result) and not (self.grace and _is_cheaper(problem, outcomes[0], result)):
            return result
        budget.journal.events += rivals.journal.events
        if isinstance(outcome := outcomes[0], Exception):
            raise outcome
        if crash and not is_final(outcome):
            raise crash
        if outcome.status == Status.SOLVED:
            name = getattr(self.second, "shown_as", type(self.second).__name__)
            how = "more cheaply" if result.solved else "first"
            budget.journal.note("race", f"{name} solved the whole problem {how}")
        return outcome

    def _grace(self, first: Result, both_since: float) -> float:
        if not (self.grace and first.plan) or first.is_optimal:
            return 0
        return max(0, min(self.grace(first.plan), time.monotonic() - both_since))

    def _in_turn(self, problem: Problem, budget: Budget) -> Result:
        return Route(self.first, self.second, limits=[math.inf]).solve(problem, budget)


def _is_cheaper(problem: Problem, rival: Result | Exception, result: Result) -> bool:
    if isinstance(rival, Exception) or rival.plan is None or result.plan is None:
        return False
    return objective(problem, rival.plan) < objective(problem, result.plan)
