"""The planners that search by width: on successors that come from joins, or from a list of steps."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace

from nsplan.analysis.structure.reachability import TooLarge
from nsplan.budget import Budget, OutOfTime
from nsplan.pddl import Plan, Problem
from nsplan.pddl.model.formulas import literals
from nsplan.pddl.model.frozen import FrozenDict
from nsplan.planners.lifted.listed import ListedStateSpace
from nsplan.planners.lifted.space import LiftedStateSpace
from nsplan.planners.lifted.width import EffortMeter, Exhausted, width_search
from nsplan.planners.protocol import lacking, refusal
from nsplan.result import Result, Status, solved_by

_LIFTED_MB = 1000
# `Width` runs beside other searches.
_WIDTH_MB = 500
# About a second of listing. Large joins may take far longer, and find few steps.
_MAX_LISTED, _LISTING_SECONDS = 250_000, 3


@dataclass(frozen=True)
class Lifted:
    """Searches without grounding, for tasks whose ground actions are too many to list. It ignores costs.

    It is weak where one goal takes many steps. It gives up at a join of 2,000,000 rows, or at a gigabyte of
    states.

    Attributes:
        effort: It gives up after this many joined rows and changed facts. A million is about a second.
            The count does not depend on the clock, so plans are repeatable.
    """

    _: KW_ONLY
    effort: float = math.inf

    def solve(self, problem: Problem, budget: Budget) -> Result:
        """Run best-first width search on the problem, within the budget."""
        if lacking(self, problem):
            raise refusal([self], problem)
        problem, spend = _without_idle_actions(problem), EffortMeter(self.effort, budget).spend
        return _result(
            "lifted", lambda: width_search(LiftedStateSpace(problem, spend), _LIFTED_MB, is_complete=True)
        )


@dataclass(frozen=True)
class Width:
    """Follows relaxed plans through the states that show something new. It soon succeeds, if at all.

    It pays for no estimate in each state, and so crosses plateaus on which a heuristic search stays.
    Where the steps are too many to list, it searches as `Lifted` does, with twice the `effort`.
    Otherwise a second try, with half the effort, judges progress another way: each suits other tasks.
    """

    effort: float = math.inf

    def solve(self, problem: Problem, budget: Budget) -> Result:
        return _result("width", lambda: self._search(_without_idle_actions(problem), budget))

    def _search(self, problem: Problem, budget: Budget) -> Plan | None:
        meter = EffortMeter(self.effort, budget)
        if (space := _listed(problem, meter, budget)) is None:
            meter.renew(2 * self.effort)
            return width_search(LiftedStateSpace(problem, meter.spend), _WIDTH_MB, is_complete=True)
        with contextlib.suppress(Exhausted):
            return width_search(space, _WIDTH_MB, is_complete=False)
        meter.renew(self.effort / 2)
        return width_search(space, _WIDTH_MB, is_complete=False, remembers=True)


def _listed(problem: Problem, meter: EffortMeter, budget: Budget) -> ListedStateSpace | None:
    try:
        with (listing := budget.share(_LISTING_SECONDS)).enforced():
            return ListedStateSpace(problem, meter.spend, _MAX_LISTED, listing)
    except (TooLarge, OutOfTime):
        return None


def _without_idle_actions(problem: Problem) -> Problem:
    """An action that changes only what nothing reads would make every state look novel."""
    domain = problem.domain
    read = {atom.predicate for part in (problem.goal, *domain.conditions) for atom, _ in literals(part)}
    useful = {
        name: action
        for name, action in domain.actions.items()
        if any(atom.predicate in read for e in action.effects for atom in (*e.adds, *e.deletes))
    }
    if len(useful) == len(domain.actions):
        return problem
    return replace(problem, domain=replace(domain, actions=FrozenDict(useful)))


def _result(origin: str, search: Callable[[], Plan | None]) -> Result:
    try:
        plan = search()
    except Exhausted as reason:
        return Result(Status.GAVE_UP, message=f"the {origin} search {reason}")
    if plan is None:
        return Result(Status.UNSOLVABLE, message="no reachable state satisfies the goal")
    return solved_by(origin, plan)
