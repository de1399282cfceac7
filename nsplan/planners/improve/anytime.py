"""Spends a given time on a better plan, and returns the best valid one so far."""

from __future__ import annotations

import math
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial

from nsplan.budget import Budget, OutOfTime
from nsplan.errors import NsplanError
from nsplan.pddl import Plan, Problem, validate
from nsplan.pddl.model.features import Feature
from nsplan.pddl.model.steps import resolve
from nsplan.planners.costs import objective
from nsplan.planners.improve.programs import downward_plans
from nsplan.planners.improve.quick import without_constraints
from nsplan.planners.improve.results import REPLAY_SECONDS, Candidates, best_of
from nsplan.planners.improve.tours.rerouting import rerouted
from nsplan.planners.improve.windows import Improver, SearchLimits
from nsplan.planners.programs.downward.process import packaged_driver
from nsplan.result import Result
from nsplan.rewriting.step_limits import without_step_limits

# Each round has wider windows, in steps, and larger searches, in edges.
_FIRST_WIDTH, _WIDTH_GROWTH = 8, 1.5
_FIRST_EDGES, _EDGES_GROWTH = 10_000, 2
# A search keeps up to a state for each edge, so this bounds its memory.
_MOST_EDGES = 3_000_000
# The most ground actions in a window, and in the whole problem.
_WINDOW_ACTIONS, _WHOLE_ACTIONS = 3000, 10_000
# The whole problem is one search where a sweep is many, so it gets this many times the edges.
_WHOLE_SHARE = 4
_MOST_WIDENINGS = 2
# About a minute, for saving travel in one round.
_TRAVEL_WORK = 6e7


def improved(problem: Problem, result: Result, seconds: float, budget: Budget, race: bool) -> Result:
    """A result whose plan is valid and no worse. Without `race`, a classical problem uses one core."""
    assert result.plan is not None
    with budget.journal.stage("improve") as details:
        rewrite = without_step_limits(problem, len(result.plan))
        counted = rewrite.problem
        if Feature.PREFERENCES in problem.features:
            from nsplan.planners.combining.default import default_planner
            from nsplan.planners.preferring.planning import improve_preferring
            from nsplan.planners.protocol import attempt

            solve = partial(attempt, default_planner(race))
            better = improve_preferring(problem, result, solve, budget.share(seconds))
        elif problem.features <= {Feature.CONSTRAINTS}:
            known = Plan(resolve(problem, step) for step in result.plan)
            share = budget.share(seconds)
            improver = Improver(without_constraints(counted), known, math.inf, share)
            better = best_of(problem, result, _classical(improver, share, race), budget)
            # The proved plan may break a limit on steps that had no counter, and is then only a bound.
            is_least = objective(
                problem, [resolve(problem, step) for step in better.plan or ()]
            ) <= objective(problem, improver.steps)
            better = replace(better, is_optimal=improver.is_optimal and is_least and not rewrite.loss)
        else:
            # Loaded late, so that a classical task does not pay for it.
            from nsplan.planners.improve.beyond_classical import improved_beyond_classical

            better = improved_beyond_classical(problem, counted, result, budget.share(seconds), race)
        if better.plan is result.plan:
            details.append("no better plan")
            return better
        with suppress(OutOfTime), Budget(budget.remaining + REPLAY_SECONDS).enforced():
            first, best = (validate(problem, plan or ()).cost for plan in (result.plan, better.plan))
            details.append(f"from {first:g} to {best:g}")
    return better


def _classical(improver: Improver, budget: Budget, race: bool) -> Candidates:
    """Windows in this process, and Fast Downward on the other core."""
    problem, plan, driver = improver.problem, Plan(improver.steps), packaged_driver()
    rival: Future[list[Plan]] | None = None
    with ThreadPoolExecutor(1, "nsplan-improve") as pool:
        try:
            if race and driver:
                with suppress(RuntimeError):  # A limit on memory or processes leaves no room for a thread.
                    rival = pool.submit(downward_plans, driver, problem, plan, budget)
            with suppress(OutOfTime, MemoryError), budget.enforced():
                _search_ever_wider(improver)
            if rival and not improver.is_optimal:
                rival.exception()  # Waits for it.
        finally:
            budget.cancel()
    candidates = [("improve", Plan(improver.steps))]
    try:
        return candidates + [("fast-downward", found) for found in (rival.result() if rival else ())]
    except NsplanError as error:
        budget.journal.note("crash", f"FastDownward: {error}")
        return candidates


def _search_ever_wider(improver: Improver) -> None:
    """Ends when the plan is proved cheapest, or when the widest windows and largest searches gain nothing."""
    width, edges = _FIRST_WIDTH, _FIRST_EDGES
    while True:
        before = rerouted(improver.problem, improver.steps, _TRAVEL_WORK)
        improver.steps = list(before)
        if width < len(before):
            for widenings in range(_MOST_WIDENINGS + 1):
                improver.sweep(width, widenings, SearchLimits(_WINDOW_ACTIONS, edges))
        if width * _WHOLE_SHARE >= len(before):
            for detours in (False, True):
                improver.solve_whole(
                    SearchLimits(_WHOLE_ACTIONS, min(edges * _WHOLE_SHARE, _MOST_EDGES), detours)
                )
        if improver.is_optimal:
            return
        if improver.steps != before:
            # A new plan has new small windows.
            improver.sweep(_FIRST_WIDTH, 1, SearchLimits(_WINDOW_ACTIONS, _FIRST_EDGES))
        elif edges == _MOST_EDGES and width >= len(before):
            return
        width = min(math.ceil(width * _WIDTH_GROWTH), len(before))
        edges = min(edges * _EDGES_GROWTH, _MOST_EDGES)
