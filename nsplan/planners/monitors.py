"""Compiles constraints into preconditions, goals and monitors: predicates that remember what has happened.

The method is TCORE's (Bonassi et al., 2021), on action schemas. A step that would end in a state that breaks
a rule cannot be taken, and the compiled problem has exactly the plans of the original one.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from nsplan.analysis.regression import Regression, symbols, with_dependents
from nsplan.analysis.simplification import FALSE, Case, any_of, arguments
from nsplan.errors import InputError
from nsplan.pddl import Problem
from nsplan.pddl.actions import Action, Effect
from nsplan.pddl.constraints import Constraint
from nsplan.pddl.formulas import (
    TRUE,
    And,
    Atom,
    Exists,
    Forall,
    Formula,
    Not,
    Parameter,
    bind,
    conjunction,
    conjuncts,
    objects_in,
)
from nsplan.pddl.simulator import Simulator
from nsplan.pddl.values import FrozenDict, Rule
from nsplan.result import Result, Status

# From this many on, rules that differ only in their objects become one rule over a table of facts. An object
# that an action names is in every subproblem, and Fast Downward multiplies out disjunctive preconditions.
_MANY_ALIKE = 3


class _Watched(NamedTuple):
    """A rule for the values of its variables that satisfy `guard`, which the facts in `table` define."""

    rule: Constraint
    monitor: Atom
    guard: Formula
    table: tuple[Atom, ...]


def compiled(problem: Problem) -> Problem:
    """The problem without constraints, whose plans are those that keep them."""
    if not problem.constraints:
        return problem
    _require_compilable(problem)
    domain, prefix, watched = problem.domain, _prefix(problem), list(_watched(problem))
    strata = list(domain.strata)

    def guarded(action: Action) -> Action:
        regression = Regression(problem, action, f"{prefix}after-{len(strata)}-")
        action = _guarded(regression, watched)
        strata.extend(regression.copies())
        return action

    actions = {name: guarded(action) for name, action in domain.actions.items()}
    durative = {
        n: replace(a, start=guarded(a.start), end=guarded(a.end)) for n, a in domain.durative_actions.items()
    }
    init = problem.init.union(*(each.table for each in watched))
    start = Simulator(replace(problem, init=init))
    init = init.union(*(_initial(each, start) for each in watched))
    goals = [goal for each in watched for goal in _goals(each, start)]
    predicates = {**domain.predicates, **_signatures(watched, strata[len(domain.strata) :])}
    if _broken_at_start(problem):
        predicates[f"{prefix}kept"] = ()
        goals = [Atom(f"{prefix}kept")]
    named = [name for each in watched for part in each.rule.conditions for name in objects_in(part)]
    domain = replace(
        domain,
        constants=FrozenDict({**domain.constants, **{name: problem.objects[name] for name in named}}),
        predicates=FrozenDict(predicates),
        actions=FrozenDict(actions),
        durative_actions=FrozenDict(durative),
        strata=tuple(strata),
    )
    return replace(
        problem, domain=domain, init=init, goal=conjunction([*goals, problem.goal]), constraints=()
    )


def restored(result: Result, problem: Problem) -> Result:
    """A result for `compiled(problem)`, in the terms of `problem`."""
    if not problem.constraints:
        return result
    watched = {each.monitor.predicate: each for each in _watched(problem)}

    def meaning(goal: Formula) -> Formula:
        """A part of the plan that serves monitors alone is named after the conditions that they await."""
        own, awaited = [], []
        for part in conjuncts(goal):
            if isinstance(part, Atom) and (each := watched.get(part.predicate)):
                awaited.append(
                    bind(each.rule.conditions[-1], dict(zip(each.monitor.args, part.args, strict=True)))
                )
            else:
                own.append(part)
        parts = own or awaited
        return parts[0] if len(parts) == 1 else And(tuple(parts))

    subgoals = tuple(
        replace(subgoal, goal=meaning(subgoal.goal)) if symbols(subgoal.goal) & watched.keys() else subgoal
        for subgoal in result.subgoals
    )
    if result.plan is None and (broken := _broken_at_start(problem)):
        return replace(result, status=Status.UNSOLVABLE, message=f"the initial state breaks {broken[0]}")
    if result.status == Status.UNSOLVABLE:
        return replace(result, message="no plan reaches the goal and keeps the constraints")
    return replace(result, subgoals=subgoals, problem=result.problem and problem)


def _require_compilable(problem: Problem) -> None:
    timed = with_dependents(problem.domain, {literal.atom.predicate for literal in problem.timed_literals})
    for rule in problem.constraints:
        if rule.times or (rule.kind != "at end" and symbols(And(rule.conditions)) & timed):
            raise InputError(f"{rule} depends on the clock, so it cannot become a condition of actions")


def _broken_at_start(problem: Problem) -> list[Constraint]:
    start = Simulator(problem)
    return [
        rule for rule in problem.constraints if start.holds(Exists(rule.variables, _forbidden_at_start(rule)))
    ]


def _forbidden_at_start(rule: Constraint) -> Formula:
    return {"always": Not(rule.conditions[0]), "sometime-before": rule.conditions[0]}.get(rule.kind, FALSE)


def _prefix(problem: Problem) -> str:
    """No name in the problem starts with this."""
    domain = problem.domain
    names = [
        name.lower()
        for name in (*domain.predicates, *domain.functions, *domain.types, *domain.actions, *problem.objects)
    ]
    prefix = "rule-"
    while any(name.startswith(prefix) for name in names):
        prefix += "x-"
    return prefix


def _watched(problem: Problem) -> Iterator[_Watched]:
    alike: defaultdict[tuple[Constraint, tuple[Parameter, ...]], dict[Constraint, tuple[str, ...]]] = (
        defaultdict(dict)
    )
    prefix = _prefix(problem)
    for rule in problem.constraints:
        names = objects_in(And(rule.conditions))
        # No file can spell these variables, so no quantifier captures them.
        slots = tuple(Parameter(f"? {n}", (problem.objects[name],)) for n, name in enumerate(names))
        alike[rule.bind({name: slot.name for name, slot in zip(names, slots, strict=True)}), slots][rule] = (
            tuple(names)
        )
    for number, ((shape, slots), rules) in enumerate(alike.items(), 1):
        if len(rules) < _MANY_ALIKE or shape.kind == "at end":
            for copy, rule in enumerate(rules, 1):
                yield _Watched(rule, _monitor(f"{prefix}{number}-{copy}", rule), TRUE, ())
        else:
            rule = replace(shape, variables=(*slots, *shape.variables))
            guard = Atom(f"{prefix}{number}-applies", tuple(slot.name for slot in slots))
            table = tuple(Atom(guard.predicate, row) for row in rules.values())
            yield _Watched(rule, _monitor(f"{prefix}{number}", rule), guard, table)


def _monitor(name: str, rule: Constraint) -> Atom:
    """`seen`: the last condition has held. `settled`: the second has held since the first last did."""
    is_response = rule.kind == "sometime-after"
    used = arguments(And(rule.conditions) if is_response else rule.conditions[-1])
    args = tuple(variable.name for variable in rule.variables if variable.name in used)
    return Atom(f"{name}-{'settled' if is_response else 'seen'}", args)


def _has_monitor(rule: Constraint) -> bool:
    return rule.kind not in ("always", "at end")


def _signatures(
    watched: Sequence[_Watched], strata: Sequence[Sequence[Rule]]
) -> dict[str, tuple[Parameter, ...]]:
    arities = {rule.predicate: len(rule.parameters) for stratum in strata for rule in stratum}
    found = {name: tuple(Parameter(f"?x{n}") for n in range(arity)) for name, arity in arities.items()}
    for rule, monitor, guard, _ in watched:
        types = dict(rule.variables)
        for atom in (guard, monitor) if _has_monitor(rule) else (guard,):
            if isinstance(atom, Atom):
                found[atom.predicate] = tuple(
                    Parameter(f"?x{n}", types[arg]) for n, arg in enumerate(atom.args)
                )
    return found


def _instances(each: _Watched, start: Simulator, condition: Formula) -> list[Atom]:
    bindings = start.solutions(each.rule.variables, And((each.guard, condition)), {})
    return list(dict.fromkeys(map(each.monitor.bind, bindings)))


def _initial(each: _Watched, start: Simulator) -> list[Atom]:
    first, last = each.rule.conditions[0], each.rule.conditions[-1]
    if each.rule.kind == "sometime-after":
        return _instances(each, start, Not(And((first, Not(last)))))
    return _instances(each, start, last) if _has_monitor(each.rule) else []


def _goals(each: _Watched, start: Simulator) -> Sequence[Formula]:
    rule, first = each.rule, each.rule.conditions[0]
    if rule.kind == "at end":
        return [Forall(rule.variables, first) if rule.variables else first]
    if rule.kind == "sometime":
        return _instances(each, start, Not(first))
    return _instances(each, start, TRUE) if rule.kind == "sometime-after" else []


def _guarded(regression: Regression, watched: Sequence[_Watched]) -> Action:
    action = regression.action
    forbidden: list[Case] = []
    effects: list[Effect] = []
    for rule, monitor, guard, _ in watched:
        if rule.kind == "at end" or not regression.affects(And(rule.conditions)):
            continue
        variables, renaming = regression.fresh(rule.variables)
        first, last, guard = (
            regression.apart(f, renaming) for f in (rule.conditions[0], rule.conditions[-1], guard)
        )
        monitor = monitor.bind(renaming)
        # What must not become true, and in which states.
        breaches = {
            "always": (Not(first), TRUE),
            "sometime-before": (first, Not(monitor)),
            "at-most-once": (first, And((monitor, Not(first)))),
        }
        if rule.kind in breaches:
            event, when = breaches[rule.kind]
            forbidden += [case.also(guard, when, variables=variables) for case in regression.achieving(event)]
        changes = [(last, True)] if _has_monitor(rule) else []
        if rule.kind == "sometime-after":
            changes.append((And((first, Not(last))), False))
        for event, truth in changes:
            for case in regression.achieving(event):
                (free, condition), atom = regression.solved(case.also(guard, variables=variables), monitor)
                adds, deletes = ((atom,), ()) if truth else ((), (atom,))
                if condition != FALSE:
                    effects.append(Effect(adds, deletes, condition, free))
    if (allowed := regression.simplified(Not(any_of(forbidden)))) != TRUE:
        action = replace(action, precondition=conjunction([action.precondition, allowed]))
    return replace(action, effects=(*action.effects, *dict.fromkeys(effects)))
