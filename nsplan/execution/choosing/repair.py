"""Plan repair: mends a disturbed plan in place, which is far cheaper than planning again."""

from __future__ import annotations

from dataclasses import replace

from nsplan.budget import Budget
from nsplan.execution.belief.belief import Belief
from nsplan.execution.belief.discrepancy import Discrepancy
from nsplan.execution.choosing.monitor import PlanMonitor
from nsplan.execution.record.recorder import Recorder
from nsplan.pddl import Step
from nsplan.planners import Search
from nsplan.planners.decompose.subproblems import Subproblems

# A repair is worth only a small search, among the nearest few scopes of objects.
_PLANNER = Search(max_actions=3000, effort=50_000)
_SCOPES = 3


class PlanRepairer:
    def __init__(self, belief: Belief, recorder: Recorder, budget: Budget) -> None:
        self._belief, self._state, self._recorder, self._budget = belief, belief.state, recorder, budget
        self._subproblems: Subproblems | None = None

    def repair(self, monitor: PlanMonitor, discrepancy: Discrepancy) -> bool:
        """Ignore the changes, skip steps, or add a detour. False if the plan is of no more use."""
        monitor.disturbed.update(discrepancy.facts)
        if monitor.has_reached_goal([*discrepancy.facts, *discrepancy.numbers]):
            return False
        is_only_facts = not discrepancy.numbers and discrepancy.time is None
        if (skipped := monitor.rejoin(list(monitor.detour), is_only_facts)) is not None:
            if skipped:
                self._recorder.note("skip", " ".join(map(str, skipped)))
            else:
                self._recorder.note("ignore", "the rest of the plan still works")
            return True
        if (detour := self._detour(monitor)) and monitor.rejoin(detour, is_only_facts) is not None:
            self._recorder.note("repair", " ".join(map(str, monitor.detour)))
            return True
        return False

    def _detour(self, monitor: PlanMonitor) -> list[Step]:
        """A few steps, among the objects nearby, that restore what the plan needs and break nothing else."""
        if self._belief.domain.features or not (unmet := monitor.unmet()):
            return []
        if self._subproblems is None:
            # Whether a detour keeps the rules is seen when it is joined to the plan.
            problem = self._state.problem
            if problem.features:
                problem = replace(problem, constraints=(), timed_literals=())
            self._subproblems = Subproblems(problem, _PLANNER, self._budget, self._state, monitor)
        with self._state.imagining():
            found = self._subproblems.search(unmet, _SCOPES)
        if not found or any(step in self._belief.bans for step in found.steps):
            return []
        return list(found.steps)
