"""The planner that is used when none is named."""

from __future__ import annotations

import time
from dataclasses import dataclass
from typing import ClassVar

from nsplan.budget import Budget
from nsplan.pddl import Problem
from nsplan.pddl.model.features import Feature
from nsplan.planners.combining.route import Route, estimate_size
from nsplan.planners.protocol import Planner, attempt, is_final
from nsplan.planners.search.planner import Search
from nsplan.result import Result

# Up to this many ground actions, breadth-first search is worth a try: it gives a shortest plan.
_TINY = 300
# An action with this many parameters is hard to ground even among the few objects of a subproblem.
_MANY_PARAMETERS = 8
# About five seconds of lifted search, after which such a task is grounded after all.
_LIFTED_EFFORT = 5e6
# Improving gets at most this share of the timeout, and at most these seconds.
_IMPROVING_SHARE, _IMPROVING_SECONDS = 0.1, 1.0
# Whoever has waited this long for a plan may be about to give up, so improving then gets far less.
_LATE_SECONDS, _HURRIED_SECONDS = 6, 0.15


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
            return self._solve_classical(problem, budget)
        # Loaded late, so that a classical task does not pay for it.
        from nsplan.planners.combining.default_beyond_classical import solve_beyond_classical

        return solve_beyond_classical(problem, budget, self.race, self.is_thorough)

    def _solve_classical(self, problem: Problem, budget: Budget) -> Result:
        """Whoever wins the race, the plan is then made cheaper where that is quickly done."""
        started, timeout = time.monotonic(), budget.remaining
        result = attempt(_Classical(self.race), problem, budget)
        if not result.plan or result.is_optimal:
            return result
        from nsplan.planners.improve.quick import polished

        # Without the race only a timeout may cut the counted effort short, so that plans are repeatable.
        seconds = improving_seconds(time.monotonic() - started, timeout) if self.race else None
        return polished(problem, result, budget.share(seconds))


def improving_seconds(spent: float, timeout: float) -> float:
    """The share of the time for a cheaper plan, once the first has taken `spent` seconds."""
    return min(timeout * _IMPROVING_SHARE, _IMPROVING_SECONDS if spent < _LATE_SECONDS else _HURRIED_SECONDS)


def default_planner(race: bool = True, is_thorough: bool = True) -> Planner:
    return Default(race, is_thorough)


@dataclass(frozen=True)
class _Classical:
    """A tiny task is searched at once, before any other planner is even loaded."""

    race: bool

    def solve(self, problem: Problem, budget: Budget) -> Result:
        search = Search(effort=0, max_actions=2 * _TINY)
        if estimate_size(problem) > _TINY:
            return attempt(_classical(self.race, search), problem, budget)
        if is_final(result := attempt(search, problem, budget)) or not budget.remaining:
            return result
        budget.journal.note("route", f"Search: {result.message or result.status}")
        return attempt(_classical(self.race), problem, budget)


def _classical(race: bool, *after_a_dead_end: Planner) -> Planner:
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
    return Portfolio(own) if racing else own
