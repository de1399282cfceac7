"""Which facts can ever change, round the rules and the numbers that have no value.

Each start and end is taken alone, and any other comparison may be true, so this holds however steps overlap.
"""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import product
from typing import NamedTuple

from nsplan.analysis.checking.unvalued_functions import (
    needed_terms,
    settable,
    unvalued_in_goal,
    unvalued_in_steps,
)
from nsplan.analysis.schedules.relaxed_times import takes_time
from nsplan.analysis.structure.forbidden import certain_effects, is_false
from nsplan.analysis.structure.reachability import TooLarge, reach
from nsplan.budget import Budget, OutOfTime, checkpoint
from nsplan.pddl import Action, And, Atom, Formula, Problem, Step
from nsplan.pddl.model.formulas import bind, normal_form
from nsplan.pddl.model.steps import binding_of
from nsplan.pddl.state.monitor import instances

_MAX_ACTIONS, _SECONDS = 5000, 1
_MAX_NAMED, _MAX_TRIED = 3, 10


class _Point(NamedTuple):
    """A step, or the start or the end of one."""

    step: Step
    is_end: bool
    condition: Formula
    certain: Mapping[Atom, bool]
    changes: frozenset[Atom]
    """The facts that it may make other than they are at first."""


def find_obstacle(problem: Problem, budget: Budget) -> str | None:
    """Why there is no plan, if it is soon proved that rules or numbers without a value are in the way."""
    with suppress(TooLarge, OutOfTime), (share := budget.share(_SECONDS, record=False)).enforced():
        task = _Task(problem, share)
        if task.always and task.is_out_of_reach(task.changing({})):
            return "no plan reaches the goal and keeps the constraints"
        return task.lack_of_numbers()
    return None


def missing_number(problem: Problem, budget: Budget) -> str | None:
    """For a problem for which no plan was found: a number without a value that is, or may be, the cause."""
    if not problem.domain.functions:
        return None
    with suppress(TooLarge, OutOfTime), (share := budget.share(_SECONDS, record=False)).enforced():
        if symptom := next(unvalued_in_goal(problem), None):
            return symptom.reason
        task = _Task(problem, share)
        if not task.lacking or task.is_out_of_reach(task.changing({})):
            return None
        suspects = (symptom.reason for symptom in unvalued_in_steps(problem, task.rows, share))
        return task.lack_of_numbers() or next(suspects, None)
    return None


class _Task:
    """`lacking` has the steps that need a number which never has a value, each with that number."""

    def __init__(self, problem: Problem, budget: Budget) -> None:
        self._problem, domain, rules = problem, problem.domain, list(instances(problem))
        self.rows = reach(problem, _MAX_ACTIONS, budget)[1]
        self._steps = [
            Step(name, row)
            for name in domain.actions
            for row in self.rows.get((name, "start"), self.rows[name])
        ]
        self.always = [normal_form(rule.conditions[0]) for rule in rules if rule.meaning.is_invariant]
        owed = (rule.conditions[0] for rule in rules if rule.meaning.is_awaited or rule.meaning.is_final)
        self._wanted = normal_form(And((problem.goal, *owed)))
        self._lasting = {name for name, each in domain.durative_actions.items() if takes_time(problem, each)}
        later = settable(problem)
        needed = {
            name: [term for term in needed_terms(domain, name) if term.predicate not in later]
            for name in domain.actions
        }
        self.lacking = {
            step: term
            for step in self._steps
            for term in (each.bind(binding_of(problem, step)) for each in needed[step.name])
            if term not in problem.values
        }

    def is_out_of_reach(self, changing: set[Atom]) -> bool:
        return is_false(self._problem, self._wanted, partial(self._truth, {}, changing))

    def lack_of_numbers(self) -> str | None:
        if not self.lacking or not self.is_out_of_reach(changing := self.changing(self.lacking)):
            return None
        truth, needs = partial(self._truth, {}, changing), dict[Atom, Step]()
        for step, term in self.lacking.items():
            points = list(self._points(step))
            is_next = not is_false(self._problem, points[0].condition, truth)
            if is_next and any(point.changes - changing for point in points):
                needs.setdefault(term, step)
        # Those that a plan can do without are not to blame.
        blamed = list(needs)
        if len(blamed) <= _MAX_TRIED:
            blamed = list(filter(self._is_needed, blamed)) or blamed
        more = f"; so it is with {len(blamed) - _MAX_NAMED} more numbers" * (len(blamed) > _MAX_NAMED)
        named = (
            f"{needs[term]} needs {term}, which has no value in the initial state"
            for term in blamed[:_MAX_NAMED]
        )
        return "; ".join(named) + more or None

    def _is_needed(self, term: Atom) -> bool:
        return self.is_out_of_reach(self.changing([s for s, t in self.lacking.items() if t == term]))

    def changing(self, barred: Container[Step]) -> set[Atom]:
        """The facts that may come to differ from the initial state, until the goal is in reach."""
        problem, started = self._problem, set[Step]()
        changing = {literal.atom for literal in problem.timed_literals}
        # Two points at one instant may keep a rule that each breaks alone, so rules go by all that may come.
        stirred = set(changing)
        waiting = [point for step in self._steps if step not in barred for point in self._points(step)]
        truth, before = partial(self._truth, {}, changing), None
        while before != (before := (len(waiting), len(stirred))) and self.is_out_of_reach(changing):
            left = []
            for point in waiting:
                if (point.is_end and point.step not in started) or is_false(problem, point.condition, truth):
                    left.append(point)
                    continue
                stirred |= point.changes
                after = partial(self._truth, point.certain, stirred)
                if any(is_false(problem, rule, after) for rule in self.always):
                    left.append(point)
                else:
                    started.add(point.step)
                    changing |= point.changes
            waiting = left
        return changing

    def _truth(self, known: Mapping[Atom, bool], changing: set[Atom], atom: Atom) -> bool | None:
        if atom in changing or atom.predicate in self._problem.domain.derived:
            return known.get(atom)
        return atom in self._problem.init

    def _points(self, step: Step) -> Iterator[_Point]:
        domain, binding = self._problem.domain, binding_of(self._problem, step)
        for is_end, instant in enumerate(domain.instants(step.name)):
            conditions = [instant.precondition]
            if is_end and step.name in self._lasting:
                conditions.append(domain.durative_actions[step.name].invariant)
            condition = normal_form(bind(And(tuple(conditions)), binding))
            changes = frozenset(self._changes(instant, binding))
            yield _Point(step, bool(is_end), condition, certain_effects(instant, binding), changes)

    def _changes(self, instant: Action, binding: Mapping[str, str]) -> Iterator[Atom]:
        problem = self._problem
        for effect in instant.effects:
            names = [variable.name for variable in effect.variables]
            for row in product(*(problem.objects_of(variable.types) for variable in effect.variables)):
                checkpoint()
                whole = {**binding, **dict(zip(names, row, strict=True))}
                yield from (atom for each in effect.adds if (atom := each.bind(whole)) not in problem.init)
                yield from (atom for each in effect.deletes if (atom := each.bind(whole)) in problem.init)
