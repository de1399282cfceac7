"""A proof that a goal and rules contradict each other, whatever the facts and further objects."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product

from nsplan.budget import checkpoint
from nsplan.pddl import And, Atom, Exists, Forall, Formula, Not, Or, Problem
from nsplan.pddl.model.formulas import bind, normal_form
from nsplan.pddl.state.monitor import instances

# Names the object that an `exists` speaks of, which may be any. No real name starts so.
_WITNESS = "*"


def is_contradictory(problem: Problem) -> bool:
    """Whether something must hold at some time that cannot hold together with what must always."""
    rules = list(instances(problem))
    always = [rule.conditions[0] for rule in rules if rule.meaning.is_invariant]
    at_end = And((problem.goal, *(rule.conditions[0] for rule in rules if rule.meaning.is_final)))
    awaited = [rule.conditions[0] for rule in rules if rule.meaning.is_awaited and always]
    return not all(_Moment(problem).admits([wanted, *always]) for wanted in (at_end, *awaited))


class _Moment:
    """What follows for one state by unit propagation."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._known = problem, dict[Atom, bool]()
        self._witnesses: dict[str, tuple[str, ...]] = {}

    def admits(self, conditions: Sequence[Formula]) -> bool:
        whole, before = self._witnessed(normal_form(And(tuple(conditions)))), -1
        while before < len(self._known):
            before = len(self._known)
            if not self._assume(whole):
                return False
        return True

    def _witnessed(self, formula: Formula) -> Formula:
        """With a name for each object that must exist."""
        match formula:
            case And(parts):
                return And(tuple(map(self._witnessed, parts)))
            case Exists(variables, body):
                names = {}
                for variable in variables:
                    names[variable.name] = name = f"{_WITNESS}{len(self._witnesses)}"
                    self._witnesses[name] = variable.types
                return self._witnessed(bind(body, names))
        return formula

    def _assume(self, formula: Formula) -> bool:
        if self._is_false(formula):
            return False
        match formula:
            case (Atom() as atom) | Not(Atom() as atom):
                self._known[atom] = atom is formula
            case And() | Forall():
                return all(map(self._assume, self._cases(formula)))
            case Or(parts):
                left = [part for part in parts if not self._is_false(part)]
                return len(left) > 1 or self._assume(left[0])
        return True

    def _is_false(self, formula: Formula) -> bool:
        checkpoint()
        match formula:
            case (Atom() as atom) | Not(Atom() as atom):
                if atom.predicate == "=" and self._witnesses.keys().isdisjoint(atom.args):
                    return (atom.args[0] == atom.args[1]) != (atom is formula)
                return self._known.get(atom) is (atom is not formula)
            case And() | Forall():
                return any(map(self._is_false, self._cases(formula)))
            case Or(parts):
                return all(map(self._is_false, parts))
        return False

    def _cases(self, formula: And | Forall) -> Iterator[Formula]:
        if isinstance(formula, And):
            return iter(formula.parts)
        names = [variable.name for variable in formula.variables]
        rows = product(*(self._objects_of(variable.types) for variable in formula.variables))
        return (bind(formula.body, dict(zip(names, row, strict=True))) for row in rows)

    def _objects_of(self, types: tuple[str, ...]) -> list[str]:
        witnesses = (name for name, own in self._witnesses.items() if set(own) <= set(types))
        return [*self._problem.objects_of(types), *witnesses]
