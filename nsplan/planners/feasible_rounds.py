"""Plans again, round the steps that a feasibility check refuses, until it accepts a whole plan."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from nsplan.budget import Budget, OutOfTime
from nsplan.pddl import Problem
from nsplan.pddl.plans.validator import resolved
from nsplan.planners.feasible import Feasibility
from nsplan.result import Result, Status

Solve = Callable[[Problem, Budget], Result]
Improve = Callable[[Result, float], Result]

MAX_ROUNDS = 100
# At first a plan is asked about up to its first refusal, since a check may be slow. Later, each round goes
# twice as far as the last, so that a long plan with many refusals does not take a round for each.
_PATIENT_ROUNDS, _MAX_DOUBLINGS = 2, 30
# To prove that a guess leaves no plan can take all the time there is. So under one, the planner gets
# these seconds, or this many times what its slowest plan took, and at most half of what is left.
_GUESS_SECONDS, _GUESS_FACTOR = 5.0, 4


def solve_feasibly(problem: Problem, solve: Solve, budget: Budget, feasibility: Feasibility) -> Result:
    try:
        result = _rounds(problem, solve, budget, feasibility)
    except OutOfTime:
        result = Result(Status.TIMEOUT, message="no feasible plan was found in time")
    if result.plan is None and feasibility.refusals:
        result = replace(result, message=f"{result.message}; refused as infeasible: {feasibility}")
    return replace(result, problem=problem, events=tuple(budget.journal.events))


def _rounds(problem: Problem, solve: Solve, budget: Budget, feasibility: Feasibility) -> Result:
    slowest = 0.0
    for rounds in range(MAX_ROUNDS):
        guesses, started = feasibility.guesses, time.monotonic()
        seconds = min(max(_GUESS_SECONDS, _GUESS_FACTOR * slowest), budget.remaining / 2) if guesses else None
        rewrite = feasibility.rewritten(problem)
        result = rewrite.back(solve(rewrite.problem, budget.share(seconds)))
        if result.plan is not None:
            slowest = max(slowest, time.monotonic() - started)
            refusals = feasibility.refusals_in(problem, resolved(problem, result.plan), budget)
            if not list(islice(refusals, 2 ** min(max(0, rounds - _PATIENT_ROUNDS), _MAX_DOUBLINGS))):
                return result
        elif guesses:
            budget.check()
            feasibility.narrowed |= guesses
            steps = " ".join(sorted(map(str, guesses)))
            feasibility.note("narrow", f"no plan was found without {steps}: ruled out only where refused")
        elif result.status == Status.UNSOLVABLE and feasibility.refusals:
            return replace(result, message="every plan has a step that is not feasible")
        else:
            return result
    return Result(Status.GAVE_UP, message=f"no feasible plan was found in {MAX_ROUNDS} rounds")


def improve_feasibly(
    result: Result, improve: Improve, seconds: float, budget: Budget, feasibility: Feasibility
) -> Result:
    """The first try gets half of the time, so that a refusal leaves some for another."""
    if not (seconds and result.plan and (problem := result.problem)):
        return result
    allowed, is_last = budget.share(seconds), False
    with suppress(OutOfTime):
        for _ in range(MAX_ROUNDS):
            allowed.check()
            # The plan in hand must stay valid.
            feasibility.narrowed |= feasibility.guesses.intersection(result.plan or ())
            part = allowed.share(allowed.remaining if is_last else allowed.remaining / 2)
            guarded = replace(result, problem=feasibility.rewritten(problem).problem)
            better = improve(guarded, part.remaining)
            has_finished = part.remaining > 0
            if not any(feasibility.refusals_in(problem, resolved(problem, better.plan or ()), budget)):
                result, is_last = better, True
                if has_finished:
                    break
    return replace(result, problem=problem, events=tuple(budget.journal.events))
