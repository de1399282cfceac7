"""Objects that are alike, such as slots or machines, make one resource with a unit for each.

A tenure is one use of such an object, from rest to rest. Any of them may serve it, and is chosen last.
"""

from __future__ import annotations

import heapq
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from nsplan.analysis.schedules.accesses import number
from nsplan.budget import checkpoint
from nsplan.pddl import Atom
from nsplan.pddl.model.formulas import bind, conjuncts, objects_in
from nsplan.planners.scheduling.network import NEVER, Holding, Point, Resource, task_of
from nsplan.planners.scheduling.trace import Access, Trace

# Stands for the object itself, so that two objects' facts can be compared.
_SELF = "? "

_Condition = frozenset[tuple[Atom, Hashable]]


class _Tenure(NamedTuple):
    token: str
    points: list[Point]
    holding: Holding


class Pool(NamedTuple):
    tokens: list[str]
    tenures: list[_Tenure]

    def rename(self, trace: Trace, starts: Sequence[int], arguments: list[list[str]]) -> None:
        """Each tenure gets the object that has been free the longest."""

        def time(point: Point | None, otherwise: int) -> int:
            return otherwise if point is None else trace.network.time(point, starts)

        held = {tenure.token for tenure in self.tenures if tenure.holding.take is None}
        free = [(-1, place, token) for place, token in enumerate(self.tokens) if token not in held]
        for old, points, (take, release, _) in sorted(self.tenures, key=lambda t: time(t.holding.take, -1)):
            new = old if take is None else heapq.heappop(free)[2]
            heapq.heappush(free, (time(release, NEVER), 0, new))
            for task in map(task_of, points):
                for place, argument in enumerate(trace.steps[task].args):
                    if argument == old:
                        arguments[task][place] = new


def share_tokens(trace: Trace) -> tuple[list[Pool], dict[tuple[str, int], int]]:
    """Add each pool as a resource. Also gives the tenure in which each task uses each pooled object."""
    variables = defaultdict[str, list[Atom]](list)
    for variable in trace.histories:
        for name in dict.fromkeys(variable.args):
            variables[name].append(variable)
    pools, tenure_of, network = [], {}, trace.network
    for tokens, initial in _alike(trace):
        checkpoint()
        uses = {token: [(v, a) for v in variables[token] for a in trace.histories[v]] for token in tokens}
        if not all(_names(trace, a, token) for token in tokens for _, a in uses[token]):
            continue
        stays = {token: list(_stays(trace, token, initial[token], uses[token])) for token in tokens}
        rest = _rest([[initial[token], *(after for _, after in stays[token])] for token in tokens])
        tenures = [t for token in tokens for t in _tenures(token, initial[token], stays[token], rest)]
        resource = Resource(len(tokens), [tenure.holding for tenure in tenures])
        if len(tenures) == len({tenure.token for tenure in tenures}) or not network.is_feasible(resource):
            continue
        network.share(resource)
        pools.append(Pool(tokens, tenures))
        for index, (token, points, (take, release, _)) in enumerate(tenures):
            for point in points:
                tenure_of[token, task_of(point)] = index
                if take is not None:
                    network.order(take, point)
                if release is not None:
                    network.order(point, release)
    return pools, tenure_of


def _names(trace: Trace, access: Access, token: str) -> bool:
    return (task := task_of(access.first)) < len(trace.steps) and token in trace.steps[task].args


def _alike(trace: Trace) -> Iterator[tuple[list[str], dict[str, _Condition]]]:
    """Objects that only changing facts tell apart, with those facts as they are at first."""
    problem = trace.problem
    changing = {variable.predicate for variable in trace.written}
    fixed, initial = defaultdict[str, set[Hashable]](set), defaultdict[str, set[tuple[Atom, Hashable]]](set)
    for variable, value in trace.initial.items():
        for name in variable.args:
            (initial if variable.predicate in changing else fixed)[name].add((_own(variable, name), value))
    for time, atom, value in problem.timed_literals:
        for name in atom.args:
            fixed[name].add((time, _own(atom if isinstance(value, bool) else number(atom), name), value))
    for part in conjuncts(problem.goal):
        for name in objects_in(part):
            fixed[name].add(bind(part, {name: _SELF}))
    named = {name for rule in problem.constraints for name in rule.objects}
    kinds = defaultdict[Hashable, list[str]](list)
    for name, kind in {**problem.domain.constants, **problem.objects}.items():
        if name not in named:
            kinds[kind, frozenset(fixed[name])].append(name)
    for names in kinds.values():
        if len(names) > 1:
            yield names, {name: frozenset(initial[name]) for name in names}


def _own(variable: Atom, name: str) -> Atom:
    return variable.bind({name: _SELF})


def _stays(
    trace: Trace, token: str, initial: _Condition, uses: list[tuple[Atom, Access]]
) -> Iterator[tuple[list[Point], _Condition]]:
    """The points of each run of overlapping steps that use the object, and its condition after them."""
    ranks, condition = trace.network.ranks, dict(initial)
    events = [(point, variable, a) for variable, a in uses for point in dict.fromkeys((a.first, a.last))]
    events.sort(key=lambda event: (ranks[event[0]], event[0]))
    last = {task_of(point): ranks[point] for point, _, _ in events}
    points, busy_until = [], -1
    for rank, group in groupby(events, lambda event: ranks[event[0]]):
        for point, variable, access in group:
            points.append(point)
            busy_until = max(busy_until, last[task_of(point)])
            if access.writes:
                condition[_own(variable, token)] = access.value
        if rank == busy_until:
            condition = {variable: value for variable, value in condition.items() if value is not None}
            yield points, frozenset(condition.items())
            points = []


def _rest(courses: list[list[_Condition]]) -> _Condition:
    """Of the conditions in which the objects begin and end, the one that they are in most often."""
    counts = Counter(condition for course in courses for condition in course)
    return max((course[end] for end in (0, -1) for course in courses), key=counts.__getitem__)


def _tenures(
    token: str, initial: _Condition, stays: list[tuple[list[Point], _Condition]], rest: _Condition
) -> Iterator[_Tenure]:
    points, is_held = list[Point](), initial != rest
    for more, condition in stays:
        points += more
        if condition == rest:
            yield _Tenure(token, points, Holding(None if is_held else points[0], points[-1]))
            points, is_held = [], False
    if points or is_held:
        yield _Tenure(token, points, Holding(None if is_held else points[0], None))
