"""How far conditions are from the present state, as if no step undid anything. One pass serves them all."""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterator, Sequence

from nsplan.budget import checkpoint
from nsplan.pddl import Atom, Domain, Formula, Problem, Step
from nsplan.pddl.logic.patterns import patterns
from nsplan.pddl.state.durations import duration_of
from nsplan.pddl.state.effects import writes_of
from nsplan.pddl.state.operators import Operator, operators
from nsplan.pddl.state.state import State
from nsplan.planners.costs import plan_cost


def by_distance(state: State, conditions: Sequence[Formula]) -> Iterator[tuple[float, list[Formula]]]:
    """Each cost in turn, with the conditions that it first brings in reach. The caller may stop at any.

    The state is changed meanwhile, so it must be `imagining`.
    """
    helpful = _helpful(state.problem.domain, conditions)
    waiting, cost, tried = list(conditions), 0.0, set[Step]()
    arrivals: list[tuple[float, Atom]] = []
    while True:
        reached = set(filter(state.holds, waiting))
        yield cost, [condition for condition in waiting if condition in reached]
        if not (waiting := [condition for condition in waiting if condition not in reached]):
            return
        for operator in (operator for operator in helpful if not _is_spent(state, operator)):
            action = operator.action
            for binding in state.solutions(action.parameters, action.precondition, {}):
                step = Step(action.name, tuple(binding[variable] for variable in operator.variables))
                if step not in tried and (writes := writes_of(state, operator, step.args)):
                    tried.add(step)
                    for atom in (Atom(*add) for add in writes.adds if Atom(*add) not in state.facts):
                        heapq.heappush(arrivals, (cost + _cost(state, step), atom))
        checkpoint()
        while arrivals and arrivals[0][1] in state.facts:
            heapq.heappop(arrivals)
        if not arrivals:
            return
        cost = arrivals[0][0]
        while arrivals and arrivals[0][0] <= cost:
            state.set(heapq.heappop(arrivals)[1], True)


def is_a_step_away(state: State, fact: Atom) -> bool:
    """Whether some step that could run now is sure to add it. That is found without listing the steps."""
    for action in state.problem.domain.actions.values():
        types = {parameter.name: parameter.types for parameter in action.parameters}
        for add in (add for effect in action.effects if effect.is_plain for add in effect.adds):
            known = {arg: name for arg, name in zip(add.args, fact.args, strict=False) if arg in types}
            fits = (state.problem.domain.fits(state.problem.objects[known[v]], types[v]) for v in known)
            if add.bind(known) == fact and all(fits):
                others = tuple(parameter for parameter in action.parameters if parameter.name not in known)
                if next(state.solutions(others, action.precondition, known), None) is not None:
                    return True
    return False


def _helpful(domain: Domain, conditions: Sequence[Formula]) -> list[Operator]:
    """Those that add what the conditions read, or what such a one needs."""
    wanted = {read.name for condition in conditions for read in patterns(domain, condition)}
    found: dict[str, Operator] = {}
    while more := {
        name: operator
        for name, operator in operators(domain).items()
        if name not in found and any(a.predicate in wanted for e in operator.action.effects for a in e.adds)
    }:
        found |= more
        wanted |= {read.name for o in more.values() for read in patterns(domain, o.action.precondition)}
    return list(found.values())


def _is_spent(state: State, operator: Operator) -> bool:
    """Whether all that it could add is true, which spares listing the moves between every two places."""
    adds = {atom.predicate for effect in operator.action.effects for atom in effect.adds}
    return all(len(state.facts.tables[name]) >= _instances(state.problem, name) for name in adds)


def _instances(problem: Problem, predicate: str) -> int:
    return math.prod(len(problem.objects_of(types)) for _, types in problem.domain.predicates[predicate])


def _cost(state: State, step: Step) -> float:
    if state.problem.domain.actions[step.name].costs and (cost := plan_cost(state.problem, [step])):
        return cost
    return duration_of(state, step) or 1
