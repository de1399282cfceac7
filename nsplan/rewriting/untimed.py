"""A problem without its clock, which remembers what the clock asked."""

from __future__ import annotations

from dataclasses import dataclass, field, fields, replace

from nsplan.analysis.schedules.urgency import Stages, instances_of, wanted_truths
from nsplan.pddl import And, Atom, Constraint, Forall, Formula, Problem
from nsplan.pddl.model.constraints import RuleKind
from nsplan.pddl.model.formulas import conjuncts


@dataclass(frozen=True, repr=False)
class UntimedProblem(Problem):
    """`timed` lets a planner choose steps that schedule well. `stages` overrules its order of the goals."""

    timed: Problem | None = field(default=None, compare=False)
    stages: Stages | None = field(default=None, compare=False)


def untimed(problem: Problem) -> UntimedProblem:
    """Every window is open from the start, and no deadline is set."""
    goals = _parts(problem, problem.goal)
    rules = tuple(
        replace(rule, kind=rule.meaning.untimed or rule.kind, times=())
        for rule in problem.constraints
        if (rule.meaning.untimed or not rule.times) and not _is_implied(problem, rule, goals)
    )
    parts = {part.name: getattr(problem, part.name) for part in fields(Problem)}
    parts.update(init=_with_windows_open(problem), timed_literals=(), constraints=rules, metric=None)
    return UntimedProblem(**parts, timed=problem)


def _with_windows_open(problem: Problem) -> frozenset[Atom]:
    """A fact that conditions only deny, such as "too late" or "closed", opens a window by being false."""
    wanted = wanted_truths(problem)
    denied = {name for name, _ in wanted if (name, True) not in wanted}
    changes = [(atom, value) for _, atom, value in problem.timed_literals]
    coming = {atom for atom, value in changes if value is True and atom.predicate not in denied}
    going = {atom for atom, value in changes if value is False and atom.predicate in denied}
    return (problem.init | coming) - going


def _is_implied(problem: Problem, rule: Constraint, goals: set[Formula]) -> bool:
    """Whether it awaits only what the goal asks for anyway."""
    return rule.meaning.is_awaited and all(
        _parts(problem, each.conditions[0]) <= goals for each in instances_of(problem, rule)
    )


def _parts(problem: Problem, condition: Formula) -> set[Formula]:
    found: set[Formula] = set(conjuncts(condition))
    if not any(rule.meaning.is_awaited for rule in problem.constraints):
        return found
    for part in [part for part in found if isinstance(part, Forall)]:
        cases = instances_of(problem, Constraint(RuleKind.SOMETIME, (part.body,), variables=part.variables))
        found.remove(part)
        found.update(conjuncts(And(tuple(case.conditions[0] for case in cases))))
    return found
