"""The planner that is used when none is named."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from nsplan.budget import Budget
from nsplan.pddl import Problem
from nsplan.pddl.features import Feature
from nsplan.planners.decompose.planner import Decompose
from nsplan.planners.downward.planner import FastDownward
from nsplan.planners.downward.process import packaged_driver
from nsplan.planners.protocol import Planner, attempt
from nsplan.planners.race import Race
from nsplan.planners.route import Route
from nsplan.planners.search.planner import Search
from nsplan.result import Result

# Up to this many ground actions, breadth-first search is worth a try: it gives a shortest plan.
_TINY = 300


@dataclass(frozen=True)
class Default:
    """Chooses by the problem's features."""

    race: bool = True

    features: ClassVar[frozenset[Feature]] = frozenset(Feature)

    def solve(self, problem: Problem, budget: Budget) -> Result:
        if problem.features <= {Feature.CONSTRAINTS}:
            return attempt(_classical(self.race), problem, budget)
        # Loaded late, so that a classical task does not pay for it.
        from nsplan.planners.default_beyond_classical import solve_beyond_classical

        return solve_beyond_classical(problem, budget, self.race)


def default_planner(race: bool = True) -> Planner:
    return Default(race)


def _classical(race: bool) -> Planner:
    """Decomposition, raced against Fast Downward on the whole problem.

    Without the race it hands over to Fast Downward only after a dead end, and plans are repeatable.
    """
    racing = race and packaged_driver() is not None
    own = Route(
        Search(effort=0, max_actions=2 * _TINY), Decompose(fallback=not racing), limits=[_TINY], share=1
    )
    return Race(own, FastDownward()) if racing else own
