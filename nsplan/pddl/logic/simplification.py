"""Simplifies conditions on an action's parameters, by equality, by types and by its precondition."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from collections.abc import Set as AbstractSet
from itertools import count
from typing import NamedTuple

from nsplan.atom import Atom
from nsplan.pddl.model.actions import Action
from nsplan.pddl.model.formulas import (
    FALSE,
    TRUE,
    And,
    Exists,
    Forall,
    Formula,
    Not,
    Or,
    Parameter,
    bind,
    conjuncts,
    disjuncts,
    literals,
    normal_form,
    terms_in,
)
from nsplan.pddl.model.problem import Problem

_NO_HEAD = Atom("")


class ExistentialCase(NamedTuple):
    """Holds if some values of the variables make the condition true."""

    variables: tuple[Parameter, ...]
    condition: Formula

    def also(self, *conditions: Formula, variables: tuple[Parameter, ...] = ()) -> ExistentialCase:
        return ExistentialCase((*variables, *self.variables), And((self.condition, *conditions)))


def negation(formula: Formula) -> Formula:
    return normal_form(formula, positive=False)


def any_of(cases: Iterable[ExistentialCase]) -> Formula:
    return Or(tuple(Exists(*case) if case.variables else case.condition for case in cases))


def equal(left: Sequence[str], right: Sequence[str]) -> Formula:
    return And(tuple(Atom("=", pair) for pair in zip(left, right, strict=True)))


def arguments(formula: Formula) -> set[str]:
    """The objects and variables that the formula names."""
    return {
        arg for atom in (*(atom for atom, _ in literals(formula)), *terms_in(formula)) for arg in atom.args
    }


class Simplifier:
    """For one action. Every quantified variable must come from `fresh`, so that none is ever captured."""

    def __init__(self, problem: Problem, action: Action) -> None:
        self.problem = problem
        self._types = dict(action.parameters)
        self._known = set(conjuncts(normal_form(action.precondition)))
        self._numbers = count(1)

    def fresh(self, variables: Sequence[Parameter]) -> tuple[tuple[Parameter, ...], dict[str, str]]:
        """New variables of the same types, and the renaming that leads to them."""
        renaming = {}
        for name, types in variables:
            candidates = (f"?v{number}" for number in self._numbers)
            renaming[name] = next(new for new in candidates if new not in self._types)
            self._types[renaming[name]] = types
        return tuple(Parameter(renaming[name], types) for name, types in variables), renaming

    def apart(self, formula: Formula, binding: dict[str, str]) -> Formula:
        """The formula under this binding, with fresh variables in its quantifiers."""
        match formula:
            case Not(part):
                return Not(self.apart(part, binding))
            case And(parts) | Or(parts):
                return type(formula)(tuple(self.apart(part, binding) for part in parts))
            case Exists(variables, body) | Forall(variables, body):
                variables, renaming = self.fresh(variables)
                return type(formula)(variables, self.apart(body, binding | renaming))
        return bind(formula, binding)

    def simplified(self, formula: Formula) -> Formula:
        """A formula in normal form that says the same wherever the precondition holds."""
        match formula:
            case Not(part):
                return negation(self.simplified(part))
            case And(parts):
                found = dict.fromkeys(leaf for part in parts for leaf in conjuncts(self.simplified(part)))
                if FALSE in found or any(isinstance(leaf, Not) and leaf.part in found for leaf in found):
                    return FALSE
                return next(iter(found)) if len(found) == 1 else And(tuple(found))
            case Or(parts):
                return negation(self.simplified(And(tuple(map(Not, parts)))))
            case Forall(variables, body):
                return negation(self.simplified(Exists(variables, Not(body))))
            case Exists(variables, body):
                branches = disjuncts(self.simplified(body))
                cases = (self.solved(ExistentialCase(variables, branch))[0] for branch in branches)
                found = dict.fromkeys(disjuncts(any_of(cases)))
                if TRUE in found:
                    return TRUE
                return next(iter(found)) if len(found) == 1 else Or(tuple(found))
            case Atom("=", (left, right)) if left == right:
                return TRUE
            case Atom("=", (left, right)) if self._values(left).isdisjoint(self._values(right)):
                return FALSE
        if formula in self._known:
            return TRUE
        return FALSE if Not(formula) in self._known else formula

    def solved(self, case: ExistentialCase, head: Atom = _NO_HEAD) -> tuple[ExistentialCase, Atom]:
        """Without the variables that an equality fixes or that nothing uses. `head` may use them too."""
        variables, condition = dict(case.variables), self.simplified(case.condition)
        if condition == FALSE or not all(map(self.problem.objects_of, variables.values())):
            return ExistentialCase((), FALSE), head
        for part in conjuncts(condition):
            if isinstance(part, Atom) and part.predicate == "=":
                for name, value in (part.args, part.args[::-1]):
                    if name in variables and self._values(value) <= self._values(name):
                        rest = tuple(variable for variable in case.variables if variable.name != name)
                        return self.solved(
                            ExistentialCase(rest, bind(condition, {name: value})), head.bind({name: value})
                        )
        used = arguments(And((condition, head)))
        return ExistentialCase(
            tuple(variable for variable in case.variables if variable.name in used), condition
        ), head

    def _values(self, term: str) -> AbstractSet[str]:
        return self.problem.objects_of(self._types[term]).keys() if term in self._types else {term}
