"""Which starts and ends of a timed plan must stay in order, whatever the steps turn out to last."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise, product

from nsplan.analysis.schedules.accesses import ReadSets, number
from nsplan.budget import checkpoint
from nsplan.pddl import Atom
from nsplan.pddl.logic.patterns import patterns
from nsplan.pddl.state.happenings import Mutexes, StepPoint, written
from nsplan.pddl.state.state import State
from nsplan.pddl.state.watching import Watchers

_READ = "read"


def instant_orderings(state: State, points: Sequence[StepPoint]) -> Iterator[tuple[int, int]]:
    """Pairs of positions, earlier first, among points that are in their planned order and have their writes.

    It is PDDL 2.1's rule of interference, with an `over all` condition read at both ends of its step.
    """
    readers, mutexes = Watchers[int](state), Mutexes(state)
    ways: defaultdict[tuple[Atom, bool], dict[int, str]] = defaultdict(dict)
    for position, point in enumerate(points):
        checkpoint()
        protected = patterns(state.problem.domain, point.durative.invariant) if point.durative else []
        for pattern in (*mutexes.reads(point), *(each.bind(point.binding) for each in protected)):
            readers.add(position, pattern)
        for atom, is_number, way in written(point):
            if ways[atom, is_number].setdefault(position, way) != way:
                ways[atom, is_number][position] = _exclusive(position)
    for (atom, is_number), writers in ways.items():
        checkpoint()
        read = {p: _exclusive(p) if p in writers else _READ for p, _ in readers.of(atom, is_number)}
        accesses = writers | read
        groups = (list(group) for _, group in groupby(sorted(accesses), key=accesses.__getitem__))
        for earlier, later in pairwise(groups):
            yield from product(earlier, later)
    writers_of = {number(atom) if is_number else atom: by for (atom, is_number), by in ways.items()}
    for watched in ReadSets(state.problem, set(writers_of)).watched() if state.problem.all_rules else ():
        yield from pairwise(sorted({position for atom in watched for position in writers_of[atom]}))


def _exclusive(position: int) -> str:
    """A way of access that no other point shares."""
    return str(position)
