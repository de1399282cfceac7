"""Finds what looks wrong in a domain that is well formed. No problem and no model is used."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from nsplan.analysis.checking.leftovers import leftovers
from nsplan.budget import checkpoint
from nsplan.errors import Finding
from nsplan.pddl import Action, Atom, Domain, Not
from nsplan.pddl.model.actions import Effect, written_name
from nsplan.pddl.model.formulas import (
    Expression,
    Formula,
    conjuncts,
    literals,
    normal_form,
    required_atoms,
    terms,
    terms_in,
    type_text,
)
from nsplan.pddl.model.syntax import Group, Word, parse_nodes

# A finding, and the section and name of the declaration that it is about.
_Fault = tuple[Finding, str, str]
_ACTION, _PREDICATES = ":action", ":predicates"


def check_domain(domain: Domain) -> tuple[Finding, ...]:
    """What looks wrong, errors first. An error is an action that can never run in a well-typed problem."""
    return tuple(sorted(domain_findings(domain), key=lambda finding: finding.severity))


def domain_findings(domain: Domain) -> Iterator[Finding]:
    """The findings one by one, the cheap ones first."""
    offsets: dict[tuple[str, str], int] | None = None
    for finding, section, name in _faults(domain):
        offsets = _offsets(domain) if offsets is None else offsets
        offset = offsets.get((section, written_name(name).lower()))
        if offset is None:
            yield replace(finding, file=domain.source.file)
        else:
            place = domain.source.finding(offset, finding.message)
            yield replace(finding, file=place.file, line=place.line, column=place.column)


def _faults(domain: Domain) -> Iterator[_Fault]:
    for action in domain.actions.values():
        checkpoint()
        for finding in _of_action(domain, action):
            yield finding, _ACTION, action.name
    for name in _unused_predicates(domain):
        message = f"no action or rule uses the predicate {name}"
        yield Finding("warning", message, kind="unused-predicate"), _PREDICATES, name
    for action, finding in leftovers(domain):
        yield finding, _ACTION, action.name


def _of_action(domain: Domain, action: Action) -> Iterator[Finding]:
    name = written_name(action.name)
    durative = domain.durative_actions.get(action.name)
    # Between its instants, other actions may change what a durative action requires.
    instants = (durative.start, durative.end) if durative else (action,)
    if reason := next(filter(None, (_contradiction(domain, part) for part in instants)), None):
        yield Finding("error", f"{name} can never run: {reason}", kind="never-runs")
    if all(map(_changes_nothing, instants)) and not (durative and durative.continuous):
        yield Finding("warning", f"{name} changes nothing", kind="no-effect")
    conditions = [part.precondition for part in instants]
    conditions += [wish.condition for part in instants for wish in part.preferences]
    effects = [effect for part in instants for effect in part.effects]
    amounts: list[Expression] = [*action.costs]
    if durative:
        conditions += [durative.invariant, *durative.duration, *(w.condition for w in durative.preferences)]
        effects += durative.continuous
    used = {arg for atom in _atoms(conditions, effects, amounts) for arg in atom.args}
    for parameter in action.parameters:
        if parameter.name not in used:
            yield Finding("warning", f"{name} never uses {parameter.name}", kind="unused-parameter")


def _contradiction(domain: Domain, action: Action) -> str | None:
    parts = conjuncts(normal_form(action.precondition))
    asked = set(parts)
    types = dict(action.parameters) | {name: (kind,) for name, kind in domain.constants.items()}
    for part in parts:
        match part:
            case Not(Atom() as atom) if atom in asked:
                return f"it requires both {atom} and {part}"
            case Not(Atom("=", (left, right))) if left == right:
                return f"it requires {part}"
            case Atom("=", (left, right)) if left in types and right in types:
                if not _overlap(domain, types[left], types[right]):
                    first, second = type_text(types[left]), type_text(types[right])
                    return f"it requires {part}, but nothing is both a {first} and a {second}"
            case Atom(predicate, args) if predicate in domain.predicates:
                for arg, wanted in zip(args, domain.predicates[predicate], strict=True):
                    if (
                        arg in types
                        and not _overlap(domain, types[arg], wanted.types)
                        and not _is_added_with_misfit(domain, predicate)
                    ):
                        found = f"{arg} is of type {type_text(types[arg])}"
                        return f"in {part}, {found}, but {predicate} takes {type_text(wanted.types)} there"
    return None


def _overlap(domain: Domain, first: tuple[str, ...], second: tuple[str, ...]) -> bool:
    return any(domain.fits(kind, first) and domain.fits(kind, second) for kind in domain.ancestors)


def _is_added_with_misfit(domain: Domain, predicate: str) -> bool:
    """Whether an action or a rule could provide a fact of this predicate whose types do not fit."""
    return predicate in domain.derived or any(
        not _overlap(
            domain, dict((*action.parameters, *effect.variables)).get(arg, wanted.types), wanted.types
        )
        for action in domain.actions.values()
        for effect in action.effects
        for atom in effect.adds
        if atom.predicate == predicate
        for arg, wanted in zip(atom.args, domain.predicates[predicate], strict=True)
    )


def _changes_nothing(action: Action) -> bool:
    required = set(required_atoms(action.precondition))
    forbidden = {part.part for part in conjuncts(action.precondition) if isinstance(part, Not)}
    restored = {atom for effect in action.effects if effect.is_plain for atom in effect.adds}
    return all(
        not effect.assignments
        and required >= set(effect.adds)
        and forbidden | restored >= set(effect.deletes)
        for effect in action.effects
    )


def _atoms(
    conditions: Iterable[Formula], effects: Sequence[Effect], amounts: Iterable[Expression] = ()
) -> Iterator[Atom]:
    """Every fact and function term that is mentioned."""
    for condition in (*conditions, *(effect.condition for effect in effects)):
        yield from (atom for atom, _ in literals(condition))
        yield from terms_in(condition)
    for effect in effects:
        yield from (*effect.adds, *effect.deletes)
        for change in effect.assignments:
            yield from (change.term, *terms(change.amount))
    for amount in amounts:
        yield from terms(amount)


def _unused_predicates(domain: Domain) -> list[str]:
    rules = [condition for rule in domain.constraints for condition in rule.conditions]
    rules += [condition for preference in domain.preferences for condition in preference.conditions]
    used = domain.derived | {atom.predicate for atom in _atoms([*domain.conditions, *rules], domain.effects)}
    return [name for name in domain.predicates if name not in used]


def _offsets(domain: Domain) -> dict[tuple[str, str], int]:
    """Where each action and predicate is declared."""
    found: dict[tuple[str, str], int] = {}
    definitions = [node for node in parse_nodes(domain.source) if isinstance(node, Group)]
    for section in (node for definition in definitions for node in definition if isinstance(node, Group)):
        if section.head == _PREDICATES:
            found |= {(_PREDICATES, node.head): node.offset for node in section if isinstance(node, Group)}
        elif section.head in (_ACTION, ":durative-action") and isinstance(section[1], Word):
            found.setdefault((_ACTION, section[1].lower()), section.offset)
    return found
