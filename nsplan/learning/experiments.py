"""Which step to try next, and how to get to where it can be tried."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from nsplan.budget import Budget
from nsplan.learning.edits import Edit, edited, effect_literals, lifted_atoms, negation
from nsplan.learning.hypotheses import successes
from nsplan.learning.trials import Trial
from nsplan.pddl import And, Domain, Formula, Not, Plan, Problem
from nsplan.pddl.model.formulas import conjuncts
from nsplan.planners import Search
from nsplan.result import Status
from nsplan.rewriting.forcing import ending_with

# Many experiments cannot be set up, so each gets a few hundredths of a second.
_SEARCH = Search(effort=20_000)


class Experiment(NamedTuple):
    """Try the action in a state in which the condition holds."""

    action: str
    condition: Formula


def set_up(experiment: Experiment, problem: Problem) -> Plan | None:
    """A plan that ends with the step to try."""
    rewrite = ending_with(problem, *experiment)
    return rewrite.back(_SEARCH.solve(rewrite.problem, Budget())).plan


def telling_apart(domain: Domain, group: Sequence[Edit]) -> Iterator[Experiment]:
    """Steps for which the first suspect holds and a rival does not, so that either result clears one."""
    first, *rivals = group
    needs = (*conjuncts(domain.actions[first.action].precondition), first.literal)
    for rival in rivals:
        yield Experiment(first.action, And((*needs, negation(rival.literal))))


def loosening(problem: Problem, trials: Sequence[Trial]) -> Iterator[Experiment]:
    """For a problem with no plan: tests of each precondition and effect that may stand in the way."""
    domain = problem.domain
    for action in domain.actions.values():
        if not successes(action, trials):
            yield Experiment(action.name, action.precondition)
    undecided = []
    for edit, experiment in _relaxations(domain, trials):
        status = _SEARCH.solve(replace(problem, domain=edited(domain, [edit])), Budget()).status
        if status == Status.SOLVED:
            yield experiment
        elif status != Status.UNSOLVABLE:
            undecided.append(experiment)
    yield from undecided


def _relaxations(domain: Domain, trials: Sequence[Trial]) -> Iterator[tuple[Edit, Experiment]]:
    """Each single edit that the trials leave open, with the experiment that would show it."""
    for name, action in domain.actions.items():
        needs = conjuncts(action.precondition)
        for need in needs:
            condition = And(tuple(negation(need) if part == need else part for part in needs))
            if not any(trial.step.name == name and trial.held(condition) for trial in trials):
                yield Edit("remove", "precondition", name, need), Experiment(name, condition)
    for name, action in domain.actions.items():
        worked, effects = successes(action, trials), effect_literals(action)
        atoms = lifted_atoms(domain, action)
        for literal in dict.fromkeys([*effects, *atoms, *map(Not, atoms)]):
            # An effect shows only where it does not hold already.
            if worked and all(trial.held(literal) for trial in worked):
                edit = Edit("remove" if literal in effects else "add", "effect", name, literal)
                if literal not in conjuncts(action.precondition):
                    yield edit, Experiment(name, And((action.precondition, negation(literal))))
