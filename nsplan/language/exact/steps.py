"""What a command in an action's own phrase asks for: what such a step brings about."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence

from nsplan.pddl import Action, And, Atom, Domain, Exists, Formula, Not, Problem
from nsplan.pddl.model.formulas import (
    Comparison,
    bind,
    comparisons,
    literals,
    objects_in,
    required_atoms,
    terms,
    terms_in,
)
from nsplan.pddl.model.step_patterns import StepPattern


class Undetermined(Exception):
    """No goal says what the command does. The message goes on from the quoted sentence."""


def goal_of(step: StepPattern, scene: Problem, is_partial: bool) -> list[Formula]:
    """The step's terms are the objects that were named, and the action's own variables for the rest."""
    domain, action = scene.domain, scene.domain.actions[step.action or ""]
    named = {p.name: term for p, term in zip(action.parameters, step.terms, strict=True) if term != p.name}
    goal = [bind(part, named) for part in _results(domain, action, named)]
    ended = {part.part for part in goal if isinstance(part, Not)}
    made = [part for part in goal if not isinstance(part, Not)]
    if not made and ended.isdisjoint(scene.init):
        raise Undetermined("asks to end something that is not known to hold")
    placed = objects_in(And((*made, *ended.intersection(scene.init))))
    for variable in (variable for variable, name in named.items() if name not in placed):
        if stay := _staying(domain, action, variable, named, made):
            goal += stay
        elif not _is_forced(scene, action, variable, named, is_partial):
            raise Undetermined(f"names {named[variable]}, but its result can be had without that")
    open_parts = [part for part in goal if _variables(part)]
    free = tuple(p for p in action.parameters if p.name in _variables(And(tuple(open_parts))))
    some = [Exists(free, And(tuple(open_parts)) if open_parts[1:] else open_parts[0])] if free else []
    return [*(part for part in goal if part not in open_parts), *some]


def can_be_undone(domain: Domain, goal: Formula) -> bool:
    return any(_undoes(action, goal) for action in domain.actions.values())


def _results(domain: Domain, action: Action, named: Collection[str]) -> list[Formula]:
    """What it does to the named objects, and what it alone does to the world; so not an empty hand."""
    if not all(effect.is_plain for effect in action.effects):
        raise Undetermined(f"asks for '{action.name}', whose result depends on the state")
    others = [e for other in domain.actions.values() if other is not action for e in other.effects]
    added = {atom.predicate for effect in others for atom in effect.adds}
    deleted = {atom.predicate for effect in others for atom in effect.deletes}
    adds = [atom for effect in action.effects for atom in effect.adds]
    deletes = [
        atom
        for effect in action.effects
        for atom in effect.deletes
        if atom not in adds and _variables(atom) <= set(named)
    ]

    def is_telling(atom: Atom, shared: set[str]) -> bool:
        return any(arg in named for arg in atom.args) or not (_variables(atom) or atom.predicate in shared)

    made: list[Formula] = [atom for atom in adds if is_telling(atom, added)]
    made += _numbers(domain, action, named)
    ended = [atom for atom in deletes if is_telling(atom, deleted)]
    if not (made or ended):
        made = [atom for atom in adds if not _variables(atom)]
        ended = [] if made else deletes
    if not (made or ended):
        raise Undetermined(f"asks for '{action.name}', which has no result that a goal can state")
    return [*made, *map(Not, ended)]


def _numbers(domain: Domain, action: Action, named: Collection[str]) -> Iterator[Comparison]:
    """Those that it sets. Any other change is a cost, unless it adds to what a named object has."""
    for operator, term, amount in (change for effect in action.effects for change in effect.assignments):
        result = Comparison("=", term, amount)
        is_fixed = all(each.predicate not in domain.numeric_fluents for each in terms(amount))
        if operator == "assign" and is_fixed and _variables(result) <= set(named):
            yield result
        elif operator == "assign" or (operator != "decrease" and not _variables(term).isdisjoint(named)):
            raise Undetermined(f"does not say what {term.predicate} should come to")


def _staying(
    domain: Domain, action: Action, variable: str, named: Mapping[str, str], made: Sequence[Formula]
) -> list[Atom]:
    """As of a charger: if every way to come there spoils the result, to be there with it is enough."""
    ended = [atom for effect in action.effects for atom in effect.deletes]
    for atom in required_atoms(action.precondition):
        if variable in atom.args and _variables(atom) <= named.keys() and atom not in ended:
            ways = [way for way in domain.actions.values() if _undoes(way, Not(atom))]
            numbers = And(tuple(part for part in made if isinstance(part, Comparison)))
            if ways and all(_undoes(way, numbers) for way in ways):
                return [atom.bind(named)]
    return []


def _is_forced(
    scene: Problem, action: Action, variable: str, named: Mapping[str, str], is_partial: bool
) -> bool:
    """Whether the scene leaves no other object for the part, as with the table that a cup is taken from."""
    ended = [atom for effect in action.effects for atom in effect.deletes]
    others = {other: name for other, name in named.items() if other != variable}
    for atom in required_atoms(action.precondition):
        is_given = atom in ended or atom.predicate not in (*scene.domain.fluents, *scene.domain.derived, "=")
        if variable in atom.args and is_given:
            wanted = atom.bind(others).args
            able = {
                fact.args[wanted.index(variable)]
                for fact in scene.init
                if fact.predicate == atom.predicate
                and all(term[0] == "?" or term == arg for term, arg in zip(wanted, fact.args, strict=True))
            }
            if able == {named[variable]} or (is_partial and not able and atom in ended):
                return True
    return list(scene.objects_of(dict(action.parameters)[variable])) == [named[variable]]


def _undoes(action: Action, goal: Formula) -> bool:
    numbers = {term.predicate for part in comparisons(goal) for term in terms_in(part)}
    return any(
        any(change.term.predicate in numbers for change in effect.assignments)
        or any(
            changed.predicate == atom.predicate
            for atom, is_true in literals(goal)
            for changed in (effect.deletes if is_true else effect.adds)
        )
        for effect in action.effects
    )


def _variables(formula: Formula) -> set[str]:
    atoms = (*(atom for atom, _ in literals(formula)), *terms_in(formula))
    return {arg for atom in atoms for arg in atom.args if arg[0] == "?"}
