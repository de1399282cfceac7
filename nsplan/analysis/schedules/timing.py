"""Start times for a sequential plan of durative steps."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence

from nsplan.analysis.schedules.dependencies import orderings
from nsplan.pddl import Atom, Problem, Step, Timing
from nsplan.pddl.model.formulas import required_atoms
from nsplan.pddl.model.steps import binding_of
from nsplan.pddl.state.durations import SEPARATION, step_time

_DECIMALS = 9

Window = tuple[float, float]


def earliest(
    problem: Problem, steps: Sequence[Step], durations: Sequence[float | None], staggered: bool = False
) -> list[Timing]:
    """Each step starts once those that it depends on have ended, and its time windows are open.

    If `staggered`, no two steps start or end at one instant.
    """
    if step_time(problem):
        return [Timing(number) for number in range(1, len(steps) + 1)]
    predecessors: defaultdict[int, list[int]] = defaultdict(list)
    for earlier, later in orderings(problem, steps):
        predecessors[later].append(earlier)
    windows, timings, taken = _windows(problem), list[Timing](), set[int]()
    for index, (step, duration) in enumerate(zip(steps, durations, strict=True)):
        start = max((timings[earlier].end + SEPARATION for earlier in predecessors[index]), default=0.0)
        if windows:
            start = _first_opening(_needed_windows(problem, step, duration or 0, windows), start)
        while staggered and not taken.isdisjoint(_ticks(start, duration)):
            start += max(SEPARATION, math.ulp(start))
        taken.update(_ticks(start, duration))
        timings.append(Timing(round(start, _DECIMALS), duration))
    return timings


def _ticks(start: float, duration: float | None) -> tuple[int, int]:
    return round(start / SEPARATION), round((start + (duration or 0)) / SEPARATION)


def _windows(problem: Problem) -> dict[Atom, list[Window]]:
    """When each fact that only the clock makes true is safely so."""
    added = {atom.predicate for effect in problem.domain.effects for atom in effect.adds}
    windows: dict[Atom, list[Window]] = {}
    for time, atom, value in sorted(problem.timed_literals):
        if isinstance(value, bool) and atom.predicate not in added:
            spans = windows.setdefault(atom, [(0, math.inf)] if atom in problem.init else [])
            is_open = bool(spans) and spans[-1][1] == math.inf
            if value and not is_open:
                spans.append((time + SEPARATION, math.inf))
            elif is_open and not value:
                spans[-1] = spans[-1][0], time - SEPARATION
    return windows


def _needed_windows(
    problem: Problem, step: Step, duration: float, windows: dict[Atom, list[Window]]
) -> list[list[Window]]:
    """For each timed fact that the step needs, the spans in which it may start."""
    # Each condition, with how long after the start it is first and last needed.
    needs = [(problem.domain.actions[step.name].precondition, 0.0, 0.0)]
    if action := problem.domain.durative_actions.get(step.name):
        needs = [
            (action.start.precondition, 0, 0),
            (action.invariant, 0, duration),
            (action.end.precondition, duration, duration),
        ]
    binding = binding_of(problem, step)
    return [
        [(opens - first, closes - last) for opens, closes in windows[atom.bind(binding)]]
        for condition, first, last in needs
        for atom in required_atoms(condition)
        if atom.bind(binding) in windows
    ]


def _first_opening(needs: list[list[Window]], earliest: float) -> float:
    """The first time in a span of every need. If there is none, the validator is left to say why."""
    times = sorted({earliest, *(opens for spans in needs for opens, _ in spans if opens > earliest)})
    fitting = (
        t for t in times if all(any(opens <= t <= closes for opens, closes in spans) for spans in needs)
    )
    return next(fitting, earliest)
