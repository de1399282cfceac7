"""A plan from the believed state: feasible, round the banned steps, with a margin, and fit to run."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from nsplan.analysis.schedules.agents import agents_of
from nsplan.budget import Budget
from nsplan.execution.acting.loop import Loop
from nsplan.execution.robot.waiting import attended
from nsplan.pddl import Constraint, Feature, Formula, Plan, Problem, TimedPlan
from nsplan.planners import Planner
from nsplan.planners.combining.default import Default
from nsplan.planners.compromise import goals_left, with_soft_goals
from nsplan.planners.feasible_rounds import solve_feasibly
from nsplan.planners.improve.metric import Optimizer
from nsplan.result import Result, Status
from nsplan.rewriting.margins import Margin, with_margin
from nsplan.rewriting.renewal import Spent, with_renewal
from nsplan.rewriting.rewrite import Rewrite
from nsplan.rewriting.time import in_turn, without_overlap
from nsplan.rewriting.under_way import one_step_each, overlaps_an_agent, with_steps_under_way
from nsplan.solving import improve_within, solve_within

# To show that there is no way round a step can take all the time there is, while trying it again is cheap.
# So under bans that may be bad luck, the planner gets a second, or twice what its slowest plan took.
_BRIEF_SECONDS = 1.0
_BRIEF_FACTOR = 2
# Likewise a plan with a margin, or without overlap, may not exist. Finding one is worth longer.
_STRICTER_SECONDS = 5.0
# The calls that find no plan between two steps share one limit. Past it, each gets this part of the limit.
_LATE_SHARE = 0.1
# Ground actions, and an effort that takes about a tenth of a second.
_SMALL, _SHORTENING_EFFORT = 600, 40_000


class Replanner:
    """`needs_overlap` says that the last call found plans, but none that works one step at a time.

    `is_too_tight` says that it found a plan, but none that leaves the margin for a rate not yet seen.
    """

    def __init__(
        self, loop: Loop, planner: Planner, seconds: float | None, agents: tuple[str, ...], improve: float
    ) -> None:
        self._loop, self._belief, self._planner, self._limit = loop, loop.belief, planner, seconds
        self._feasibility, self._caution, self._agents = loop.gate.feasibility, loop.gate.caution, agents
        self._recorder, self._budget = loop.recorder, loop.budget
        self._slowest_plan = self._in_vain = 0.0
        self._improve = improve
        self._brief: float | None = None
        self.needs_overlap = self.is_too_tight = self._is_improving = False
        self.origin: float = 0
        """The time from which the last plan's times count."""

    @property
    def agents(self) -> frozenset[str]:
        return frozenset(agents_of(self._belief.state.rest(), self._agents) if self._agents else ())

    @property
    def is_default(self) -> bool:
        return isinstance(self._planner, Default)

    def start_afresh(self) -> None:
        """A new decision has the whole time limit."""
        self._in_vain = 0

    def solve(
        self,
        goal: Formula,
        is_final: bool = True,
        rules: Sequence[Constraint] = (),
        brief: float | None = None,
    ) -> Result:
        """A timed plan that overlaps includes the steps that are running. `rules` are for this plan alone."""
        problem = self._belief.problem(goal, is_final)
        problem = replace(problem, constraints=(*problem.constraints, *rules)) if rules else problem
        # Trips and trials are many, and steps that are running do not wait.
        self._is_improving = bool(self._improve and is_final and not (brief or self._belief.state.running))
        try:
            return self._solve(problem, brief)
        finally:
            self._is_improving = False

    def compromise(self, goal: Formula) -> Result:
        """A plan for as many of the goal's parts as can be met. The result's problem has just those."""
        self._belief.postponed.clear()  # No search is left to wait for.
        self.start_afresh()
        soft = with_soft_goals(self._belief.problem(goal, is_final=False))
        if not (result := self._solve(soft, None)).plan:
            return result
        return replace(result, problem=replace(soft, goal=goals_left(soft, result)[0]))

    def look_ahead(
        self,
        goal: Formula,
        spent: Spent | None = None,
        margin: Margin | None = None,
        rules: Sequence[Constraint] = (),
        is_to_be_taken: bool = False,
    ) -> Plan | None:
        """A plan that is soon found, and ends with these numbers renewed. The state may be imagined."""

        def solve(problem: Problem, budget: Budget) -> Result:
            rewrite = self._belief.bans.rewritten(problem).then(partial(with_margin, margin=margin or {}))
            rewrite = rewrite.then(partial(with_renewal, spent=spent or {}))
            if is_to_be_taken and self.is_default:
                rewrite = rewrite.then(lambda task: Rewrite(task, task, partial(self.shortened, task)))
            return self._runnable(rewrite, budget)

        problem, self._brief = self._belief.problem(goal, is_final=False), _STRICTER_SECONDS
        return self._feasibly(replace(problem, constraints=(*problem.constraints, *rules)), solve).plan

    def shortened(self, problem: Problem, result: Result) -> Result:
        """With the best plan that a brief search of a small problem finds."""
        if not result.plan or problem.preference_names:
            return result
        with self._budget.enforced():
            share = self._budget.share(_STRICTER_SECONDS, record=False)
            return Optimizer(problem, _SMALL).better(result, _SHORTENING_EFFORT, share)

    def _solve(self, problem: Problem, brief: float | None) -> Result:
        self.origin, self._brief = self._belief.state.now, brief
        return self._feasibly(problem, self._safely)

    def _feasibly(self, problem: Problem, solve: Callable[[Problem, Budget], Result]) -> Result:
        with self._budget.enforced():
            if self._feasibility:
                budget = self._budget.share(self._limit, record=False)
                result = solve_feasibly(problem, solve, budget, self._feasibility)
            else:
                result = solve(problem, self._budget)
        self._budget.check()
        return result

    def is_hopeless(self, goal: Formula) -> bool:
        """Whether it is soon proved that there would be no plan even if the steps that failed worked."""
        with self._budget.enforced():
            allowed = self._belief.bans.without_forbidden(self._belief.problem(goal))
            return self._call(allowed, self._budget, _STRICTER_SECONDS).status == Status.UNSOLVABLE

    def _safely(self, problem: Problem, budget: Budget) -> Result:
        """Only the steps before a rate is seen need the margin for it, so most plans have it as they are."""
        self.is_too_tight, running = False, list(self._belief.state.running)
        allowed = with_steps_under_way(problem, running, self.origin).then(self._belief.bans.rewritten)
        result = self._with_drift(problem, allowed, budget)
        if running or (tight := self._caution.first_too_tight(result.plan or ())) is None:
            return result
        if safer := self._with_margin(problem, allowed, self._caution.margin(), budget):
            return safer
        self.is_too_tight, self.needs_overlap = True, False
        return Result(Status.GAVE_UP, message=f"no safer plan was found: {self._caution.against(tight)}")

    def _with_margin(
        self, problem: Problem, allowed: Rewrite, margin: Margin, budget: Budget
    ) -> Result | None:
        result = self._runnable(allowed.then(partial(with_margin, margin=margin)), budget, _STRICTER_SECONDS)
        if result.plan is None:
            return None
        if (plan := result.plan if self._loop.gate.overlaps else in_turn(problem, result.plan)) is None:
            return None
        factors = [f"{factor:g} times the use of {name}" for name, factor in margin.items()]
        self._recorder.note("margin", ", ".join(factors))
        return replace(result, plan=plan)

    def _with_drift(self, problem: Problem, allowed: Rewrite, budget: Budget) -> Result:
        margins = self._belief.drift.margins()
        for margin in margins:
            if cautious := self._with_margin(problem, allowed, margin, budget):
                return cautious
        result = self._runnable(allowed, budget)
        if margins and result.plan is not None:
            self._recorder.note("warning", "no plan was found that allows for the drift seen so far")
        return result

    def _runnable(self, rewrite: Rewrite, budget: Budget, brief: float | None = None) -> Result:
        self.needs_overlap = False
        result = self._call(rewrite, budget, brief)
        if result.plan is None or Feature.TIME not in rewrite.problem.features:
            return result
        if self._loop.gate.overlaps:
            return self._one_step_each(rewrite, result, budget)
        return self._in_turn(rewrite, result, budget)

    def _one_step_each(self, rewrite: Rewrite, result: Result, budget: Budget) -> Result:
        if not (isinstance(result.plan, TimedPlan) and overlaps_an_agent(result.plan, agents := self.agents)):
            return result
        other = self._call(rewrite.then(partial(one_step_each, agents=agents)), budget, _STRICTER_SECONDS)
        return result if other.plan is None else other

    def _in_turn(self, rewrite: Rewrite, result: Result, budget: Budget) -> Result:
        assert result.plan is not None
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
            message="the plan needs steps to overlap, and no other was found; "
            f"if the robot can take several at once, pass concurrent=True:\n{result.plan}",
        )

    def _call(self, rewrite: Rewrite, budget: Budget, brief: float | None) -> Result:
        seconds, started = self._limit, time.monotonic()
        brief = brief or (_BRIEF_SECONDS if self._belief.bans.are_tentative else self._brief)
        if brief:
            brief = max(brief, _BRIEF_FACTOR * self._slowest_plan)
            seconds = brief if seconds is None else min(seconds, brief)
        elif seconds is not None:
            least = max(_LATE_SHARE * seconds, _BRIEF_SECONDS, _BRIEF_FACTOR * self._slowest_plan)
            seconds = min(seconds, max(seconds - self._in_vain, least))
        search = partial(solve_within, rewrite.problem, self._planner, budget.share(seconds, record=False))
        result = attended(search, self._budget)
        self._budget.check()
        if result.plan is None:
            self._in_vain += 0 if brief else time.monotonic() - started
            return rewrite.back(result)
        self._slowest_plan = max(self._slowest_plan, time.monotonic() - started)
        if self._is_improving and result.plan:
            share = self._budget.share(record=False)
            result = attended(partial(improve_within, result, self._improve, share, race=True), self._budget)
            self._budget.check()
        return rewrite.back(result)
