"""The default planner for problems with time or numbers. It finds a plan, and then minds the metric."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from nsplan.budget import Budget, OutOfTime
from nsplan.pddl import Feature, Problem, TimedPlan
from nsplan.planners.improve.metric import Optimizer
from nsplan.result import Result, Status

# Up to this many ground actions, the search for the best plan comes first, as it often ends the matter.
_TINY = 300
# Efforts, of which a million take about a second. The last is for replanning, and where no metric is stated.
_FIRST_EFFORT, _EFFORT, _QUICK_EFFORT = 15_000, 250_000, 40_000
_MOST_ACTIONS, _QUICK_ACTIONS = 3000, 600
# Improving takes at most this share of the time that is left. Kairos joins in for at most these seconds.
_IMPROVING_SHARE, _RIVAL_SECONDS = 0.2, 0.3
_LONGEST_CHECKED = 150


def solve_beyond_classical(problem: Problem, budget: Budget, race: bool, is_thorough: bool) -> Result:
    has_metric, is_timed = bool(problem.metric or problem.minimize_cost), Feature.TIME in problem.features
    is_keen = is_thorough and has_metric
    optimizer = Optimizer(problem, _MOST_ACTIONS if is_keen else _QUICK_ACTIONS)
    result = Result(Status.GAVE_UP)
    if not is_timed and optimizer.is_within(_TINY):
        result = optimizer.better(result, _FIRST_EFFORT, budget, "search")
    if not result.solved:
        # Loaded late, so that a tiny task does not pay for it.
        from nsplan.planners.combining.first_plan import first_plan

        result = first_plan(problem, budget, race, is_thorough)
    if not result.solved or result.is_optimal:
        return result
    share = budget.share(budget.remaining * _IMPROVING_SHARE)
    if is_timed and is_thorough and _is_shortest(problem, result, share):
        return replace(result, is_optimal=True)
    if is_timed and not has_metric:
        return result
    if race and is_keen and not is_timed:
        from nsplan.planners.improve.beyond_classical import beside_kairos

        better = beside_kairos(problem, problem, optimizer, result, (_EFFORT, _RIVAL_SECONDS), share)
    else:
        better = optimizer.better(result, _EFFORT if is_keen else _QUICK_EFFORT, share)
    if better.plan != result.plan:
        budget.journal.note("improve", "a better plan was found")
    if optimizer.is_endless:
        budget.journal.note("improve", "no plan is the best: repeating some steps gains for ever")
    return better


def _is_shortest(problem: Problem, result: Result, budget: Budget) -> bool:
    from nsplan.analysis.schedules.relaxed_times import is_shortest

    with suppress(OutOfTime):
        if isinstance(result.plan, TimedPlan) and len(result.plan) <= _LONGEST_CHECKED:
            return is_shortest(problem, result.plan, budget)
    return False
