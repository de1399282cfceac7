"""Traces an unreachable fact back through the actions to the facts that the problem most likely lacks."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from nsplan.analysis.structure.landmarks import ANY, Achiever, achievers
from nsplan.analysis.structure.plausibility import Plausibility
from nsplan.budget import Budget
from nsplan.pddl import Atom, Problem
from nsplan.pddl.state.database import Facts
from nsplan.pddl.state.operators import rule_operators

# A chain may change predicate this often; along one predicate, as over a map, it may run much further.
_MAX_TURNS = 6
_MAX_LENGTH = 150
# How many bindings of an action's variables are kept, and how many of those are traced further back.
_BEAM = 30
_MAX_FOLLOWED = 4

# How unlikely it is that an author left out a fact of each sort. Only the order and rough size matter.
_ONE_WAY = 0.7
_FIXED = 1.0
_WHOLE_RELATION = 1.1
_CHANGING = 1.5
_NEVER_INITIAL = 2.5
_IMPOSSIBLE = 10.0
_GOAL_ITSELF = 1000.0
# Added for each link of a chain, and for making up a fixed fact where those that hold lead somewhere.
_LINK = 0.001
_SHORT_CUT = 2.0


class Cause(NamedTuple):
    """The facts that nothing provides, and the links of (action, what it needs) that lead to the first.

    `rivals` would serve just as well as the one missing fact, so the problem does not say which is meant.
    """

    cost: float
    missing: tuple[Atom, ...]
    links: tuple[tuple[str, Atom], ...]
    rivals: tuple[Atom, ...] = ()


# A need too far back to follow, which a cause found nearer the goal may well account for.
_UNTRACED = Cause(cost=3, missing=(), links=())


class CauseTracer:
    """Chains backward from an unreachable fact, through its achievers, to the likeliest omission."""

    def __init__(self, problem: Problem, reachable: Facts, plausible: Plausibility, budget: Budget) -> None:
        self._problem, self._reachable, self._plausible, self._budget = problem, reachable, plausible, budget
        self._usual = {atom.predicate for atom in problem.init}
        self._causes: dict[Atom, Cause] = {}
        domain = problem.domain
        self._fluents = domain.fluents
        self._ways = {name: list(ways) for name, ways in achievers(domain).items()}
        for rule, operator in rule_operators(domain).items():
            self._ways.setdefault(rule.predicate, []).append(Achiever(operator, operator.added[0]))
        needed = {
            atom.predicate for ways in self._ways.values() for way in ways for atom in way.operator.required
        }
        left_out = needed - self._usual - domain.fluents
        # The fixed relations that actions need and that the problem leaves out altogether.
        self.absent = {
            name: Atom(name, tuple(parameter.name for parameter in parameters))
            for name, parameters in domain.predicates.items()
            if name in left_out and len(parameters) > 1
        }

    def cause(self, pattern: Atom, stack: tuple[Atom, ...] = ()) -> Cause:
        """The likeliest missing facts behind a pattern. `stack` holds the needs that led here."""
        self._budget.check()
        if pattern in self._causes:
            return self._causes[pattern]
        ways = [
            (way, binding)
            for way in self._ways.get(pattern.predicate, ())
            if (binding := way.match(self._problem, pattern)) is not None
        ]
        # To call the goal itself missing explains nothing, so that is the last resort.
        own = Cause(_GOAL_ITSELF if ways and not stack else self._oddness(pattern), (pattern,), ())
        stack = (*stack, pattern)
        turns = sum(first.predicate != second.predicate for first, second in pairwise(stack))
        if ways and (turns >= _MAX_TURNS or len(stack) > _MAX_LENGTH):
            return own if own.cost < _IMPOSSIBLE else _UNTRACED
        # Each way to explain the pattern, with the fixed predicates of which it makes up a fact.
        found = [
            (cause, {need.predicate for need in needs} - self._fluents)
            for way, binding in ways
            for needs in self._options(way, binding, stack)
            if (cause := self._through(way, needs, stack))
        ]
        causes, guesses = [own], []
        for cause, made_up in found:
            is_short_cut = any(other < made_up for _, other in found) and not self._is_one_way(cause)
            causes.append(cause._replace(cost=cause.cost + _SHORT_CUT) if is_short_cut else cause)
            if made_up and len(cause.links) == len(cause.missing) == 1:
                guesses.append(causes[-1])
        best = min(causes, key=lambda cause: cause.cost)
        if best in guesses:
            equals = dict.fromkeys(cause.missing[0] for cause in guesses if cause.cost == best.cost)
            best = best._replace(rivals=tuple(atom for atom in equals if atom not in best.missing))
        self._causes[pattern] = best
        return best

    def _is_one_way(self, cause: Cause) -> bool:
        return all(map(self._plausible.has_mirror, cause.missing))

    def _oddness(self, pattern: Atom) -> float:
        if pattern.predicate in self.absent:
            return _WHOLE_RELATION
        if not self._plausible.instances(pattern):
            return _IMPOSSIBLE
        if not self._ways.get(pattern.predicate):
            return _ONE_WAY if self._plausible.has_mirror(pattern) else _FIXED
        return _CHANGING if pattern.predicate in self._usual else _NEVER_INITIAL

    def _through(self, way: Achiever, needs: tuple[Atom, ...], stack: tuple[Atom, ...]) -> Cause | None:
        causes = {need: self.cause(need, stack) for need in needs}
        first = next((need for need in needs if causes[need].missing), None)
        if first is None:
            return None
        missing = tuple(dict.fromkeys(atom for cause in causes.values() for atom in cause.missing))
        further = len(missing) - len(causes[first].missing)
        cost = max(cause.cost for cause in causes.values()) + further + _LINK
        return Cause(
            cost, missing, ((way.operator.action.name, first), *causes[first].links), causes[first].rivals
        )

    def _options(
        self, way: Achiever, binding: dict[str, str], stack: tuple[Atom, ...]
    ) -> Iterator[tuple[Atom, ...]]:
        """For several uses of the action, what it needs that is out of reach."""
        fixed = [atom for atom in way.operator.required if atom.predicate not in self._fluents]
        changing = [atom for atom in way.operator.required if atom.predicate in self._fluents]
        everything = list(way.operator.required)
        beams = [
            self._join(way, self._join(way, [binding], fixed), changing),
            self._join(way, self._mirrored(fixed, binding), everything),
            self._join(way, self._join(way, [binding], changing), fixed),
            self._join(way, [binding], everything),
        ]
        seen = set()
        for beam in beams:
            followed = 0
            for names in beam:
                required = (atom.bind(names) for atom in way.operator.required)
                unmet = [need for need in required if not self._reachable.matching(need)]
                needs = tuple(sorted(unmet, key=lambda need: need.predicate not in self.absent))
                if not needs or needs in seen or any(need in stack for need in needs):
                    continue
                if any(need.predicate in self._fluents for need in needs):
                    followed += 1
                    if followed > _MAX_FOLLOWED:
                        continue
                seen.add(needs)
                yield needs

    def _mirrored(self, fixed: list[Atom], binding: dict[str, str]) -> list[dict[str, str]]:
        """Values under which a fixed requirement holds the wrong way round."""
        found = []
        for atom in (atom for atom in fixed if len(atom.args) == 2):
            reverse = Atom(atom.predicate, atom.bind(binding).args[::-1])
            for row in islice(self._reachable.matching(reverse), _BEAM):
                if self._plausible.has_mirror(Atom(atom.predicate, row[::-1])):
                    found.append({**binding, **dict(zip(atom.args, row[::-1], strict=True))})
        return found

    def _join(self, way: Achiever, beam: list[dict[str, str]], atoms: list[Atom]) -> list[dict[str, str]]:
        """Further values for the action's variables, under which many of these atoms are reachable."""
        waiting = list(atoms)
        while waiting and beam:
            atom = min(waiting, key=lambda atom: _openness(atom.bind(beam[0])))
            waiting.remove(atom)
            extended = (
                {**names, **dict(zip(atom.args, row, strict=True))}
                for names in beam
                for row in self._reachable.matching(atom.bind(names))
                if all(
                    value in self._problem.objects_of(way.operator.types[term])
                    for term, value in zip(atom.args, row, strict=True)
                    if term in way.operator.types
                )
            )
            beam = list(islice(extended, _BEAM)) or beam
        return beam


def _openness(pattern: Atom) -> tuple[bool, int]:
    """Patterns that name a known object come first: they say the most about the rest."""
    unknown = pattern.args.count(ANY)
    return unknown == len(pattern.args), unknown
