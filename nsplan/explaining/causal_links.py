"""A plan's causal links: what each step gives to a later step, to the goal or to a rule."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from nsplan.explaining.support import SupportTracker
from nsplan.pddl import Action, Constraint, Formula, Plan, Problem, TimedLiteral, TimedPlan
from nsplan.pddl.model.formulas import bind, conjuncts
from nsplan.pddl.model.steps import binding_of
from nsplan.pddl.state.monitor import instances

_KEPT = ("always", "hold-during", "hold-after")


class CausalLink(NamedTuple):
    """`plan[producer]` brings about `condition` for `consumer`: a step's index, a goal or a rule."""

    producer: int
    condition: Formula
    consumer: int | Formula | Constraint


class _Happening(NamedTuple):
    time: float
    step_index: int
    change: Action | TimedLiteral
    duration: float = 0
    invariant: Formula | None = None


def causal_links(problem: Problem, plan: Plan) -> list[CausalLink]:
    """For a valid plan, in the problem's spelling."""
    tracker, links = SupportTracker(problem), list[CausalLink]()
    rules = _Rules(problem, tracker)
    links += rules.observe()
    for _, index, change, duration, invariant in _happenings(problem, plan):
        if isinstance(change, Action):
            binding = binding_of(problem, plan[index])
            found = tracker.take(index, change, binding, duration)
            found += tracker.support(bind(invariant, binding)) if invariant else []
            links += [CausalLink(*support, index) for support in found]
        elif isinstance(change.value, bool):
            tracker.change(change.atom, change.value)
        else:
            tracker.simulator.assign(change.atom, change.value)
        links += rules.observe()
    for goal in conjuncts(problem.goal):
        links += [CausalLink(*support, goal) for support in tracker.support(goal)]
    for rule in instances(problem):
        if rule.kind == "at end":
            links += [CausalLink(*support, rule) for support in tracker.support(rule.conditions[0])]
    return [link for link in dict.fromkeys(links) if link.producer != link.consumer]


def _happenings(problem: Problem, plan: Plan) -> list[_Happening]:
    found = [_Happening(literal.time, -1, literal) for literal in problem.timed_literals]
    for index, step in enumerate(plan):
        start, duration = plan.timings[index] if isinstance(plan, TimedPlan) else (index, 0)
        if durative := problem.domain.durative_actions.get(step.name):
            span = duration or 0
            found.append(_Happening(start, index, durative.start, span, durative.invariant))
            found.append(_Happening(start + span, index, durative.end, span))
        else:
            found.append(_Happening(start, index, problem.domain.actions[step.name]))
    return sorted(found, key=lambda happening: happening.time)


class _Rules:
    """Links each rule to the steps that give what it asks for, in the states where it asks."""

    def __init__(self, problem: Problem, tracker: SupportTracker) -> None:
        self._tracker, self._rules = tracker, list(instances(problem))
        self._waiting = {rule for rule in self._rules if rule.kind in ("sometime", "within")}
        self._earlier: dict[Constraint, list[CausalLink]] = {}

    def observe(self) -> Iterator[CausalLink]:
        holds = self._tracker.simulator.holds
        for rule in self._rules:
            first, last = rule.conditions[0], rule.conditions[-1]
            if rule.kind in ("sometime-after", "always-within") and holds(first):
                self._waiting.add(rule)
            if rule.kind == "sometime-before":
                if holds(first):
                    yield from self._earlier.get(rule, ())
                elif rule not in self._earlier and holds(last):
                    self._earlier[rule] = self._links(rule)
            elif (rule in self._waiting or rule.kind in _KEPT) and holds(last):
                self._waiting.discard(rule)
                yield from self._links(rule)

    def _links(self, rule: Constraint) -> list[CausalLink]:
        return [CausalLink(*support, rule) for support in self._tracker.support(rule.conditions[-1])]
