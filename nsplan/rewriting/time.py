"""Rewrites of temporal problems: without the clock, with each action as one step, and with no overlap."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import fields, replace
from functools import partial

from nsplan.analysis.schedules.timing import earliest
from nsplan.pddl import Domain, DurativeAction, Effect, Problem, Step, TimedPlan, Timing
from nsplan.pddl.model.domain import OneStepDomain
from nsplan.pddl.model.frozen import FrozenDict
from nsplan.pddl.model.steps import resolve
from nsplan.pddl.plans.validator import first_valid
from nsplan.pddl.state.durations import SEPARATION, duration_of, step_time
from nsplan.pddl.state.simulator import Simulator
from nsplan.pddl.state.state import State
from nsplan.pddl.state.turns import opened, rehearse
from nsplan.result import Result, Status
from nsplan.rewriting.editor import Editor, also
from nsplan.rewriting.rewrite import Rewrite
from nsplan.rewriting.untimed import untimed


def without_clock(problem: Problem) -> Rewrite:
    """Every window is open from the start, and no deadline is set.

    The way back takes a timed plan whose steps do not overlap, and starts each as early as it can.
    """
    timeless = untimed(problem)
    return Rewrite(
        problem, timeless, partial(scheduled, problem), "no plan was found without regard to the clock"
    )


def scheduled(problem: Problem, result: Result) -> Result:
    """With each step of a timed plan as early as it can be, in their order. It gives up if that fails."""
    if not isinstance(steps := result.plan, TimedPlan):
        return result
    # PDDL's rule for one instant goes by what conditions mention, even where that cannot matter.
    durations = [timing.duration for timing in steps.timings]
    timings = (earliest(problem, steps, durations, staggered) for staggered in (False, True))
    plan, verdict = first_valid(problem, (TimedPlan(zip(steps, t, strict=True)) for t in timings))
    if plan is None:
        return Result(Status.GAVE_UP, message=f"the schedule of a sequential plan is {verdict}")
    origins_of = defaultdict[Step, deque[str]](deque)
    for step, origin in zip(steps, result.origins, strict=True):
        origins_of[step].append(origin)
    origins = tuple(origins_of[step].popleft() for step in plan)
    return Result(Status.SOLVED, plan, origins=origins, warnings=result.warnings)


def in_single_steps(problem: Problem) -> Rewrite:
    """For a problem `without_clock`. On the way back, the steps get their durations and run in turn."""

    def timed(result: Result) -> Result:
        if result.plan is None:
            return result
        simulator, time, steps = Simulator(problem), 0.0, []
        for step in (resolve(problem, written) for written in result.plan):
            steps.append((step, timing := Timing(time, duration_of(simulator, step))))
            simulator.apply(step)
            time = timing.end + SEPARATION
        return replace(result, plan=TimedPlan(steps))

    domain = problem.domain
    durations = {
        name: bound.right
        for name, action in domain.durative_actions.items()
        for bound in action.duration
        if bound.operator in ("=", ">=", ">")
    }
    parts = {part.name: getattr(domain, part.name) for part in fields(Domain)}
    parts.update(durative_actions=FrozenDict(), durations=FrozenDict(durations))
    loss = "no plan has each action as one step; some may have to overlap"
    return Rewrite(problem, replace(problem, domain=OneStepDomain(**parts)), timed, loss)


def without_overlap(problem: Problem) -> Rewrite:
    """A step can start only when no other is running."""
    editor = Editor(problem)
    editor.facts.add(idle := editor.declare("idle"))
    for name in problem.domain.actions:
        editor.require(name, idle)
        if isinstance(editor.action(name), DurativeAction):
            editor.change(name, also(Effect(deletes=(idle,))), also(Effect(adds=(idle,))))
    return Rewrite(problem, editor.problem(), loss="no plan was found in which steps do not overlap")


def in_turn(problem: Problem, plan: Sequence[Step]) -> TimedPlan | None:
    """The plan with no two steps at once, if it works so: in order of start or of end, as far as they can."""
    timed = plan.timed() if isinstance(plan, TimedPlan) else [(step, Timing(0)) for step in plan]
    by_end = sorted(timed, key=lambda entry: entry[1].end)
    for order in [timed] if by_end == timed else [timed, by_end]:
        state, waiting, taken = opened(State(problem)), deque(order), []
        while waiting and (first := _first_possible(state, waiting)):
            taken.append(first)
        if not waiting and state.will_achieve(problem.goal):
            return TimedPlan(taken)
    return None


def _first_possible(state: State, waiting: deque[tuple[Step, Timing]]) -> tuple[Step, Timing] | None:
    for index, (step, planned) in enumerate(waiting):
        if timing := rehearse(state, step, planned.start - step_time(state.problem)):
            del waiting[index]
            return step, timing
    return None
