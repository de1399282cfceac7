"""Best-first searches by leaps. Each takes turns between several orders of the same states."""

from __future__ import annotations

import heapq
import math
from collections.abc import Hashable
from itertools import count
from typing import NamedTuple

from nsplan.budget import Budget
from nsplan.planners.numeric.distance import Distance, Limits
from nsplan.planners.numeric.leaps import Leaps, Run
from nsplan.planners.numeric.novelty import Grid, Novelty, Records
from nsplan.planners.numeric.scores import picker
from nsplan.planners.numeric.space import Space
from nsplan.planners.numeric.subgoaling import Subgoaling
from nsplan.planners.numeric.task import Move, State

_LONGEST_PLAN = 100_000
# States are compared for novelty with those whose estimates are about as large.
_KINDS_PER_DOUBLING = 4
_EFFORT_OF_A_NODE = 8


class _Node(NamedTuple):
    state: State
    parent: _Node | None
    run: Run
    steps: int
    features: int = 0
    kind: int = -1


class GreedySearch:
    """`moves` is the plan, once there is one."""

    def __init__(self, space: Space, limits: Limits, queues: int) -> None:
        self._limits = limits
        self._space, self._leaps, self._variables = space, Leaps(space), space.task.deciding()
        self._future, self._novelty = picker(self._variables), Novelty(space, self._variables)
        self.moves: list[Move] | None = [] if space.is_goal(space.start[0]) else None
        self._seen: set[Hashable] = {(space.start[0], self._future(space.start[1]))}
        self._open = {0: _Node(space.start, None, (), 0)}
        # Each entry ends with the number of its node.
        self._queues: list[list[tuple[float, ...]]] = [[(0,)] for _ in range(queues)]
        self._numbers, self._was_cut = count(1), False

    @property
    def is_over(self) -> bool:
        return self.moves is not None or not self._open

    @property
    def proves_no_plan(self) -> bool:
        return self.moves is None and not self._open and not self._was_cut

    def run(self, effort: float, budget: Budget) -> None:
        space, end = self._space, self._space.effort + effort
        while space.effort < end and not self.is_over:
            budget.check()
            for queue in self._queues:
                while queue and queue[0][-1] not in self._open:
                    heapq.heappop(queue)
                if queue and self.moves is None:
                    self._expand(self._open.pop(int(heapq.heappop(queue)[-1])))

    def _expand(self, node: _Node) -> None:
        raise NotImplementedError

    def _child(self, parent: _Node, run: Run, state: State) -> _Node | None:
        """None unless it is new, and the search has to go on from it."""
        space = self._space
        space.effort += 2
        if (key := (state[0], self._future(state[1]))) in self._seen or self.moves is not None:
            return None
        node = _Node(state, parent, run, parent.steps + sum([times for _, times in run]))
        if node.steps > _LONGEST_PLAN:
            self._was_cut = True
            return None
        self._seen.add(key)
        if self._limits.are_passed(state):
            return None
        space.effort += _EFFORT_OF_A_NODE
        if space.is_goal(state[0]):
            self.moves = _moves_to(node)
        return node

    def _enter(self, node: _Node, estimate: float) -> tuple[int, int]:
        """Open the node. It returns its width and its number."""
        features, parent = self._novelty.features(node.state), node.parent
        kind, number = int(math.log2(1 + estimate) * _KINDS_PER_DOUBLING), next(self._numbers)
        self._open[number] = _Node(*node[:4], features, kind)
        before = parent.features if parent and parent.kind == kind else 0
        return self._novelty.width(features, kind, before), number


class NearestSearch(GreedySearch):
    """By distance from the goal: among all states, and among the newest. It is quick, and sees little."""

    def __init__(self, space: Space, limits: Limits) -> None:
        super().__init__(space, limits, 2)
        self._distance, self._grid = Distance(space), Grid(space, self._variables)
        self._leaps = Leaps(space, holds_on=self._grid.has_fractions)

    def _expand(self, node: _Node) -> None:
        nearest, newest = self._queues
        for run, state in self._leaps.successors(node.state):
            if (child := self._child(node, run, state)) and self._space.applicable(state[0]):
                width, number = self._enter(child, distance := self._distance(state))
                heapq.heappush(nearest, (self._grid.crowding(state), distance, number))
                heapq.heappush(newest, (width, distance, number))


class HoardingSearch(GreedySearch):
    """Depth first among the states that set a record, which builds up the stocks that a goal needs."""

    def __init__(self, space: Space, limits: Limits) -> None:
        super().__init__(space, limits, 1)
        self._distance, self._records = Distance(space), Records(space, self._variables)

    def _expand(self, node: _Node) -> None:
        for run, state in self._leaps.successors(node.state):
            if child := self._child(node, run, state):
                self._open[number := next(self._numbers)] = child
                rank = not self._records.is_set_by(state), self._distance(state), -number, number
                heapq.heappush(self._queues[0], rank)


class AdvisedSearch(GreedySearch):
    """By relaxed plans. It tries each as far as it goes, prefers its moves, and drops dead ends."""

    def __init__(self, space: Space, limits: Limits) -> None:
        super().__init__(space, limits, 3)
        self._estimate = Subgoaling(space)

    def _expand(self, node: _Node) -> None:
        if (estimate := self._estimate(node.state)) == math.inf:
            return
        nearest, newest, preferred = self._queues
        advised = dict(advice := self._estimate.advice)
        for run, state in (self._leaps.following(node.state, advice), *self._leaps.successors(node.state)):
            if child := self._child(node, run, state):
                width, number = self._enter(child, estimate)
                done = sum([min(times, advised.get(move, 0)) for move, times in run])
                heapq.heappush(nearest, (estimate, number))
                heapq.heappush(newest, (width, estimate - done, number))
                if done:
                    heapq.heappush(preferred, (estimate - done, number))


def _moves_to(last: _Node) -> list[Move]:
    runs, node = [last.run], last.parent
    while node:
        runs.append(node.run)
        node = node.parent
    return [move for run in reversed(runs) for move, times in run for _ in range(times)]
