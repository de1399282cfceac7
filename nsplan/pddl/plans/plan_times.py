"""Gives the steps of a written plan their starts and durations."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from nsplan.pddl.model.actions import Plan, Step
from nsplan.pddl.model.problem import Problem
from nsplan.pddl.model.temporal import TimedPlan, Timing
from nsplan.pddl.plans.plan_lines import PlanLine
from nsplan.pddl.state.durations import SEPARATION

_FORM = "write each step as 0.000: (action argument …) [2.500]"
# A number before a step is a time even without a colon, but `1.` and `1)` only count.
_BARE_TIME = re.compile(r"(\d++(?:\.\d++)?)\s*+[\]|]?\s*+")
_COUNT = re.compile(r"\d++\s*+[:\]|]?\s*+")


class TimingError(ValueError):
    """A fault in the line with this index."""

    def __init__(self, index: int, cause: str) -> None:
        super().__init__(f"{cause}; {_FORM}")
        self.index = index


class _WrittenTiming(NamedTuple):
    step: Step
    start: float | None
    duration: float | None
    line: int


def timed_plan(problem: Problem, lines: Sequence[PlanLine]) -> Plan:
    """A `TimedPlan`, or a plain plan if the lines have neither times nor durations."""
    entries = [
        _WrittenTiming(step, _start(line, place), line.durations.get(place), index)
        for index, line in enumerate(lines)
        for place, step in enumerate(line.steps)
    ]
    for entry in entries:
        if math.isnan(entry.duration or 0):
            raise TimingError(entry.line, "what follows the step is not clearly a duration from 0 up")
        if not math.isfinite((entry.start or 0) + (entry.duration or 0)):
            raise TimingError(entry.line, "its time or its duration is no number from 0 up")
    if all(entry.start is None for entry in entries) or _only_count(problem, entries, lines):
        if all(entry.duration is None for entry in entries):
            return Plan(entry.step for entry in entries)
        return _in_turn(problem, entries)
    for entry in entries:
        if entry.start is None:
            raise TimingError(entry.line, "it has no start time, though other steps have")
    return TimedPlan((entry.step, Timing(entry.start or 0, entry.duration)) for entry in entries)


def _start(line: PlanLine, place: int) -> float | None:
    if line.times[place] is None and (bare := _BARE_TIME.fullmatch(line.number)):
        return float(bare[1])
    return line.times[place]


def _only_count(problem: Problem, entries: list[_WrittenTiming], lines: Sequence[PlanLine]) -> bool:
    """Whether the numbers are 1, 2, 3 or 0, 1, 2 before durative steps that give no duration."""
    first = entries[0].start
    return (
        first in (0, 1)
        and len(entries) > 1
        and any(_is_durative(problem, entry.step) for entry in entries)
        and all(
            entry.start == count and entry.duration is None and _COUNT.fullmatch(lines[entry.line].number)
            for count, entry in enumerate(entries, int(first or 0))
        )
    )


def _in_turn(problem: Problem, entries: list[_WrittenTiming]) -> TimedPlan:
    timed, start = [], 0.0
    for step, _, duration, line in entries:
        if duration is None and _is_durative(problem, step):
            raise TimingError(line, "it has no duration, though other steps have")
        timed.append((step, Timing(start, duration)))
        start += (duration or 0) + SEPARATION
    return TimedPlan(timed)


def _is_durative(problem: Problem, step: Step) -> bool:
    actions = problem.domain.definitions.get(step.name.lower(), ())
    return any(action.name in problem.domain.durative_actions for action in actions)
