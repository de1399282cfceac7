"""Replays a plan against a problem."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from nsplan.atom import Atom
from nsplan.errors import InputError
from nsplan.pddl.model.actions import Plan, Step
from nsplan.pddl.model.constraints import Constraint
from nsplan.pddl.model.features import Feature
from nsplan.pddl.model.problem import Problem
from nsplan.pddl.model.steps import binding_of, cost_of, precondition, readings
from nsplan.pddl.model.temporal import TimedPlan
from nsplan.pddl.plans.plan_reader import UnreadablePlanError, as_plan
from nsplan.pddl.reading.conversion import as_problem
from nsplan.pddl.state.monitor import Monitor
from nsplan.pddl.state.simulator import Simulator
from nsplan.pddl.state.verdicts import Verdict, breach, conclusion, listed, undefined_effect

if TYPE_CHECKING:
    from nsplan.pddl.state.timeline import Timeline

MAX_READINGS = 10_000


class _ChoicePoint(NamedTuple):
    """An untried reading of the step at `position`, with what is needed to go back to just before it."""

    position: int
    cost: float
    trail_length: int
    pending: dict[Constraint, Constraint]
    step: Step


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
    return _replay(problem, steps).verdict()


def _replay(problem: Problem, steps: Plan) -> Timeline | _SequentialReplay:
    if Feature.TIME in problem.features:
        # Loaded late, so that a classical task does not pay for it.
        from nsplan.pddl.state.timeline import Timeline

        return Timeline(problem, steps)
    return _SequentialReplay(problem, steps)


def resolved(problem: Problem, plan: str | Iterable[Step | str]) -> Plan:
    """The plan in the problem's spelling. A name with several definitions is read as `validate` reads it."""
    written = as_plan(problem, plan)
    options = [readings(problem, step) for step in written]
    steps = [found[0] for found in options]
    if any(len(found) > 1 for found in options):
        replay = _replay(problem, written)
        replay.verdict()
        steps = [replay.chosen.get(index, step) for index, step in enumerate(steps)]
    return (
        TimedPlan(zip(steps, written.timings, strict=True)) if isinstance(written, TimedPlan) else Plan(steps)
    )


class _SequentialReplay:
    """Where a step fits several definitions of its action, each is tried until the plan works."""

    def __init__(self, problem: Problem, steps: Plan) -> None:
        self.problem, self.steps, self.simulator = problem, steps, Simulator(problem)
        self.untried: list[_ChoicePoint] = []
        # By index, the reading last taken of each step that is not as it was written.
        self.chosen: dict[int, Step] = {}
        self.monitor = Monitor(self.simulator)
        self.seen: set[tuple[object, ...]] = set()

    def verdict(self) -> Verdict:
        if broken := self.monitor.observe():
            return breach(self.simulator, broken[0], "the initial state")
        verdict, returns = self._run(0, 0, None), 0
        while self.untried and not verdict:
            returns += 1
            if returns > MAX_READINGS:
                raise InputError(
                    f"the plan has more readings than the limit of {MAX_READINGS}; "
                    "give each action a name of its own"
                )
            choice = self.untried.pop()
            self.monitor.pending = choice.pending
            self.simulator.roll_back(choice.trail_length)
            other = self._run(choice.position, choice.cost, choice.step)
            if other.valid or self._progress(other) > self._progress(verdict):
                verdict = other
        return verdict

    def _progress(self, verdict: Verdict) -> int:
        return verdict.step_number or len(self.steps) + 1

    def _run(self, start: int, cost: float, chosen: Step | None) -> Verdict:
        problem, simulator = self.problem, self.simulator
        for index in range(start, len(self.steps)):
            written, number = self.steps[index], index + 1
            try:
                step, chosen = chosen or self._choose(index, cost), None
                if step is not written or index in self.chosen:
                    self.chosen[index] = step
                cost += cost_of(problem, step)
            except InputError as error:
                return Verdict(False, f"invalid: step {number}, {written}: {error}", written, number)
            if not simulator.apply(step):
                if unmet := tuple(simulator.unmet(precondition(problem, step))):
                    fault = f"needs {listed(unmet, simulator.values)}"
                else:
                    action = problem.domain.actions[step.name]
                    fault = undefined_effect(simulator, action, binding_of(problem, step))
                return Verdict(False, f"invalid: step {number}, {step}, {fault}", step, number, unmet)
            if problem.constraints and (broken := self.monitor.observe()):
                return breach(simulator, broken[0], f"step {number}, {step},", step, number)
        return conclusion(self.monitor, len(self.steps), cost)

    def _choose(self, index: int, cost: float) -> Step:
        """The cheapest reading that can be taken. The others are kept for later."""
        options = readings(self.problem, self.steps[index])
        if len(options) == 1:
            return options[0]
        costs = {}
        for step in options:
            if self.simulator.holds(precondition(self.problem, step)):
                with suppress(InputError):
                    costs[step] = cost_of(self.problem, step)
        first, *others = sorted(costs, key=costs.__getitem__) or options[:1]
        if others:
            simulator, pending = self.simulator, self.monitor.pending
            place = (index, simulator.state(), self._numbers(), frozenset(pending))
            if place not in self.seen:
                self.seen.add(place)
                self.untried += [
                    _ChoicePoint(index, cost, len(simulator.trail), pending, step)
                    for step in reversed(others)
                ]
        return first

    def _numbers(self) -> frozenset[tuple[Atom, float]]:
        return frozenset(self.simulator.values.items() if self.problem.domain.numeric_fluents else ())
