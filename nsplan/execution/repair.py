"""Plan repair: mends a disturbed plan in place, which is far cheaper than planning again."""

from __future__ import annotations

from dataclasses import replace

from nsplan.budget import Budget
from nsplan.execution.belief import Belief
from nsplan.execution.monitor import PlanMonitor
from nsplan.execution.prediction import Changes
from nsplan.execution.recorder import Recorder
from nsplan.execution.tabu import TabuList
from nsplan.pddl import Step
from nsplan.planners import Search
from nsplan.planners.decompose.subproblems import Subproblems

# A repair is worth only a small search, among the nearest few scopes of objects.
_PLANNER = Search(max_actions=3000, effort=50_000)
_SCOPES = 3


class PlanRepairer:
    def __init__(self, belief: Belief, tabu: TabuList, recorder: Recorder, budget: Budget) -> None:
        self._simulator, self._domain = belief.simulator, belief.domain
        self._tabu, self._recorder, self._budget = tabu, recorder, budget
        self._subproblems: Subproblems | None = None

    def reset(self) -> None:
        """Drop what was set up for the last plan."""
        self._subproblems = None

    def repair(self, monitor: PlanMonitor, changes: Changes) -> bool:
        """Ignore the changes, skip steps, or add a detour. False if the plan is of no more use."""
        monitor.disturbed.update(changes)
        if monitor.has_reached_goal(changes):
            return False
        if (skipped := monitor.rejoin(list(monitor.detour))) is not None:
            if skipped:
                self._recorder.note("skip", " ".join(map(str, skipped)))
            else:
                self._recorder.note("ignore", "the rest of the plan still works")
            return True
        if (detour := self._detour(monitor)) and monitor.rejoin(detour) is not None:
            self._recorder.note("repair", " ".join(map(str, monitor.detour)))
            return True
        return False

    def _detour(self, monitor: PlanMonitor) -> list[Step]:
        """A few steps, among the objects nearby, that restore what the plan needs and break nothing else."""
        if self._domain.features or not (unmet := monitor.unmet()):
            return []
        if self._subproblems is None:
            # Whether a detour keeps the rules is seen when it is joined to the plan.
            problem = self._simulator.problem
            if problem.features:
                problem = replace(problem, constraints=(), timed_literals=())
            self._subproblems = Subproblems(problem, _PLANNER, self._budget, self._simulator, monitor)
        mark = len(self._simulator.trail)
        found = self._subproblems.search(unmet, _SCOPES)
        self._simulator.roll_back(mark)
        if not found or any(step in self._tabu for step in found.steps):
            return []
        return list(found.steps)
