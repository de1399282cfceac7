"""Finds, improves and if it can proves a plan for a tiny task, all on one grounding."""

from __future__ import annotations

from nsplan.budget import Budget
from nsplan.pddl import Problem
from nsplan.planners.improve.detours import without_detours
from nsplan.planners.search.algorithms import breadth_first, greedy
from nsplan.planners.search.cheapest import CheapestPath, cheapest, just_below
from nsplan.planners.search.grounding import GroundTask
from nsplan.planners.search.planner import Found, Search, operator_costs, optimal
from nsplan.planners.search.space import GroundStateSpace
from nsplan.result import Status

# In edges of search. The first is about what the other searches take to set up.
_BLIND_EDGES, _NEAR_EDGES, _PROOF_EDGES = 2000, 25_000, 4500
_GREEDY_EFFORT = 40_000
# A needless step shows most in a short plan, and there a longer search is likeliest to end.
_SHORT_STEPS, _SHORT_PROOF_EDGES = 12, 20_000


class TinySearch(Search):
    """Its plan is the cheapest of all, or else of those near a greedy plan. Short of that it gives up."""

    def _path(self, problem: Problem, space: GroundStateSpace, budget: Budget) -> Found:
        costs = operator_costs(problem, space)
        if len(set(costs)) < 2 and (path := breadth_first(space, budget, _BLIND_EDGES)) != Status.GAVE_UP:
            return Found(path, is_optimal=True)
        if (path := greedy(space, _GREEDY_EFFORT, budget)) == Status.GAVE_UP:
            return Found(optimal(space, costs, budget), is_optimal=True)
        return Found(path) if isinstance(path, Status) else _improved(path, space, costs, budget)


def _improved(path: list[int], space: GroundStateSpace, costs: list[float], budget: Budget) -> Found:
    task = without_detours(space.task, {space.task.operators[index].step for index in path})
    near, edges = _best_within(task, path, space, costs, budget)
    if isinstance(near, Status):
        return Found(near)
    if len(task.operators) == len(costs):
        return Found(near, is_optimal=True)
    allowed = _SHORT_PROOF_EDGES if len(near) <= _SHORT_STEPS else _PROOF_EDGES
    if edges > allowed:  # Searching everywhere would take longer still.
        return Found(near)
    best = cheapest(space, costs, allowed, budget, _below(near, costs)).path
    return Found(near if isinstance(best, Status) else best, is_optimal=best != Status.GAVE_UP)


def _best_within(
    near: GroundTask, path: list[int], space: GroundStateSpace, costs: list[float], budget: Budget
) -> CheapestPath:
    """The cheapest path with only the operators of `near`, by their indexes in the whole task."""
    places = {operator.step: index for index, operator in enumerate(space.task.operators)}
    kept = [places[operator.step] for operator in near.operators]
    found, edges = cheapest(
        GroundStateSpace(near), [costs[i] for i in kept], _NEAR_EDGES, budget, _below(path, costs)
    )
    if found == Status.UNSOLVABLE:
        return CheapestPath(path, edges)
    return CheapestPath(found if isinstance(found, Status) else [kept[index] for index in found], edges)


def _below(path: list[int], costs: list[float]) -> float:
    return just_below(sum(costs[index] for index in path))
