"""The improvement that the default planner always makes. Its effort is counted, so it is repeatable."""

from __future__ import annotations

from contextlib import suppress

from nsplan.budget import Budget, OutOfTime
from nsplan.pddl import Plan, Problem
from nsplan.planners.combining.route import estimate_size
from nsplan.planners.costs import objective
from nsplan.planners.improve.results import with_plan
from nsplan.planners.improve.windows import Improver, SearchLimits
from nsplan.result import Result

# In edges of search, of which a million take about half a second.
_EFFORT = 160_000
_NEAR_THE_PLAN = SearchLimits(actions=1500, edges=100_000)
_EVERYWHERE = SearchLimits(actions=600, edges=30_000, detours=True)
_WINDOW = SearchLimits(actions=600, edges=8_000)
_WINDOW_STEPS = 14
_SHORTEST_WITH_A_DETOUR = 3
# Search seldom reaches the end of a longer plan.
_WHOLE_STEPS = 45


def polished(problem: Problem, result: Result, budget: Budget) -> Result:
    """The result for a classical problem, with a cheaper plan if one is quickly found."""
    plan = result.plan or Plan()
    improver = Improver(without_constraints(problem), plan, _EFFORT, budget)
    with suppress(OutOfTime), budget.enforced():
        size = estimate_size(problem)
        is_small = len(plan) <= _WHOLE_STEPS and size <= _NEAR_THE_PLAN.actions
        if not (is_small and improver.solve_whole(_NEAR_THE_PLAN)):
            improver.sweep(_WINDOW_STEPS, 1, _WINDOW)
            if _SHORTEST_WITH_A_DETOUR <= len(improver.steps) <= _WINDOW_STEPS:
                # In clutter even a short plan's neighbourhood is too large, but its own objects are few.
                improver.sweep(_WINDOW_STEPS, 0, _WINDOW)
        elif size <= _EVERYWHERE.actions and not result.subgoals:
            # The rival won before our own optimal search had ended, which may be only a matter of load.
            improver.solve_whole(_EVERYWHERE)
    before, after = objective(problem, plan), objective(problem, improver.steps)
    if after >= before:
        return result
    budget.journal.note("improve", f"from {before:g} to {after:g}")
    return with_plan(result, Plan(improver.steps), "improve")


def without_constraints(problem: Problem) -> Problem:
    if not problem.constraints:
        return problem
    from nsplan.rewriting.rules import without_rules

    return without_rules(problem).problem
