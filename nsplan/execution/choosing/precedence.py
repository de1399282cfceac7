"""Which steps of a timed plan may start, by the starts and ends that have really happened."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from copy import copy
from typing import NamedTuple

from nsplan.analysis.schedules.instants import instant_orderings
from nsplan.pddl import Step, Timing
from nsplan.pddl.state.happenings import StepPoint
from nsplan.pddl.state.state import State


class Entry(NamedTuple):
    """A step with its planned time on the belief's clock; and its first point, if it is running."""

    step: Step
    timing: Timing
    start: StepPoint | None = None


class Precedence:
    """`ready` has the positions of the steps that may start, and `left` counts those that have not.

    An end cannot be held back, but what comes after it also waits for all that should have come before it.
    """

    def __init__(self, state: State, entries: Sequence[Entry], agents: Collection[str]) -> None:
        # A start is numbered twice its step's position, and its end one more.
        instants, points = _in_planned_order(state, entries)
        place = {instant: index for index, instant in enumerate(instants)}
        pairs = {(2 * position, 2 * position + 1) for position in range(len(entries))}
        for first, second in instant_orderings(state, points):
            earlier, later = instants[first], instants[second]
            # What was planned before a step and must precede its end is waited for.
            is_before_start = later % 2 and first < place.get(later - 1, -1)
            pairs.add((earlier, later - is_before_start))
        latest: dict[str, int] = {}
        for instant in (instant for instant in instants if not instant % 2):
            for agent in {arg for arg in entries[instant // 2].step.args if arg in agents}:
                pairs.update([(latest[agent], instant)] if agent in latest else ())
                latest[agent] = instant
        self._after: list[list[int]] = [[] for _ in range(2 * len(entries))]
        # For each instant, itself and those before it that are not yet complete.
        self._awaited = [1] * len(self._after)
        for earlier, later in pairs:
            # A step that takes no time is one point, which is over only once the step has ended.
            earlier += earlier + 1 != later and not earlier % 2 and earlier + 1 not in place
            self._after[earlier].append(later)
            self._awaited[later] += 1
        self.ready = {position for position in range(len(entries)) if self._awaited[2 * position] == 1}
        self.left = len(entries)
        for position, entry in enumerate(entries):
            if entry.start:
                self.start(position)

    def copy(self) -> Precedence:
        other = copy(self)
        other._awaited, other.ready = list(self._awaited), set(self.ready)
        return other

    def start(self, position: int) -> None:
        self.ready.remove(position)
        self.left -= 1
        self._tick(2 * position)

    def end(self, position: int) -> None:
        self._tick(2 * position + 1)

    def _tick(self, instant: int) -> None:
        waiting = [instant]
        while waiting:
            self._awaited[instant := waiting.pop()] -= 1
            if self._awaited[instant] == 0:
                waiting += self._after[instant]
            elif self._awaited[instant] == 1 and not instant % 2:
                self.ready.add(instant // 2)


def _in_planned_order(state: State, entries: Sequence[Entry]) -> tuple[list[int], list[StepPoint]]:
    """The instants that are still to come, and their points with what each would write."""
    times = {2 * n: (entry.timing.start, 1) for n, entry in enumerate(entries) if not entry.start}
    times |= {2 * n + 1: (entry.timing.end, 0) for n, entry in enumerate(entries) if entry.timing.duration}
    instants, points = sorted(times, key=times.__getitem__), list[StepPoint]()
    starts = {position: entry.start for position, entry in enumerate(entries) if entry.start}
    with state.imagining():
        for instant in instants:
            position = instant // 2
            if instant % 2:
                point = state.end_of(starts[position])
            else:
                point = starts[position] = state.start_of(entries[position].step, position)
            state.force(point)
            points.append(point)
    return instants, points
