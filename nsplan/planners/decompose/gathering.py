"""Before a step that cannot be taken back, takes what a later goal may need and would be left behind."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from nsplan.pddl import Atom, Step
from nsplan.pddl.state.operators import Operator, operators
from nsplan.pddl.state.simulator import Simulator
from nsplan.planners.decompose.road_map import RoadMap


def with_gathering(simulator: Simulator, roads: RoadMap, steps: Sequence[Step]) -> list[Step]:
    """The steps, with every last chance taken before each one-way move. The state is left as it is.

    A step that gathering has made needless is left out. Shortening later drops what was gathered in vain.
    """
    mark, taken = len(simulator.trail), []
    for step in steps:
        for lost in _left_behind(simulator, roads, step):
            taken += [other for other in list(_trades(simulator, lost)) if simulator.apply(other)]
        if simulator.apply(step):
            taken.append(step)
    simulator.roll_back(mark)
    return taken


def has_one_way_move(simulator: Simulator, roads: RoadMap, steps: Sequence[Step]) -> bool:
    return bool(roads.predicates) and any(_left_behind(simulator, roads, step) for step in steps)


def _left_behind(simulator: Simulator, roads: RoadMap, step: Step) -> list[Atom]:
    """What the step deletes, if it follows a link that has no way back."""
    operator = operators(simulator.problem.domain)[step.name]
    row = step.args + operator.constants
    links = [Atom(name, pick(row)) for name, pick in operator.needs if name in roads.predicates]
    if not any(map(roads.is_one_way, links)):
        return []
    return [Atom(name, pick(row)) for name, pick in operator.deletes]


def _trades(simulator: Simulator, lost: Atom) -> Iterator[Step]:
    """The steps that need this fact and keep it, and give up at most one fact for another."""
    for name, operator in operators(simulator.problem.domain).items():
        if not operator.is_strips or len(operator.deleted) > 1 or not operator.added:
            continue
        for needed in operator.required:
            if needed.predicate == lost.predicate and needed not in operator.deleted:
                yield from (Step(name, args) for args in _arguments(simulator, operator, needed, lost))


def _arguments(
    simulator: Simulator, operator: Operator, needed: Atom, fact: Atom
) -> Iterator[tuple[str, ...]]:
    action, objects_of = operator.action, simulator.problem.objects_of
    known = {term: name for term, name in zip(needed.args, fact.args, strict=True) if term in operator.types}
    if needed.bind(known) == fact and all(name in objects_of(operator.types[v]) for v, name in known.items()):
        others = tuple(parameter for parameter in action.parameters if parameter.name not in known)
        for binding in simulator.solutions(others, action.precondition, known):
            yield tuple(binding[variable] for variable in operator.variables)
