"""Compiles the rules of derived predicates, so that each round of deriving looks only at what is new."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from nsplan.atom import Atom
from nsplan.pddl.model.caching import per_domain
from nsplan.pddl.model.domain import Domain, Rule
from nsplan.pddl.model.formulas import (
    And,
    Exists,
    Formula,
    Or,
    Parameter,
    bind,
    literals,
    normal_form,
    required_atoms,
    terms_in,
)

_MAX_ALTERNATIVES = 32

# Further variables, and the conditions that must all hold.
_Alternative = tuple[tuple[Parameter, ...], tuple[Formula, ...]]


class AxiomClause(NamedTuple):
    """One alternative of a rule. `triggers` are its recursive atoms; None if some are not required."""

    head: Atom
    variables: tuple[Parameter, ...]
    body: Formula
    triggers: tuple[Atom, ...] | None


class StratumDependencies(NamedTuple):
    """The strata to evaluate, in order, before a predicate is read; those that it or a function outdates."""

    needs: dict[str, list[int]]
    outdates: dict[str, set[int]]


@per_domain
def dependencies(domain: Domain) -> StratumDependencies:
    found = StratumDependencies({}, {})
    inputs: dict[str, set[str]] = {}
    for number, stratum in enumerate(domain.strata):
        used = {atom.predicate for rule in stratum for atom, _ in literals(rule.body)}
        earlier = {index for name in used for index in found.needs.get(name, ())}
        used = used.union(*(inputs.get(name, ()) for name in used))
        used |= {term.predicate for rule in stratum for term in terms_in(rule.body)}
        for rule in stratum:
            found.needs[rule.predicate] = [*sorted(earlier), number]
            inputs[rule.predicate] = used
        for name in used | {rule.predicate for rule in stratum}:
            found.outdates.setdefault(name, set()).add(number)
    return found


@per_domain
def clauses_by_stratum(domain: Domain) -> list[list[AxiomClause]]:
    return [list(_clauses(stratum)) for stratum in domain.strata]


def _clauses(stratum: tuple[Rule, ...]) -> Iterator[AxiomClause]:
    own = {rule.predicate for rule in stratum}
    for rule in stratum:
        head = Atom(rule.predicate, tuple(name for name, _ in rule.parameters))
        for variables, parts in _alternatives(normal_form(rule.body), count()):
            body = And(parts)
            triggers = tuple(atom for atom in required_atoms(body) if atom.predicate in own)
            uses = sum(atom.predicate in own for atom, _ in literals(body))
            yield AxiomClause(
                head, rule.parameters + variables, body, triggers if uses == len(triggers) else None
            )


def _alternatives(formula: Formula, numbers: Iterator[int]) -> list[_Alternative]:
    """Multiplies out each `or` and moves each `exists` into the variables, so that atoms can be joined."""
    match formula:
        case Or(parts):
            return [alternative for part in parts for alternative in _alternatives(part, numbers)]
        case Exists(variables, body):
            names = {name: f"{name} {next(numbers)}" for name, _ in variables}
            renamed = tuple(Parameter(names[name], types) for name, types in variables)
            return [(renamed + inner, parts) for inner, parts in _alternatives(bind(body, names), numbers)]
        case And(parts):
            found: list[_Alternative] = [((), ())]
            for part in parts:
                options = _alternatives(part, numbers)
                if len(found) * len(options) > _MAX_ALTERNATIVES:
                    options = [((), (part,))]
                found = [(old + new, before + more) for old, before in found for new, more in options]
            return found
    return [((), (formula,))]
