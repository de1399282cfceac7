"""Searches. Each gives the operators of a plan, or the status that says why there is none."""

from __future__ import annotations

from heapq import heappop, heappush
from itertools import count

from nsplan.budget import Budget
from nsplan.planners.search.space import Space, bits_of
from nsplan.result import Status

Parents = dict[int, tuple[int, int]]

_BREADTH_FIRST_EDGES = 20_000
_PREFERRED_BOOST = 1000


def breadth_first(space: Space, budget: Budget) -> list[int] | Status:
    """A shortest plan, if one turns up within a few milliseconds."""
    if space.is_goal(space.start):
        return []
    effects = [(~operator.deletes, operator.adds) for operator in space.task.operators]
    plain, (goal, _) = space.is_plain, space.task.goal
    edges = _BREADTH_FIRST_EDGES / (1 + len(effects) / 300 + sum(map(len, space.task.strata)) / 5)
    parents: Parents = {}
    queue = [space.start]
    for expanded, state in enumerate(queue):
        if not expanded % 64:
            budget.check()
        options = space.applicable(state)
        if (edges := edges - options.bit_count()) < 0:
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


def greedy(space: Space, effort: float, budget: Budget) -> list[int] | Status:
    """Lazy greedy search that alternates between all operators and those of the relaxed plan.

    States that show no new fact for their heuristic value wait behind those that do, which crosses plateaus.
    """
    parents: Parents = {}
    ticket = count()
    # An entry holds the operators that are still to be tried from a state.
    queues: tuple[list[tuple[bool, int, int, int, int]], ...] = [], []
    turns = [0, 0]
    seen_facts: dict[int, int] = {}
    best = None
    state = space.start
    parents[state] = state, 0
    while not space.is_goal(state):
        budget.check()
        if (effort := effort - space.expense) < 0:
            return Status.GAVE_UP
        if estimate := space.relaxed_plan(state):
            distance, helpful = estimate
            if best is None or distance < best:
                best = distance
                turns[0] -= _PREFERRED_BOOST
            known = seen_facts.get(distance, 0)
            seen_facts[distance] = known | state
            options = space.applicable(state)
            for queue, some in zip(queues, (options & helpful, options & ~helpful), strict=True):
                if some:
                    heappush(queue, (not state & ~known, distance, next(ticket), state, some))
        while state in parents:
            if not any(queues):
                return Status.UNSOLVABLE
            side = 0 if queues[0] and (turns[0] <= turns[1] or not queues[1]) else 1
            turns[side] += 1
            stale, distance, order, parent, options = heappop(queues[side])
            index = next(bits_of(options))
            if options := options ^ 1 << index:
                heappush(queues[side], (stale, distance, order, parent, options))
            state = space.successor(parent, index)
        parents[state] = parent, index
    return _path(parents, space.start, state)


def _path(parents: Parents, start: int, state: int) -> list[int]:
    path = []
    while state != start:
        state, index = parents[state]
        path.append(index)
    return path[::-1]
