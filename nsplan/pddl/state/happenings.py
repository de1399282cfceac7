"""What happens at one instant, and whether several such things may happen together."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from nsplan.atom import Atom
from nsplan.pddl.model.actions import Action, Assignment, Step
from nsplan.pddl.model.formulas import And, Comparison, Forall, Formula
from nsplan.pddl.model.problem import Problem
from nsplan.pddl.state.simulator import Simulator
from nsplan.pddl.state.verdicts import rounded
from nsplan.pddl.state.watching import ReadPattern, Watchers, patterns


@dataclass(eq=False)
class TimePoint:
    """The start or the end of a step, a step that takes no time, or a timed literal, which has no number."""

    time: float
    name: str
    action: Action
    step: Step | None = None
    number: int | None = None
    binding: Mapping[str, str] = field(default_factory=dict)
    duration: float | None = None
    bounds: tuple[Comparison, ...] = ()
    is_start: bool = False
    adds: list[Atom] = field(default_factory=list)
    deletes: list[Atom] = field(default_factory=list)
    assignments: list[tuple[Assignment, Mapping[str, str]]] = field(default_factory=list)

    def __str__(self) -> str:
        return f"{self.name} at {rounded(self.time)}"

    def find_effects(self, simulator: Simulator) -> None:
        for effect in self.action.effects:
            bindings = simulator.solutions(effect.variables, effect.condition, self.binding)
            for inner in [self.binding] if effect.is_plain else bindings:
                self.adds += [atom.bind(inner) for atom in effect.adds]
                self.deletes += [atom.bind(inner) for atom in effect.deletes]
                self.assignments += [(assignment, inner) for assignment in effect.assignments]

    def changes(self) -> Iterator[tuple[Atom, bool, str]]:
        """Each fact or term that it writes, whether that is a number, and how. Writes of one kind commute."""
        yield from ((atom, False, "delete") for atom in self.deletes)
        yield from ((atom, False, "add") for atom in self.adds)
        for (operator, term, _), binding in self.assignments:
            is_additive = operator in ("increase", "decrease")
            yield term.bind(binding), True, "sum" if is_additive else f"set by {self.number}"


class Mutexes:
    """PDDL 2.1's rule: what one point changes, no simultaneous point may read, or change in another way."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._patterns: dict[int, list[ReadPattern]] = {}

    def clash(self, points: Sequence[TimePoint]) -> tuple[TimePoint, TimePoint, Atom] | None:
        """Two points that interfere, and over what. Those of one step do not, nor do timed literals."""
        if len(points) < 2:
            return None
        readers: Watchers[TimePoint] = Watchers(self._problem)
        for point in points:
            for pattern in self._reads(point) if point.step else ():
                readers.add(point, pattern.bind(point.binding))
        writers: dict[tuple[Atom, bool], dict[str, dict[int | None, TimePoint]]] = {}
        for point in points:
            for atom, is_number, way in point.changes():
                ways = writers.setdefault((atom, is_number), {})
                for other in (p for other_way, by in ways.items() if other_way != way for p in by.values()):
                    if other.number != point.number:
                        return point, other, atom
                ways.setdefault(way, {})[point.number] = point
                for other, _ in readers.of(atom, is_number):
                    if other.number != point.number:
                        return other, point, atom
        return None

    def _reads(self, point: TimePoint) -> list[ReadPattern]:
        action = point.action
        if id(action) not in self._patterns:
            read: list[Formula] = [action.precondition, *point.bounds]
            for effect in action.effects:
                amounts = [Comparison("=", change.amount, 0) for change in effect.assignments]
                read.append(Forall(effect.variables, And((effect.condition, *amounts))))
            self._patterns[id(action)] = patterns(self._problem.domain, And(tuple(read)))
        return self._patterns[id(action)]
