"""Writes domains and problems as PDDL, in a stable order and with the requirements that they use."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from nsplan.pddl.features import Feature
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
    conjuncts,
    expression_text,
    number_text,
    parameters_text,
)

if TYPE_CHECKING:
    from nsplan.pddl.constraints import Constraint
    from nsplan.pddl.model import Action, Domain, Effect, Problem
    from nsplan.pddl.temporal import DurativeAction, TimedLiteral


def write_domain(domain: Domain) -> str:
    types = [f"{name} - {parent}" for name, parents in domain.types.items() for parent in parents]
    sections = [
        f"(:requirements {' '.join(_requirements(domain))})",
        _section(":types", types),
        _section(":constants", _typed_names(domain.constants)),
        _section(":predicates", [_signature(*item) for item in domain.predicates.items()], always=True),
        _section(":functions", [f"{_signature(*item)} - number" for item in domain.functions.items()]),
        _constraints(domain.constraints),
        *(
            f"(:derived {_signature(rule.predicate, rule.parameters)}\n    {rule.body})"
            for stratum in domain.strata
            for rule in stratum
        ),
        *(
            _durative_action(domain.durative_actions[name])
            if name in domain.durative_actions
            else _action(action)
            for name, action in domain.actions.items()
        ),
    ]
    return _define(f"(domain {domain.name})", sections)


def write_problem(problem: Problem) -> str:
    own = {name: kind for name, kind in problem.objects.items() if name not in problem.domain.constants}
    values = [f"(= {term} {number_text(value)})" for term, value in sorted(problem.values.items())]
    timed = map(_timed_literal, problem.timed_literals)
    goal, metric = problem.goal, problem.metric
    sections = [
        f"(:domain {problem.domain.name})",
        _problem_requirements(problem),
        _section(":objects", _typed_names(own)),
        _section(":init", [*map(str, problem.sorted_init), *values, *timed], always=True),
        f"(:goal {_section('and', map(str, goal.parts), always=True) if isinstance(goal, And) else goal})",
        _constraints([rule for rule in problem.constraints if rule not in problem.domain.constraints]),
        "(:metric minimize (total-cost))" if problem.minimize_cost and not metric else "",
        f"(:metric {metric.direction} {expression_text(metric.expression)})" if metric else "",
    ]
    return _define(f"(problem {problem.name})", sections)


def _define(header: str, sections: Iterable[str]) -> str:
    return "\n  ".join([f"(define {header}", *filter(None, sections)]) + ")\n"


def _section(keyword: str, lines: Iterable[str], always: bool = False) -> str:
    body = "".join(f"\n    {line}" for line in lines)
    return f"({keyword}{body})" if body or always else ""


def _constraints(constraints: Iterable[Constraint]) -> str:
    body = _section("and", map(str, constraints))
    return f"(:constraints {body})" if body else ""


def _timed_literal(literal: TimedLiteral) -> str:
    time, atom, value = literal
    if isinstance(value, bool):
        return f"(at {number_text(time)} {atom if value else Not(atom)})"
    return f"(at {number_text(time)} (= {atom} {number_text(value)}))"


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
    costs = [cost if isinstance(cost, Atom) else number_text(cost) for cost in action.costs]
    effects = [*map(_effect, action.effects), *(f"(increase (total-cost) {cost})" for cost in costs)]
    return (
        f"(:action {action.name}\n"
        f"    :parameters ({parameters_text(action.parameters)})\n"
        f"    :precondition {action.precondition}\n"
        f"    :effect ({' '.join(['and', *effects])}))"
    )


def _durative_action(action: DurativeAction) -> str:
    bounds = action.duration
    duration = str(bounds[0] if len(bounds) == 1 else And(bounds)) if bounds else "()"
    timed = {
        "at start": action.start.precondition,
        "over all": action.invariant,
        "at end": action.end.precondition,
    }
    conditions = [f"({time} {part})" for time, condition in timed.items() for part in conjuncts(condition)]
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


def _problem_requirements(problem: Problem) -> str:
    used = {
        ":constraints": problem.constraints and not problem.domain.constraints,
        ":numeric-fluents": Feature.NUMBERS in problem.features - problem.domain.features,
        ":timed-initial-literals": problem.timed_literals,
    }
    names = [name for name, is_used in used.items() if is_used]
    return f"(:requirements {' '.join(names)})" if names else ""


def _requirements(domain: Domain) -> list[str]:
    effects, durative = domain.effects, domain.durative_actions.values()
    conditions = [*domain.conditions, *(part for rule in domain.constraints for part in rule.conditions)]
    used = {
        ":typing": bool(domain.types),
        ":conditional-effects": not all(effect.is_plain for effect in effects),
        ":derived-predicates": bool(domain.strata),
        ":action-costs": bool(domain.functions)
        and (not domain.features or any(a.costs for a in domain.actions.values())),
        ":numeric-fluents": bool(domain.functions and domain.features),
        ":constraints": bool(domain.constraints),
        ":durative-actions": bool(durative),
        ":duration-inequalities": any([bound.operator for bound in a.duration] != ["="] for a in durative),
        ":continuous-effects": any(action.continuous for action in durative),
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
