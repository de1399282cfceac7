"""What each kind of rule adds to the initial state, the goal and the actions.

- `(always A)` is a precondition: `(always (not (at icu)))` gives `move` only `(not (= ?to icu))`.
- `(sometime A)` is a monitor that says A has held, as a goal. `(at end A)` is a goal.
- `(sometime-before A B)` is a monitor for B, which a step needs to make A true.
- `(at-most-once A)` is a monitor for A, which forbids making it true again.
- `(sometime-after A B)` is a monitor that A clears and B sets, as a goal.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from nsplan.atom import Atom
from nsplan.budget import checkpoint
from nsplan.pddl import Problem
from nsplan.pddl.logic.action_regression import ActionRegression
from nsplan.pddl.logic.simplification import ExistentialCase, any_of, arguments
from nsplan.pddl.model.actions import Action, Effect
from nsplan.pddl.model.constraints import Constraint
from nsplan.pddl.model.domain import Rule
from nsplan.pddl.model.formulas import (
    FALSE,
    TRUE,
    And,
    Forall,
    Formula,
    Not,
    Parameter,
    conjunction,
    objects_in,
)
from nsplan.pddl.state.simulator import Simulator

# From this many on, rules that differ only in their objects become one rule over a table of facts. An object
# that an action names is in every subproblem, and Fast Downward multiplies out disjunctive preconditions.
_MANY_ALIKE = 3


class MonitoredRule(NamedTuple):
    """A rule for the values of its variables that satisfy `guard`, which the facts in `table` define.

    A step that breaks a soft rule is allowed, and makes `lost` true.
    """

    rule: Constraint
    monitor: Atom
    guard: Formula
    table: tuple[Atom, ...]
    lost: Atom | None = None


def watched_rules(problem: Problem, prefix: str) -> Iterator[MonitoredRule]:
    alike: defaultdict[tuple[Constraint, tuple[Parameter, ...]], dict[Constraint, tuple[str, ...]]] = (
        defaultdict(dict)
    )
    for rule in problem.constraints:
        checkpoint()
        names = objects_in(And(rule.conditions))
        # No file can spell these variables, so no quantifier captures them.
        slots = tuple(Parameter(f"? {n}", (problem.objects[name],)) for n, name in enumerate(names))
        shape = rule.bind({name: slot.name for name, slot in zip(names, slots, strict=True)})
        alike[shape, slots][rule] = tuple(names)
    for number, ((shape, slots), rules) in enumerate(alike.items(), 1):
        if len(rules) < _MANY_ALIKE or shape.meaning.is_final:
            for copy, rule in enumerate(rules, 1):
                yield MonitoredRule(rule, _monitor(f"{prefix}{number}-{copy}", rule), TRUE, ())
        else:
            rule = replace(shape, variables=(*slots, *shape.variables))
            guard = Atom(f"{prefix}{number}-applies", tuple(slot.name for slot in slots))
            table = tuple(Atom(guard.predicate, row) for row in rules.values())
            yield MonitoredRule(rule, _monitor(f"{prefix}{number}", rule), guard, table)


def softly_watched(rule: Constraint, variables: tuple[Parameter, ...], name: str) -> MonitoredRule:
    """A rule of a preference that has these variables."""
    rule = replace(rule, variables=(*variables, *rule.variables))
    return MonitoredRule(rule, _monitor(name, rule), TRUE, ())


def _monitor(name: str, rule: Constraint) -> Atom:
    """`seen`: the last condition has held. `settled`: the second has held since the first last did."""
    is_response = rule.meaning.is_response
    used = arguments(And(rule.conditions) if is_response else rule.conditions[-1])
    args = tuple(variable.name for variable in rule.variables if variable.name in used)
    return Atom(f"{name}-{'settled' if is_response else 'seen'}", args)


def _has_monitor(rule: Constraint) -> bool:
    return not (rule.meaning.is_invariant or rule.meaning.is_final)


def signatures(
    watched: Sequence[MonitoredRule], strata: Sequence[Sequence[Rule]]
) -> dict[str, tuple[Parameter, ...]]:
    arities = {rule.predicate: len(rule.parameters) for stratum in strata for rule in stratum}
    found = {name: tuple(Parameter(f"?x{n}") for n in range(arity)) for name, arity in arities.items()}
    for rule, monitor, guard, *_ in watched:
        types = dict(rule.variables)
        for atom in (guard, monitor) if _has_monitor(rule) else (guard,):
            if isinstance(atom, Atom):
                found[atom.predicate] = tuple(
                    Parameter(f"?x{n}", types[arg]) for n, arg in enumerate(atom.args)
                )
    return found


def _instances(each: MonitoredRule, start: Simulator, condition: Formula) -> list[Atom]:
    checkpoint()
    bindings = start.solutions(each.rule.variables, And((each.guard, condition)), {})
    return list(dict.fromkeys(map(each.monitor.bind, bindings)))


def initial_facts(each: MonitoredRule, start: Simulator) -> list[Atom]:
    first, last = each.rule.conditions[0], each.rule.conditions[-1]
    if each.rule.meaning.is_response:
        return _instances(each, start, Not(And((first, Not(last)))))
    return _instances(each, start, last) if _has_monitor(each.rule) else []


def forbidden_at_start(rule: Constraint) -> Formula:
    """Nothing has held before the initial state."""
    return And(rule.meaning.forbids(rule.conditions[0], FALSE)) if rule.meaning.forbids else FALSE


def lost_at_start(each: MonitoredRule, start: Simulator) -> list[Atom]:
    bindings = start.solutions(each.rule.variables, forbidden_at_start(each.rule), {})
    return [each.lost.bind(binding) for binding in bindings] if each.lost else []


def at_the_end(rule: Constraint, monitor: Atom) -> Formula:
    """What the last state must show for the rule to be kept, if no step has broken it."""
    if not rule.meaning.is_owed_at_end:
        return TRUE
    shown = rule.conditions[0] if rule.meaning.is_final else monitor
    return Forall(rule.variables, shown) if rule.variables else shown


def goals_of(each: MonitoredRule, start: Simulator) -> Sequence[Formula]:
    rule, first = each.rule, each.rule.conditions[0]
    if rule.meaning.is_final:
        return [Forall(rule.variables, first) if rule.variables else first]
    if rule.meaning.is_awaited:
        return _instances(each, start, Not(first))
    return _instances(each, start, TRUE) if rule.meaning.is_response else []


def guarded_action(regression: ActionRegression, watched: Sequence[MonitoredRule]) -> Action:
    action = regression.action
    forbidden: list[ExistentialCase] = []
    effects: list[Effect] = []
    for rule, monitor, guard, _, lost in watched:
        checkpoint()
        if rule.meaning.is_final or not regression.affects(And(rule.conditions)):
            continue
        variables, renaming = regression.fresh(rule.variables)
        first, last, guard = (
            regression.apart(f, renaming) for f in (rule.conditions[0], rule.conditions[-1], guard)
        )
        monitor = monitor.bind(renaming)
        if rule.meaning.forbids:
            event, when = rule.meaning.forbids(first, monitor)
            breaches = [case.also(guard, when, variables=variables) for case in regression.achieving(event)]
            if lost:
                effects += _marking(regression, breaches, lost.bind(renaming), True)
            else:
                forbidden += breaches
        changes = [(last, True)] if _has_monitor(rule) else []
        if rule.meaning.is_response:
            changes.append((And((first, Not(last))), False))
        for event, truth in changes:
            cases = [case.also(guard, variables=variables) for case in regression.achieving(event)]
            effects += _marking(regression, cases, monitor, truth)
    if (allowed := regression.simplified(Not(any_of(forbidden)))) != TRUE:
        action = replace(action, precondition=conjunction([action.precondition, allowed]))
    return replace(action, effects=(*action.effects, *dict.fromkeys(effects)))


def _marking(
    regression: ActionRegression, cases: list[ExistentialCase], mark: Atom, truth: bool
) -> Iterator[Effect]:
    for case in cases:
        (free, condition), atom = regression.solved(case, mark)
        adds, deletes = ((atom,), ()) if truth else ((), (atom,))
        if condition != FALSE:
            yield Effect(adds, deletes, condition, free)
