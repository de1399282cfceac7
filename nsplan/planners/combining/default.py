"""The planner that is used when none is named."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from nsplan.budget import Budget
from nsplan.pddl import Plan, Problem
from nsplan.pddl.model.features import Feature
from nsplan.planners.combining.route import Route, estimate_size
from nsplan.planners.combining.tiny import TinySearch
from nsplan.planners.improve.share import ImprovingTime
from nsplan.planners.protocol import Planner, attempt, is_final
from nsplan.planners.search.planner import Search
from nsplan.result import Result

# Up to this many ground actions, a search of the whole task is worth a try.
_TINY = 300
# An action with this many parameters is hard to ground even among the few objects of a subproblem.
_MANY_PARAMETERS = 8
# About five seconds of lifted search, after which such a task is grounded after all.
_LIFTED_EFFORT = 5e6


@dataclass(frozen=True)
class Default:
    """Chooses by the problem's features.

    Unless `is_thorough`, it neither waits for a rival's better plan nor explains a missed deadline.
    """

    race: bool = True
    is_thorough: bool = True

    features: ClassVar[frozenset[Feature]] = frozenset(Feature)

    def solve(self, problem: Problem, budget: Budget) -> Result:
        if problem.features <= {Feature.CONSTRAINTS}:
            return self._solve_classical(problem, budget)
        # Loaded late, so that a classical task does not pay for it.
        from nsplan.planners.combining.default_beyond_classical import solve_beyond_classical

        return solve_beyond_classical(problem, budget, self.race, self.is_thorough)

    def _solve_classical(self, problem: Problem, budget: Budget) -> Result:
        """Whoever wins the race, the plan is then made cheaper where that is quickly done."""
        improving = ImprovingTime(budget.remaining)
        planner = _Classical(self.race, improving.for_a_rival if self.is_thorough else None)
        result = attempt(planner, problem, budget)
        if not result.plan or result.is_optimal or planner.was_tiny:
            return result
        from nsplan.planners.improve.quick import polished

        # Without the race only a timeout may cut the counted effort short, so that plans are repeatable.
        return polished(problem, result, budget.share(improving.left() if self.race else None))


def default_planner(race: bool = True, is_thorough: bool = True) -> Planner:
    return Default(race, is_thorough)


@dataclass
class _Classical:
    """A tiny task is searched at once, before any other planner is even loaded."""

    race: bool
    grace: Callable[[Plan], float] | None
    was_tiny: bool = False

    def solve(self, problem: Problem, budget: Budget) -> Result:
        if estimate_size(problem) > _TINY:
            search = Search(effort=0, max_actions=2 * _TINY)
            return attempt(_classical(self.race, self.grace, search), problem, budget)
        result = attempt(TinySearch(max_actions=2 * _TINY), problem, budget)
        if is_final(result) or not budget.remaining:
            self.was_tiny = True
            return result
        budget.journal.note("route", f"Search: {result.message or result.status}")
        return attempt(_classical(self.race, self.grace), problem, budget)


def _classical(race: bool, grace: Callable[[Plan], float] | None, *after_a_dead_end: Planner) -> Planner:
    """Lifted search or decomposition, raced against Fast Downward and Kairos on the whole problem.

    Without the race it hands over to Fast Downward only after a dead end, and plans are repeatable.
    """
    from nsplan.planners.combining.portfolio import Portfolio
    from nsplan.planners.decompose.planner import Decompose
    from nsplan.planners.lifted.routing import LiftedFirst
    from nsplan.planners.programs.downward.process import packaged_driver

    racing = race and packaged_driver() is not None
    grounded = Route(Decompose(fallback=not racing), *after_a_dead_end, share=1)
    # Inside the race, so that a lifted search that finds nothing does not hold Fast Downward up.
    own = LiftedFirst(grounded, _TINY, _MANY_PARAMETERS, max_effort=_LIFTED_EFFORT)
    return Portfolio(own, grace) if racing else own
