"""A quick proof that there is no plan round the facts that rules forbid. It holds with time and numbers."""

from __future__ import annotations

from nsplan.analysis.schedules.accesses import instants
from nsplan.analysis.structure.reachability import TooLarge, reach
from nsplan.budget import Budget
from nsplan.pddl import Not, Problem, Step
from nsplan.pddl.model.formulas import conjuncts, normal_form, required_atoms
from nsplan.pddl.model.steps import binding_of

_MAX_ACTIONS = 20_000


class _Offenders:
    """The steps that surely add a fact which must never hold."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        rules = [rule for rule in problem.constraints if rule.kind == "always" and not rule.variables]
        kept = [normal_form(rule.conditions[0]) for rule in rules]
        self.forbidden = {part.part for rule in kept for part in conjuncts(rule) if isinstance(part, Not)}

    def __contains__(self, step: object) -> bool:
        assert isinstance(step, Step)
        binding = binding_of(self._problem, step)
        effects = [e for instant in instants(self._problem.domain, step.name) for e in instant.effects]
        return any(atom.bind(binding) in self.forbidden for e in effects if e.is_plain for atom in e.adds)


def is_cut_off(problem: Problem, budget: Budget) -> bool:
    """Whether a fact that must hold at some time is out of reach without a forbidden one."""
    offenders = _Offenders(problem)
    if not offenders.forbidden:
        return False
    try:
        reachable, _ = reach(problem, _MAX_ACTIONS, budget, offenders)
    except TooLarge:
        return False
    due = [
        r.conditions[0] for r in problem.constraints if r.kind in ("sometime", "within") and not r.variables
    ]
    return any(atom not in reachable for part in (problem.goal, *due) for atom in required_atoms(part))
