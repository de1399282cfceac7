"""Quick looks at a state: how far its numbers are from the goal, and whether they have overshot it."""

from __future__ import annotations

from nsplan.planners.numeric.quantities import Test
from nsplan.planners.numeric.space import Space
from nsplan.planners.numeric.task import State, Task, bits_of
from nsplan.planners.search.grounding import checked

_FARTHEST = 1e18
# A part of the goal that has more ways to be reached is only counted.
_MOST_WAYS = 8


def _rates(task: Task) -> dict[Test, set[float | None]]:
    found: dict[Test, set[float | None]] = {test: set() for test in task.tests}
    for outcome in (outcome for move in checked(task.moves) for outcome in move.outcomes):
        for test, rate in task.rates(outcome.changes).items():
            found[test].add(rate)
    return found


class Distance:
    """Counts the goal's unmet parts, and the longest strides that their comparisons are off by.

    For a fact, those are the comparisons that the nearest way to reach it needs.
    """

    def __init__(self, space: Space) -> None:
        self._space, task = space, space.task
        self._needs, self._forbids = task.goal
        strides = {
            test.bit: (test.bit, test, max((abs(rate) for rate in rates if rate), default=1.0))
            for test, rates in _rates(task).items()
        }
        tested = sum(strides)
        ways: dict[int, set[int]] = {bit: {bit} if bit & tested else set() for bit in bits_of(self._needs)}
        causes = [(m.main.needs | o.needs, o.adds) for m in task.moves for o in m.outcomes]
        for needs, adds in causes + [(rule.needs, rule.adds) for stratum in task.strata for rule in stratum]:
            for bit in bits_of(adds & self._needs):
                ways[bit].add(needs & tested)
        self._parts = [
            (bit, [[strides[part] for part in bits_of(way)] for way in found])
            for bit, found in ways.items()
            if 0 < len(found) <= _MOST_WAYS and all(found)
        ]

    def __call__(self, state: State) -> float:
        bits, values = state
        unmet = self._needs & ~bits | self._forbids & bits
        total, work = float(unmet.bit_count()), 1
        for part, ways in self._parts:
            if unmet & part:
                nearest = _FARTHEST
                for way in ways:
                    far, work = 0.0, work + len(way)
                    for bit, test, stride in way:
                        if not bits & bit:
                            far += abs(test.gap(values)) / stride
                    if far < nearest:
                        nearest = far
                total += nearest
        self._space.effort += work
        return total


class Limits:
    """The goal's bounds on quantities that move only one way. Beyond one of them lies a dead end."""

    def __init__(self, task: Task) -> None:
        self._limits: list[tuple[Test, int]] = []
        for test, rates in _rates(task).items():
            if test.bit & task.goal[0] and None not in rates and not test.is_negated:
                self._limits += [
                    (test, way)
                    for way, bound in ((1, test.high), (-1, test.low))
                    if abs(bound) < _FARTHEST and all((rate or 0) * way >= 0 for rate in rates)
                ]

    def are_passed(self, state: State) -> bool:
        bits, values = state
        return any(not bits & test.bit and test.gap(values) * way < 0 for test, way in self._limits)
