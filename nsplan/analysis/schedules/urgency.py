"""A problem's deadlines, and the orders of its goals that they suggest."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby, product
from typing import NamedTuple

from nsplan.analysis.schedules.relaxed_times import Arrival, arrivals, ground_events, windows_of
from nsplan.analysis.structure.reachability import TooLarge
from nsplan.budget import Budget
from nsplan.pddl import And, Atom, Constraint, Formula, Problem
from nsplan.pddl.model.formulas import conjuncts, literals, required_atoms
from nsplan.pddl.model.temporal import TimedLiteral

# A `within`, or a timed literal that for good ends what some action needs.
Deadline = Constraint | TimedLiteral
# Conditions to reach before the rest of the goal, one group after another.
Stages = tuple[tuple[Formula, ...], ...]


class _Urgency(NamedTuple):
    """Work on a condition cannot end before `opens`, and must end by `due`."""

    opens: float = 0.0
    due: float = math.inf


def deadlines_of(problem: Problem) -> list[Deadline]:
    """The earliest first. A quantified rule gives one for each of its instances."""
    found: list[Deadline] = [each for rule in _timed_rules(problem) for each in instances_of(problem, rule)]
    wanted = wanted_truths(problem)
    for (atom, truth), spans in windows_of(problem).items():
        if spans and spans[-1][1] < math.inf and (atom.predicate, truth) in wanted:
            found.append(TimedLiteral(spans[-1][1], atom, not truth))
    return sorted(dict.fromkeys(found), key=due)


def due(deadline: Deadline) -> float:
    return deadline.times[0] if isinstance(deadline, Constraint) else deadline.time


def put_off(problem: Problem, times: Mapping[Deadline, float]) -> Problem:
    """The problem with these deadlines at these later times. One at infinity is as good as dropped."""
    rules = []
    for rule in problem.constraints:
        for each in instances_of(problem, rule) if _is_deadline(rule) else [rule]:
            if each not in times:
                rules.append(each)
            elif times[each] < math.inf:
                rules.append(replace(each, times=(times[each],)))
            else:
                rules.append(replace(each, kind=each.meaning.untimed or each.kind, times=()))
    moved = (literal._replace(time=times.get(literal, literal.time)) for literal in problem.timed_literals)
    kept = tuple(literal for literal in moved if literal.time < math.inf)
    return replace(problem, constraints=tuple(rules), timed_literals=kept)


def with_only(problem: Problem, kept: Sequence[Deadline]) -> Problem:
    """The problem with its other deadlines dropped."""
    return put_off(problem, dict.fromkeys(set(deadlines_of(problem)) - set(kept), math.inf))


def orders(problem: Problem, goals: Sequence[Formula], budget: Budget) -> list[Stages]:
    """The orders worth a try: what can begin first, so that nobody waits; and what is due first."""
    urgencies = dict.fromkeys(goals, _Urgency())
    rules = [rule for rule in deadlines_of(problem) if isinstance(rule, Constraint)]
    urgencies |= {rule.conditions[0]: _Urgency(due=due(rule)) for rule in reversed(rules)}
    if problem.timed_literals:
        with suppress(TooLarge):
            wanted = {atom for condition in urgencies for atom in required_atoms(condition)}
            of_facts = _through_windows(problem, arrivals(problem, ground_events(problem, budget)), wanted)
            for condition, own in urgencies.items():
                parts = (of_facts.get(atom, own) for atom in required_atoms(condition))
                urgencies[condition] = _tightest([own, *parts])
    keys: list[Callable[[Formula], tuple[float, ...]]] = [
        urgencies.__getitem__,
        lambda goal: (urgencies[goal].due, urgencies[goal].opens),
    ]
    staged = (tuple(tuple(group) for _, group in groupby(sorted(urgencies, key=key), key)) for key in keys)
    # A last stage with no rule in it is just the rest of the goal.
    ruled = {rule.conditions[0] for rule in rules}
    return list(dict.fromkeys(s[:-1] if s and ruled.isdisjoint(s[-1]) else s for s in staged))


def urgent_part(problem: Problem, stages: Stages) -> Problem:
    """Without the goals that are in no stage. Where that is not solved, the whole seldom is."""
    if not stages:
        return problem
    urgent = {condition for stage in stages for condition in stage}
    return replace(problem, goal=And(tuple(part for part in conjuncts(problem.goal) if part in urgent)))


def _through_windows(
    problem: Problem, reached: Mapping[Atom, Arrival], wanted: set[Atom]
) -> dict[Atom, _Urgency]:
    """What the windows on the quickest way to each fact ask of it."""
    windows, found, inherited = windows_of(problem), dict[Atom, _Urgency](), dict[Atom, _Urgency]()
    giving = {event.step for atom in wanted if atom in reached and (event := reached[atom].event)}
    for atom, (time, event) in reached.items():
        if event is None:
            found[atom] = inherited[atom] = _Urgency(opens=time)
            continue
        parts = [inherited[need] for need in (*event.needs, *event.end_needs)]
        for literal, length in (*event.timed, *((each, event.duration) for each in event.end_timed)):
            if spans := windows.get(literal):
                opens = max((opens for opens, _ in spans if opens <= time), default=0)
                parts.append(_Urgency(opens, spans[-1][1] + event.duration - length))
        found[atom] = _tightest(parts)
        # A step that gives a goal is hurried for that goal, so what builds on it need not be.
        inherited[atom] = _Urgency(found[atom].opens) if event.step in giving else found[atom]
    return found


def _tightest(parts: Sequence[_Urgency]) -> _Urgency:
    return _Urgency(max((p.opens for p in parts), default=0), min((p.due for p in parts), default=math.inf))


def wanted_truths(problem: Problem) -> set[tuple[str, bool]]:
    """Each predicate with the truth values that some condition asks of it."""
    rules = (part for rule in problem.constraints for part in rule.conditions)
    conditions = (*problem.domain.conditions, problem.goal, *rules)
    return {(atom.predicate, truth) for condition in conditions for atom, truth in literals(condition)}


def instances_of(problem: Problem, rule: Constraint) -> list[Constraint]:
    names = [variable.name for variable in rule.variables]
    rows = product(*(problem.objects_of(variable.types) for variable in rule.variables))
    return [rule.bind(dict(zip(names, row, strict=True))) for row in rows]


def _timed_rules(problem: Problem) -> list[Constraint]:
    return [rule for rule in problem.constraints if _is_deadline(rule)]


def _is_deadline(rule: Constraint) -> bool:
    return rule.meaning.is_awaited and rule.meaning.has_deadline
