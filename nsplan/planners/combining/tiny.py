"""Finds, improves and if it can proves a plan for a tiny task, all on one grounding."""

from __future__ import annotations

from dataclasses import replace

from nsplan.budget import Budget
from nsplan.pddl import Problem
from nsplan.planners.improve.detours import without_detours
from nsplan.planners.search.algorithms import breadth_first, greedy
from nsplan.planners.search.cheapest import cheapest, just_below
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
        return Found(path) if isinstance(path, Status) else _Widening(space, costs, path, budget).best()


class _Widening:
    """Searches for a cheaper path with ever more operators, while that promises to be quick."""

    def __init__(self, space: GroundStateSpace, costs: list[float], path: list[int], budget: Budget) -> None:
        self._space, self._costs, self._path, self._budget = space, costs, path, budget
        self._places = {operator.step: index for index, operator in enumerate(space.task.operators)}
        # The operators of the last search that came to an end, and the edges of the last search.
        self._operators, self._edges = 0, 0.0

    def best(self) -> Found:
        first = self._path
        if not self._search(self._near(first), _NEAR_EDGES):
            return Found(Status.GAVE_UP)
        is_short = len(self._path) <= _SHORT_STEPS
        edges = _SHORT_PROOF_EDGES if is_short else _PROOF_EDGES
        if not is_short and self._may_widen(edges):
            self._search(self._near([*first, *self._another_path()]), edges)
        if self._may_widen(edges):
            self._search(self._space.task, edges)
        return Found(self._path, is_optimal=self._operators == len(self._costs))

    def _may_widen(self, edges: float) -> bool:
        """By a low guess at what a search with every operator takes."""
        count = len(self._costs)
        return self._operators < count and self._edges * count**2 <= edges * self._operators**2

    def _near(self, indexes: list[int]) -> GroundTask:
        task = self._space.task
        return without_detours(task, {task.operators[index].step for index in indexes})

    def _another_path(self) -> list[int]:
        """A greedy search that breaks ties the other way sets things down elsewhere."""
        task = self._space.task
        path = greedy(
            GroundStateSpace(replace(task, operators=task.operators[::-1])), _GREEDY_EFFORT, self._budget
        )
        return [] if isinstance(path, Status) else [len(task.operators) - 1 - index for index in path]

    def _search(self, task: GroundTask, edges: float) -> bool:
        """Keep any cheaper path with these operators, and say whether the search came to an end."""
        kept = [self._places[operator.step] for operator in task.operators]
        space = self._space if len(kept) == len(self._costs) else GroundStateSpace(task)
        below = just_below(sum(self._costs[index] for index in self._path))
        found, self._edges = cheapest(
            space, [self._costs[index] for index in kept], edges, self._budget, below
        )
        if found == Status.GAVE_UP:
            return False
        if not isinstance(found, Status):
            self._path = [kept[index] for index in found]
        self._operators = len(kept)
        return True
