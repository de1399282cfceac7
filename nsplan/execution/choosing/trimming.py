"""A shorter plan, where the first one found refills more often than it must; or else why it does."""

from __future__ import annotations

from typing import NamedTuple

from nsplan.execution.acting.loop import Loop
from nsplan.execution.choosing.dead_ends import DeadEnds
from nsplan.execution.choosing.replanning import Replanner
from nsplan.pddl import Atom, Formula, Plan, Problem, TimedPlan, Timing
from nsplan.pddl.state.durations import SEPARATION
from nsplan.result import solved_by
from nsplan.rewriting.time import in_turn
from nsplan.rewriting.under_way import overlaps_an_agent


class Trimmed(NamedTuple):
    """`kept_up` has the numbers for whose sake a shorter plan was passed over."""

    plan: Plan
    kept_up: tuple[Atom, ...] = ()


class Trimmer:
    """Decomposition refills after each subgoal that leaves too little for that, though the next may not."""

    def __init__(self, loop: Loop, replanner: Replanner, dead_ends: DeadEnds) -> None:
        self._loop, self._belief, self._gate = loop, loop.belief, loop.gate
        self._replanner, self._dead_ends = replanner, dead_ends

    def trim(self, plan: Plan, goal: Formula, is_final: bool) -> Trimmed:
        """The shorter plan must keep the margin, and leave enough to refill where this one does."""
        if not (
            self._may_trim(plan, is_final)
            and (shorter := self._shorter(plan, self._belief.problem(goal, is_final)))
        ):
            return Trimmed(plan)
        if (at_risk := self._dead_ends.at_risk(shorter)) and not self._dead_ends.at_risk(plan):
            return Trimmed(plan, at_risk)
        return Trimmed(shorter)

    def _may_trim(self, plan: Plan, is_final: bool) -> bool:
        """Not the plan of a planner that the caller chose, or one that answers to more than its problem."""
        belief = self._belief
        # A trip is looked into only if it refills, as a search has many.
        names = belief.domain.actions if is_final else {step.name for step in plan}
        effects = (e for name in names for part in belief.domain.instants(name) for e in part.effects)
        operators = {change.operator for effect in effects for change in effect.assignments}
        if len(plan) < 2 or not ("assign" in operators or operators >= {"increase", "decrease"}):
            return False
        is_bound = self._gate.feasibility or belief.drift.margins() or len(belief.orders.focused) > 1
        return self._replanner.is_default and not is_bound

    def _shorter(self, plan: Plan, problem: Problem) -> Plan | None:
        if problem.metric or problem.minimize_cost or problem.preference_names:
            return None
        gate = self._gate
        other = self._replanner.shortened(
            problem, solved_by("", plan if gate.overlaps else _spaced(plan))
        ).plan
        if not other or len(other) >= len(plan):
            return None
        if isinstance(other, TimedPlan) and not gate.overlaps:
            with self._loop.budget.enforced():
                other = in_turn(problem, other)
        if (
            not other
            or any(step in self._belief.bans for step in other)
            or gate.caution.first_too_tight(other)
        ):
            return None
        if isinstance(other, TimedPlan) and isinstance(plan, TimedPlan):
            is_crowded = gate.overlaps and overlaps_an_agent(other, self._replanner.agents)
            return None if is_crowded or other.makespan > plan.makespan else other
        return other


def _spaced(plan: Plan) -> Plan:
    """Steps in turn follow each other at once, where PDDL asks for a gap."""
    if not isinstance(plan, TimedPlan):
        return plan
    timed = enumerate(plan.timed())
    return TimedPlan((step, Timing(t.start + n * SEPARATION, t.duration)) for n, (step, t) in timed)
