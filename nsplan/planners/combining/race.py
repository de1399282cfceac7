"""Runs two planners at once and stops the loser."""

from __future__ import annotations

import math
import threading
from dataclasses import dataclass

from nsplan.budget import Budget
from nsplan.errors import PlannerError
from nsplan.pddl import Problem
from nsplan.pddl.model.features import Feature
from nsplan.planners.combining.route import Route
from nsplan.planners.protocol import Planner, attempt, features_of, is_final, lacking, require_planners
from nsplan.result import Result, Status


@dataclass(frozen=True)
class Race:
    """Runs two planners at once. The first to find a plan, or to prove that there is none, wins.

    If one lacks a feature of the problem, the other runs alone.

    Attributes:
        first: Runs in the calling thread.
        second: Runs from another thread. Only a planner that works in a subprocess, such as Fast
            Downward, gains a core by that.
        delay: The seconds that `second` waits before it starts.
    """

    first: Planner
    second: Planner
    delay: float = 0.05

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
        go = threading.Event()
        outcomes: list[Result | Exception] = []

        def run_rival() -> None:
            go.wait(self.delay)
            try:
                outcomes.append(outcome := attempt(self.second, problem, rivals))
                if is_final(outcome):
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
            if not is_final(result):
                go.set()
                thread.join()
        finally:
            rivals.cancel()
            go.set()
            thread.join()
            budget.journal.events += own.journal.events
        if is_final(result):
            return result
        budget.journal.events += rivals.journal.events
        if isinstance(outcome := outcomes[0], Exception):
            raise outcome
        if crash and not is_final(outcome):
            raise crash
        if outcome.status == Status.SOLVED:
            name = getattr(self.second, "shown_as", type(self.second).__name__)
            budget.journal.note("race", f"{name} solved the whole problem first")
        return outcome

    def _in_turn(self, problem: Problem, budget: Budget) -> Result:
        return Route(self.first, self.second, limits=[math.inf]).solve(problem, budget)
