"""The parts of a PDDL file as text, in a stable order."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from nsplan.atom import Atom
from nsplan.pddl.model.actions import Action, Effect, SoftCondition
from nsplan.pddl.model.constraints import Constraint
from nsplan.pddl.model.formulas import (
    OBJECT,
    TRUE,
    And,
    Exists,
    Forall,
    Formula,
    Not,
    Or,
    Parameter,
    conjuncts,
    expression_text,
    number_text,
    parameters_text,
)
from nsplan.pddl.model.preferences import Preference, preference_text
from nsplan.pddl.model.temporal import DurativeAction, TimedLiteral


def definition(header: str, sections: Iterable[str]) -> str:
    return "\n  ".join([f"(define {header}", *filter(None, sections)]) + ")\n"


def section(keyword: str, lines: Iterable[str], always: bool = False) -> str:
    body = "".join(f"\n    {line}" for line in lines)
    return f"({keyword}{body})" if body or always else ""


def constraints_section(constraints: Iterable[Constraint | Preference]) -> str:
    body = section("and", map(str, constraints))
    return f"(:constraints {body})" if body else ""


def timed_literal_text(literal: TimedLiteral) -> str:
    time, atom, value = literal
    if isinstance(value, bool):
        return f"(at {number_text(time)} {atom if value else Not(atom)})"
    return f"(at {number_text(time)} (= {atom} {number_text(value)}))"


def typed_names(types: Mapping[str, str]) -> list[str]:
    groups: dict[str, list[str]] = {}
    for name, kind in types.items():
        groups.setdefault(kind, []).append(name)
    # Untyped names come last, or they would take the type that follows them.
    untyped = groups.pop(OBJECT, [])
    lines = [f"{' '.join(names)} - {kind}" for kind, names in groups.items()]
    return [*lines, " ".join(untyped)] if untyped else lines


def signature(name: str, parameters: tuple[Parameter, ...]) -> str:
    return f"({name} {parameters_text(parameters)})" if parameters else f"({name})"


def action_text(action: Action) -> str:
    costs = [cost if isinstance(cost, Atom) else number_text(cost) for cost in action.costs]
    effects = [*map(_effect, action.effects), *(f"(increase (total-cost) {cost})" for cost in costs)]
    precondition = str(action.precondition)
    if action.preferences:
        parts = [*map(str, conjuncts(action.precondition)), *_wishes(action.preferences)]
        precondition = f"(and {' '.join(parts)})"
    return (
        f"(:action {action.name}\n"
        f"    :parameters ({parameters_text(action.parameters)})\n"
        f"    :precondition {precondition}\n"
        f"    :effect ({' '.join(['and', *effects])}))"
    )


def durative_action_text(action: DurativeAction) -> str:
    bounds = action.duration
    duration = str(bounds[0] if len(bounds) == 1 else And(bounds)) if bounds else "()"
    timed = {
        "at start": action.start.precondition,
        "over all": action.invariant,
        "at end": action.end.precondition,
    }
    conditions = [f"({time} {part})" for time, condition in timed.items() for part in conjuncts(condition)]
    soft = (action.start.preferences, action.preferences, action.end.preferences)
    for time, wishes in zip(timed, soft, strict=True):
        conditions += _wishes(wishes, f"({time} {{}})")
    effects = [
        f"({time} {text})"
        for time, instant in (("at start", action.start), ("at end", action.end))
        for effect in instant.effects
        for text in (_changes(effect) if effect.is_plain else [_effect(effect)])
    ]
    for effect in action.continuous:
        for operator, term, rate in effect.assignments:
            effects.append(_quantified(effect, f"({operator} {term} (* #t {expression_text(rate)}))"))
    return (
        f"(:durative-action {action.name}\n"
        f"    :parameters ({parameters_text(action.parameters)})\n"
        f"    :duration {duration}\n"
        f"    :condition ({' '.join(['and', *conditions])})\n"
        f"    :effect ({' '.join(['and', *effects])}))"
    )


def _wishes(wishes: Iterable[SoftCondition], form: str = "{}") -> list[str]:
    return [preference_text(name, form.format(body), variables) for name, body, variables in wishes]


def _changes(effect: Effect) -> list[str]:
    return [str(change) for change in (*effect.adds, *map(Not, effect.deletes), *effect.assignments)]


def _effect(effect: Effect) -> str:
    text = " ".join(_changes(effect))
    if effect.is_plain:
        return text
    text = f"(and {text})" if effect.condition == TRUE else f"(when {effect.condition} (and {text}))"
    return _quantified(effect, text)


def _quantified(effect: Effect, text: str) -> str:
    return f"(forall ({parameters_text(effect.variables)}) {text})" if effect.variables else text


def requirements_of(formula: Formula) -> Iterator[str]:
    match formula:
        case Atom("=", _):
            yield ":equality"
        case Not(part):
            yield ":negative-preconditions" if isinstance(part, Atom) else ":disjunctive-preconditions"
            yield from requirements_of(part)
        case And(parts) | Or(parts):
            if isinstance(formula, Or):
                yield ":disjunctive-preconditions"
            for part in parts:
                yield from requirements_of(part)
        case Exists(_, body) | Forall(_, body):
            yield ":existential-preconditions" if isinstance(formula, Exists) else ":universal-preconditions"
            yield from requirements_of(body)
