"""What happens at one instant, and whether several such things may happen together."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from nsplan.atom import Atom
from nsplan.pddl.logic.patterns import ReadPattern, patterns
from nsplan.pddl.model.actions import Step
from nsplan.pddl.model.formulas import And, Comparison, Forall, Formula
from nsplan.pddl.model.temporal import DurativeAction, TimedLiteral
from nsplan.pddl.state.effects import Fact, NumberChange, Writes
from nsplan.pddl.state.evaluator import Evaluator
from nsplan.pddl.state.operators import Operator
from nsplan.pddl.state.watching import Watchers

_NOTHING = Writes()


@dataclass(eq=False, slots=True)
class StepPoint:
    """The start or the end of a step, or a step that takes no time. `State.prepare` finds its `writes`."""

    time: float
    step: Step
    number: int
    operator: Operator
    durative: DurativeAction | None = None
    duration: float | None = None
    start: StepPoint | None = None
    """For an end, its start."""
    writes: Writes = _NOTHING
    remembered: Sequence[Fact] = ()
    """For a start, the outcomes of its tests. They are its own, as another run of the step may overlap."""

    @property
    def binding(self) -> dict[str, str]:
        return dict(zip(self.operator.variables, self.step.args, strict=True))


@dataclass(eq=False, slots=True)
class ClockPoint:
    """A timed literal."""

    literal: TimedLiteral
    step: None = None
    number: None = None

    @property
    def time(self) -> float:
        return self.literal.time

    @property
    def writes(self) -> Writes:
        _, atom, value = self.literal
        if isinstance(value, bool):
            return Writes(adds=[atom]) if value else Writes(deletes=[atom])
        return Writes(numbers=[NumberChange(atom, "", value)])


TimePoint = StepPoint | ClockPoint


def writer_among(points: Sequence[TimePoint], condition: Formula, state: Evaluator) -> TimePoint:
    """The point that writes what the condition reads, or else the first."""
    readers: Watchers[None] = Watchers(state)
    for pattern in patterns(state.problem.domain, condition):
        readers.add(None, pattern)
    writers = (p for p in points for atom, is_number, _ in written(p) if any(readers.of(atom, is_number)))
    return next(writers, points[0])


def written(point: TimePoint) -> Iterator[tuple[Atom, bool, str]]:
    """Each fact or term that it writes, whether that is a number, and how. Writes of one kind commute."""
    deletes, adds, numbers = point.writes
    yield from ((Atom(*fact), False, "delete") for fact in deletes)
    yield from ((Atom(*fact), False, "add") for fact in adds)
    for term, symbol, _ in numbers:
        yield term, True, "sum" if symbol in ("+", "-") else f"set by {point.number}"


class Mutexes:
    """PDDL 2.1's rule: what one point changes, no simultaneous point may read, or change in another way."""

    def __init__(self, state: Evaluator) -> None:
        self._state = state
        self._patterns: dict[Operator, list[ReadPattern]] = {}

    def clash(self, points: Sequence[TimePoint]) -> tuple[TimePoint, TimePoint, Atom] | None:
        """Two points that interfere, and over what. Those of one step do not, nor do timed literals."""
        readers: Watchers[TimePoint] = Watchers(self._state)
        for point in points:
            for pattern in self.reads(point) if isinstance(point, StepPoint) else ():
                readers.add(point, pattern)
        writers: dict[tuple[Atom, bool], dict[str, dict[int | None, TimePoint]]] = {}
        for point in points:
            for atom, is_number, way in written(point):
                ways = writers.setdefault((atom, is_number), {})
                for other in (p for other_way, by in ways.items() if other_way != way for p in by.values()):
                    if other.number != point.number:
                        return point, other, atom
                ways.setdefault(way, {})[point.number] = point
                for other, _ in readers.of(atom, is_number):
                    if other.number != point.number:
                        return other, point, atom
        return None

    def reads(self, point: StepPoint) -> Iterable[ReadPattern]:
        if point.operator not in self._patterns:
            action = point.operator.action
            bounds = point.durative.duration if point.durative and not point.start else ()
            read: list[Formula] = [action.precondition, *bounds]
            for effect in action.effects:
                amounts = [Comparison("=", change.amount, 0) for change in effect.assignments]
                read.append(Forall(effect.variables, And((effect.condition, *amounts))))
            self._patterns[point.operator] = patterns(self._state.problem.domain, And(tuple(read)))
        binding = point.binding
        return [pattern.bind(binding) for pattern in self._patterns[point.operator]]
