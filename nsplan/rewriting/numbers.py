"""Two rewritings of a numeric problem: without its numbers, and with a fact for each refilled resource."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from nsplan.pddl import And, Atom, Domain, Effect, Exists, Forall, Formula, Not, Or, Problem, validate
from nsplan.pddl.model.actions import Action
from nsplan.pddl.model.caching import per_domain
from nsplan.pddl.model.formulas import TRUE, Comparison, comparisons, conjuncts, normal_form, terms, terms_in
from nsplan.pddl.model.frozen import FrozenDict
from nsplan.result import Result, Status
from nsplan.rewriting.editor import Editor
from nsplan.rewriting.rewrite import Rewrite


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


def without_numbers(problem: Problem) -> Rewrite:
    """Every comparison comes out as it wishes. A plan carries back only if it is valid with the numbers."""

    def checked(result: Result) -> Result:
        if result.plan is None or (verdict := validate(problem, result.plan)):
            return result
        return Result(Status.GAVE_UP, message=f"with its numbers, the plan is {verdict}")

    return Rewrite(
        problem, replace(problem, domain=_relaxed_domain(problem.domain), goal=relaxed(problem.goal)), checked
    )


@per_domain
def _relaxed_domain(domain: Domain) -> Domain:
    def plain(action: Action) -> Action:
        effects = (replace(e, condition=relaxed(e.condition), assignments=()) for e in action.effects)
        kept = tuple(effect for effect in effects if effect.adds or effect.deletes)
        return replace(action, precondition=relaxed(action.precondition), effects=kept)

    return replace(
        domain,
        actions=FrozenDict({name: plain(action) for name, action in domain.actions.items()}),
        strata=tuple(tuple(replace(r, body=relaxed(r.body)) for r in stratum) for stratum in domain.strata),
    )


def with_refill_facts(problem: Problem) -> tuple[Rewrite, dict[str, str]]:
    """The problem with a predicate for each resource, and those predicates by function.

    A resource is a function that one action needs and uses up, and another refills. Its fact is true from
    a refill to the next use, which makes "go and refill" an ordinary goal. Plans carry over both ways.
    """
    domain = problem.domain
    used = {name for action in domain.actions.values() for name in _used_up(action)}
    refilled = {c.term.predicate for e in domain.effects for c in e.assignments if c.operator != "decrease"}
    editor = Editor(problem)
    names = {
        name: editor.declare("refilled", domain.functions[name]).predicate for name in sorted(used & refilled)
    }

    def marks(effect: Effect) -> Iterator[Effect]:
        yield effect
        for operator, (function, args), _ in effect.assignments:
            if function in names:
                facts = (Atom(names[function], args),)
                adds, deletes = ((), facts) if operator == "decrease" else (facts, ())
                yield Effect(adds, deletes, effect.condition, effect.variables)

    def marked(action: Action) -> Action:
        return replace(action, effects=tuple(mark for effect in action.effects for mark in marks(effect)))

    for name in domain.actions:
        editor.change(name, marked, marked)
    return Rewrite(problem, editor.problem()), names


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
