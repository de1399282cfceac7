"""Replays a plan against a problem."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from nsplan.errors import InputError
from nsplan.pddl.model.actions import Plan, Step
from nsplan.pddl.model.problem import Problem
from nsplan.pddl.model.steps import cost_of, readings
from nsplan.pddl.model.temporal import TimedPlan
from nsplan.pddl.plans.plan_reader import as_plan
from nsplan.pddl.plans.unreadable import UnreadablePlanError
from nsplan.pddl.plans.verdicts import Verdict, verdict_on
from nsplan.pddl.reading.conversion import as_problem
from nsplan.pddl.state.replay import Replay, ReplayMark
from nsplan.pddl.state.state import State

MAX_READINGS = 10_000


def validate(problem: Problem, plan: str | Iterable[Step | str]) -> Verdict:
    """Replay a plan against a problem, constraints included.

    Args:
        problem: The problem, as `load` or `parse` gives it.
        plan: The plan's text, its lines or its steps.

    Returns:
        A verdict, which is true if the plan is valid, and otherwise says where it fails and why.
    """
    problem = as_problem(problem)
    try:
        steps = as_plan(problem, plan)
    except UnreadablePlanError as error:
        return Verdict(False, f"invalid: {error}")
    return _Validation(problem, steps).verdict()


def first_valid(problem: Problem, timings: Iterable[Plan]) -> tuple[Plan | None, Verdict]:
    """Of one plan's timings, the first that is valid; or None, with the verdict on the first.

    One in which two steps set the same fact at one instant comes last: PDDL allows that, but
    unified-planning's validator does not.
    """
    tried: list[tuple[Plan | None, Verdict]] = []
    for plan in timings:
        replay, is_shared = Replay(State(problem), plan), False
        for points in replay:
            facts = [fact for point in points for fact in {*point.writes.adds, *point.writes.deletes}]
            is_shared = is_shared or len(set(facts)) < len(facts)
        if (verdict := verdict_on(replay)) and not is_shared:
            return plan, verdict
        tried.append((plan if verdict else None, verdict))
    return next((entry for entry in tried if entry[1]), tried[0])


def resolved(problem: Problem, plan: str | Iterable[Step | str]) -> Plan:
    """The plan in the problem's spelling. A name with several definitions is read as `validate` reads it."""
    written = as_plan(problem, plan)
    options = [readings(problem, step) for step in written]
    steps = [found[0] for found in options]
    if any(len(found) > 1 for found in options):
        validation = _Validation(problem, written)
        validation.verdict()
        steps[: len(validation.replay.steps)] = validation.replay.steps
    return (
        TimedPlan(zip(steps, written.timings, strict=True)) if isinstance(written, TimedPlan) else Plan(steps)
    )


class _ChoicePoint(NamedTuple):
    """An instant to go back to, and the readings that its steps get then, by their index."""

    mark: ReplayMark
    choices: dict[int, Step]


class _Validation:
    """Where a step fits several definitions of its action, each is tried until the plan works."""

    def __init__(self, problem: Problem, steps: Plan) -> None:
        self._has_variants = any(len(actions) > 1 for actions in problem.domain.definitions.values())
        self.replay = Replay(State(problem), steps, self._choose if self._has_variants else None)
        self._instant = _ChoicePoint(self.replay.mark(), {})
        self._untried: list[_ChoicePoint] = []
        self._seen: set[tuple[object, ...]] = set()

    def verdict(self) -> Verdict:
        verdict, returns = self._run(), 0
        while self._untried and not verdict:
            returns += 1
            if returns > MAX_READINGS:
                raise InputError(
                    f"the plan has more readings than the limit of {MAX_READINGS}; "
                    "give each action a name of its own"
                )
            self._instant = self._untried.pop()
            self.replay.back_to(self._instant.mark)
            other = self._run()
            if other.valid or self._progress(other) > self._progress(verdict):
                verdict = other
        return verdict

    def _progress(self, verdict: Verdict) -> int:
        return verdict.step_number or len(self.replay.plan) + 1

    def _run(self) -> Verdict:
        replay = self.replay
        while self._has_variants and (points := replay.next_instant()):
            replay.happen(points)
            self._instant = _ChoicePoint(replay.mark(), {})
        replay.run()
        return verdict_on(replay)

    def _choose(self, index: int, options: list[Step]) -> Step:
        """The cheapest reading that can be taken. The others are kept for later."""
        state, (mark, choices) = self.replay.state, self._instant
        if index in choices:
            return choices[index]
        costs = {}
        for step in options:
            if not state.prepare([state.start_of(step)]):
                with suppress(InputError):
                    costs[step] = cost_of(state.problem, step)
        first, *others = sorted(costs, key=costs.__getitem__) or options[:1]
        if others and (place := (index, *choices.values(), *self._situation())) not in self._seen:
            self._seen.add(place)
            self._untried += [_ChoicePoint(mark, {**choices, index: step}) for step in reversed(others)]
        choices[index] = first
        return first

    def _situation(self) -> tuple[object, ...]:
        state = self.replay.state
        numbers = frozenset(state.values.items() if state.problem.domain.numeric_fluents else ())
        running = frozenset((start.step, start.time) for start in state.running)
        return state.state(), numbers, state.now, running, state.rules.pending(state.now)
