"""A plan from the believed state: round the banned steps, with a margin for drift, and one step at a time."""

from __future__ import annotations

import time
from dataclasses import replace
from typing import TYPE_CHECKING

from nsplan.budget import Budget
from nsplan.execution.belief import Belief
from nsplan.execution.recorder import Recorder
from nsplan.execution.serializing import serialized, without_overlap
from nsplan.execution.settings import ExecutiveSettings
from nsplan.execution.tabu import TabuList
from nsplan.pddl import Formula, Problem
from nsplan.result import Result, Status
from nsplan.solving import solve_within

if TYPE_CHECKING:
    from nsplan.execution.feasibility import FeasibilityGuard

# To show that there is no way round a step can take all the time there is, while trying it again is cheap.
# So under bans that may be bad luck, the planner gets a second, or twice what its slowest plan took.
_BRIEF_SECONDS = 1.0
_BRIEF_FACTOR = 2
# Likewise a plan with a margin, or without overlap, may not exist. Finding one is worth longer.
_STRICTER_SECONDS = 5.0


class Replanner:
    """`needs_overlap` says that the last call found plans, but none that works one step at a time."""

    def __init__(
        self,
        belief: Belief,
        tabu: TabuList,
        recorder: Recorder,
        budget: Budget,
        settings: ExecutiveSettings,
        guard: FeasibilityGuard | None,
    ) -> None:
        self._solve = guard.solve if guard else solve_within
        self._belief, self._tabu, self._recorder = belief, tabu, recorder
        self._budget, self._planner, self._limit = budget, settings.planner, settings.plan_timeout
        self._slowest_plan = 0.0
        self.needs_overlap = False

    def solve(self, goal: Formula, is_final: bool = True) -> Result:
        problem, drift = self._tabu.applied(self._belief.problem(goal, is_final)), self._belief.drift
        self.needs_overlap = False
        if not problem.features:
            return self._call(problem)
        margins = drift.margins()[:-1]
        for margin in margins:
            result = self._solve_serially(drift.applied(problem, margin), _STRICTER_SECONDS)
            if result.plan is not None and (plan := serialized(problem, result.plan)) is not None:
                factors = [f"{factor:g} times the use of {name}" for name, factor in margin.items()]
                self._recorder.note("margin", ", ".join(factors))
                return replace(result, plan=plan)
        result = self._solve_serially(problem)
        if margins and result.plan is not None:
            self._recorder.note("warning", "no plan was found that allows for the drift seen so far")
        return result

    def _solve_serially(self, problem: Problem, brief: float | None = None) -> Result:
        self.needs_overlap = False
        result = self._call(problem, brief)
        if result.plan is None:
            return result
        with self._budget.enforced():
            plan = serialized(problem, result.plan)
        if plan is None and (other := self._call(without_overlap(problem), _STRICTER_SECONDS).plan):
            with self._budget.enforced():
                plan = serialized(problem, other)
        if plan is not None:
            return replace(result, plan=plan)
        self.needs_overlap = True
        return Result(
            Status.GAVE_UP,
            message="the plan needs steps to overlap, or to last longer than they must, and no other was "
            f"found; the world takes one step at a time:\n{result.plan}",
        )

    def _call(self, problem: Problem, brief: float | None = None) -> Result:
        seconds, started = self._limit, time.monotonic()
        if self._tabu.are_tentative:
            brief = brief or _BRIEF_SECONDS
        if brief:
            brief = max(brief, _BRIEF_FACTOR * self._slowest_plan)
            seconds = brief if seconds is None else min(seconds, brief)
        with self._budget.enforced():
            result = self._solve(problem, self._planner, self._budget.share(seconds, record=False))
        self._budget.check()
        if result.plan is not None:
            self._slowest_plan = max(self._slowest_plan, time.monotonic() - started)
        return result
