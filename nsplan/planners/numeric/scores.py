"""What a task's structure says of its metric."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable
from operator import itemgetter

from nsplan.planners.numeric.quantities import Values
from nsplan.planners.numeric.task import Outcome, State, Task

_FAR = 1e6


def picker(indices: list[int]) -> Callable[[Values], Hashable]:
    return itemgetter(*indices) if indices else lambda _: None


def fixed_cost(task: Task, outcome: Outcome) -> float | None:
    """What the outcome adds to the score, if that is the same in every state."""
    changes = [change for change in outcome.changes if change.variable in task.score.reads]
    if not changes:
        return 0.0
    if (weights := task.score.weights) is None or not all(change.is_fixed_sum for change in changes):
        return None
    return sum(weights[change.variable] * change.amount.offset for change in changes)


class Scores:
    """Of two states with the same bits and `future`, the one with the lower score is better for good.

    If `only_rises`, no step lowers the score.
    """

    def __init__(self, task: Task) -> None:
        self._task, score = task, task.score
        rewritten = frozenset(change.variable for change in task.changes if not change.is_sum)
        self._kept = task.deciding(score.reads if score.weights is None else score.reads & rewritten)
        self.future = picker(self._kept)
        costs = (fixed_cost(task, outcome) for move in task.moves for outcome in move.outcomes)
        self.only_rises = all(cost is not None and cost >= 0 for cost in costs)
        self._fragile = rewritten.union(*(change.amount.reads for change in task.changes))

    def gains_for_ever(self, earlier: State, later: State) -> bool:
        """Whether the steps between them can go on gaining, and bring no comparison nearer to change."""
        if earlier[0] != later[0]:
            return False
        before, after = earlier[1], later[1]
        changed = [index for index in self._kept if before[index] != after[index]]
        if not self._fragile.isdisjoint(changed):
            return False
        for test in (test for index in changed for test in self._task.readers[index]):
            old, new = test.quantity.at(before), test.quantity.at(after)
            if new > old and not (old > test.high or (old >= test.low and test.high == math.inf)):
                return False
            if new < old and not (old < test.low or (old <= test.high and test.low == -math.inf)):
                return False
        # A score that is not linear may have its best value further on.
        far, farther = (
            self._task.score.at([new + (new - old) * times for old, new in zip(before, after, strict=True)])
            for times in (_FAR, 2 * _FAR)
        )
        return farther < far
