"""A search on the one state itself. It is slow, but means by every feature just what the validator does."""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, islice
from typing import ClassVar

from nsplan.budget import Budget
from nsplan.pddl import Feature, Plan, Problem, Step, TimedPlan, Timing, validate
from nsplan.pddl.state.durations import SEPARATION, step_time
from nsplan.pddl.state.tracked import TrackedState
from nsplan.pddl.state.turns import opened, rehearse, wait_until
from nsplan.planners.costs import has_cost
from nsplan.result import Result, Status, solved_by

# A step, or a time to wait until.
_Move = Step | float
_DECIMALS = 9


@dataclass(frozen=True)
class Stepwise:
    """Takes steps in turn, nearest to the goal first. It gives up after `effort` moves."""

    effort: int = 20_000

    features: ClassVar[frozenset[Feature]] = frozenset(Feature)

    def solve(self, problem: Problem, budget: Budget) -> Result:
        state, is_timed = opened(TrackedState(problem)), Feature.TIME in problem.features
        arrivals, effort, seen = count(), self.effort, {_situation(state)}
        queue: list[tuple[int, int, int, tuple[_Move, ...]]] = [] if state.broken else [(0, 0, 0, ())]
        while queue and effort > 0:
            budget.check()
            moves = heapq.heappop(queue)[-1]
            with state.imagining():
                timings = [_make(state, move, is_timed) for move in moves]
                if state.will_achieve(problem.goal):
                    steps = [(m, t) for m, t in zip(moves, timings, strict=True) if isinstance(m, Step) and t]
                    if validate(problem, plan := TimedPlan(steps) if is_timed else Plan(s for s, _ in steps)):
                        return solved_by("stepwise", plan)
                options = list(islice(_options(state), effort))
                effort -= len(moves) + len(options)
                for move in options:
                    with state.imagining():
                        if _make(state, move, is_timed) and (situation := _situation(state)) not in seen:
                            seen.add(situation)
                            distance = len(state.unmet(problem.goal)) + len(state.rules.unfinished())
                            heapq.heappush(queue, (distance, len(moves), next(arrivals), (*moves, move)))
        if effort > 0 and not is_timed:
            return Result(Status.UNSOLVABLE, message="no reachable state satisfies the goal")
        return Result(Status.GAVE_UP, message="no plan was found with the steps taken in turn")


def _options(state: TrackedState) -> Iterator[_Move]:
    yield from (step for step in state.applicable() if has_cost(state.problem, step))
    if (change := min(state.next_literal, state.rules.next_window_edge(state.now))) < math.inf:
        yield change


def _make(state: TrackedState, move: _Move, is_timed: bool) -> Timing | None:
    """None if the move cannot be made, or breaks a rule. With time, a gap follows it."""
    timing = rehearse(state, move) if isinstance(move, Step) else Timing(move)
    if timing and is_timed:
        gap = 0 if step_time(state.problem) else SEPARATION
        for time in (timing.end, round(timing.end + gap, _DECIMALS)):
            wait_until(state, time)
            state.follow_rules()
    return None if state.broken else timing


def _situation(state: TrackedState) -> tuple[object, ...]:
    """Steps that take no time come ever later, but lead to nothing new."""
    return state.fingerprint, round(state.now, 1) if state.does_time_matter else 0
