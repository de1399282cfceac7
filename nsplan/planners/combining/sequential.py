"""Plans a temporal problem with each action as one step, and schedules the steps afterwards."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence

from nsplan.analysis.schedules.dependencies import orderings
from nsplan.budget import Budget
from nsplan.pddl import Atom, Problem, Step, validate
from nsplan.pddl.model.features import Feature
from nsplan.pddl.model.formulas import required_atoms
from nsplan.pddl.model.steps import binding_of, resolve
from nsplan.pddl.model.temporal import TimedPlan, Timing
from nsplan.pddl.state.durations import SEPARATION, duration_of
from nsplan.pddl.state.simulator import Simulator
from nsplan.planners.decompose.planner import Decompose
from nsplan.planners.one_step import one_step, without_clock
from nsplan.planners.protocol import Planner, attempt, features_of, require_planners
from nsplan.result import Result, Status

_DECIMALS = 9

Window = tuple[float, float]


class Sequential:
    """Plans a temporal problem with each action as one step, and then schedules the steps.

    Each step starts as soon as those that it depends on have ended. It gives up where actions must overlap,
    or where the schedule misses a deadline. It never calls a temporal problem unsolvable.

    Args:
        planner: Finds the steps. The default is `Decompose()`.
    """

    def __init__(self, planner: Planner | None = None) -> None:
        self.planner = Decompose() if planner is None else planner
        require_planners(self.planner)

    @property
    def features(self) -> frozenset[Feature]:
        """Time and constraints, and what `planner` supports."""
        return features_of(self.planner) | {Feature.TIME, Feature.CONSTRAINTS}

    def solve(self, problem: Problem, budget: Budget) -> Result:
        """Find the steps and schedule them. A problem without time goes to `planner` as it is."""
        if Feature.TIME not in problem.features:
            return attempt(self.planner, problem, budget)
        timeless = without_clock(problem)
        result = attempt(self.planner, one_step(timeless), budget)
        if result.status == Status.UNSOLVABLE:
            return Result(
                Status.GAVE_UP, message="no plan has each action as one step; some may have to overlap"
            )
        if result.plan is None:
            return result
        with budget.journal.stage("schedule"):
            steps = [resolve(problem, step) for step in result.plan]
            timings = _earliest(problem, steps, _durations(timeless, steps))
            plan = TimedPlan(zip(steps, timings, strict=True))
            if not (verdict := validate(problem, plan)):
                return Result(Status.GAVE_UP, message=f"the schedule of a sequential plan is {verdict}")
        by_start = sorted(range(len(steps)), key=lambda index: timings[index].start)
        origins = tuple(result.origins[index] for index in by_start)
        return Result(Status.SOLVED, plan, origins=origins, warnings=result.warnings)


def _durations(problem: Problem, steps: Sequence[Step]) -> list[float | None]:
    """Each step's duration in the state where it starts."""
    simulator, found = Simulator(problem), []
    for step in steps:
        found.append(duration_of(simulator, step) if step.name in problem.domain.durative_actions else None)
        simulator.apply(step)
    return found


def _earliest(problem: Problem, steps: Sequence[Step], durations: Sequence[float | None]) -> list[Timing]:
    predecessors: defaultdict[int, list[int]] = defaultdict(list)
    for earlier, later in orderings(problem, steps):
        predecessors[later].append(earlier)
    windows, timings = _windows(problem), list[Timing]()
    for index, (step, duration) in enumerate(zip(steps, durations, strict=True)):
        start = max((timings[earlier].end + SEPARATION for earlier in predecessors[index]), default=0.0)
        if windows:
            start = _first_opening(_needed_windows(problem, step, duration or 0, windows), start)
        timings.append(Timing(round(start, _DECIMALS), duration))
    return timings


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
