"""Takes a plan stretch by stretch, and keeps each new tour that the simulator accepts."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress

from nsplan.budget import Budget, OutOfTime
from nsplan.pddl import Atom, Not, Problem, Step
from nsplan.pddl.model.formulas import conjuncts, literals, normal_form
from nsplan.pddl.state.simulator import Simulator
from nsplan.planners.costs import objective
from nsplan.planners.improve.tours.chores import Chore, Chores
from nsplan.planners.improve.tours.effort import Effort, OutOfEffort
from nsplan.planners.improve.tours.roads import Roads
from nsplan.planners.improve.tours.shapes import shapes
from nsplan.planners.improve.tours.tour import Tour

# The work on a stretch grows with the square of its steps.
_STRETCH = 600


def has_travel(problem: Problem, steps: Sequence[Step]) -> bool:
    """Whether the plan has steps that only move something, and none that is beyond a chore."""
    known, names = shapes(problem.domain), {step.name for step in steps}
    return names <= known.keys() and any(known[name].move for name in names)


def rerouted(problem: Problem, steps: Sequence[Step], work: float, patience: float = math.inf) -> list[Step]:
    """A valid plan that is no dearer. It ends with the work, the budget or a stretch without gain."""
    if not has_travel(problem, steps):
        return list(steps)
    done: list[Step] = []
    end, state, effort = 0, Simulator(problem), Effort(work)
    roads = Roads(state, effort)
    with suppress(OutOfEffort, OutOfTime):
        while end < len(steps):
            stretch = steps[end : end + _STRETCH]
            if (
                better := _cheaper(state, stretch, end + _STRETCH >= len(steps), roads, effort, patience)
            ) is None:
                break
            done, end = done + better, end + len(stretch)
    return [*done, *steps[end:]]


def _cheaper(
    state: Simulator, steps: Sequence[Step], is_last: bool, roads: Roads, effort: Effort, patience: float
) -> list[Step] | None:
    """Cheaper steps, which are then taken. They reach the goal if `is_last`, and else the same state."""
    problem = state.problem
    state.forget_past()
    all(map(state.apply, steps))
    changes, touched = state.facts_since(0), dict.fromkeys(Atom(p, row) for p, row, _ in state.trail)
    needs = _goal(problem) if is_last else {fact: fact in state.facts for fact in touched}
    state.roll_back(0)
    chores = Chores(state, steps, roads, effort)
    order = [chores.of(step) for step in steps if not chores.is_travel(step)]
    if needs is None or None in order:
        return None
    tour = Tour([*filter(None, order), _ending(needs, is_last, chores, roads)], chores, roads, effort)
    if not tour.is_sound:
        return None
    with suppress(OutOfEffort, OutOfTime):
        tour.improve(patience)
    with effort.waived(), Budget().enforced():  # What was gained is not lost for the last few ways.
        found = tour.steps()
    if objective(problem, found) >= objective(problem, steps) or not all(map(state.apply, found)):
        return None
    return found if (state.holds(problem.goal) if is_last else state.facts_since(0) == changes) else None


def _goal(problem: Problem) -> dict[Atom, bool] | None:
    parts = conjuncts(normal_form(problem.goal))
    if not all(isinstance(part, Atom | Not) for part in parts):
        return None
    return dict(literal for part in parts for literal in literals(part))


def _ending(needs: dict[Atom, bool], is_last: bool, chores: Chores, roads: Roads) -> Chore:
    """A tour keeps its counters' last levels anyway, and a traveller that is somewhere is nowhere else."""
    counting = {counter.predicate for counter in chores.levels}
    ending = chores.requiring(
        (fact, truth)
        for fact, truth in needs.items()
        if fact.predicate not in counting and (truth or roads.traveller(fact) not in chores.places)
    )
    return ending if is_last else ending._replace(stops={**chores.places, **ending.stops})
