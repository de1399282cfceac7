"""A* search: a cheapest plan, within a count of edges."""

from __future__ import annotations

import math
from collections.abc import Sequence
from heapq import heappop, heappush
from typing import NamedTuple

from nsplan.budget import Budget
from nsplan.planners.search.bound import LowerBound, can_be_bounded
from nsplan.planners.search.space import GroundStateSpace
from nsplan.result import Status

_STATES_BETWEEN_CHECKS = 64
# A smaller relative saving is floating-point noise.
_LEAST_SAVING = 1e-9
# What expanding a state costs, in edges. Each of the next two counts makes an edge that much dearer again.
_EDGES_PER_STATE = 3
_OPERATORS_PER_EDGE_COST = 1000
_DERIVATIONS_PER_EDGE_COST = 5
# What looking up the bound adds to an edge.
_BOUND_EDGE_COST = 1


# A path's least total cost, the part of it that is to come, its number of steps, the state that it leads to
# and its cost so far. Fewer steps go first, so that free steps are not taken for nothing.
# As a NamedTuple it slows the search by a sixth.
_OpenEntry = tuple[float, float, int, int, float]


class CheapestPath(NamedTuple):
    """The indexes of a plan's operators, or the status that says why there is none."""

    path: list[int] | Status
    edges: float
    """The effort that was used."""


def just_below(cost: float) -> float:
    return cost * (1 - _LEAST_SAVING)


def cheapest(
    space: GroundStateSpace, costs: Sequence[float], edges: float, budget: Budget, below: float = math.inf
) -> CheapestPath:
    """The operators of a cheapest plan. `UNSOLVABLE` means that none costs less than `below`."""
    task, plain = space.task, space.is_plain
    effects = [(~op.deletes, op.adds, cost) for op, cost in zip(task.operators, costs, strict=True)]
    derivations = sum(map(len, task.strata))
    edge_cost = 1 + len(effects) / _OPERATORS_PER_EDGE_COST + derivations / _DERIVATIONS_PER_EDGE_COST
    bound = LowerBound(space, costs) if can_be_bounded(space) else None
    edge_cost += 0 if bound is None else _BOUND_EDGE_COST
    goal, used, expanded = task.goal.needs, 0.0, 0
    # For each state: the least known cost, and the state and operator before it.
    best: dict[int, tuple[float, int, int]] = {space.start: (0, space.start, 0)}
    queue: list[_OpenEntry] = [(0, 0, 0, space.start, 0)]
    while queue:
        _, _, depth, state, spent = heappop(queue)
        if spent > best[state][0]:
            continue
        if state & goal == goal and space.is_goal(state):
            return CheapestPath(_path(best, space.start, state), used)
        if not expanded % _STATES_BETWEEN_CHECKS:
            budget.check()
        expanded += 1
        options = space.applicable(state)
        used += (options.bit_count() + _EDGES_PER_STATE) * edge_cost
        if used > edges:
            return CheapestPath(Status.GAVE_UP, used)
        while options:
            index = options.bit_length() - 1
            options ^= 1 << index
            keeps, adds, cost = effects[index]
            child = state & keeps | adds if plain else space.successor(state, index)
            total, known = spent + cost, best.get(child)
            if total < below and (known is None or total < known[0]):
                best[child] = total, state, index
                left = 0 if bound is None else bound[bound.reached(child)]
                if total + left < below:
                    heappush(queue, (total + left, left, depth + 1, child, total))
    return CheapestPath(Status.UNSOLVABLE, used)


def _path(best: dict[int, tuple[float, int, int]], start: int, state: int) -> list[int]:
    path = []
    while state != start:
        _, state, index = best[state]
        path.append(index)
    return path[::-1]
