"""Puts a plan to the feasibility check before anything moves."""

from __future__ import annotations

from nsplan.budget import Budget
from nsplan.execution.ending import Ending, EpisodeEnded
from nsplan.execution.monitor import PlanMonitor
from nsplan.execution.observer import Observer
from nsplan.execution.outcomes import settled
from nsplan.execution.projection import Projection
from nsplan.pddl import Problem, Step
from nsplan.planners import Planner
from nsplan.planners.feasible import Check, Feasibility, require_check
from nsplan.planners.feasible_rounds import solve_feasibly
from nsplan.planners.refusals import RefusedStep
from nsplan.result import Result
from nsplan.solving import solve_within

# A plan whose steps overlap can pass the check, and then fail it when they are taken in turn.
_MAX_REFUSALS_IN_A_ROW = 10


class FeasibilityGuard:
    """Asks the user's check about each plan and each step, and has the planner avoid what it refuses."""

    def __init__(self, check: Check, observer: Observer) -> None:
        require_check(check)
        self._belief, self._budget = observer.belief, observer.budget
        self.feasibility = Feasibility(
            lambda step, state: settled(check(step, state)), observer.recorder.note
        )
        self._checked: PlanMonitor | None = None
        self._refusals_in_a_row = 0

    def forget(self) -> None:
        """The world has changed unexpectedly, so any answer may have too."""
        self.feasibility.forget()
        self._checked = None

    def solve(self, problem: Problem, planner: Planner, budget: Budget) -> Result:
        return solve_feasibly(
            problem, lambda task, part: solve_within(task, planner, part), budget, self.feasibility
        )

    def accepts(self, monitor: PlanMonitor, step: Step) -> bool:
        """Whether its next step may run. A plan that is new or disturbed is asked about to its end."""
        simulator = self._belief.simulator
        refusal = self.feasibility.ask(simulator.problem, step, simulator.state(), self._budget)
        if refusal is None and monitor is not self._checked:
            refusal, self._checked = self._first_refusal(monitor), monitor
        self._budget.check()  # The check may have been slow.
        self._refusals_in_a_row = self._refusals_in_a_row + 1 if refusal else 0
        if self._refusals_in_a_row > _MAX_REFUSALS_IN_A_ROW:
            raise EpisodeEnded(
                Ending.GAVE_UP, f"no plan was found that is feasible one step at a time: {refusal}"
            )
        return refusal is None

    def _first_refusal(self, monitor: PlanMonitor) -> RefusedStep | None:
        problem = self._belief.problem(monitor.goal)
        projection = Projection(problem)
        trajectory = projection.trajectory
        for step, not_before in monitor.ahead():
            if trajectory.must_wait_for(not_before):
                trajectory.wait_until(not_before)
                trajectory.observe()
            state = trajectory.simulator.state()
            if not projection.take(step):
                break
            if refusal := self.feasibility.ask(problem, step, state, self._budget):
                return refusal
        return None
