"""Makes a temporal plan, or its problem, fit a world that takes one step at a time."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from dataclasses import replace

from nsplan.execution.projection import Projection
from nsplan.pddl import Action, And, Atom, Problem, Step
from nsplan.pddl.model.actions import Effect
from nsplan.pddl.model.frozen import FrozenDict
from nsplan.pddl.model.temporal import TimedPlan, Timing

_IDLE = Atom("nsplan-idle")


def serialized(problem: Problem, plan: Sequence[Step]) -> TimedPlan | None:
    """The plan with no two steps at once, if it works so: in order of start or of end, as far as they can."""
    timed = plan.timed() if isinstance(plan, TimedPlan) else [(step, Timing(0)) for step in plan]
    by_end = sorted(timed, key=lambda entry: entry[1].end)
    orders = [timed] if by_end == timed else [timed, by_end]
    for order in orders:
        projection, waiting, taken = Projection(problem), deque(order), []
        while waiting and (first := _first_possible(projection, waiting)):
            taken.append(first)
        if not waiting and projection.has_succeeded():
            return TimedPlan(taken)
    return None


def _first_possible(
    projection: Projection, waiting: deque[tuple[Step, Timing]]
) -> tuple[Step, Timing] | None:
    for index, (step, planned) in enumerate(waiting):
        if timing := projection.take(step, planned.start):
            del waiting[index]
            return step, timing
    return None


def without_overlap(problem: Problem) -> Problem:
    """The problem in which a step can start only when no other is running."""
    domain = problem.domain

    def claiming(action: Action, effect: Effect) -> Action:
        precondition = And((action.precondition, _IDLE))
        return replace(action, precondition=precondition, effects=(*action.effects, effect))

    release = Effect(adds=(_IDLE,))
    actions = {name: claiming(action, release) for name, action in domain.actions.items()}
    durative = {
        name: replace(
            action,
            start=claiming(action.start, Effect(deletes=(_IDLE,))),
            end=replace(action.end, effects=(*action.end.effects, release)),
        )
        for name, action in domain.durative_actions.items()
    }
    domain = replace(
        domain,
        predicates=FrozenDict({**domain.predicates, _IDLE.predicate: ()}),
        actions=FrozenDict(actions),
        durative_actions=FrozenDict(durative),
    )
    return replace(problem, domain=domain, init=problem.init | {_IDLE})
