"""The improvement that the default planner always makes. Its effort is counted, so it is repeatable."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import replace
from itertools import compress

from nsplan.budget import Budget, OutOfTime
from nsplan.pddl import Plan, Problem
from nsplan.planners.combining.route import estimate_size
from nsplan.planners.costs import objective
from nsplan.planners.decompose.shorten import needed_steps
from nsplan.planners.improve.results import with_plan
from nsplan.planners.improve.tours.rerouting import rerouted
from nsplan.planners.improve.windows import Improver, SearchLimits
from nsplan.result import Result

# In edges of search, of which a million take about half a second.
_EFFORT = 160_000
_NEAR_THE_PLAN = SearchLimits(actions=1500, edges=100_000)
_EVERYWHERE = SearchLimits(actions=600, edges=30_000, detours=True)
_WINDOW = SearchLimits(actions=600, edges=8_000)
_WINDOW_STEPS = 14
# For each sweep. The next is made only after a gain.
_STRAIGHTENING_EFFORTS, _NARROW_STEPS = (100_000, 300_000, 200_000), 16
_NARROW = SearchLimits(actions=3000, edges=20_000)
_SHORTEST_WITH_A_DETOUR = 3
# Search seldom reaches the end of a longer plan.
_WHOLE_STEPS = 45
# The fixed effort of the windows would reach only a small part of a longer plan.
_LONGEST_IN_WINDOWS = 200
# An action with this many parameters can be so hard to ground that a window needs a deadline.
_MANY_PARAMETERS = 8
# For saving travel, in about microseconds: in all, and until the first gain.
_TRAVEL_WORK, _TRAVEL_PATIENCE = 500_000, 15_000


def polished(problem: Problem, result: Result, budget: Budget) -> Result:
    """The result for a classical problem, with a cheaper plan if one is quickly found."""
    plan = result.plan or Plan()
    if problem.constraints and len(plan) > _LONGEST_IN_WINDOWS:
        return result  # Only the windows see through the monitors of rules.
    plain = without_constraints(problem)
    improver = Improver(plain, plan, _EFFORT, budget)
    with suppress(OutOfTime, MemoryError), budget.enforced():
        if not result.subgoals:  # Decomposition has dropped its needless steps itself.
            improver.steps = list(compress(plan, needed_steps(plain, plan, budget)))
        improver.steps = rerouted(plain, improver.steps, _TRAVEL_WORK, _TRAVEL_PATIENCE)
        is_wide = any(len(action.parameters) >= _MANY_PARAMETERS for action in plain.domain.actions.values())
        if len(improver.steps) > _WINDOW_STEPS and (
            budget.remaining < math.inf if is_wide else not result.subgoals
        ):
            _straighten(improver)
        if len(plan) <= _LONGEST_IN_WINDOWS and not is_wide:
            _search_again(improver, estimate_size(problem), is_whole=not result.subgoals)
    before, after = objective(problem, plan), objective(problem, improver.steps)
    if after < before:
        budget.journal.note("improve", f"from {before:g} to {after:g}")
        result = with_plan(result, Plan(improver.steps), "improve")
    return replace(result, is_optimal=improver.is_optimal or not after)


def _straighten(improver: Improver) -> None:
    """A greedy search wanders. Windows with only their own objects are cheap, and cut that out."""
    effort = improver.effort
    for allowed in _STRAIGHTENING_EFFORTS:
        before, improver.effort = list(improver.steps), allowed
        improver.sweep(_NARROW_STEPS, 0, _NARROW)
        if improver.steps == before:
            break
    improver.effort = effort


def _search_again(improver: Improver, size: float, is_whole: bool) -> None:
    is_small = len(improver.steps) <= _WHOLE_STEPS and size <= _NEAR_THE_PLAN.actions
    if not (is_small and improver.solve_whole(_NEAR_THE_PLAN)):
        improver.sweep(_WINDOW_STEPS, 1, _WINDOW)
        if _SHORTEST_WITH_A_DETOUR <= len(improver.steps) <= _WINDOW_STEPS:
            # In clutter even a short plan's neighbourhood is too large, but its own objects are few.
            improver.sweep(_WINDOW_STEPS, 0, _WINDOW)
    elif size <= _EVERYWHERE.actions and is_whole:
        # The rival won before our own optimal search had ended, which may be only a matter of load.
        improver.solve_whole(_EVERYWHERE)


def without_constraints(problem: Problem) -> Problem:
    if not problem.constraints:
        return problem
    from nsplan.rewriting.rules import without_rules

    return without_rules(problem).problem
