"""The time windows that timed literals leave to each step."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from itertools import groupby

from nsplan.analysis.schedules.accesses import number
from nsplan.pddl import Atom, Formula
from nsplan.pddl.model.formulas import bind
from nsplan.pddl.state.happenings import ClockPoint
from nsplan.pddl.state.simulator import Simulator
from nsplan.planners.scheduling.network import GAP, NEVER, Window, task_of, ticks
from nsplan.planners.scheduling.trace import Access, Trace


class Clock:
    def __init__(self, trace: Trace) -> None:
        self._trace, self._simulator = trace, Simulator(trace.problem)
        self._literals = defaultdict[Atom, list[ClockPoint]](list)
        for literal in sorted(trace.problem.timed_literals, key=lambda literal: literal.time):
            variable = literal.atom if isinstance(literal.value, bool) else number(literal.atom)
            self._literals[variable].append(ClockPoint(literal))
        self._windows: dict[Formula, list[Window]] = {}
        self.has_run = trace.replayed is trace.problem

    def confine(self, variable: Atom, access: Access) -> None:
        """To when the clock lets its conditions hold. If steps have a part in that, to where it was."""
        trace, is_pinned = self._trace, access.is_used or access.writes
        for condition in (bind(*test) for test in access.tests):
            if trace.written.isdisjoint(trace.reader.of(condition, {})):
                self._confine(access, self._when(condition))
            elif self.has_run:
                is_pinned = True
            elif windows := self._when(condition):
                self._confine(access, windows)
        if is_pinned and self.has_run and task_of(access.first) < len(trace.steps):
            times = [ticks(point.time) for point in self._literals[variable]]
            for point in {access.first, access.last}:
                passed = bisect_right(times, ticks(trace.instants[trace.network.ranks[point] // 2].time))
                edges = [-GAP, *times, NEVER]
                trace.network.confine(point, [_inside(edges[passed], edges[passed + 1])])

    def _confine(self, access: Access, windows: list[Window]) -> None:
        network = self._trace.network
        length = network.offset(access.last) - network.offset(access.first)
        network.confine(access.first, [(a, b if b == NEVER else b - length) for a, b in windows])

    def _when(self, condition: Formula) -> list[Window]:
        """When the condition holds if no step is taken."""
        if condition in self._windows:
            return self._windows[condition]
        simulator, windows = self._simulator, []
        points = [p for variable in self._trace.reader.of(condition, {}) for p in self._literals[variable]]
        opened = -GAP if simulator.holds(condition) else None
        for time, group in groupby(sorted(points, key=lambda p: p.time), lambda p: ticks(p.time)):
            for point in group:
                simulator.commit(point.writes)
            if simulator.holds(condition):
                opened = time if opened is None else opened
            elif opened is not None:
                windows.append(_inside(opened, time))
                opened = None
        simulator.roll_back(0)
        self._windows[condition] = windows if opened is None else [*windows, _inside(opened, NEVER)]
        return self._windows[condition]


def _inside(opens: int, closes: int) -> Window:
    """A point may not fall on a literal that it depends on."""
    return opens + GAP, closes if closes == NEVER else max(closes - GAP, min(closes - 1, 0))
