"""Reaches the goal's parts one after another, each with only the moves that concern it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from nsplan.budget import Budget
from nsplan.planners.numeric.distance import Limits
from nsplan.planners.numeric.greedy import GreedySearch
from nsplan.planners.numeric.space import Space
from nsplan.planners.numeric.task import Move, Task, bits_of


class StagedSearch:
    """It never goes back, and so proves nothing. What holds at the start comes last."""

    proves_no_plan = False

    def __init__(self, space: Space, limits: Limits, search: Callable[[Space, Limits], GreedySearch]) -> None:
        self._limits = limits
        self._space, self._kind, task = space, search, space.task
        self._tested = sum(test.bit for test in task.tests)
        self._waiting = sorted(bits_of(task.goal[0]), key=lambda bit: (not bit & space.start[0], -bit))
        self._state, self._reached = space.start, 0
        self._done: list[Move] = []
        self.moves: list[Move] | None = None
        self._begin()

    @property
    def is_over(self) -> bool:
        return self.moves is not None or (
            self._search.is_over and self._search.moves is None and self._is_whole
        )

    def run(self, effort: float, budget: Budget) -> None:
        space, end = self._space, self._space.effort + effort
        while space.effort < end and not self.is_over:
            before = self._stage.effort
            self._search.run(end - space.effort, budget)
            space.effort += self._stage.effort - before
            if (found := self._search.moves) is not None:
                self._done += found
                self._state = [self._state, *space.along(self._state, found)][-1]
                if space.is_goal(self._state[0]):
                    self.moves = self._done
                else:
                    self._begin()
            elif self._search.is_over and not self._is_whole:
                self._start(self._stage.task.goal, space.task.moves)

    def _begin(self) -> None:
        task = self._space.task
        while self._waiting:
            self._reached |= (fact := self._waiting.pop())
            if not fact & self._state[0]:
                is_plain = not fact & (self._tested | task.derived)
                moves = _concerned(task, fact, self._tested) if is_plain else task.moves
                return self._start((self._reached, 0), moves)
        return self._start(task.goal, task.moves)

    def _start(self, goal: tuple[int, int], moves: list[Move]) -> None:
        task, (bits, values) = self._space.task, self._state
        self._stage = Space(replace(task, facts=bits & ~self._tested, values=values, goal=goal, moves=moves))
        self._search, self._is_whole = self._kind(self._stage, self._limits), len(moves) == len(task.moves)
        self._space.effort += 10 * len(task.moves)


def _concerned(task: Task, fact: int, tested: int) -> list[Move]:
    """The moves that need only facts that may lead to this one."""
    wanted, before = fact, 0
    while wanted != before:
        before = wanted
        for move in task.moves:
            for outcome in move.outcomes:
                if outcome.adds & wanted:
                    wanted |= outcome.needs | move.main.needs
    return [move for move in task.moves if not move.main.needs & ~(wanted | tested | task.derived)]
