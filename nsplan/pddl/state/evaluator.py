"""Evaluates conditions in one state, by joins over its facts. Nothing is grounded."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import product
from typing import NamedTuple

from nsplan.atom import Atom
from nsplan.budget import checkpoint
from nsplan.pddl.model.formulas import (
    And,
    Binding,
    Comparison,
    Exists,
    Forall,
    Formula,
    Not,
    Or,
    Parameter,
    bind,
    conjuncts,
    disjuncts,
    normal_form,
    required_atoms,
)
from nsplan.pddl.model.numeric import compares
from nsplan.pddl.model.problem import Problem
from nsplan.pddl.state.database import Facts, Query
from nsplan.pddl.state.derivation import DerivedFacts

_BINDINGS_BETWEEN_CHECKS = 64


class _Branch(NamedTuple):
    """One disjunct of a condition: a join over its required atoms, and the `rest`, tested on each row."""

    query: Query
    outer_variables: list[str]
    rest: And
    derived_predicates: list[str]


class Evaluator:
    """A state, at first the problem's initial one, and the conditions that hold in it."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.facts = Facts(problem.sorted_init)
        self.values: Mapping[Atom, float] = problem.values
        self._derived = problem.domain.derived
        self._derived_facts = DerivedFacts(problem.domain)
        self._bindings_tried = 0
        self._queries: dict[tuple[tuple[Parameter, ...], Formula], list[_Branch]] = {}

    def state(self) -> frozenset[Atom]:
        """The facts that are true now, without the derived ones."""
        return frozenset(atom for atom in self.facts if atom.predicate not in self._derived)

    def holds(self, formula: Formula, binding: Binding | None = None) -> bool:
        """Whether the formula is true now, with its free variables replaced as `binding` says."""
        match formula:
            case Atom(predicate, args):
                if binding:
                    args = tuple([binding.get(arg, arg) for arg in args])
                if predicate == "=":
                    return args[0] == args[1]
                if predicate in self._derived:
                    self._derived_facts.refresh(predicate, self)
                return args in self.facts.tables[predicate]
            case Comparison():
                return compares(formula, self.values, binding or {})
            case Not(part):
                return not self.holds(part, binding)
            case And(parts):
                return all(self.holds(part, binding) for part in parts)
            case Or(parts):
                return any(self.holds(part, binding) for part in parts)
            case Exists(variables, body):
                return next(self.solutions(variables, body, binding or {}), None) is not None
            case Forall(variables, body):
                return next(self.solutions(variables, Not(body), binding or {}), None) is None

    def unmet(self, formula: Formula) -> list[Formula]:
        """The parts of a ground condition that are false now; of a `forall`, the false instances."""
        found: list[Formula] = []
        for part in conjuncts(formula):
            if isinstance(part, Forall):
                for binding in self.solutions(part.variables, Not(part.body), {}):
                    found += self.unmet(bind(part.body, binding))
            elif not self.holds(part):
                found.append(part)
        return found

    def solutions(
        self, variables: tuple[Parameter, ...], formula: Formula, outer: Binding
    ) -> Iterator[Binding]:
        """Each extension of `outer` to the variables that makes the formula true."""
        branches = self._branches(variables, formula)
        if len(branches) == 1:
            yield from self._solve(variables, branches[0], outer)
            return
        seen = set()
        for branch in branches:
            for binding in self._solve(variables, branch, outer):
                if (values := tuple([binding[name] for name, _ in variables])) not in seen:
                    seen.add(values)
                    yield binding

    def _solve(self, variables: tuple[Parameter, ...], branch: _Branch, outer: Binding) -> Iterator[Binding]:
        query, given, rest, derived = branch
        for predicate in derived:
            self._derived_facts.refresh(predicate, self)
        joined = [(n, query.slots[n], self.problem.objects_of(t)) for n, t in variables if n in query.slots]
        free = [variable for variable in variables if variable.name not in query.slots]
        free_names = [variable.name for variable in free]
        for row in query.rows(self.facts, [tuple([outer[name] for name in given])]):
            if all(row[slot] in allowed for _, slot, allowed in joined):
                partial = {**outer, **{name: row[slot] for name, slot, _ in joined}}
                for values in product(*(self.problem.objects_of(variable.types) for variable in free)):
                    self._bindings_tried += 1
                    if not self._bindings_tried % _BINDINGS_BETWEEN_CHECKS:
                        checkpoint()
                    binding = {**partial, **dict(zip(free_names, values, strict=True))}
                    if self.holds(rest, binding):
                        yield binding

    def _branches(self, variables: tuple[Parameter, ...], formula: Formula) -> list[_Branch]:
        """Required atoms are joined, which spares trying every combination of objects."""
        branches = self._queries.get((variables, formula))
        if branches is None:
            branches, own = [], {variable.name for variable in variables}
            for normal in disjuncts(normal_form(formula)):
                atoms = dict.fromkeys(required_atoms(normal))
                given = sorted({arg for atom in atoms for arg in atom.args if arg[0] == "?"} - own)
                rest = And(tuple(part for part in conjuncts(normal) if part not in atoms))
                derived = [atom.predicate for atom in atoms if atom.predicate in self._derived]
                branches.append(_Branch(Query(atoms, given), given, rest, derived))
            self._queries[variables, formula] = branches
        return branches
