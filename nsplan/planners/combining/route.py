"""Chooses a planner by the problem's size."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Sequence

from nsplan.budget import Budget
from nsplan.errors import InputError
from nsplan.pddl import Problem
from nsplan.pddl.model.features import Feature
from nsplan.pddl.model.formulas import required_atoms
from nsplan.planners.protocol import (
    Planner,
    attempt,
    features_of,
    is_final,
    lacking,
    refusal,
    require_planners,
)
from nsplan.result import Result, Status


def estimate_size(problem: Problem) -> float:
    """Roughly how many ground actions the problem has, taking static preconditions as independent."""
    counts, domain = Counter(atom.predicate for atom in problem.init), problem.domain
    total = 0.0
    for action in domain.actions.values():
        sizes = {name: float(len(problem.objects_of(types))) for name, types in action.parameters}
        size = math.prod(sizes.values())
        for predicate, args in required_atoms(action.precondition):
            if size and predicate not in domain.fluents:
                size *= min(1.0, counts[predicate] / math.prod(sizes.get(arg, 1) for arg in args))
        total += size
    return total


class Route:
    """Starts with the first planner whose limit the problem's size is within, and then tries the others.

    After a failure it tries the later planners, and then the earlier ones.

    Args:
        *planners: In order, from the one for the smallest problems. Those that lack one of the
            problem's features are left out.
        size: Measures a problem.
        limits: The largest size for each planner. A limit defaults to the planner's `capacity`, which
            is 1,000,000 for `Search` and 5,000,000 for `FastDownward`, or else to no limit.
        share: Under a timeout, the part of the time left that a planner gets if others wait behind it.
    """

    def __init__(
        self,
        *planners: Planner,
        size: Callable[[Problem], float] = estimate_size,
        limits: Sequence[float] = (),
        share: float = 0.5,
    ) -> None:
        if not planners:
            raise InputError("Route takes one or more planners, as in Route(Search(), FastDownward())")
        require_planners(*planners)
        if not 0 < share <= 1:
            raise InputError(f"share must be above 0 and at most 1, not {share}")
        self.planners, self.size, self.share = planners, size, share
        self.limits = (*limits, *(getattr(p, "capacity", math.inf) for p in planners[len(limits) :]))

    @property
    def features(self) -> frozenset[Feature]:
        """What at least one of the planners supports."""
        return features_of(*self.planners)

    def solve(self, problem: Problem, budget: Budget) -> Result:
        """Try the planners in turn, until one finds a plan or proves that there is none."""
        size, last = self.size(problem), len(self.planners) - 1
        first = next((index for index, limit in enumerate(self.limits[:last]) if size <= limit), last)
        in_order = (*self.planners[first:], *reversed(self.planners[:first]))
        able = [planner for planner in in_order if not lacking(planner, problem)]
        if not able:
            raise refusal(self.planners, problem)
        *earlier, final = able
        failures = []
        for planner in earlier:
            result = attempt(planner, problem, budget.share(budget.remaining * self.share))
            if is_final(result) or not budget.remaining:
                return result
            budget.journal.note("route", f"{type(planner).__name__}: {result.message or result.status}")
            failures.append(result)
        result = attempt(final, problem, budget)
        # Running out of time or memory says more than giving up does.
        return next((r for r in (result, *failures) if r.status != Status.GAVE_UP), result)
