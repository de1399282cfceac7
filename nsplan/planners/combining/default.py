"""The planner that is used when none is named."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from nsplan.budget import Budget
from nsplan.pddl import Problem
from nsplan.pddl.model.features import Feature
from nsplan.planners.combining.portfolio import Portfolio
from nsplan.planners.combining.route import Route
from nsplan.planners.decompose.planner import Decompose
from nsplan.planners.lifted.routing import LiftedFirst
from nsplan.planners.programs.downward.process import packaged_driver
from nsplan.planners.protocol import Planner, attempt
from nsplan.planners.search.planner import Search
from nsplan.result import Result

# Up to this many ground actions, breadth-first search is worth a try: it gives a shortest plan.
_TINY = 300
# The fixed effort of polishing would reach only a small part of a longer plan.
_LONGEST_POLISHED = 200
# An action with this many parameters is hard to ground even among the few objects of a subproblem.
_MANY_PARAMETERS = 8
# About five seconds of lifted search, after which such a task is grounded after all.
_LIFTED_EFFORT = 5e6


@dataclass(frozen=True)
class Default:
    """Chooses by the problem's features.

    Unless `is_thorough`, it neither waits for a rival's shorter timed plan nor explains a missed deadline.
    """

    race: bool = True
    is_thorough: bool = True

    features: ClassVar[frozenset[Feature]] = frozenset(Feature)

    def solve(self, problem: Problem, budget: Budget) -> Result:
        if problem.features <= {Feature.CONSTRAINTS}:
            return _polished(problem, attempt(_classical(self.race), problem, budget), budget)
        # Loaded late, so that a classical task does not pay for it.
        from nsplan.planners.combining.default_beyond_classical import solve_beyond_classical

        return solve_beyond_classical(problem, budget, self.race, self.is_thorough)


def default_planner(race: bool = True, is_thorough: bool = True) -> Planner:
    return Default(race, is_thorough)


def _polished(problem: Problem, result: Result, budget: Budget) -> Result:
    """Whoever won the race, the plan is made cheaper where that is quickly done."""
    if not result.plan or result.is_optimal or len(result.plan) > _LONGEST_POLISHED:
        return result
    if any(len(action.parameters) >= _MANY_PARAMETERS for action in problem.domain.actions.values()):
        return result  # Polishing grounds.
    from nsplan.planners.improve.quick import polished

    return polished(problem, result, budget)


def _classical(race: bool) -> Planner:
    """Lifted search or decomposition, raced against Fast Downward and Kairos on the whole problem.

    Without the race it hands over to Fast Downward only after a dead end, and plans are repeatable.
    """
    racing = race and packaged_driver() is not None
    grounded = Route(
        Search(effort=0, max_actions=2 * _TINY), Decompose(fallback=not racing), limits=[_TINY], share=1
    )
    # Inside the race, so that a lifted search that finds nothing does not hold Fast Downward up.
    own = LiftedFirst(grounded, _TINY, _MANY_PARAMETERS, max_effort=_LIFTED_EFFORT)
    return Portfolio(own) if racing else own
