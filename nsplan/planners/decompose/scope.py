"""Chooses the objects that a subgoal sees: its neighbourhood in the facts, wider at each try."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import islice, product
from typing import NamedTuple

from nsplan.analysis.structure.kinds import Kind, kinds
from nsplan.pddl import Atom, Problem
from nsplan.pddl.model.domain import TOTAL_COST
from nsplan.pddl.state.database import Facts, Row
from nsplan.planners.decompose.road_map import RoadMap


class _Width(NamedTuple):
    """Facts are followed `depth` links out. Of like facts, all are if they are `few`, and else `samples`."""

    depth: int
    few: int
    samples: int


_WIDTHS = (
    _Width(depth=1, few=3, samples=0),
    _Width(depth=2, few=3, samples=1),
    _Width(depth=4, few=4, samples=1),
    _Width(depth=5, few=16, samples=2),
    _Width(depth=12, few=32, samples=8),
)
# A kind with no more objects than this is in every scope: they cost little, and are often the agents.
_SCARCE = 4
# A spare object, added only so that its kind is present, brings no more than its near neighbours.
_SPARE_DEPTH = 2
# A sample of a crowd, this many times `few`, shows its kinds at a cost that does not grow with the problem.
_CROWD_FACTOR = 20


class Scopes:
    """Gives ever wider sets of objects around a subgoal, and the facts and values within one."""

    def __init__(self, problem: Problem, facts: Facts) -> None:
        self.problem, self.facts = problem, facts
        self.kinds = kinds(problem)
        self.members: defaultdict[Kind, list[str]] = defaultdict(list)
        for name, kind in self.kinds.items():
            self.members[kind].append(name)
        domain = problem.domain
        self._arities = {name: len(p) for name, p in domain.predicates.items() if name not in domain.derived}
        added = {atom.predicate for effect in domain.effects for atom in effect.adds}
        self._spent = {name for name in domain.fluents - added if self._arities.get(name) == 1}

    @cached_property
    def roads(self) -> RoadMap:
        return RoadMap(self.problem, self.facts)

    def widening(self, named: Iterable[str], goals: int = 1) -> Iterator[dict[str, None]]:
        """Ever larger sets of objects around the named ones, for so many goals; the last is all of them."""
        domain = self.problem.domain
        scope = dict.fromkeys([*named, *domain.constants, *domain.undeclared])
        for members in self.members.values():
            if len(members) <= _SCARCE:
                scope.update(dict.fromkeys(members))
        core = list(scope)
        size = -1
        for depth, few, samples in _WIDTHS:
            scope.update(self._around(core, depth, few, samples))
            # Rare facts say what agents hold and where they are; a sample of others may be a free resource.
            for predicate, arity in self._arities.items():
                rows = self.facts.tables[predicate]
                if predicate in domain.fluents and (len(rows) <= few or arity == 1):
                    taken = islice(rows, few if len(rows) <= few else samples)
                    scope.update(dict.fromkeys(name for row in taken for name in row))
            for members in self.members.values():
                wanted = goals if self._is_used_up(members) else 1
                present = list(islice(filter(scope.__contains__, members), wanted))
                if lacking := wanted - len(present):
                    spare = self._in_play(members, scope, max(lacking, samples))
                    scope.update(self._around(spare, min(depth, _SPARE_DEPTH), few, 0))
            if size < 0 and len(scope) < len(self.kinds):
                size = len(scope)
                yield scope
            # Where places are far apart, the ways between them are far smaller than a wider circle.
            joined = scope | dict.fromkeys(self._states_of(scope))
            joined |= dict.fromkeys(self.roads.between(joined))
            if size < len(joined) < len(self.kinds):
                size = len(joined)
                yield joined
        yield dict.fromkeys(self.kinds)

    def _states_of(self, scope: dict[str, None]) -> Iterator[str]:
        """Where each object is or what level it has, and the levels next to that, or it would be stuck."""
        for predicate, arity in self._arities.items():
            if arity == 2 and predicate in self.problem.domain.fluents:
                index = self.facts.index(predicate, (0,))
                for rows in filter(None, (index.get((name,)) for name in scope)):
                    if len(rows) == 1:
                        ((_, state),) = rows
                        yield from (state, *self.roads.next_in_line(state))

    def _in_play(self, members: list[str], scope: dict[str, None], count: int) -> list[str]:
        """Some members outside the scope; if possible, those that a changing fact still names."""
        fluents = self.problem.domain.fluents
        outside = [name for name in members if name not in scope]
        live = (name for name in outside if any(p in fluents for p, _ in self.facts_of(name)))
        return list(islice(live, count)) or outside[:count]

    def _is_used_up(self, members: list[str]) -> bool:
        """Whether objects of this kind have a property that is only ever lost, so each goal may need one."""
        return any(predicate in self._spent for predicate, _ in self.facts_of(members[-1]))

    def _around(self, start: list[str], depth: int, few: int, samples: int) -> dict[str, None]:
        found = dict.fromkeys(start)
        frontier = start
        for _ in range(depth):
            reached = [name for origin in frontier for name in self._neighbours(origin, few, samples)]
            frontier = [name for name in dict.fromkeys(reached) if name not in found]
            found.update(dict.fromkeys(frontier))
        return found

    def _neighbours(self, name: str, few: int, samples: int) -> Iterator[str]:
        kind_of = self.kinds.__getitem__
        for _, rows in self.facts_of(name, min_arity=2):
            alike: defaultdict[tuple[Kind, ...], list[Row]] = defaultdict(list)
            for row in islice(rows, _CROWD_FACTOR * few):
                alike[tuple(map(kind_of, row))].append(row)
            for group in alike.values():
                for row in group if len(group) <= few else group[:samples]:
                    yield from row

    def facts_of(self, name: str, min_arity: int = 1) -> Iterator[tuple[str, Iterable[Row]]]:
        """The facts that name the object, for each predicate and position."""
        for predicate, arity in self._arities.items():
            if arity >= min_arity:
                for position in range(arity):
                    if rows := self.facts.index(predicate, (position,)).get((name,)):
                        yield predicate, rows

    def facts_within(self, scope: dict[str, None]) -> list[Atom]:
        """The facts that name no other objects than these."""
        found = []
        for predicate, arity in self._arities.items():
            rows: Iterable[Row] = self.facts.tables[predicate]
            if arity and len(self.facts.tables[predicate]) > len(scope):
                index = self.facts.index(predicate, (0,))
                rows = (row for name in scope for row in index.get((name,), ()))
            found += [Atom(predicate, row) for row in rows if all(map(scope.__contains__, row))]
        return found

    def values_within(self, scope: dict[str, None], values: Mapping[Atom, float]) -> dict[Atom, float]:
        """The values that name no other objects than these, looked up or filtered, whichever is less work."""
        if not values:
            return {}
        choices = {
            function: [
                [name for name in scope if name in self.problem.objects_of(p.types)] for p in parameters
            ]
            for function, parameters in self.problem.domain.functions.items()
        }
        if sum(math.prod(map(len, objects)) for objects in choices.values()) > len(values):
            return {term: value for term, value in values.items() if all(map(scope.__contains__, term.args))}
        terms = (Atom(function, row) for function, objects in choices.items() for row in product(*objects))
        return {term: values[term] for term in (Atom(TOTAL_COST), *terms) if term in values}
