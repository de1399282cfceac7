"""Looks for the plan with the best metric: outward from the start, and outward from the best plan so far."""

from __future__ import annotations

import heapq
import math
from collections.abc import Hashable, Iterator
from itertools import count
from typing import NamedTuple

from nsplan.budget import Budget, checkpoint
from nsplan.planners.numeric.pruning import pruned
from nsplan.planners.numeric.scores import Scores
from nsplan.planners.numeric.space import Space
from nsplan.planners.numeric.task import Move, State

# A metric may gain for ever in ways that cannot be foreseen. No plan grows by more steps than this.
_MOST_ADDED_STEPS = 1000
_EFFORT_OF_A_NODE = 6


class _Node(NamedTuple):
    score: float
    steps: int
    state: State
    parent: _Node | None
    move: Move | None
    has_looped: bool

    def lineage(self) -> Iterator[_Node]:
        node: _Node | None = self
        while node:
            yield node
            node = node.parent


class BestSearch:
    """`moves` is the best plan so far. A loop that gains for ever is taken once, and sets `is_endless`."""

    def __init__(self, space: Space) -> None:
        self._space, self._scores = space, Scores(space.task)
        self.moves: list[Move] | None = None
        self.is_endless = self.is_exhausted = self._was_cut = False
        self._best, self._longest = (math.inf, math.inf), _MOST_ADDED_STEPS
        self._nodes: dict[Hashable, _Node] = {}
        self._open: dict[int, tuple[_Node, int]] = {}
        self._on_plan: set[Hashable] = set()
        self._by_score: list[tuple[float, int, int]] = []
        self._by_nearness: list[tuple[int, int]] = []
        self._numbers = count()
        self._root = self._node(space.start, None, None)
        self._add(self._root, 0)

    @property
    def is_complete(self) -> bool:
        """Whether it is proved that no plan is better than `moves`, or that there is none."""
        return self.is_exhausted and not (self._was_cut or self.is_endless)

    def offer(self, moves: list[Move]) -> None:
        """Take in a plan, or as much of it as can be followed, and search near it."""
        if not self._on_plan:
            self._longest += len(moves)
        node = self._root
        for move, state in zip(moves, self._space.along(node.state, moves), strict=False):
            node = self._node(state, node, move)
            self._on_plan.add(self._key(state))
            self._add(node, 0)

    def recount(self, work: float, budget: Budget) -> None:
        """Let the solver choose anew how often each step of the best plan, and each other move, is made."""
        from nsplan.planners.numeric.repeating import recounted

        if self.moves is not None and not self.is_endless:
            moves = recounted(self._space, self.moves, work, budget)
            if moves is not None and len(moves) <= self._longest:
                self.offer(moves)

    def prune(self, effort: float) -> None:
        """Drop the steps that the best plan can spare."""
        moves = self.moves or []
        try:
            for shorter in pruned(self._space, moves, effort):
                moves = shorter
        finally:
            self.offer(moves)

    def run(self, effort: float) -> None:
        space, end = self._space, self._space.effort + effort
        while space.effort < end:
            checkpoint()
            while self._by_score and self._by_score[0][-1] not in self._open:
                heapq.heappop(self._by_score)
            if not self._by_score or self._is_hopeless(self._by_score[0][0]):
                self.is_exhausted = True
                return
            self._expand(heapq.heappop(self._by_score)[-1])
            while self._by_nearness and not self._expand(heapq.heappop(self._by_nearness)[-1]):
                pass

    def _is_hopeless(self, score: float) -> bool:
        return self._scores.only_rises and self.moves is not None and score >= self._best[0]

    def _expand(self, number: int) -> bool:
        if (entry := self._open.pop(number, None)) is None:
            return False
        (node, distance), space = entry, self._space
        if self._nodes[self._key(node.state)] is not node or self._is_hopeless(node.score):
            return False
        if node.steps >= self._longest:
            self._was_cut = True
            return False
        for move in space.applicable(node.state[0]):
            if state := space.after(node.state, move):
                child = self._node(state, node, move)
                if child.score < node.score and self._closes_a_loop(child):
                    self.is_endless = True
                    if node.has_looped:
                        continue
                    child = child._replace(has_looped=True)
                self._add(child, distance + 1)
        return True

    def _closes_a_loop(self, node: _Node) -> bool:
        self._space.effort += node.steps
        return any(
            e.score > node.score and self._scores.gains_for_ever(e.state, node.state) for e in node.lineage()
        )

    def _add(self, node: _Node, distance: int) -> None:
        self._space.effort += _EFFORT_OF_A_NODE
        key, rank = self._key(node.state), node[:2]
        if self._space.is_goal(node.state[0]) and rank < self._best:
            self._best = node.score, node.steps
            self.moves = [earlier.move for earlier in node.lineage() if earlier.move][::-1]
        if (known := self._nodes.get(key)) and known[:2] <= rank:
            return
        self._nodes[key], number = node, next(self._numbers)
        distance = 0 if key in self._on_plan else distance
        self._open[number] = node, distance
        heapq.heappush(self._by_score, (node.score, node.steps, number))
        heapq.heappush(self._by_nearness, (distance, number))

    def _node(self, state: State, parent: _Node | None, move: Move | None) -> _Node:
        steps, has_looped = (parent.steps + 1, parent.has_looped) if parent else (0, False)
        return _Node(self._space.task.score_of(state), steps, state, parent, move, has_looped)

    def _key(self, state: State) -> Hashable:
        return state[0], self._scores.future(state[1])
