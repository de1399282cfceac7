"""Searches. Each gives the operators of a plan, or the status that says why there is none."""

from __future__ import annotations

from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

from nsplan.budget import Budget
from nsplan.planners.search.space import GroundStateSpace, bits_of
from nsplan.result import Status

Parents = dict[int, tuple[int, int]]

# A few milliseconds' worth on a small task. Each of the next two counts makes an edge that much dearer again.
_BREADTH_FIRST_EDGES = 20_000
_OPERATORS_PER_EDGE_COST = 300
_DERIVATIONS_PER_EDGE_COST = 5
_STATES_BETWEEN_CHECKS = 64
# The extra turns that the preferred queue gets after progress, as in Fast Downward.
_PREFERRED_BOOST = 1000
_PREFERRED, _OTHERS = 0, 1


class _LazyOpenEntry(NamedTuple):
    """The operators still to be tried from a state. The first three fields order the queue."""

    is_familiar: bool
    distance: int
    arrival: int
    state: int
    untried: int


def breadth_first(
    space: GroundStateSpace, budget: Budget, edges: float = _BREADTH_FIRST_EDGES
) -> list[int] | Status:
    """A shortest plan, if one turns up within a few milliseconds."""
    if space.is_goal(space.start):
        return []
    effects = [(~operator.deletes, operator.adds) for operator in space.task.operators]
    plain, goal = space.is_plain, space.task.goal.needs
    edges /= _edge_cost(space)
    parents: Parents = {}
    queue = [space.start]
    for expanded, state in enumerate(queue):
        if not expanded % _STATES_BETWEEN_CHECKS:
            budget.check()
        options = space.applicable(state)
        edges -= options.bit_count()
        if edges < 0:
            return Status.GAVE_UP
        while options:
            index = options.bit_length() - 1
            options ^= 1 << index
            keeps, adds = effects[index]
            child = state & keeps | adds if plain else space.successor(state, index)
            if child not in parents:
                parents[child] = state, index
                if child & goal == goal and space.is_goal(child):
                    return _path(parents, space.start, child)
                queue.append(child)
    return Status.UNSOLVABLE


def _edge_cost(space: GroundStateSpace) -> float:
    derivations = sum(map(len, space.task.strata))
    return 1 + len(space.task.operators) / _OPERATORS_PER_EDGE_COST + derivations / _DERIVATIONS_PER_EDGE_COST


def greedy(space: GroundStateSpace, effort: float, budget: Budget) -> list[int] | Status:
    """Lazy greedy search that alternates between all operators and those of the relaxed plan.

    States that show no new fact for their heuristic value wait behind those that do, which crosses plateaus.
    """
    parents: Parents = {}
    arrivals = count()
    queues: tuple[list[_LazyOpenEntry], ...] = [], []
    turns = [0, 0]
    seen_facts: dict[int, int] = {}
    best = None
    state = space.start
    parents[state] = state, 0
    while not space.is_goal(state):
        budget.check()
        effort -= space.expense
        if effort < 0:
            return Status.GAVE_UP
        if estimate := space.relaxed_plan(state):
            distance, helpful = estimate
            if best is None or distance < best:
                best = distance
                turns[_PREFERRED] -= _PREFERRED_BOOST
            known = seen_facts.get(distance, 0)
            seen_facts[distance] = known | state
            is_familiar = seen_facts[distance] == known
            options = space.applicable(state)
            for queue, some in zip(queues, (options & helpful, options & ~helpful), strict=True):
                if some:
                    heappush(queue, _LazyOpenEntry(is_familiar, distance, next(arrivals), state, some))
        while state in parents:
            if not any(queues):
                return Status.UNSOLVABLE
            side = _next_side(queues, turns)
            turns[side] += 1
            parent, index = _take(queues[side])
            state = space.successor(parent, index)
        parents[state] = parent, index
    return _path(parents, space.start, state)


def _next_side(queues: tuple[list[_LazyOpenEntry], ...], turns: list[int]) -> int:
    """Of the queues that are not empty, the one that has had the fewest turns."""
    if queues[_PREFERRED] and (turns[_PREFERRED] <= turns[_OTHERS] or not queues[_OTHERS]):
        return _PREFERRED
    return _OTHERS


def _take(queue: list[_LazyOpenEntry]) -> tuple[int, int]:
    """The best state and its next operator. The entry keeps its place while it has others."""
    is_familiar, distance, arrival, state, untried = queue[0]
    index = next(bits_of(untried))
    if rest := untried ^ (1 << index):
        queue[0] = _LazyOpenEntry(is_familiar, distance, arrival, state, rest)
    else:
        heappop(queue)
    return state, index


def _path(parents: Parents, start: int, state: int) -> list[int]:
    path = []
    while state != start:
        state, index = parents[state]
        path.append(index)
    return path[::-1]
