"""The in-process planner."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, replace
from typing import ClassVar, NamedTuple

from nsplan.analysis.structure.reachability import TooLarge
from nsplan.budget import Budget
from nsplan.pddl import Plan, Problem
from nsplan.planners.costs import objective
from nsplan.planners.search.algorithms import breadth_first, greedy
from nsplan.planners.search.cheapest import cheapest
from nsplan.planners.search.grounding import checked, ground
from nsplan.planners.search.space import GroundStateSpace
from nsplan.result import Result, Status, solved_by

# A few milliseconds' worth.
_CHEAPEST_EDGES = 25_000


class Found(NamedTuple):
    """The indexes of a plan's operators, or the status that says why there is none."""

    path: list[int] | Status
    is_optimal: bool = False


@dataclass(frozen=True)
class Search:
    """Grounds the task and searches it in this process.

    The search is optimal while that is cheap. It then turns greedy, on relaxed plans, and ignores costs.
    Neither limit depends on the clock, so plans are repeatable.

    Attributes:
        max_actions: It gives up on a task with more ground actions.
        effort: It gives up after this much greedy search, counted in states and scaled by the task's
            size. A million is about a second.
        capacity: The largest `estimate_size` for which `Route` tries it first.
    """

    _: KW_ONLY
    max_actions: int = 30_000
    effort: float = 1e6

    capacity: ClassVar[float] = 1e6

    def solve(self, problem: Problem, budget: Budget) -> Result:
        """Ground the problem and search it, within the budget."""
        try:
            task = ground(problem, self.max_actions, budget)
        except TooLarge:
            return Result(Status.GAVE_UP, message=f"the task has more than {self.max_actions} ground actions")
        if task is None:
            return Result(
                Status.UNSOLVABLE, message="the goal is out of reach even if nothing is ever deleted"
            )
        path, is_optimal = self._path(problem, GroundStateSpace(task), budget)
        if path == Status.UNSOLVABLE:
            return Result(Status.UNSOLVABLE, message="no reachable state satisfies the goal")
        if isinstance(path, Status):
            return Result(path, message="the in-process search used up its effort")
        plan = Plan(task.operators[index].step for index in path)
        return replace(solved_by("search", plan), is_optimal=is_optimal)

    def _path(self, problem: Problem, space: GroundStateSpace, budget: Budget) -> Found:
        if (path := optimal(space, operator_costs(problem, space), budget)) != Status.GAVE_UP:
            return Found(path, is_optimal=True)
        return Found(greedy(space, self.effort, budget))


def operator_costs(problem: Problem, space: GroundStateSpace) -> list[float]:
    if not problem.minimize_cost:
        return [1] * len(space.task.operators)
    return [objective(problem, [operator.step]) for operator in checked(space.task.operators)]


def optimal(space: GroundStateSpace, costs: list[float], budget: Budget) -> list[int] | Status:
    if len(set(costs)) > 1:
        return cheapest(space, costs, _CHEAPEST_EDGES, budget).path
    return breadth_first(space, budget)
