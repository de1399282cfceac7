"""Learns from a dead end what has run short, and finds where the plan so far could have fetched it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from nsplan.analysis.structure.reachability import TooLarge, reach
from nsplan.budget import Budget
from nsplan.pddl import And, Atom, Domain, Formula, Step
from nsplan.pddl.model.formulas import literals, required_atoms
from nsplan.pddl.state.database import Facts
from nsplan.pddl.state.operators import Operator, operators
from nsplan.pddl.state.simulator import Simulator

# A few tenths of a second.
_MAX_REACHED = 100_000
# The other steps that are tried before each step of the plan.
_MAX_CHANCES = 1000


class Shortage:
    """What some goals depend on, and can no longer be had even if nothing is deleted."""

    def __init__(self, domain: Domain, lost_goals: Sequence[Atom], in_reach: Facts) -> None:
        self._operators, self._in_reach = operators(domain), in_reach
        self._predicates = _depended_on(domain, lost_goals)

    def fetched(self, simulator: Simulator, steps: Sequence[Step], budget: Budget) -> list[Step]:
        """The steps, and at its last chance each other that gains such a fact and takes nothing from them.

        They start in the simulator's state, which is left as it is. Shortening later drops any surplus.
        """
        last_use = {fact: index for index, step in enumerate(steps) for fact in self._needs(step)}
        mark, taken = len(simulator.trail), []
        for index, step in enumerate(steps):
            budget.check()
            for other in dict.fromkeys(islice(self._last_chances(simulator, step), _MAX_CHANCES)):
                changes = _changes(simulator, other) if other != step else {}
                is_harmless = all(truth or last_use.get(fact, -1) < index for fact, truth in changes.items())
                if is_harmless and any(truth and self._is_short(fact) for fact, truth in changes.items()):
                    simulator.apply(other)
                    taken.append(other)
            simulator.apply(step)
            taken.append(step)
        simulator.roll_back(mark)
        return taken

    def _is_short(self, fact: Atom) -> bool:
        return fact.predicate in self._predicates and fact not in self._in_reach

    def _needs(self, step: Step) -> Iterator[Atom]:
        operator = self._operators[step.name]
        return (Atom(name, pick(step.args + operator.constants)) for name, pick in operator.needs)

    def _last_chances(self, simulator: Simulator, step: Step) -> Iterator[Step]:
        """The steps that might supply something, and have a condition that this step makes false."""
        for fact, truth in _changes(simulator, step).items():
            for operator in self._operators.values():
                if _adds_any(operator, self._predicates):
                    for atom, is_positive in literals(operator.action.precondition):
                        if atom.predicate == fact.predicate and is_positive != truth:
                            yield from _steps_with(simulator, operator, atom, fact)


def _changes(simulator: Simulator, step: Step) -> dict[Atom, bool]:
    """What the step would change; nothing if it cannot be taken."""
    mark = len(simulator.trail)
    simulator.apply(step)
    changes = simulator.facts_since(mark)
    simulator.roll_back(mark)
    return changes


def _steps_with(simulator: Simulator, operator: Operator, atom: Atom, fact: Atom) -> Iterator[Step]:
    """The operator's steps that can be taken now, with the parameters in `atom` as in `fact`."""
    action, objects_of = operator.action, simulator.problem.objects_of
    known = {term: name for term, name in zip(atom.args, fact.args, strict=True) if term in operator.types}
    if all(name in objects_of(operator.types[variable]) for variable, name in known.items()):
        others = tuple(parameter for parameter in action.parameters if parameter.name not in known)
        for binding in simulator.solutions(others, action.precondition, known):
            yield Step(action.name, tuple(binding[variable] for variable in operator.variables))


def shortage(simulator: Simulator, goals: Sequence[Formula], budget: Budget) -> Shortage | None:
    """None unless one of the goals is surely out of reach from the simulator's state."""
    problem, tables = simulator.problem, simulator.facts.tables
    stored = (name for name in problem.domain.predicates if name not in problem.domain.derived)
    facts = frozenset(Atom(name, row) for name in stored for row in tables[name])
    try:
        in_reach, _ = reach(
            replace(problem, init=facts), _MAX_REACHED, budget, _Forbidden(problem.domain, facts)
        )
    except TooLarge:
        return None
    lost = [atom for atom in required_atoms(And(tuple(goals))) if atom not in in_reach]
    return Shortage(problem.domain, lost, in_reach) if lost else None


class _Forbidden:
    """The steps that are forbidden by one of these facts, which nothing deletes."""

    def __init__(self, domain: Domain, facts: frozenset[Atom]) -> None:
        deleted = {atom.predicate for effect in domain.effects for atom in effect.deletes}
        self._operators = operators(domain)
        self._lasting = {fact for fact in facts if fact.predicate not in deleted}

    def __contains__(self, step: object) -> bool:
        assert isinstance(step, Step)
        operator = self._operators[step.name]
        return any(
            (name, pick(step.args + operator.constants)) in self._lasting for name, pick in operator.forbids
        )


def _depended_on(domain: Domain, goals: Sequence[Atom]) -> set[str]:
    """The predicates that the goals' achievers need, those that their achievers need, and so on."""
    wanted, found, size = {goal.predicate for goal in goals}, set[str](), -1
    while size < (size := len(found)):
        for operator in operators(domain).values():
            if _adds_any(operator, wanted | found):
                found.update(atom.predicate for atom in operator.required)
    return found


def _adds_any(operator: Operator, predicates: set[str]) -> bool:
    return any(atom.predicate in predicates for effect in operator.action.effects for atom in effect.adds)
