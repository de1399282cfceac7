"""Compiles `at-most-steps` into a counter for each rule, which the matching steps raise as they start.

A counter is binary, with a predicate for each bit, so that a classical task stays one and gains no objects.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from nsplan.budget import checkpoint
from nsplan.pddl import (
    Action,
    And,
    Atom,
    Constraint,
    Effect,
    Exists,
    Feature,
    Formula,
    Not,
    Or,
    Parameter,
    Problem,
    TimedPlan,
    validate,
)
from nsplan.pddl.model.formulas import conjunction
from nsplan.pddl.model.steps import resolve
from nsplan.result import Result, Status
from nsplan.rewriting.editor import Editor, also
from nsplan.rewriting.rewrite import Rewrite, unchanged
from nsplan.rewriting.time import scheduled

_LONGEST_PLAN = 10**9


class _Match(NamedTuple):
    """One way in which a step of an action matches a rule.

    It has `objects` for these parameters, and meets `conditions`. It then adds to the counter for the values
    in `instance`: each is a parameter, or one of `variables`, which the pattern leaves open.
    """

    objects: dict[Parameter, str]
    conditions: tuple[Formula, ...]
    instance: tuple[str, ...]
    variables: tuple[Parameter, ...]


def without_step_limits(problem: Problem, longest: int = _LONGEST_PLAN) -> Rewrite:
    """Its plans of up to `longest` steps are those that keep the limits. A higher limit is left out."""
    if not (limits := problem.step_limits):
        return unchanged(problem)
    rules = [rule for rule in limits if rule.limit <= longest]
    compiler = _Compiler(problem)
    for rule in rules:
        checkpoint()
        if all(problem.objects_of(variable.types) for variable in rule.variables):
            compiler.add(rule)
    plain = compiler.problem()
    domain = replace(plain.domain, constraints=_others(plain.domain.constraints))
    plain = replace(plain, domain=domain, constraints=_others(plain.constraints))
    # Two steps that share a counter cannot start at the very same instant.
    may_lose = Feature.TIME in problem.features and any(rule.limit for rule in rules)
    loss = "no plan was found that keeps the limits on steps" if may_lose else ""
    return Rewrite(problem, plain, partial(_restored, problem, rules), loss)


def _others(rules: tuple[Constraint, ...]) -> tuple[Constraint, ...]:
    return tuple(rule for rule in rules if not rule.meaning.counts_steps)


def _restored(problem: Problem, rules: list[Constraint], result: Result) -> Result:
    if rules and result.status == Status.UNSOLVABLE:
        return replace(result, message="no plan reaches the goal and keeps the constraints")
    plan = result.plan
    if not (isinstance(plan, TimedPlan) and any(rule.limit for rule in rules) and validate(problem, plan)):
        return result
    # Steps may have been put in turn only because they share a counter.
    spelled = TimedPlan((resolve(problem, step), timing) for step, timing in plan.timed())
    sooner = scheduled(problem, replace(result, plan=spelled))
    return sooner if isinstance(sooner.plan, TimedPlan) and sooner.plan.makespan < plan.makespan else result


class _Compiler:
    """Static facts mark the objects of a pattern, since one that an action names is in every subproblem."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._editor = problem, Editor(problem)
        self._marks: dict[object, Atom] = {}
        self._guards: defaultdict[str, list[Formula]] = defaultdict(list)
        self._effects: defaultdict[str, list[Effect]] = defaultdict(list)

    def add(self, rule: Constraint) -> None:
        named = {term for pattern in rule.steps for term in pattern.terms}
        variables = tuple(variable for variable in rule.variables if variable.name in named)
        signature = tuple(Parameter(f"?x{place}") for place in range(len(variables)))
        names = [self._editor.declare("count", signature).predicate for _ in range(rule.limit.bit_length())]
        for action in self._problem.domain.actions.values():
            forbidden = defaultdict[tuple[tuple[Parameter, ...], tuple[Atom, ...]], list[Formula]](list)
            for match in self._matches(rule, variables, action):
                applies = self._condition(rule, action, match)
                if not rule.limit:
                    self._guards[action.name].append(Not(applies))
                    continue
                bits = [Atom(name, match.instance) for name in names]
                self._effects[action.name] += _increment(bits, applies, match.variables)
                # The count never passes the limit, so it is there once it has all the limit's ones.
                is_spent = tuple(bit for place, bit in enumerate(bits) if rule.limit >> place & 1)
                forbidden[match.variables, is_spent].append(applies)
            for (free, is_spent), cases in forbidden.items():
                excess = conjunction([*is_spent, cases[0] if len(cases) == 1 else Or(tuple(cases))])
                self._guards[action.name].append(Not(Exists(free, excess) if free else excess))

    def problem(self) -> Problem:
        for name, guards in self._guards.items():
            self._editor.require(name, *guards)
            self._editor.change(name, also(*dict.fromkeys(self._effects[name])))
        return self._editor.problem()

    def _matches(
        self, rule: Constraint, variables: tuple[Parameter, ...], action: Action
    ) -> Iterator[_Match]:
        for pattern in rule.steps:
            for placed in pattern.placements(action.name, len(action.parameters)):
                terms = [(action.parameters[place], term) for place, term in placed]
                if match := self._match(terms, variables):
                    yield match

    def _match(self, terms: list[tuple[Parameter, str]], variables: tuple[Parameter, ...]) -> _Match | None:
        """None if the parameters' types rule it out."""
        objects_of, types = self._problem.objects_of, dict(variables)
        objects: dict[Parameter, str] = {}
        first: dict[str, Parameter] = {}
        conditions: list[Formula] = []
        for parameter, term in terms:
            possible = objects_of(parameter.types).keys()
            if term[0] != "?":
                objects[parameter], wanted = term, {term}
            elif term in first:
                conditions.append(Atom("=", (first[term].name, parameter.name)))
                wanted = set(objects_of(first[term].types))
            else:
                first[term], wanted = parameter, set(objects_of(types.get(term, parameter.types)))
                if not possible <= wanted:
                    rows = [(name,) for name in possible & wanted]
                    conditions.append(self._mark((parameter, types[term]), (parameter,), rows))
            if possible.isdisjoint(wanted):
                return None
        free = {
            name: Parameter(f"?{self._editor.prefix}{place}", kinds)
            for place, (name, kinds) in enumerate(variables)
            if name not in first
        }
        instance = tuple((first | free)[name].name for name in types)
        return _Match(objects, tuple(conditions), instance, tuple(free.values()))

    def _condition(self, rule: Constraint, action: Action, match: _Match) -> Formula:
        parts = list(match.conditions)
        if match.objects or not (rule.limit or parts):
            parameters, row = tuple(match.objects), tuple(match.objects.values())
            # All the bans that differ only in their objects share one table.
            key = (action.name, parameters, match.conditions, row if rule.limit else None)
            parts.append(self._mark(key, parameters, [row]))
        return parts[0] if len(parts) == 1 else And(tuple(parts))

    def _mark(self, key: object, parameters: tuple[Parameter, ...], rows: Iterable[tuple[str, ...]]) -> Atom:
        if key not in self._marks:
            self._marks[key] = self._editor.declare("matches", parameters)
        self._editor.facts.update(Atom(self._marks[key].predicate, row) for row in rows)
        return self._marks[key]


def _increment(bits: list[Atom], condition: Formula, variables: tuple[Parameter, ...]) -> Iterator[Effect]:
    """The lowest bit that is unset is set, and those below it are cleared."""
    for place, bit in enumerate(bits):
        lower = tuple(bits[:place])
        yield Effect((bit,), lower, conjunction([condition, *lower, Not(bit)]), variables)
