"""Explains why a goal cannot be reached, and which added facts would help."""

from __future__ import annotations

from dataclasses import replace
from itertools import islice, product
from typing import NamedTuple

from nsplan.analysis.landmarks import ANY, Achiever, achievers
from nsplan.analysis.reachability import reach
from nsplan.budget import Budget
from nsplan.pddl import Atom, Problem
from nsplan.pddl.facts import Facts
from nsplan.pddl.formulas import required_atoms

_MAX_ACTIONS = 100_000
_MAX_DEPTH = 6
_BEAM = 30
_MAX_EXPLAINED = 3
_MAX_TRIALS = 12


class _Cause(NamedTuple):
    """The facts that nothing provides, and the links of (action, what it needs) that lead to the first."""

    cost: float
    missing: tuple[Atom, ...]
    links: tuple[tuple[str, Atom], ...]


def explain(problem: Problem, budget: Budget) -> list[tuple[Atom, str]]:
    """For goal atoms that are provably out of reach, a short chain of reasons. May raise `TooLarge`."""
    reachable, _ = reach(problem, _MAX_ACTIONS, budget)
    lost = [atom for atom in required_atoms(problem.goal) if atom not in reachable]
    tracer = _Tracer(problem, reachable, budget)
    found: dict[tuple[Atom, ...], tuple[Atom, str]] = {}
    for goal in lost[:_MAX_EXPLAINED]:
        cause = tracer.cause(goal, ())
        if cause.missing not in found:
            chain = "".join(f"{action} needs {_shown(problem, need)}; " for action, need in cause.links)
            last = _shown(problem, cause.links[-1][1] if cause.links else goal)
            others = f" (nor can {len(lost) - 1} more goal facts)" if len(lost) > 1 and not found else ""
            text = f"the goal {goal} cannot be reached{others}: {chain}nothing provides {last}"
            found[cause.missing] = goal, text + _suggestion(problem, goal, cause, budget)
    return list(found.values())


def _shown(problem: Problem, pattern: Atom) -> Atom:
    names = [parameter.name for parameter in problem.domain.predicates[pattern.predicate]]
    return Atom(
        pattern.predicate, tuple(n if a == ANY else a for a, n in zip(pattern.args, names, strict=True))
    )


def _suggestion(problem: Problem, goal: Atom, cause: _Cause, budget: Budget) -> str:
    if not cause.links:
        return ""
    instances = []
    for pattern in cause.missing:
        signature = problem.domain.predicates[pattern.predicate]
        ranges = [
            problem.objects_of(p.types) if a == ANY else [a]
            for a, p in zip(pattern.args, signature, strict=True)
        ]
        rows = islice(product(*ranges), _MAX_TRIALS)
        instances.append([Atom(pattern.predicate, row) for row in rows if len(set(row)) == len(row)])
    singles = [(atom,) for options in instances for atom in options]
    for addition in [*singles[:_MAX_TRIALS], *islice(product(*instances), 3)]:
        if goal in reach(replace(problem, init=problem.init | set(addition)), _MAX_ACTIONS, budget)[0]:
            return f". Adding {' and '.join(map(str, addition))} to the initial state would help"
    return f". The initial state may lack {' and '.join(str(_shown(problem, a)) for a in cause.missing[:4])}"


class _Tracer:
    def __init__(self, problem: Problem, reachable: Facts, budget: Budget) -> None:
        self.problem, self.reachable, self.budget = problem, reachable, budget
        self._usual = {atom.predicate for atom in problem.init}
        self._causes: dict[Atom, _Cause] = {}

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
        oddness = 1 if not ways else 1000 if not stack else 1.5 if pattern.predicate in self._usual else 2.5
        best = _Cause(oddness, (pattern,), ())
        for way, binding in ways if len(stack) < _MAX_DEPTH else ():
            best = min(best, self._through(way, binding, (*stack, pattern)), key=lambda cause: cause.cost)
        self._causes[pattern] = best
        return best

    def _through(self, way: Achiever, binding: dict[str, str], stack: tuple[Atom, ...]) -> _Cause:
        best = _Cause(float("inf"), (), ())
        for names in self._bindings(way, binding)[:3]:
            needs = [atom.bind(names) for atom in way.required]
            needs = [need for need in needs if not self.reachable.matching(need)]
            if needs and not any(need in stack for need in needs):
                causes = [self.cause(need, stack) for need in needs]
                missing = tuple(dict.fromkeys(atom for cause in causes for atom in cause.missing))
                links = ((way.action.name, needs[0]), *causes[0].links)
                cost = max(cause.cost for cause in causes) + (len(missing) - len(causes[0].missing)) + 0.01
                best = min(best, _Cause(cost, missing, links), key=lambda c: c.cost)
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
