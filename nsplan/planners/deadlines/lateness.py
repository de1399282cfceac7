"""Proofs that deadlines cannot be met, however the steps are chosen and however they overlap.

One is the earliest time of each fact when only the clock deletes anything. The other finds locks and places
with limited room in the actions, bounds the work on each by LM-cut, and adds the least time before and after
that work. Only the second names deadlines that are impossible together.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from nsplan.analysis.schedules.relaxed_times import Event, arrivals, ground_events, time_of
from nsplan.analysis.schedules.urgency import Deadline, deadlines_of, due, put_off, with_only
from nsplan.analysis.schedules.workload import Workload, Workloads
from nsplan.analysis.structure.reachability import TooLarge, needed_facts
from nsplan.budget import Budget
from nsplan.explaining.conflicts import narrowed
from nsplan.explaining.wording import joined
from nsplan.pddl import Constraint, Problem
from nsplan.pddl.model.formulas import number_text, required_atoms
from nsplan.pddl.model.writer import timed_literal_text

_PRECISION = 1e-5
_MAX_LISTED, _MAX_NARROWED = 6, 8


class Lateness(NamedTuple):
    """Deadlines that no plan meets together. Those due last cannot all be before `bound`."""

    deadlines: tuple[Deadline, ...]
    bound: float
    message: str


def find_lateness(problem: Problem, budget: Budget, with_work: bool = True) -> Lateness | None:
    """Counting the work on locks and places takes longer than the rest, and may be left out."""
    deadlines = deadlines_of(problem)
    if not deadlines and not problem.timed_literals:
        return None
    with suppress(TooLarge):
        events = ground_events(problem, budget)
        found = _too_far(problem, events, deadlines) or _closed_too_soon(problem, events, deadlines, budget)
        return found or (_too_much_work(problem, events, deadlines) if with_work else None)
    return None


def named(deadlines: Sequence[Deadline]) -> str:
    names = [str(each) if isinstance(each, Constraint) else timed_literal_text(each) for each in deadlines]
    if len(names) > _MAX_LISTED:
        names[_MAX_LISTED - 1 : -1] = [f"{len(names) - _MAX_LISTED} more"]
    return f"the deadline{'s' if len(deadlines) > 1 else ''} {joined(names)}"


def _bound_text(time: float) -> str:
    return f"time {number_text(math.floor((time + _PRECISION) * 1000) / 1000)} (a lower bound)"


def _too_far(problem: Problem, events: Sequence[Event], deadlines: Sequence[Deadline]) -> Lateness | None:
    reached = arrivals(problem, events)
    for rule in (each for each in deadlines if isinstance(each, Constraint)):
        if due(rule) + _PRECISION < (time := time_of(required_atoms(rule.conditions[0]), reached)) < math.inf:
            message = f"{named([rule])} cannot be met: no plan gets there before {_bound_text(time)}"
            return Lateness((rule,), time, message)
    return None


def _closed_too_soon(
    problem: Problem, events: Sequence[Event], deadlines: Sequence[Deadline], budget: Budget
) -> Lateness | None:
    reached, addable = arrivals(problem, events), {atom for event in events for atom in event.adds}
    if (fact := next((a for a in needed_facts(problem) if a in addable and a not in reached), None)) is None:
        return None
    closings: list[Deadline] = [each for each in deadlines if not isinstance(each, Constraint)]
    keeping = partial(with_only, problem)
    if fact not in (without := arrivals(keeping([]), events)):
        return Lateness((), math.inf, f"{fact} is out of reach, however the time windows are used")
    core, _ = narrowed(closings, keeping, lambda task, _: fact in arrivals(task, events), budget)
    if len(core) > 1:
        return Lateness(tuple(core), 0, f"{named(core)} together put {fact} out of reach")
    alone, early, late = keeping(core), due(core[0]), without[fact].time
    while late - early > _PRECISION * max(1, late * _PRECISION):
        middle = (early + late) / 2
        is_enough = fact in arrivals(put_off(alone, {core[0]: middle}), events)
        early, late = (early, middle) if is_enough else (middle, late)
    message = f"{named(core)} cannot be met: no plan for {fact} is done with it before {_bound_text(early)}"
    return Lateness(tuple(core), early, message)


def _too_much_work(
    problem: Problem, events: Sequence[Event], deadlines: Sequence[Deadline]
) -> Lateness | None:
    """For each time at which rules are due, the work for all that are due by then."""
    rules = [each for each in deadlines if isinstance(each, Constraint)]

    workloads = Workloads(problem, events) if rules else None

    def excess(some: Sequence[Constraint]) -> Workload | None:
        facts = [atom for rule in some for atom in required_atoms(rule.conditions[0])]
        loads = workloads.before(facts) if workloads else ()
        worst = max(loads, key=lambda load: load.time, default=None)
        return worst if worst and due(some[-1]) + _PRECISION < worst.time < math.inf else None

    for time in dict.fromkeys(map(due, rules)):
        if load := excess(core := [rule for rule in rules if due(rule) <= time]):
            for rule in core[:-1] if len(core) <= _MAX_NARROWED else ():
                if smaller := excess(rest := [other for other in core if other != rule]):
                    core, load = rest, smaller
            message = (
                f"{named(core)} cannot be met{' together' if len(core) > 1 else ''}: "
                f"{load.wording} keep any plan from getting there before {_bound_text(load.time)}"
            )
            return Lateness(tuple(core), load.time, message)
    return None
