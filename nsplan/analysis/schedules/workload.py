"""Bounds the time that work takes where only so many steps can run at once."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

from nsplan.analysis.schedules.exclusion import exclusions
from nsplan.analysis.schedules.relaxed_times import Event, arrivals, time_of
from nsplan.analysis.structure.shortages import GOAL, START, GroundAction, lm_cut
from nsplan.pddl import Atom, Problem, Step
from nsplan.pddl.model.steps import binding_of

# With more like locks or places than this, they are judged only as one pool.
_MAX_SINGLE = 20


class Workload(NamedTuple):
    """Because of the steps that `wording` describes, the facts cannot all have been true before `time`."""

    wording: str
    time: float


class _Pool(NamedTuple):
    """`costs` are those of the ground actions, in time on the pool. `heads` says when each could start."""

    wording: str
    costs: list[float]
    room: float
    heads: dict[Step, float]


class Workloads:
    """LM-cut, with a step's time on a pool as its cost, gives the least work that any plan does there."""

    def __init__(self, problem: Problem, events: Sequence[Event]) -> None:
        self._numbers = numbers = defaultdict[object, int](count(GOAL + 1).__next__)
        ends = {event.step: event for event in reversed(events) if event.is_end}
        # A step's end and its conditional effects are several events, which share the step's cost.
        self._actions = [GroundAction([START], [numbers["end", step]], {}) for step in ends]
        given = [*problem.init, *(atom for _, atom, value in problem.timed_literals if value is True)]
        self._actions.append(GroundAction([START], [numbers[atom] for atom in given], {}))
        self._adding = defaultdict[Atom, list[Event]](list)
        for event in events:
            for atom in event.adds:
                self._adding[atom].append(event)
            ended = [numbers["end", event.step]] if event.is_end else []
            needs = [START, *ended, *(numbers[atom] for atom in (*event.needs, *event.end_needs))]
            self._actions.append(GroundAction(needs, [numbers[atom] for atom in event.adds], {}))
        self._pools = list(_pools(problem, events, list(ends.values())))

    def before(self, facts: Sequence[Atom]) -> Iterator[Workload]:
        """For each pool: the time before its first step, its work, and the time after its last."""
        goal = GroundAction([START, *(self._numbers[atom] for atom in facts)], [GOAL], {})
        actions = [*self._actions, goal]
        tails = self._tails(facts) if self._pools else {}
        for wording, costs, room, heads in self._pools:
            useful = heads.keys() & tails.keys()
            if useful and (work := lm_cut(actions, costs + [0.0] * (len(actions) - len(costs)))):
                around = min(heads[step] for step in useful) + min(tails[step] for step in useful)
                yield Workload(wording, around + work / room)

    def _tails(self, facts: Sequence[Atom]) -> dict[Step, float]:
        """For each step whose end can help towards one of the facts, the least time from there to it."""
        queue, done, tails = [(0.0, atom) for atom in sorted(facts)], set[Atom](), dict[Step, float]()
        while queue:
            time, atom = heapq.heappop(queue)
            if atom in done:
                continue
            done.add(atom)
            for event in self._adding[atom]:
                if event.is_end:
                    tails.setdefault(event.step, time)
                for need in event.needs:
                    heapq.heappush(queue, (time + event.duration, need))
                for need in event.end_needs:
                    heapq.heappush(queue, (time + event.duration * (need in event.needs), need))
        return tails


def _pools(problem: Problem, events: Sequence[Event], ends: Sequence[Event]) -> Iterator[_Pool]:
    reached = arrivals(problem, events)
    for held, room, wording in exclusions(problem):
        holds = [
            {atom.bind(binding_of(problem, end.step)) for atom in held.get(end.step.name, ())} for end in ends
        ]
        atoms = sorted(set().union(*holds))
        for pool in dict.fromkeys([tuple(atoms), *((atom,) for atom in atoms if len(atoms) <= _MAX_SINGLE)]):
            members = set(pool)
            costs = [end.duration * len(own & members) for end, own in zip(ends, holds, strict=True)]
            heads = {e.step: time_of(e.needs, reached) for e, cost in zip(ends, costs, strict=True) if cost}
            if heads and (total := sum(map(room, pool))):
                yield _Pool(wording, costs, total, heads)
