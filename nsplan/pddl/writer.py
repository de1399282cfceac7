"""Writes domains and problems as PDDL, in a stable order and with the requirements that they use."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from nsplan.pddl.formulas import (
    OBJECT,
    TRUE,
    And,
    Atom,
    Exists,
    Forall,
    Formula,
    Not,
    Or,
    Parameter,
    parameters_text,
)

if TYPE_CHECKING:
    from nsplan.pddl.values import Action, Domain, Effect, Problem


def write_domain(domain: Domain) -> str:
    types = [f"{name} - {parent}" for name, parents in domain.types.items() for parent in parents]
    sections = [
        f"(:requirements {' '.join(_requirements(domain))})",
        _section(":types", types),
        _section(":constants", _typed_names(domain.constants)),
        _section(":predicates", [_signature(*item) for item in domain.predicates.items()], always=True),
        _section(":functions", [f"{_signature(*item)} - number" for item in domain.functions.items()]),
        *(
            f"(:derived {_signature(rule.predicate, rule.parameters)}\n    {rule.body})"
            for stratum in domain.strata
            for rule in stratum
        ),
        *map(_action, domain.actions.values()),
    ]
    return _define(f"(domain {domain.name})", sections)


def write_problem(problem: Problem) -> str:
    own = {name: kind for name, kind in problem.objects.items() if name not in problem.domain.constants}
    values = [f"(= {term} {_number(value)})" for term, value in sorted(problem.values.items())]
    goal = problem.goal
    sections = [
        f"(:domain {problem.domain.name})",
        _section(":objects", _typed_names(own)),
        _section(":init", [*map(str, problem.sorted_init), *values], always=True),
        f"(:goal {_section('and', map(str, goal.parts), always=True) if isinstance(goal, And) else goal})",
        "(:metric minimize (total-cost))" if problem.minimize_cost else "",
    ]
    return _define(f"(problem {problem.name})", sections)


def _define(header: str, sections: Iterable[str]) -> str:
    return "\n  ".join([f"(define {header}", *filter(None, sections)]) + ")\n"


def _section(keyword: str, lines: Iterable[str], always: bool = False) -> str:
    body = "".join(f"\n    {line}" for line in lines)
    return f"({keyword}{body})" if body or always else ""


def _number(value: float) -> str:
    return str(int(value)) if value == int(value) else repr(value)


def _typed_names(types: Mapping[str, str]) -> list[str]:
    groups: dict[str, list[str]] = {}
    for name, kind in types.items():
        groups.setdefault(kind, []).append(name)
    # Untyped names come last, or they would take the type that follows them.
    untyped = groups.pop(OBJECT, [])
    lines = [f"{' '.join(names)} - {kind}" for kind, names in groups.items()]
    return [*lines, " ".join(untyped)] if untyped else lines


def _signature(name: str, parameters: tuple[Parameter, ...]) -> str:
    return f"({name} {parameters_text(parameters)})" if parameters else f"({name})"


def _action(action: Action) -> str:
    costs = [cost if isinstance(cost, Atom) else _number(cost) for cost in action.costs]
    effects = [*map(_effect, action.effects), *(f"(increase (total-cost) {cost})" for cost in costs)]
    return (
        f"(:action {action.name}\n"
        f"    :parameters ({parameters_text(action.parameters)})\n"
        f"    :precondition {action.precondition}\n"
        f"    :effect ({' '.join(['and', *effects])}))"
    )


def _effect(effect: Effect) -> str:
    text = " ".join([*map(str, effect.adds), *(f"(not {atom})" for atom in effect.deletes)])
    if effect.is_plain:
        return text
    text = f"(and {text})" if effect.condition == TRUE else f"(when {effect.condition} (and {text}))"
    return f"(forall ({parameters_text(effect.variables)}) {text})" if effect.variables else text


def _requirements(domain: Domain) -> list[str]:
    effects = [effect for action in domain.actions.values() for effect in action.effects]
    conditions = [
        *(action.precondition for action in domain.actions.values()),
        *(effect.condition for effect in effects),
        *(rule.body for stratum in domain.strata for rule in stratum),
    ]
    used = {
        ":typing": bool(domain.types),
        ":conditional-effects": not all(effect.is_plain for effect in effects),
        ":derived-predicates": bool(domain.strata),
        ":action-costs": bool(domain.functions),
        **{feature: True for condition in conditions for feature in _features(condition)},
    }
    return [":strips", *sorted(name for name, is_used in used.items() if is_used)]


def _features(formula: Formula) -> Iterator[str]:
    match formula:
        case Atom("=", _):
            yield ":equality"
        case Not(part):
            yield ":negative-preconditions" if isinstance(part, Atom) else ":disjunctive-preconditions"
            yield from _features(part)
        case And(parts) | Or(parts):
            if isinstance(formula, Or):
                yield ":disjunctive-preconditions"
            for part in parts:
                yield from _features(part)
        case Exists(_, body) | Forall(_, body):
            yield ":existential-preconditions" if isinstance(formula, Exists) else ":universal-preconditions"
            yield from _features(body)
