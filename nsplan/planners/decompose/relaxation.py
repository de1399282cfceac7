"""Two rewritings of a numeric problem: without its numbers, and with a fact for each refilled resource."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from nsplan.pddl import And, Atom, Domain, Effect, Exists, Forall, Formula, Not, Or, Problem
from nsplan.pddl.model.actions import Action
from nsplan.pddl.model.formulas import TRUE, Comparison, comparisons, conjuncts, normal_form, terms, terms_in
from nsplan.pddl.model.frozen import FrozenDict


def relaxed(formula: Formula) -> Formula:
    """The condition with every comparison taken to come out as it wishes."""
    if not any(comparisons(formula)):
        return formula
    match normal := normal_form(formula):
        case And(parts):
            return And(tuple(part for part in map(relaxed, parts) if part != TRUE))
        case Or(parts):
            return Or(tuple(map(relaxed, parts)))
        case Exists(variables, body) | Forall(variables, body):
            return type(normal)(variables, relaxed(body))
    return TRUE


def relaxed_domain(domain: Domain) -> Domain:
    def without_numbers(action: Action) -> Action:
        effects = (replace(e, condition=relaxed(e.condition), assignments=()) for e in action.effects)
        kept = tuple(effect for effect in effects if effect.adds or effect.deletes)
        return replace(action, precondition=relaxed(action.precondition), effects=kept)

    return replace(
        domain,
        actions=FrozenDict({name: without_numbers(action) for name, action in domain.actions.items()}),
        strata=tuple(tuple(replace(r, body=relaxed(r.body)) for r in stratum) for stratum in domain.strata),
    )


def with_refill_facts(problem: Problem) -> tuple[Problem, dict[str, str]]:
    """The problem with a predicate for each resource, and those predicates by function.

    A resource is a function that one action needs and uses up, and another refills. Its fact is true from
    a refill to the next use, which makes "go and refill" an ordinary goal. Plans carry over both ways.
    """
    domain = problem.domain
    used = {name for action in domain.actions.values() for name in _used_up(action)}
    refilled = {c.term.predicate for e in domain.effects for c in e.assignments if c.operator != "decrease"}
    taken = {name.lower() for name in (*domain.predicates, *domain.functions, *domain.types)}
    names = {}
    for function in sorted(used & refilled):
        name = f"refilled-{function}"
        while name.lower() in taken:
            name += "-x"
        taken.add(name.lower())
        names[function] = name

    def marks(effect: Effect) -> Iterator[Effect]:
        yield effect
        for operator, (function, args), _ in effect.assignments:
            if function in names:
                facts = (Atom(names[function], args),)
                adds, deletes = ((), facts) if operator == "decrease" else (facts, ())
                yield Effect(adds, deletes, effect.condition, effect.variables)

    actions = {
        name: replace(action, effects=tuple(mark for effect in action.effects for mark in marks(effect)))
        for name, action in domain.actions.items()
    }
    predicates = {**domain.predicates, **{name: domain.functions[f] for f, name in names.items()}}
    marked = replace(domain, actions=FrozenDict(actions), predicates=FrozenDict(predicates))
    return replace(problem, domain=marked), names


def _used_up(action: Action) -> set[str]:
    """The functions that the action decreases, and of which it needs enough."""
    needed: set[Atom] = set()
    for part in conjuncts(normal_form(action.precondition)):
        if isinstance(part, Comparison) and part.operator != "=":
            needed.update(terms(part.left if part.operator.startswith(">") else part.right))
        elif isinstance(part, Not):
            needed.update(terms_in(part))
    changes = (change for effect in action.effects for change in effect.assignments)
    return {term.predicate for operator, term, _ in changes if operator == "decrease" and term in needed}
