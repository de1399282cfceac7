"""A proof that a problem with time has no plan, however its steps overlap."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from nsplan.analysis.schedules.relaxed_times import takes_time
from nsplan.pddl import Action, Atom, Effect, Formula, Not, Problem
from nsplan.pddl.model.formulas import conjunction, conjuncts, required_atoms
from nsplan.pddl.model.frozen import FrozenDict
from nsplan.result import Result, Status
from nsplan.rewriting.rewrite import Rewrite


def without_deletes(problem: Problem) -> Rewrite:
    """With no deletes, numbers, clock or constraints. It gains plans, so only a proof carries back."""
    domain = problem.domain
    changing = domain.fluents | {literal.atom.predicate for literal in problem.timed_literals}

    def needed(condition: Formula) -> Formula:
        """The facts that it asks for, and the unchanging ones that it denies, such as the marks of a ban."""
        facts = [atom for atom in required_atoms(condition) if atom.predicate not in domain.derived]
        denied = (part.part for part in conjuncts(condition) if isinstance(part, Not))
        fixed = [Not(atom) for atom in denied if isinstance(atom, Atom) and atom.predicate not in changing]
        return conjunction([*facts, *fixed])

    actions = {}
    for number, action in enumerate(_instants(problem)):
        effects = tuple(Effect(e.adds, (), needed(e.condition), e.variables) for e in action.effects)
        actions[f"a{number}"] = Action(f"a{number}", action.parameters, needed(action.precondition), effects)
    relaxed = replace(domain, actions=FrozenDict(actions), durative_actions=FrozenDict(), strata=())
    timed = {literal.atom for literal in problem.timed_literals if literal.value is True}
    plain = Problem(problem.name, relaxed, problem.objects, problem.init | timed, needed(problem.goal))
    return Rewrite(problem, plain, _proof_alone)


def _proof_alone(result: Result) -> Result:
    if result.status == Status.UNSOLVABLE:
        return Result(Status.UNSOLVABLE, message="the goal is out of reach even if nothing is ever deleted")
    return Result(Status.GAVE_UP, message="the goal may be in reach")


def _instants(problem: Problem) -> Iterator[Action]:
    domain = problem.domain
    for name, action in domain.actions.items():
        if (durative := domain.durative_actions.get(name)) is None:
            yield action
            continue
        conditions = [durative.start.precondition, durative.end.precondition]
        if takes_time(problem, durative):
            conditions.append(durative.invariant)
        # Every step that starts must end, so its start needs whatever no action could bring about later.
        static = [a for c in conditions for a in required_atoms(c) if a.predicate not in domain.fluents]
        start = conjunction([durative.start.precondition, *static])
        yield Action(name, durative.parameters, start, durative.start.effects)
        yield Action(name, durative.parameters, conjunction(conditions), durative.end.effects)
