"""A durative action as one step: what it needs and does if nothing else happens while it runs.

Terms of one function with different variables are taken to be different, and derived predicates to be
untouched by the start. Where that is wrong, replaying the timed plan shows it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from nsplan.atom import Atom
from nsplan.pddl.logic.regression import EffectRegression, TermTypes, negated, updated
from nsplan.pddl.model.actions import Action, Assignment, Effect
from nsplan.pddl.model.domain import Domain
from nsplan.pddl.model.formulas import (
    DURATION,
    FALSE,
    TRUE,
    Comparison,
    Expression,
    Formula,
    Operation,
    conjunction,
    substitute,
)
from nsplan.pddl.model.temporal import DurativeAction

_PREFERRED_BOUNDS = ("=", ">=", ">", "<=", "<")
_OPPOSITE = {"increase": "decrease", "decrease": "increase"}
# Regression copies the effects into each condition that they bear on, so their size needs a bound.
MAX_CHANGES_OF_A_PREDICATE = 500
MAX_OPERANDS = 200


def excess_of(action: DurativeAction) -> str | None:
    """What the action has too much of to be compressed, if anything."""
    effects = (*action.start.effects, *action.continuous, *action.end.effects)
    changes = Counter(atom.predicate for effect in effects for atom in (*effect.adds, *effect.deletes))
    if max(changes.values(), default=0) > MAX_CHANGES_OF_A_PREDICATE:
        return f"more effects on one predicate than the limit of {MAX_CHANGES_OF_A_PREDICATE}"
    operands = sum(_operands(bound.right) for bound in action.duration)
    operands += sum(1 + _operands(change.amount) for effect in effects for change in effect.assignments)
    if operands > MAX_OPERANDS:
        return f"more operands in its duration and assignments than the limit of {MAX_OPERANDS}"
    return None


def _operands(expression: Expression) -> int:
    return sum(map(_operands, expression.parts)) if isinstance(expression, Operation) else 1


def compress(action: DurativeAction, domain: Domain, constants: Mapping[str, str]) -> Action:
    """The step takes the least time that the action allows."""
    types = TermTypes(domain, constants, dict(action.parameters))
    chosen = min(action.duration, key=lambda bound: _PREFERRED_BOUNDS.index(bound.operator), default=None)
    duration = chosen.right if chosen and "<" not in chosen.operator else 0
    known = {DURATION: duration}
    bounds = [
        Comparison(bound.operator, duration, bound.right)
        for bound in action.duration
        if bound is not chosen and any(isinstance(side, Atom | Operation) for side in (duration, bound.right))
    ]

    # The duration is fixed at the start, so it goes in after all else has been regressed.
    started = EffectRegression(action.start.effects, types)
    running = EffectRegression(_in_sequence(started, map(_accumulated, action.continuous)), types)
    conditions = [
        action.start.precondition,
        *bounds,
        started.sufficient(action.invariant),
        running.sufficient(action.invariant),
        running.sufficient(action.end.precondition),
    ]
    precondition = EffectRegression((), types, known).exact(conjunction(conditions))
    effects = _in_sequence(EffectRegression((), types, known), _in_sequence(running, action.end.effects))
    return Action(action.name, action.parameters, conjunction([precondition]), effects)


def _accumulated(effect: Effect) -> Effect:
    totals = [
        change._replace(amount=Operation("*", (DURATION, change.amount))) for change in effect.assignments
    ]
    return replace(effect, assignments=tuple(totals))


def _in_sequence(first: EffectRegression, then: Iterable[Effect]) -> tuple[Effect, ...]:
    """Simultaneous effects that do what the first ones and then the others do."""
    later = [_regressed(effect, first) for effect in then]
    undoing = EffectRegression(later, first.types)
    earlier = [part for effect in first.effects for part in _surviving(effect, undoing)]
    groups: dict[tuple[object, Formula], list[Effect]] = {}
    for effect in (*earlier, *later):
        if effect.condition != FALSE:
            groups.setdefault((effect.variables, effect.condition), []).append(effect)
    return tuple(
        effect
        for effect in map(_merged, groups.values())
        if effect.adds or effect.deletes or effect.assignments
    )


def _regressed(effect: Effect, first: EffectRegression) -> Effect:
    def regressed(change: Assignment) -> Assignment:
        amount = substitute(change.amount, first.values)
        if change.term in first.values and not (change.operator in _OPPOSITE and change.term in first.sums):
            total = updated(change._replace(amount=amount), first.values[change.term])
            return Assignment("assign", change.term, total)
        return change._replace(amount=amount)

    condition = first.exact(effect.condition, effect.variables)
    return replace(effect, condition=condition, assignments=tuple(map(regressed, effect.assignments)))


def _surviving(effect: Effect, later: EffectRegression) -> Iterator[Effect]:
    """What later effects leave of this one. An add beats a simultaneous delete, so it needs a guard."""
    assignments = tuple(change for change in effect.assignments if change.term not in later.overwritten)
    deletes = tuple(atom for atom in effect.deletes if later.adds(atom, effect.variables) != TRUE)
    yield replace(effect, adds=(), deletes=deletes, assignments=assignments)
    for atom in effect.adds:
        kept = negated(later.deletes(atom, effect.variables))
        if kept != FALSE:
            condition = effect.condition if kept == TRUE else conjunction([effect.condition, kept])
            yield Effect((atom,), (), condition, effect.variables)


def _merged(effects: list[Effect]) -> Effect:
    """A resource that is borrowed and given back is left as it is."""
    assignments: list[Assignment] = []
    for change in (change for effect in effects for change in effect.assignments):
        opposite = change._replace(operator=_OPPOSITE.get(change.operator, ""))
        if opposite in assignments:
            assignments.remove(opposite)
        else:
            assignments.append(change)
    adds = dict.fromkeys(atom for effect in effects for atom in effect.adds)
    deletes = dict.fromkeys(atom for effect in effects for atom in effect.deletes)
    return replace(effects[0], adds=tuple(adds), deletes=tuple(deletes), assignments=tuple(assignments))
