"""Orders goals of which one, once reached, bars the way to others for good.

Nothing deletes a lasting goal, so the facts that exclude it never hold again. A goal may come last if one
of its ways needs none of the facts that the other goals bar. Peeling such goals off gives layers.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import islice

from nsplan.analysis.structure.invariants import Invariant
from nsplan.analysis.structure.landmarks import Achiever, achievers
from nsplan.analysis.structure.ordering import MutexIndex
from nsplan.budget import checkpoint
from nsplan.pddl import Atom, Problem
from nsplan.pddl.state.database import Facts, Query
from nsplan.planners.decompose.scope import Scopes

_MAX_WAYS = 64
_MAX_OBJECTS_SEEN = 5000


def peeled(scopes: Scopes, goals: Sequence[Atom], invariants: Sequence[Invariant]) -> list[Atom]:
    """These lasting goals in a safe order; none if any order will do, or if no order is found.

    A layer is finished before the next begins, so that agents can always retreat into the later ones.
    """
    layers = _layers(scopes.problem, scopes.facts, goals, invariants)
    ordered: list[Atom] = []
    if len(layers) < 2:
        return ordered
    for layer in layers:
        waiting: dict[str, list[Atom]] = {}
        for goal in layer:
            waiting.setdefault(_place(goal, invariants), []).append(goal)
        while waiting:
            near = _outwards(scopes, _place(ordered[-1], invariants)) if ordered else ()
            ordered += waiting.pop(next((name for name in near if name in waiting), next(iter(waiting))))
    return ordered


def _layers(
    problem: Problem, facts: Facts, goals: Sequence[Atom], invariants: Sequence[Invariant]
) -> list[list[Atom]]:
    """The earliest layer first. Each way is visited once for each goal that bars it."""
    ways = _BoundAchievers(problem, facts, MutexIndex(invariants, goals))
    barred_by: defaultdict[Atom, list[tuple[Atom, set[Atom]]]] = defaultdict(list)
    layer: dict[Atom, None] = {}
    for goal in goals:
        checkpoint()
        for obstacles in ways.obstacles(goal):
            if not obstacles:
                layer[goal] = None
                break
            for obstacle in obstacles:
                barred_by[obstacle].append((goal, obstacles))
    layers: list[list[Atom]] = []
    done: set[Atom] = set()
    while layer:
        layers.append(list(layer))
        done.update(layer)
        layer = {}
        for later in layers[-1]:
            for goal, obstacles in barred_by[later]:
                obstacles.discard(later)
                if not obstacles and goal not in done:
                    layer[goal] = None
    return layers[::-1] if len(done) == len(goals) else []


class _BoundAchievers:
    """A goal's achievers, bound as far as the static facts bind them."""

    def __init__(self, problem: Problem, facts: Facts, exclusions: MutexIndex) -> None:
        self._problem, self._facts, self._exclusions = problem, facts, exclusions
        self._queries: dict[Achiever, Query] = {}

    def obstacles(self, goal: Atom) -> Iterator[set[Atom]]:
        """For each way to the goal, the other goals that bar it."""
        domain = self._problem.domain
        for way in achievers(domain)[goal.predicate]:
            if (binding := way.match(self._problem, goal)) is None:
                continue
            required = way.operator.required
            given = tuple(dict.fromkeys(arg for arg in way.added.args if arg in binding))
            if way not in self._queries:
                self._queries[way] = Query((a for a in required if a.predicate not in domain.fluents), given)
            query = self._queries[way]
            for row in islice(query.rows(self._facts, [tuple(binding[name] for name in given)]), _MAX_WAYS):
                binding.update({name: row[slot] for name, slot in query.slots.items()})
                barring = {other for atom in required for other in self._exclusions.of(atom.bind(binding))}
                yield barring - {goal}


def _place(goal: Atom, invariants: Sequence[Invariant]) -> str:
    """The object that the goal takes up."""
    keys = (invariant.key(goal) for invariant in invariants if goal.predicate in invariant.positions)
    return next((name for key in keys for name in key), "")


def _outwards(scopes: Scopes, start: str) -> Iterator[str]:
    """The objects that static facts link to this one, nearest first."""
    seen, queue = {start}, deque([start])
    while queue and len(seen) < _MAX_OBJECTS_SEEN:
        checkpoint()
        yield (name := queue.popleft())
        for predicate, rows in scopes.facts_of(name, min_arity=2):
            if predicate not in scopes.problem.domain.fluents:
                for other in (arg for row in islice(rows, _MAX_OBJECTS_SEEN) for arg in row):
                    if other not in seen:
                        seen.add(other)
                        queue.append(other)
