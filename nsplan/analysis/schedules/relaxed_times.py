"""How early each fact can be true if nothing is ever deleted, except by the clock.

No plan is earlier, however its steps overlap. So a deadline before such a time is impossible.
"""

from __future__ import annotations

import heapq
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from nsplan.analysis.structure.reachability import TooLarge, needed_facts, reach, relaxed_operators
from nsplan.budget import Budget, checkpoint
from nsplan.pddl import Atom, DurativeAction, Expression, Formula, Not, Problem, Step, TimedPlan
from nsplan.pddl.model.formulas import TOTAL_TIME, TRUE, conjuncts, required_atoms, terms
from nsplan.pddl.model.frozen import FrozenDict
from nsplan.pddl.model.numeric import evaluate
from nsplan.pddl.model.problem import Metric
from nsplan.pddl.state.durations import SEPARATION

Literal = tuple[Atom, bool]
Span = tuple[float, float]

_MAX_EVENTS, _FEW_EVENTS = 40_000, 3000
_NOISE = 1e-9


class Event(NamedTuple):
    """A step's start, its end, or a conditional effect of either. It follows `needs` by `duration`."""

    step: Step
    is_end: bool
    duration: float
    needs: list[Atom]
    end_needs: list[Atom]
    adds: list[Atom]
    timed: list[tuple[Literal, float]]
    """The conditions that the clock changes, each with how long from the start it must hold."""
    end_timed: list[Literal]


class Arrival(NamedTuple):
    """When a fact is first true, and by which event. One that is given, or that the clock adds, has none."""

    time: float
    event: Event | None = None


def ground_events(problem: Problem, budget: Budget, limit: int = _MAX_EVENTS) -> list[Event]:
    """Every event that a plan could have. More than `limit` raises `TooLarge`."""
    domain, events = problem.domain, []
    changed = {literal.atom for literal in problem.timed_literals}
    predicates = {atom.predicate for atom in changed}
    # A step that takes no time need not meet its `over all` condition.
    loose = {
        name: action if takes_time(problem, action) else replace(action, invariant=TRUE)
        for name, action in domain.durative_actions.items()
    }
    relaxed = problem
    if loose != domain.durative_actions:
        relaxed = replace(problem, domain=replace(domain, durative_actions=FrozenDict(loose)))
    instances = reach(relaxed, limit, budget)[1]
    for key, operator in relaxed_operators(relaxed.domain).items():
        name, part = operator.action.name, key[0] if isinstance(key, tuple) and key[1] != "start" else key
        action = domain.durative_actions.get(part) if isinstance(part, str) else None
        bounds = _fixed_bounds(problem, action) if action else []
        arity = len(domain.actions[name].parameters) if name in domain.actions else 0
        start = action.start.precondition if action else operator.action.precondition
        invariant, end = (action.invariant, action.end.precondition) if action else (TRUE, TRUE)
        firsts, lasting = required_atoms(start), required_atoms(invariant)
        timed = [_literals(condition, predicates) for condition in (start, invariant, end)]
        for row in instances[key]:
            checkpoint()
            binding = dict(zip(operator.variables, row, strict=True))
            duration = max([0.0, *(evaluate(bound, problem.values, binding) or 0.0 for bound in bounds)])
            needs = [atom.bind(binding) for atom in (*firsts, *(lasting if duration else ()))]
            first, during, last = (
                [(fact, truth) for atom, truth in found if (fact := atom.bind(binding)) in changed]
                for found in timed
            )
            spans = [(each, 0.0) for each in first] + [(each, duration) for each in during if duration]
            end_needs = [atom.bind(binding) for atom in operator.required if action and atom not in firsts]
            adds = [atom.bind(binding) for atom in operator.added]
            events.append(
                Event(Step(name, row[:arity]), bool(action), duration, needs, end_needs, adds, spans, last)
            )
    return events


def takes_time(problem: Problem, action: DurativeAction) -> bool:
    """Whether every step surely has a moment between its start and its end, at which `over all` applies."""
    for least in _fixed_bounds(problem, action):
        if isinstance(least, int | float) and least > 0:
            return True
        if isinstance(least, Atom):
            values = [value for term, value in problem.values.items() if term.predicate == least.predicate]
            if all(value > 0 for value in values):
                return True
    return False


def _fixed_bounds(problem: Problem, action: DurativeAction) -> list[Expression]:
    """The lower bounds on the duration that are the same in every state."""
    changing = problem.domain.numeric_fluents | {literal.atom.predicate for literal in problem.timed_literals}
    lower = (bound.right for bound in action.duration if "<" not in bound.operator)
    return [least for least in lower if changing.isdisjoint(term.predicate for term in terms(least))]


def _literals(condition: Formula, predicates: set[str]) -> list[Literal]:
    signed = ((part.part, False) if isinstance(part, Not) else (part, True) for part in conjuncts(condition))
    return [
        (atom, truth) for atom, truth in signed if isinstance(atom, Atom) and atom.predicate in predicates
    ]


def windows_of(problem: Problem) -> dict[Literal, list[Span]]:
    """When each literal may hold that the clock changes and no action brings about."""
    effects = problem.domain.effects
    made = {(atom.predicate, True) for effect in effects for atom in effect.adds}
    made |= {(atom.predicate, False) for effect in effects for atom in effect.deletes}
    windows: dict[Literal, list[Span]] = {}
    for time, atom, value in sorted(problem.timed_literals):
        for truth in (True, False):
            if isinstance(value, bool) and (atom.predicate, truth) not in made:
                spans = windows.setdefault((atom, truth), [(0, math.inf)] * ((atom in problem.init) == truth))
                is_open = bool(spans) and spans[-1][1] == math.inf
                if value == truth and not is_open:
                    spans.append((time, math.inf))
                elif value != truth and is_open:
                    spans[-1] = spans[-1][0], time
    return windows


def arrivals(problem: Problem, events: Sequence[Event]) -> dict[Atom, Arrival]:
    """The facts that can be reached, in the order of their times."""
    windows, reached = windows_of(problem), dict[Atom, Arrival]()
    needed_by, missing = defaultdict[Atom, list[int]](list), []
    for index, event in enumerate(events):
        missing.append(len(needs := {*event.needs, *event.end_needs}))
        for atom in needs:
            needed_by[atom].append(index)
    queue = [(0.0, -1, atom) for atom in problem.sorted_init]
    queue += [(time, -1, atom) for time, atom, value in problem.timed_literals if value is True]
    heapq.heapify(queue)
    ready: Iterable[int] = [index for index, count in enumerate(missing) if not count]
    while True:
        for index in ready:
            if (time := _earliest(events[index], reached, windows)) < math.inf:
                for atom in events[index].adds:
                    heapq.heappush(queue, (time, index, atom))
        if not queue:
            return reached
        checkpoint()
        (time, index, atom), ready = heapq.heappop(queue), ()
        if atom not in reached:
            reached[atom] = Arrival(time, events[index] if index >= 0 else None)
            ready = _released(needed_by[atom], missing)


def time_of(facts: Iterable[Atom], reached: Mapping[Atom, Arrival]) -> float:
    """No plan has made them all true before this."""
    return max((reached[atom].time if atom in reached else math.inf for atom in facts), default=0.0)


def is_about_time(problem: Problem) -> bool:
    """Whether the shorter of two plans is the better."""
    return not problem.minimize_cost and problem.metric in (None, Metric("minimize", TOTAL_TIME))


def is_shortest(problem: Problem, plan: TimedPlan, budget: Budget) -> bool:
    """Whether it is quickly seen that no plan is better, but for the gaps between steps."""
    if not is_about_time(problem):
        return False
    try:
        reached = arrivals(problem, ground_events(problem, budget, _FEW_EVENTS))
    except TooLarge:
        return False
    return plan.makespan <= time_of(needed_facts(problem), reached) + SEPARATION * len(plan)


def _released(waiting: list[int], missing: list[int]) -> Iterator[int]:
    for index in waiting:
        missing[index] -= 1
        if not missing[index]:
            yield index


def _earliest(event: Event, reached: Mapping[Atom, Arrival], windows: Mapping[Literal, list[Span]]) -> float:
    start = _first_fit(time_of(event.needs, reached), event.timed, windows)
    end = max(start + event.duration, time_of(event.end_needs, reached))
    return _first_fit(end, [(literal, 0.0) for literal in event.end_timed], windows)


def _first_fit(
    time: float, needs: list[tuple[Literal, float]], windows: Mapping[Literal, list[Span]]
) -> float:
    """The first time from this one at which each literal holds for as long as it must."""
    while time < math.inf:
        before = time
        for literal, length in needs:
            starts = ((max(time, opens), closes) for opens, closes in windows.get(literal, [(0, math.inf)]))
            time = next((start for start, closes in starts if start + length <= closes + _NOISE), math.inf)
        if time == before:
            break
    return time
