"""Puts a better plan into a result."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from itertools import takewhile

from nsplan.pddl import Plan, Step
from nsplan.pddl.model.formulas import conjunction
from nsplan.pddl.model.temporal import TimedPlan
from nsplan.result import Result, Subgoal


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
