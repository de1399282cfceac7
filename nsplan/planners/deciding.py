"""Whether a problem has a plan at all, and what conflicts in one that has none."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from nsplan.analysis.structure.contradictions import is_contradictory
from nsplan.analysis.structure.forbidden import is_cut_off
from nsplan.budget import Budget, OutOfTime
from nsplan.domains import DomainFolder
from nsplan.errors import NsplanError
from nsplan.explaining.conflicts import Conflict, asking, conflict_of, find_conflict, narrowed
from nsplan.explaining.wording import Wording, wording_of
from nsplan.pddl import Feature, Problem, validate
from nsplan.pddl.model.formulas import conjuncts
from nsplan.planners.combining.default import default_planner
from nsplan.planners.proofs import is_impossible_at_any_numbers
from nsplan.planners.protocol import attempt
from nsplan.result import Result, Status
from nsplan.rewriting.insisting import insisting

_GLANCE_SECONDS, _EXPLAINING_SECONDS = 1.0, 5.0


def has_plan(problem: Problem, budget: Budget) -> bool | None:
    """None if neither a plan nor a proof was found."""
    try:
        with budget.enforced():
            if validate(problem, ()):
                return True
            if is_cut_off(problem, budget) or is_impossible_at_any_numbers(problem, budget):
                return False
        result = attempt(default_planner(False, is_thorough=False), insisting(problem).problem, budget)
    except (OutOfTime, MemoryError, NsplanError):
        # The task's own answer is known already, and must not be lost with its explanation.
        return None
    return {Status.SOLVED: True, Status.UNSOLVABLE: False}.get(result.status)


def contradiction_in(problem: Problem, wording: Callable[[], Wording], budget: Budget) -> Conflict | None:
    """The goals and rules that conflict whatever the facts are, if that is soon shown."""

    def may_have_plan(task: Problem, share: Budget) -> bool | None:
        with suppress(OutOfTime), share.enforced():
            return not is_contradictory(task)
        return None

    if may_have_plan(problem, budget.share(_GLANCE_SECONDS, record=False)) is not False:
        return None
    parts = list(dict.fromkeys([*conjuncts(problem.goal), *problem.constraints]))
    share = budget.share(_EXPLAINING_SECONDS, record=False)
    return conflict_of(*narrowed(parts, partial(asking, problem), may_have_plan, share), wording())


def with_conflict(result: Result, budget: Budget, folder: DomainFolder | None = None) -> Result:
    """An unsolvable result, with what conflicts in its problem added to its message."""
    if (problem := result.problem) is None:
        return result
    result, suspects = _with_time_met(result, problem, budget)
    wording = wording_of(problem, result.formulation, folder)
    conflict = find_conflict(suspects, has_plan, wording, budget.share(_EXPLAINING_SECONDS, False))
    if conflict is None:
        return result
    message = str(conflict) if result.message in str(conflict) else f"{result.message}; {conflict}"
    return replace(result, message=message, conflict=conflict)


def _with_time_met(result: Result, problem: Problem, budget: Budget) -> tuple[Result, Problem]:
    """Where deadlines were proved impossible, with a later time that a plan does meet.

    Also gives the problem with only what that proof needs, if that is known, for the conflict to start from.
    """
    if Feature.TIME not in problem.features:
        return result, problem
    # Loaded late, so that a classical task does not pay for it.
    from nsplan.planners.deadlines.lateness import find_lateness
    from nsplan.planners.deadlines.meeting import when_met
    from nsplan.planners.deadlines.own import quick_planner

    share = budget.share(min(_EXPLAINING_SECONDS, budget.remaining / 2), record=False)
    with suppress(OutOfTime), share.enforced():
        if (lateness := find_lateness(problem, share)) and lateness.message == result.message:
            if offer := when_met(problem, lateness, quick_planner(), share):
                result = replace(result, message=f"{result.message}; {offer}")
            rules = [rule for rule in problem.constraints if rule in lateness.deadlines]
            if rules and len(rules) == len(lateness.deadlines):
                problem = asking(problem, rules)
    return result, problem
