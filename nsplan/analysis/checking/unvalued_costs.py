"""Finds the steps that cannot be taken because the problem gives their cost no value."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterator, Mapping

from nsplan.analysis.checking.symptoms import Symptom, listed
from nsplan.analysis.structure.reachability import reach
from nsplan.budget import Budget, OutOfTime
from nsplan.pddl import Atom, Problem, Step
from nsplan.pddl.model.formulas import required_atoms
from nsplan.pddl.state.database import Row

_MAX_SHOWN = 4


def unvalued_costs(
    problem: Problem, steps: Mapping[object, Collection[Row]], limit: int, budget: Budget
) -> Iterator[Symptom]:
    """An error if the goal needs one of these reachable steps that has no cost; otherwise a warning."""
    users = _users(problem, steps, budget)
    if not users:
        return

    def lost_with(valued: list[Atom]) -> list[Atom]:
        barred = {step for term in users.keys() - valued for step in users[term]}
        reachable, _ = reach(problem, limit, budget, barred)
        return [atom for atom in required_atoms(problem.goal) if atom not in reachable]

    def described(terms: list[Atom]) -> str:
        text = f"{users[terms[0]][0]} costs {terms[0]}, which has no value in the initial state"
        if all(term.predicate != terms[0].predicate for term in problem.values):
            return f"{text}; '{terms[0].predicate}' has no value at all"
        others = ["more"] if len(terms) > _MAX_SHOWN else []
        return f"{text}; the same goes for {listed([*terms[1:_MAX_SHOWN], *others])}" if terms[1:] else text

    lost = lost_with([])
    if not lost:
        # Nobody gives the distance from a place to itself.
        if terms := [term for term in users if len(set(term.args)) == len(term.args)]:
            reason = f"a step can never be taken: {described(terms)}"
            yield Symptom("warning", "missing-cost", reason, ":init", atoms=tuple(terms[:_MAX_SHOWN]))
        return
    # Drop ever smaller runs of the terms while the goal stays in reach: what is left is needed.
    needed, size = list(users), len(users)
    with contextlib.suppress(OutOfTime):
        while size > 1:
            size //= 2
            for start in reversed(range(0, len(needed), size)):
                if not lost_with(fewer := needed[:start] + needed[start + size :]):
                    needed = fewer
    reason = f"the goal {lost[0]} cannot be reached: {described(needed)}"
    yield Symptom("error", "missing-cost", reason, ":goal", lost[0], (lost[0], *needed[:_MAX_SHOWN]))


def _users(
    problem: Problem, steps: Mapping[object, Collection[Row]], budget: Budget
) -> dict[Atom, list[Step]]:
    """Each cost term without a value, and the steps that cost it."""
    found: dict[Atom, list[Step]] = {}
    for name, action in problem.domain.actions.items():
        variables = [parameter.name for parameter in action.parameters]
        for cost in (cost for cost in action.costs if isinstance(cost, Atom)):
            budget.check()
            for row in steps[name]:
                if (term := cost.bind(dict(zip(variables, row, strict=True)))) not in problem.values:
                    found.setdefault(term, []).append(Step(name, row))
    return found
