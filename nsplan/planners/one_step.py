"""A temporal problem as a sequential one, in which each durative action is a single step."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, replace

from nsplan.pddl import Domain, Problem
from nsplan.pddl.model.constraints import Constraint
from nsplan.pddl.model.formulas import Expression
from nsplan.pddl.model.frozen import FrozenDict

# What is left of a constraint without its times. Those that hold for a stretch of time leave nothing.
_UNTIMED = {"within": "sometime", "always-within": "sometime-after"}


@dataclass(frozen=True, repr=False)
class OneStepDomain(Domain):
    """Has no durative actions. A planner may read `durations` to keep the later schedule short."""

    durations: Mapping[str, Expression] = field(default_factory=FrozenDict, compare=False)


def without_clock(problem: Problem) -> Problem:
    """Whatever becomes true at some time is true from the start, and no deadline is set."""
    coming = {atom for _, atom, value in problem.timed_literals if value is True}
    constraints = tuple(_untimed(problem.constraints))
    return replace(
        problem, init=problem.init | coming, timed_literals=(), constraints=constraints, metric=None
    )


def one_step(problem: Problem) -> Problem:
    """For a problem `without_clock`."""
    domain = problem.domain
    durations = {
        name: bound.right
        for name, action in domain.durative_actions.items()
        for bound in action.duration
        if bound.operator in ("=", ">=", ">")
    }
    parts = {part.name: getattr(domain, part.name) for part in fields(Domain)}
    parts.update(durative_actions=FrozenDict(), durations=FrozenDict(durations))
    return replace(problem, domain=OneStepDomain(**parts))


def _untimed(constraints: tuple[Constraint, ...]) -> Iterator[Constraint]:
    for rule in constraints:
        if not rule.times:
            yield rule
        elif rule.kind in _UNTIMED:
            yield replace(rule, kind=_UNTIMED[rule.kind], times=())
