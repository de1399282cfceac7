"""What a domain's actions prove about how many steps can run at once: locks, and places with limited room."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from nsplan.pddl import Action, Atom, Comparison, Expression, Not, Problem
from nsplan.pddl.model.formulas import conjuncts, required_atoms, terms
from nsplan.pddl.model.numeric import evaluate

# A fact with the truth value that means "free", or a number with whether more of it means more room.
_Marker = tuple[Atom, bool]
# "At least n" is "more than n less this", which lets in as many steps of one.
_SLIVER = 1e-6


class Exclusion(NamedTuple):
    """A step of an action in `held` holds those atoms, with its arguments, for as long as it runs.

    At most `room(atom)` steps hold one atom at once.
    """

    held: dict[str, list[Atom]]
    room: Callable[[Atom], float]
    wording: str


def exclusions(problem: Problem) -> Iterator[Exclusion]:
    domain = problem.domain
    flows = (e for action in domain.durative_actions.values() for e in action.continuous)
    outside = {literal.atom.predicate for literal in problem.timed_literals} | domain.derived
    outside |= {change.term.predicate for effect in flows for change in effect.assignments}
    taken = {name: _taken(domain.instants(name)[0]) for name in domain.actions}
    symbols = {(atom.predicate, sign) for markers in taken.values() for atom, sign in markers}
    for symbol, sign in sorted(entry for entry in symbols if entry[0] not in outside):
        own = {
            name: [a for a, s in found if (a.predicate, s) == (symbol, sign)] for name, found in taken.items()
        }
        if symbol in domain.predicates and _is_lock(problem, symbol, sign, own):
            held = {name: atoms for name, atoms in own.items() if name in domain.durative_actions}
            yield Exclusion(held, lambda _: 1, f"steps that take turns at '{symbol}'")
        yield from _places(problem, symbol, sign, own, outside)


def _is_lock(problem: Problem, symbol: str, sign: bool, taken: dict[str, list[Atom]]) -> bool:
    """Whether only the end of a step that took it ever gives it back."""
    for name in problem.domain.actions:
        start, *end = problem.domain.instants(name)
        if _given([start], symbol, sign) or any(
            atom not in taken[name] for atom in _given(end, symbol, sign)
        ):
            return False
    return True


def _places(
    problem: Problem, symbol: str, sign: bool, taken: dict[str, list[Atom]], outside: set[str]
) -> Iterator[Exclusion]:
    """Steps that need a thing to stay at a place, where things come and go only with the place's marker."""
    domain = problem.domain
    for name, action in domain.durative_actions.items():
        for stay in required_atoms(action.invariant):
            # Otherwise two steps could share one thing's stay.
            is_own = {parameter.name for parameter in action.parameters} <= set(stay.args)
            for position in range(len(stay.args)) if is_own and stay.predicate not in outside else ():
                if _is_counted(problem, stay.predicate, position, (symbol, sign), taken):
                    room = partial(_room, problem, stay.predicate, position, sign)
                    held = {name: [Atom(symbol, (stay.args[position],))]}
                    yield Exclusion(
                        held, room, f"steps of '{name}', for which '{symbol}' leaves little room,"
                    )


def _is_counted(
    problem: Problem, predicate: str, position: int, marker: tuple[str, bool], taken: dict[str, list[Atom]]
) -> bool:
    """Whether each arrival takes the place's marker, and only a departure gives it back."""
    for name in problem.domain.actions:
        instants = problem.domain.instants(name)
        leaving = [atom for atom, sign in _taken(instants[0]) if sign and atom.predicate == predicate]
        arriving, given = _given(instants, predicate, True), _given(instants, *marker)
        if len(arriving) > 1 or len(given) > 1 or None in (*arriving, *given):
            return False
        if any(atom and Atom(marker[0], (atom.args[position],)) not in taken[name] for atom in arriving):
            return False
        if any(atom and atom.args not in [(left.args[position],) for left in leaving] for atom in given):
            return False
    return True


def _room(problem: Problem, predicate: str, position: int, sign: bool, marker: Atom) -> float:
    """How many things are at the place at the start, and how many more its marker lets in."""
    there = sum(p == predicate and args[position] == marker.args[0] for p, args in problem.init)
    if marker.predicate in problem.domain.predicates:
        return there + ((marker in problem.init) == sign)
    changing = problem.domain.numeric_fluents | {literal.atom.predicate for literal in problem.timed_literals}
    most, value = 0.0, problem.values.get(marker)
    for name in problem.domain.actions:
        for term, is_room, limit in _counted(problem.domain.instants(name)[0]):
            if (term.predicate, is_room) == (marker.predicate, sign):
                bound = evaluate(limit, problem.values, {term.args[0]: marker.args[0]})
                if bound is None or value is None or any(t.predicate in changing for t in terms(limit)):
                    return math.inf
                most = max(most, (value - bound) * (1 if sign else -1))
    return there + math.ceil(most)


def _taken(start: Action) -> list[_Marker]:
    """What the instant needs to be free, and takes."""
    parts, plain = conjuncts(start.precondition), [effect for effect in start.effects if effect.is_plain]
    taken = [(atom, True) for effect in plain for atom in effect.deletes if atom in parts]
    taken += [(atom, False) for effect in plain for atom in effect.adds if Not(atom) in parts]
    return taken + [(term, is_room) for term, is_room, _ in _counted(start)]


def _counted(start: Action) -> Iterator[tuple[Atom, bool, Expression]]:
    """Each number that is moved by one, only while it is strictly on this side of a limit."""
    steps = defaultdict[Atom, list[object]](list)
    for operator, term, amount in (change for e in start.effects if e.is_plain for change in e.assignments):
        steps[term].append((operator, amount))
    for part in conjuncts(start.precondition):
        if isinstance(part, Comparison) and isinstance(part.left, Atom) and len(part.left.args) == 1:
            is_room, limit = part.operator.startswith(">"), part.right
            if part.operator in (">=", "<=") and isinstance(limit, int | float):
                limit += -_SLIVER if is_room else _SLIVER
            elif part.operator not in (">", "<"):
                continue
            if steps[part.left] == [("decrease" if is_room else "increase", 1)]:
                yield part.left, is_room, limit


def _given(instants: Sequence[Action], symbol: str, sign: bool) -> list[Atom | None]:
    """What these instants give back of the symbol. None stands for a change that may be more than one."""
    found: list[Atom | None] = []
    for effect in (effect for instant in instants for effect in instant.effects):
        facts = effect.adds if sign else effect.deletes
        found += [None if effect.variables else atom for atom in facts if atom.predicate == symbol]
        for operator, term, amount in (c for c in effect.assignments if c.term.predicate == symbol):
            if (operator, amount) == ("increase" if sign else "decrease", 1) and not effect.variables:
                found.append(term)
            elif (operator, amount) != ("decrease" if sign else "increase", 1):
                found.append(None)
    return found
