"""The cheapest ways of whatever can move by itself."""

from __future__ import annotations

import math
from collections.abc import Iterator
from heapq import heappop, heappush
from typing import NamedTuple

from nsplan.pddl import Atom, Step
from nsplan.pddl.model.formulas import literals
from nsplan.pddl.model.steps import binding_of
from nsplan.pddl.state.evaluator import Evaluator
from nsplan.planners.costs import has_cost, objective
from nsplan.planners.improve.tours.effort import Effort
from nsplan.planners.improve.tours.shapes import owner, shapes

# The work for a move that is listed, and for one that a search follows.
_LISTING, _FOLLOWING = 15, 0.15


class Distances(dict[str, dict[str, float]]):
    """From each place that is asked for, the least cost to each that can be reached."""

    def __init__(self, costs: dict[tuple[str, str], float], effort: Effort) -> None:
        self._effort, self._size = effort, len(costs)
        self._exits: dict[str, list[tuple[str, float]]] = {}
        self._before: dict[str, dict[str, str]] = {}
        for (origin, target), cost in costs.items():
            self._exits.setdefault(origin, []).append((target, cost))

    def __missing__(self, start: str) -> dict[str, float]:
        self._effort.spend(self._size * _FOLLOWING + len(self._exits))
        least, before, queue = {start: 0.0}, {}, [(0.0, start)]
        while queue:
            spent, place = heappop(queue)
            for target, cost in self._exits.get(place, ()) if spent == least[place] else ():
                if spent + cost < least.get(target, math.inf):
                    least[target], before[target] = spent + cost, place
                    heappush(queue, (spent + cost, target))
        self[start], self._before[start] = least, before
        return least

    def between(self, origin: str, target: str | None) -> float:
        """Going nowhere in particular is free."""
        return 0 if target is None or target == origin else self[origin].get(target, math.inf)

    def legs(self, origin: str, target: str) -> list[tuple[str, str]]:
        found = []
        while target != origin and target in self[origin]:
            found.append((self._before[origin][target], target))
            target = found[-1][0]
        return found[::-1]


class _Network(NamedTuple):
    """`moves` has the cheapest for each leg, as the first traveller of its kind would make it."""

    distances: Distances
    moves: dict[tuple[str, str], Step]


class Roads:
    """A traveller is named by its fact without the place: `(at truck)`."""

    def __init__(self, state: Evaluator, effort: Effort) -> None:
        self._state, self._effort = state, effort
        self.moves = {
            name: move for name, shape in shapes(state.problem.domain).items() if (move := shape.move)
        }
        self.positions = {move.old.predicate: move.position for move in self.moves.values()}
        self._networks: dict[Atom, _Network] = {}
        self._by_kind: dict[tuple[str, ...], _Network] = {}

    def traveller(self, fact: Atom) -> Atom | None:
        position = self.positions.get(fact.predicate)
        return None if position is None else owner(fact, position)

    def place(self, fact: Atom) -> str:
        return fact.args[self.positions[fact.predicate]]

    def can_move(self, traveller: Atom) -> bool:
        return any(True for _ in self._bindings(traveller))

    def distances(self, traveller: Atom) -> Distances:
        return (self._networks.get(traveller) or self._network(traveller)).distances

    def way(self, traveller: Atom, origin: str, target: str) -> list[Step]:
        if origin == target:
            return []
        distances, moves = self._network(traveller)
        own, problem = dict(self._bindings(traveller)), self._state.problem
        steps = (moves[leg] for leg in distances.legs(origin, target))
        return [Step(s.name, tuple((binding_of(problem, s) | own[s.name]).values())) for s in steps]

    def _network(self, traveller: Atom) -> _Network:
        if traveller in self._networks:
            return self._networks[traveller]
        if (kind := tuple(self._kind(traveller))) not in self._by_kind:
            costs: dict[tuple[str, str], float] = {}
            moves = {}
            for leg, step in self._all_moves(traveller):
                if (cost := objective(self._state.problem, [step])) < costs.get(leg, math.inf):
                    costs[leg], moves[leg] = cost, step
            self._by_kind[kind] = _Network(Distances(costs, self._effort), moves)
        return self._networks.setdefault(traveller, self._by_kind[kind])

    def _kind(self, traveller: Atom) -> Iterator[str]:
        """All that its ways depend on: its actions, and itself only where they relate it to other things."""
        domain = self._state.problem.domain
        for name, given in self._bindings(traveller):
            yield name
            for part in shapes(domain)[name].fixed.parts:
                named = {arg for atom, _ in literals(part) for arg in atom.args}
                if named <= given.keys():
                    yield str(self._state.holds(part, given))
                else:
                    yield from (arg for variable, arg in given.items() if variable in named)
            for cost in domain.actions[name].costs:
                yield from cost.bind(given).args if isinstance(cost, Atom) else ()

    def _bindings(self, traveller: Atom) -> Iterator[tuple[str, dict[str, str]]]:
        """The actions that can move it, each with the arguments that name it."""
        problem = self._state.problem
        for name, move in self.moves.items():
            pattern, types = owner(move.old, move.position), dict(problem.domain.actions[name].parameters)
            if (pattern.predicate, move.position) == (traveller.predicate, self.positions[traveller[0]]):
                given = {v: arg for v, arg in zip(pattern.args, traveller.args, strict=True) if v in types}
                is_typed = all(arg in problem.objects_of(types[variable]) for variable, arg in given.items())
                if is_typed and pattern.bind(given) == traveller:
                    yield name, given

    def _all_moves(self, traveller: Atom) -> Iterator[tuple[tuple[str, str], Step]]:
        problem = self._state.problem
        for name, given in self._bindings(traveller):
            parameters, (origin, target) = problem.domain.actions[name].parameters, self.moves[name].ends
            free = tuple(parameter for parameter in parameters if parameter.name not in given)
            for binding in self._state.solutions(free, shapes(problem.domain)[name].fixed, given):
                self._effort.spend(_LISTING)
                step = Step(name, tuple([binding[variable] for variable, _ in parameters]))
                if has_cost(problem, step):
                    yield (binding.get(origin, origin), binding.get(target, target)), step
