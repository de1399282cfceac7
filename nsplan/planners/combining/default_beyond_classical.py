"""The default planner for problems with time or numbers. It finds a plan, and then minds the metric."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from nsplan.budget import Budget, OutOfTime
from nsplan.pddl import Feature, Problem, TimedPlan
from nsplan.planners.improve.metric import Optimizer
from nsplan.planners.improve.share import ImprovingTime
from nsplan.result import Result, Status

# Up to this many ground actions, the search for the best plan comes first, as it often ends the matter.
_TINY = 300
# Efforts, of which a million take about a second. The last is for replanning, and where no metric is stated.
_FIRST_EFFORT, _EFFORT, _QUICK_EFFORT = 15_000, 250_000, 40_000
_MOST_ACTIONS, _QUICK_ACTIONS = 3000, 600
# For how long Kairos looks for better plans meanwhile.
_RIVAL_SECONDS = 0.3
_LONGEST_CHECKED = 150


def solve_beyond_classical(problem: Problem, budget: Budget, race: bool, is_thorough: bool) -> Result:
    has_metric, is_timed = _has_metric(problem), Feature.TIME in problem.features
    if not (is_thorough or has_metric or is_timed) and _can_refill(problem):
        # A robot that replans may have more to do afterwards. Decomposition leaves it enough to refill.
        return _first_plan(problem, budget, race, is_thorough, decomposes_first=True)
    improving = ImprovingTime(budget.remaining)
    optimizer = Optimizer(problem, _MOST_ACTIONS if is_thorough and has_metric else _QUICK_ACTIONS)
    result = Result(Status.GAVE_UP)
    if not is_timed and optimizer.is_within(_TINY):
        result = optimizer.better(result, _FIRST_EFFORT, budget, "search")
    if not result.solved:
        result = _first_plan(problem, budget, race, is_thorough, decomposes_first=False)
    if not result.solved or result.is_optimal:
        return result
    # Without the race only a timeout may cut the counted effort short, so that plans are repeatable.
    return _improved(
        problem, result, optimizer, budget.share(improving.left() if race else None), race, is_thorough
    )


def _improved(
    problem: Problem, result: Result, optimizer: Optimizer, share: Budget, race: bool, is_thorough: bool
) -> Result:
    has_metric, is_timed = _has_metric(problem), Feature.TIME in problem.features
    is_keen = is_thorough and has_metric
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
        share.journal.note("improve", "a better plan was found")
    if optimizer.is_endless:
        share.journal.note("improve", "no plan is the best: repeating some steps gains for ever")
    return better


def _has_metric(problem: Problem) -> bool:
    return bool(problem.metric or problem.minimize_cost)


def _can_refill(problem: Problem) -> bool:
    from nsplan.rewriting.numbers import with_refill_facts

    return bool(with_refill_facts(problem)[1])


def _first_plan(
    problem: Problem, budget: Budget, race: bool, is_thorough: bool, decomposes_first: bool
) -> Result:
    # Loaded late, so that a tiny task does not pay for it.
    from nsplan.planners.combining.first_plan import first_plan

    return first_plan(problem, budget, race, is_thorough, decomposes_first)


def _is_shortest(problem: Problem, result: Result, budget: Budget) -> bool:
    from nsplan.analysis.schedules.relaxed_times import is_shortest

    with suppress(OutOfTime):
        if isinstance(result.plan, TimedPlan) and len(result.plan) <= _LONGEST_CHECKED:
            return is_shortest(problem, result.plan, budget)
    return False
