"""Explains why a goal cannot be reached, and which added facts would help."""

from __future__ import annotations

import contextlib
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from itertools import islice, product
from typing import NamedTuple

from nsplan.analysis.invariants import Invariant, holding_in
from nsplan.analysis.landmarks import ANY, Achiever, achievers
from nsplan.analysis.reachability import TooLarge, reach
from nsplan.analysis.regularities import groups
from nsplan.budget import Budget, OutOfTime
from nsplan.pddl import Atom, Problem
from nsplan.pddl.facts import Facts, Row
from nsplan.pddl.formulas import required_atoms

_MAX_ACTIONS = 100_000
_MAX_DEPTH = 6
_BEAM = 30
_MAX_EXPLAINED = 3
_MAX_TRIALS = 12
_EXCLUDED = 10


class _Cause(NamedTuple):
    """The facts that nothing provides, and the links of (action, what it needs) that lead to the first."""

    cost: float
    missing: tuple[Atom, ...]
    links: tuple[tuple[str, Atom], ...]


# A need too far back to follow, which a cause found nearer the goal may well account for.
_UNTRACED = _Cause(3, (), ())


def explain(problem: Problem, budget: Budget) -> list[tuple[Atom, str]]:
    """For goal atoms that are provably out of reach, a short chain of reasons. May raise `TooLarge`."""
    reachable, _ = reach(problem, _MAX_ACTIONS, budget)
    lost = [atom for atom in required_atoms(problem.goal) if atom not in reachable]
    tracer = _Tracer(problem, reachable, budget)
    found: dict[tuple[Atom, ...], tuple[Atom, str]] = {}
    for goal in lost[:_MAX_EXPLAINED]:
        try:
            cause = tracer.cause(goal, ())
        except OutOfTime:
            # That the goal is out of reach is proved already, and must not be lost with the reasons.
            return list(found.values()) or [(goal, f"the goal {goal} cannot be reached")]
        absent = tracer.absent if any(atom.predicate in tracer.absent for atom in cause.missing) else {}
        if (key := tuple(absent.values()) or cause.missing) not in found:
            chain = "".join(f"{action} needs {_shown(problem, need)}; " for action, need in cause.links)
            last = _shown(problem, cause.links[-1][1] if cause.links else goal)
            more = len(lost) - 1
            others = f" (nor can {more} more goal fact{'s' * (more > 1)})" if more and not found else ""
            text = f"the goal {goal} cannot be reached{others}: {chain}nothing provides {last}"
            if absent:
                text += f". The initial state has no {' or '.join(map(str, absent.values()))} fact at all"
            # Where a whole relation is left out, a fact that serves one goal of many is a false short cut.
            addition = _addition(tracer, lost if absent else [goal], cause)
            if addition and not (absent and len(addition) > 1):
                text += f". Adding {' and '.join(map(str, addition))} to the initial state would help"
            elif cause.links and not absent and len(cause.missing) > 1:
                lacking = " and ".join(str(_shown(problem, atom)) for atom in cause.missing[:4])
                text += f". The initial state may lack {lacking}"
            found[key] = goal, text
    return list(found.values())


def _shown(problem: Problem, pattern: Atom) -> Atom:
    names = [parameter.name for parameter in problem.domain.predicates[pattern.predicate]]
    return Atom(
        pattern.predicate, tuple(n if a == ANY else a for a, n in zip(pattern.args, names, strict=True))
    )


def _instances(problem: Problem, pattern: Atom) -> list[Atom]:
    ranges = [
        problem.objects_of(p.types) if a == ANY else [a]
        for a, p in zip(pattern.args, problem.domain.predicates[pattern.predicate], strict=True)
    ]
    rows = islice(product(*ranges), _MAX_TRIALS)
    return [Atom(pattern.predicate, row) for row in rows if len(set(row)) == len(row)]


def _addition(tracer: _Tracer, goals: list[Atom], cause: _Cause) -> tuple[Atom, ...]:
    """The fewest of the missing facts that bring these goals in reach and break no invariant, if found."""
    problem = tracer.problem
    if not cause.links or any(atom.predicate in problem.domain.derived for atom in cause.missing):
        return ()
    instances = [[a for a in _instances(problem, pattern) if tracer.admits(a)] for pattern in cause.missing]
    singles = [(atom,) for options in instances for atom in options]
    with contextlib.suppress(TooLarge, OutOfTime):
        for addition in dict.fromkeys([*singles[:_MAX_TRIALS], *islice(product(*instances), 3)]):
            if tracer.admits(*addition) and set(addition).isdisjoint(goals):
                mended = replace(problem, init=problem.init | set(addition))
                reachable, _ = reach(mended, _MAX_ACTIONS, tracer.budget)
                if all(goal in reachable for goal in goals):
                    return addition
    return ()


class _Tracer:
    def __init__(self, problem: Problem, reachable: Facts, budget: Budget) -> None:
        self.problem, self.reachable, self.budget = problem, reachable, budget
        self._usual = {atom.predicate for atom in problem.init}
        self._causes: dict[Atom, _Cause] = {}
        domain = problem.domain
        needed = {a.predicate for ways in achievers(domain).values() for way in ways for a in way.required}
        left_out = needed - self._usual - domain.fluents - domain.derived
        # The fixed relations that actions need and that the problem leaves out altogether.
        self.absent = {
            name: Atom(name, tuple(parameter.name for parameter in parameters))
            for name, parameters in domain.predicates.items()
            if name in left_out and len(parameters) > 1
        }

    def cause(self, pattern: Atom, stack: tuple[Atom, ...]) -> _Cause:
        """The fewest missing facts behind a pattern. Static ones are the likeliest to be forgotten."""
        self.budget.check()
        if pattern in self._causes:
            return self._causes[pattern]
        ways = [
            (way, binding)
            for way in achievers(self.problem.domain)[pattern.predicate]
            if (binding := way.match(self.problem, pattern)) is not None
        ]
        # To call the goal itself missing explains nothing, so that is the last resort.
        best = _Cause(1000 if ways and not stack else self._oddness(pattern, bool(ways)), (pattern,), ())
        if len(stack) >= _MAX_DEPTH:
            return best if best.cost < _EXCLUDED else _UNTRACED
        for way, binding in ways:
            best = min(best, self._through(way, binding, (*stack, pattern)), key=lambda cause: cause.cost)
        self._causes[pattern] = best
        return best

    def _oddness(self, pattern: Atom, can_be_added: bool) -> float:
        """How unlikely it is that the author meant to list such a fact in the initial state."""
        if not can_be_added:
            return 0.5 if pattern.predicate in self.absent else 1
        if not any(self.admits(atom) for atom in _instances(self.problem, pattern)):
            return _EXCLUDED
        return 1.5 if pattern.predicate in self._usual else 2.5

    def admits(self, *atoms: Atom) -> bool:
        """Whether these facts could join the initial state without breaking an invariant that holds there."""
        for invariant, taken in self._taken.items():
            keys = [invariant.key(atom) for atom in atoms if atom.predicate in invariant.positions]
            if len(set(keys)) < len(keys) or any(key in taken for key in keys):
                return False
        return True

    @cached_property
    def _taken(self) -> dict[Invariant, Collection[Row]]:
        holding = holding_in(self.problem.domain, Facts(self.problem.init))
        return {invariant: groups(invariant, self.problem.init) for invariant in holding}

    def _through(self, way: Achiever, binding: dict[str, str], stack: tuple[Atom, ...]) -> _Cause:
        best = _Cause(float("inf"), (), ())
        for names in self._bindings(way, binding)[:3]:
            needs = [atom.bind(names) for atom in way.required if atom.predicate != "="]
            needs = [need for need in needs if not self.reachable.matching(need)]
            if needs and not any(need in stack for need in needs):
                needs.sort(key=lambda need: need.predicate not in self.absent)
                causes = {need: self.cause(need, stack) for need in needs}
                missing = tuple(dict.fromkeys(atom for cause in causes.values() for atom in cause.missing))
                if need := next((need for need, cause in causes.items() if cause.missing), None):
                    links = ((way.action.name, need), *causes[need].links)
                    further = len(missing) - len(causes[need].missing)
                    cost = max(cause.cost for cause in causes.values()) + further + 0.01
                    best = min(best, _Cause(cost, missing, links), key=lambda cause: cause.cost)
        return best

    def _bindings(self, way: Achiever, binding: dict[str, str]) -> list[dict[str, str]]:
        """Values for the action's variables under which many of its requirements are reachable."""
        beam, waiting = [binding], list(way.required)
        while waiting:
            atom = min(waiting, key=lambda atom: atom.bind(beam[0]).args.count(ANY))
            waiting.remove(atom)
            extended = (
                {**names, **dict(zip(atom.args, row, strict=True))}
                for names in beam
                for row in self.reachable.matching(atom.bind(names))
                if all(
                    value in self.problem.objects_of(way.types[term])
                    for term, value in zip(atom.args, row, strict=True)
                    if term in way.types
                )
            )
            beam = list(islice(extended, _BEAM)) or beam
        return beam
