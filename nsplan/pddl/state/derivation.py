"""Keeps the facts of derived predicates up to date, lazily and by semi-naive evaluation."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Protocol

from nsplan.atom import Atom
from nsplan.pddl.model.domain import Domain
from nsplan.pddl.model.formulas import Binding, Formula, Parameter
from nsplan.pddl.model.problem import Problem
from nsplan.pddl.state.clauses import AxiomClause, clauses_by_stratum, dependencies
from nsplan.pddl.state.database import Facts


class _Queryable(Protocol):
    """What deriving needs of an `Evaluator`."""

    problem: Problem
    facts: Facts

    def solutions(
        self, variables: tuple[Parameter, ...], formula: Formula, outer: Binding
    ) -> Iterator[Binding]: ...


class DerivedFacts:
    """Knows which strata of one state are stale, and derives them again when they are read."""

    def __init__(self, domain: Domain) -> None:
        self._needs, self._outdates = dependencies(domain)
        self._stale = set(range(len(domain.strata)))

    def outdate(self, name: str) -> None:
        """Note that a fact of this predicate, or a value of this function, has changed."""
        self._stale.update(self._outdates.get(name, ()))

    def outdate_all(self) -> None:
        self._stale.update(number for numbers in self._needs.values() for number in numbers)

    def refresh(self, predicate: str, state: _Queryable) -> None:
        """Bring one derived predicate up to date, and those that it rests on."""
        needs = self._needs[predicate]
        if needs[-1] in self._stale:
            for number in needs:
                if number in self._stale:
                    self._evaluate(number, state)

    def _evaluate(self, number: int, state: _Queryable) -> None:
        domain, facts = state.problem.domain, state.facts
        stratum = clauses_by_stratum(domain)[number]
        self._stale.remove(number)
        try:
            for rule in domain.strata[number]:
                facts.clear(rule.predicate)
            found = [atom for clause in stratum for atom in _consequences(state, clause)]
            while fresh := [atom for atom in found if facts.add(*atom)]:
                found = [atom for clause in stratum for atom in _consequences(state, clause, fresh)]
        except BaseException:
            self._stale.add(number)  # A half-derived state must not pass for a whole one.
            raise


def _consequences(state: _Queryable, clause: AxiomClause, fresh: list[Atom] | None = None) -> Iterator[Atom]:
    """What the clause derives; with `fresh`, only what those new facts may have made derivable."""
    if fresh is None or clause.triggers is None:
        bindings = state.solutions(clause.variables, clause.body, {})
    else:
        bindings = (
            binding
            for trigger in clause.triggers
            for atom in fresh
            for binding in _through(state, clause, trigger, atom)
        )
    return map(clause.head.bind, bindings)


def _through(state: _Queryable, clause: AxiomClause, trigger: Atom, atom: Atom) -> Iterator[Binding]:
    if trigger.predicate != atom.predicate:
        return
    values = dict(zip(trigger.args, atom.args, strict=True))
    known = [(name, types) for name, types in clause.variables if name in values]
    if all(values[name] in state.problem.objects_of(types) for name, types in known):
        others = tuple(variable for variable in clause.variables if variable.name not in values)
        yield from state.solutions(others, clause.body, {name: values[name] for name, _ in known})
