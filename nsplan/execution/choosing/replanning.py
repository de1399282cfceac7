"""A plan from the believed state: feasible, round the banned steps, with a margin for drift, and in turn."""

from __future__ import annotations

import time
from dataclasses import replace
from functools import partial

from nsplan.budget import Budget
from nsplan.execution.acting.gate import Gate
from nsplan.execution.belief.belief import Belief
from nsplan.execution.record.recorder import Recorder
from nsplan.pddl import Feature, Formula, Problem
from nsplan.planners import Planner
from nsplan.planners.feasible_rounds import solve_feasibly
from nsplan.result import Result, Status
from nsplan.rewriting.margins import Margin, with_margin
from nsplan.rewriting.rewrite import Rewrite
from nsplan.rewriting.time import in_turn, without_overlap
from nsplan.solving import solve_within

# To show that there is no way round a step can take all the time there is, while trying it again is cheap.
# So under bans that may be bad luck, the planner gets a second, or twice what its slowest plan took.
_BRIEF_SECONDS = 1.0
_BRIEF_FACTOR = 2
# Likewise a plan with a margin, or without overlap, may not exist. Finding one is worth longer.
_STRICTER_SECONDS = 5.0


class Replanner:
    """`needs_overlap` says that the last call found plans, but none that works one step at a time.

    `is_too_tight` says that it found a plan, but none that leaves the margin for a rate not yet seen.
    """

    def __init__(
        self,
        belief: Belief,
        planner: Planner,
        seconds: float | None,
        gate: Gate,
        recorder: Recorder,
        budget: Budget,
    ) -> None:
        self._belief, self._planner, self._limit = belief, planner, seconds
        self._feasibility, self._caution = gate.feasibility, gate.caution
        self._recorder, self._budget = recorder, budget
        self._slowest_plan = 0.0
        self.needs_overlap = self.is_too_tight = False

    def solve(self, goal: Formula, is_final: bool = True) -> Result:
        problem = self._belief.problem(goal, is_final)
        with self._budget.enforced():
            if self._feasibility:
                budget = self._budget.share(self._limit, record=False)
                result = solve_feasibly(problem, self._safely, budget, self._feasibility)
            else:
                result = self._safely(problem, self._budget)
        self._budget.check()
        return result

    def is_hopeless(self, goal: Formula) -> bool:
        """Whether it is soon proved that there would be no plan even if the steps that failed worked."""
        with self._budget.enforced():
            allowed = self._belief.bans.without_forbidden(self._belief.problem(goal))
            return self._call(allowed, self._budget, _STRICTER_SECONDS).status == Status.UNSOLVABLE

    def _safely(self, problem: Problem, budget: Budget) -> Result:
        """Only the steps before a rate is seen need the margin for it, so most plans have it as they are."""
        self.is_too_tight, allowed = False, self._belief.bans.rewritten(problem)
        result = self._with_drift(problem, allowed, budget)
        if (tight := self._caution.first_too_tight(result.plan or ())) is None:
            return result
        if safer := self._with_margin(problem, allowed, self._caution.margin(), budget):
            return safer
        self.is_too_tight, self.needs_overlap = True, False
        return Result(Status.GAVE_UP, message=f"no safer plan was found: {self._caution.against(tight)}")

    def _with_margin(
        self, problem: Problem, allowed: Rewrite, margin: Margin, budget: Budget
    ) -> Result | None:
        result = self._in_turn(allowed.then(partial(with_margin, margin=margin)), budget, _STRICTER_SECONDS)
        if result.plan is None or (plan := in_turn(problem, result.plan)) is None:
            return None
        factors = [f"{factor:g} times the use of {name}" for name, factor in margin.items()]
        self._recorder.note("margin", ", ".join(factors))
        return replace(result, plan=plan)

    def _with_drift(self, problem: Problem, allowed: Rewrite, budget: Budget) -> Result:
        margins = self._belief.drift.margins()
        for margin in margins:
            if cautious := self._with_margin(problem, allowed, margin, budget):
                return cautious
        result = self._in_turn(allowed, budget)
        if margins and result.plan is not None:
            self._recorder.note("warning", "no plan was found that allows for the drift seen so far")
        return result

    def _in_turn(self, rewrite: Rewrite, budget: Budget, brief: float | None = None) -> Result:
        self.needs_overlap = False
        result = self._call(rewrite, budget, brief)
        if result.plan is None or Feature.TIME not in rewrite.problem.features:
            return result
        plan = in_turn(rewrite.problem, result.plan)
        if plan is None and (
            other := self._call(rewrite.then(without_overlap), budget, _STRICTER_SECONDS).plan
        ):
            plan = in_turn(rewrite.problem, other)
        if plan is not None:
            return replace(result, plan=plan)
        self.needs_overlap = True
        return Result(
            Status.GAVE_UP,
            message="the plan needs steps to overlap, or to last longer than they must, and no other was "
            f"found; a plan must work with its steps taken in turn:\n{result.plan}",
        )

    def _call(self, rewrite: Rewrite, budget: Budget, brief: float | None) -> Result:
        seconds, started = self._limit, time.monotonic()
        if self._belief.bans.are_tentative:
            brief = brief or _BRIEF_SECONDS
        if brief:
            brief = max(brief, _BRIEF_FACTOR * self._slowest_plan)
            seconds = brief if seconds is None else min(seconds, brief)
        result = rewrite.back(
            solve_within(rewrite.problem, self._planner, budget.share(seconds, record=False))
        )
        self._budget.check()
        if result.plan is not None:
            self._slowest_plan = max(self._slowest_plan, time.monotonic() - started)
        return result
