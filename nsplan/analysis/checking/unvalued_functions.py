"""Finds the numbers that a problem needs, but gives no value."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

from nsplan.analysis.checking.symptoms import Symptom
from nsplan.budget import Budget
from nsplan.pddl import Atom, Domain, Problem, Step
from nsplan.pddl.model.formulas import DURATION, Comparison, conjuncts, terms, terms_in
from nsplan.pddl.state.database import Row

_KIND = "missing-value"


def unvalued_in_goal(problem: Problem) -> Iterator[Symptom]:
    later = settable(problem)
    for part in conjuncts(problem.goal):
        for term in terms_in(part) if isinstance(part, Comparison) else ():
            if term not in problem.values and term.predicate not in later:
                reason = f"the goal {part} cannot be reached: {term} has no value in the initial state"
                yield Symptom("error", _KIND, reason, ":goal", term, (term,))


def unvalued_in_steps(
    problem: Problem, steps: Mapping[object, Collection[Row]], budget: Budget
) -> Iterator[Symptom]:
    """For each function, one of these reachable steps that lacks its value.

    A table with several arguments may well have gaps, as distances do between places that are not linked.
    """
    passed, valued = settable(problem), {term.predicate for term in problem.values}
    for name, action in problem.domain.actions.items():
        variables = [parameter.name for parameter in action.parameters]
        for needed in dict.fromkeys(needed_terms(problem.domain, name)):
            if needed.predicate in passed or (len(needed.args) > 1 and needed.predicate in valued):
                continue
            budget.check()
            for row in steps[name]:
                if (term := needed.bind(dict(zip(variables, row, strict=True)))) not in problem.values:
                    passed.add(term.predicate)
                    reason = f"{Step(name, row)} needs {term}, which has no value in the initial state"
                    yield Symptom("warning", _KIND, reason, ":init", atoms=(term,))
                    break


def settable(problem: Problem) -> set[str]:
    """The functions that may get their first value later."""
    changes = [change for effect in problem.domain.effects for change in effect.assignments]
    assigned = {change.term.predicate for change in changes if change.operator == "assign"}
    return assigned | {literal.atom.predicate for literal in problem.timed_literals}


def needed_terms(domain: Domain, name: str) -> Iterator[Atom]:
    """The terms without which the action cannot be taken."""
    action, durative = domain.actions[name], domain.durative_actions.get(name)
    for part in (*conjuncts(action.precondition), *(durative.duration if durative else ())):
        if isinstance(part, Comparison):
            yield from (term for term in terms_in(part) if term != DURATION)
    for change in (change for effect in action.effects if effect.is_plain for change in effect.assignments):
        yield change.term
        yield from terms(change.amount)
