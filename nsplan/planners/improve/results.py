"""Puts a better plan into a result."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile

from nsplan.budget import Budget, OutOfTime
from nsplan.pddl import Plan, Problem, Step, validate
from nsplan.pddl.model.formulas import conjunction
from nsplan.pddl.model.temporal import TimedPlan
from nsplan.result import Result, Subgoal, solved_by

Candidates = list[tuple[str, Plan]]

# Candidates are still validated this long after the deadline, or the time would have been wasted.
REPLAY_SECONDS = 2


def best_of(problem: Problem, result: Result, candidates: Candidates, budget: Budget) -> Result:
    """The result with the best valid plan among its own, if any, and these, each named by its origin."""
    if not candidates:
        return result
    with suppress(OutOfTime), Budget(budget.remaining + REPLAY_SECONDS).enforced():
        best = None if result.plan is None else validate(problem, result.plan).cost
        for origin, plan in candidates:
            if not (verdict := validate(problem, plan)):
                continue
            if result.plan is None:
                result, best = solved_by(origin, plan), verdict.cost
            elif _is_better(problem, verdict.cost, best):
                result, best = with_plan(result, plan, origin), verdict.cost
    return result


def _is_better(problem: Problem, cost: float | None, best: float | None) -> bool:
    if cost is None or best is None:
        return False
    return cost > best if problem.metric and problem.metric.direction == "maximize" else cost < best


def with_plan(result: Result, plan: Plan, origin: str) -> Result:
    """Steps at either end that stayed keep their origins and subgoals. The subgoals between become one."""
    old, new = list(result.plan or ()), list(plan)
    head = tail = 0
    if not isinstance(plan, TimedPlan):
        head = _shared(old, new)
        tail = _shared(reversed(old[head:]), reversed(new[head:]))
    changed = (origin,) * (len(new) - head - tail)
    origins = (*result.origins[:head], *changed, *result.origins[len(old) - tail :])
    between, first, last = list(result.subgoals), [], []
    start, end = 0, len(new)
    while len(between) > 1 and start + len(between[0].plan) <= head:
        start += len(between[0].plan)
        first.append(between.pop(0))
    while len(between) > 1 and end - len(between[-1].plan) >= len(new) - tail:
        end -= len(between[-1].plan)
        last.append(between.pop())
    if between:
        goal = between[0].goal if len(between) == 1 else conjunction([part.goal for part in between])
        steps = plan if end - start == len(new) else Plan(new[start:end])
        planner = "+".join(dict.fromkeys(origins[start:end]))
        between = [Subgoal(goal, steps, planner, sum(part.seconds for part in between))]
    return replace(result, plan=plan, origins=origins, subgoals=(*first, *between, *reversed(last)))


def _shared(one: Iterable[Step], other: Iterable[Step]) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))))
