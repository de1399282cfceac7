"""Compiles the rules of derived predicates, so that each round of deriving looks only at what is new."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from nsplan.pddl.formulas import (
    And,
    Atom,
    Exists,
    Formula,
    Parameter,
    bind,
    conjuncts,
    disjuncts,
    literals,
    normal_form,
    required_atoms,
)
from nsplan.pddl.values import Domain, Rule


class Clause(NamedTuple):
    """One alternative of a rule. `triggers` are its recursive atoms; None if some are not required."""

    head: Atom
    variables: tuple[Parameter, ...]
    body: Formula
    triggers: tuple[Atom, ...] | None


def clauses_by_stratum(domain: Domain) -> list[list[Clause]]:
    if Clause not in domain.memo:
        domain.memo[Clause] = [list(_clauses(stratum)) for stratum in domain.strata]
    strata: list[list[Clause]] = domain.memo[Clause]
    return strata


def _clauses(stratum: tuple[Rule, ...]) -> Iterator[Clause]:
    own = {rule.predicate for rule in stratum}
    for rule in stratum:
        head = Atom(rule.predicate, tuple(name for name, _ in rule.parameters))
        for body in disjuncts(normal_form(rule.body)):
            variables, parts = rule.parameters, list(conjuncts(body))
            # Moving each `exists` into the variables lets its atoms be joined too.
            for index, part in enumerate(parts):
                if isinstance(part, Exists):
                    names = {v.name: f"{v.name} {index}" for v in part.variables}
                    variables += tuple(Parameter(names[name], types) for name, types in part.variables)
                    parts[index] = bind(part.body, names)
            body = And(tuple(parts))
            triggers = tuple(atom for atom in required_atoms(body) if atom.predicate in own)
            uses = sum(atom.predicate in own for atom, _ in literals(body))
            yield Clause(head, variables, body, triggers if uses == len(triggers) else None)
