"""A plan's causal links: what each step gives to a later step, to the goal or to a rule."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from nsplan.explaining.support import SupportTracker
from nsplan.pddl import Constraint, Formula, Plan, Problem
from nsplan.pddl.model.formulas import bind, conjuncts
from nsplan.pddl.state.happenings import StepPoint
from nsplan.pddl.state.monitor import instances
from nsplan.pddl.state.replay import Replay
from nsplan.pddl.state.state import State


class CausalLink(NamedTuple):
    """`plan[producer]` brings about `condition` for `consumer`: a step's index, a goal or a rule."""

    producer: int
    condition: Formula
    consumer: int | Formula | Constraint


def causal_links(problem: Problem, plan: Plan) -> list[CausalLink]:
    """For a valid plan, in the problem's spelling."""
    replay = Replay(State(problem), plan)
    tracker = SupportTracker(replay.state)
    rules = _Rules(problem, tracker)
    links = list(rules.observe())
    while points := replay.next_instant():
        own = [point for point in points if isinstance(point, StepPoint)]
        links += [CausalLink(*support, p.number - 1) for p in own for support in tracker.needs_of(p)]
        for point in points:
            tracker.note(point.writes, None if point.number is None else point.number - 1)
        replay.happen(points)
        for start in own:
            if start.durative and not start.start:
                found = tracker.support(bind(start.durative.invariant, start.binding))
                links += [CausalLink(*support, start.number - 1) for support in found]
        links += rules.observe()
    for goal in conjuncts(problem.goal):
        links += [CausalLink(*support, goal) for support in tracker.support(goal)]
    for rule in instances(problem):
        if rule.meaning.is_final:
            links += [CausalLink(*support, rule) for support in tracker.support(rule.conditions[0])]
    return [link for link in dict.fromkeys(links) if link.producer != link.consumer]


class _Rules:
    """Links each rule to the steps that give what it asks for, in the states where it asks."""

    def __init__(self, problem: Problem, tracker: SupportTracker) -> None:
        self._tracker, self._rules = tracker, [rule for rule in instances(problem) if rule.conditions]
        self._waiting = {rule for rule in self._rules if rule.meaning.is_awaited}
        self._earlier: dict[Constraint, list[CausalLink]] = {}

    def observe(self) -> Iterator[CausalLink]:
        holds = self._tracker.state.holds
        for rule in self._rules:
            first, last = rule.conditions[0], rule.conditions[-1]
            if rule.meaning.is_response and holds(first):
                self._waiting.add(rule)
            if rule.meaning.is_precedence:
                if holds(first):
                    yield from self._earlier.get(rule, ())
                elif rule not in self._earlier and holds(last):
                    self._earlier[rule] = self._links(rule)
            elif (rule in self._waiting or rule.meaning.is_kept) and holds(last):
                self._waiting.discard(rule)
                yield from self._links(rule)

    def _links(self, rule: Constraint) -> list[CausalLink]:
        return [CausalLink(*support, rule) for support in self._tracker.support(rule.conditions[-1])]
