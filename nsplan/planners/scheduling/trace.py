"""What each start and end of a timed plan reads and writes, in the order in which it happened."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from nsplan.analysis.schedules.accesses import ReadSets, is_static, number, trigger
from nsplan.budget import checkpoint
from nsplan.pddl import And, Atom, Formula, Problem, Step, TimedPlan
from nsplan.pddl.model.formulas import conjuncts, normal_form
from nsplan.pddl.model.steps import binding_of
from nsplan.pddl.state.effects import Writes
from nsplan.pddl.state.happenings import StepPoint
from nsplan.pddl.state.replay import Replay
from nsplan.pddl.state.state import State
from nsplan.planners.scheduling.network import Network, Point, task_of, ticks

Test = tuple[Formula, Mapping[str, str]]


@dataclass(slots=True)
class Access:
    """One use of a fact or a number: at a point, or `over all` from `first` to `last`."""

    first: Point
    last: Point
    tests: list[Test] = field(default_factory=list)
    """The conditions that read it."""
    is_used: bool = False
    """Whether a duration or an effect depends on it."""
    writes: bool = False
    value: Hashable = None
    """What it is afterwards, if it is written."""
    delta: float | None = None
    """What is added to it, if it is written only so."""

    @property
    def reads(self) -> bool:
        return self.is_used or bool(self.tests)


class Instant(NamedTuple):
    time: float
    points: list[Point]
    writes: list[Writes]


class Trace:
    """`histories` has the accesses to each variable, which is a fact or a `number` that changes."""

    def __init__(self, problem: Problem, plan: TimedPlan, replayed: Problem) -> None:
        """The plan runs in `replayed`, which is the problem or the problem without its clock."""
        self.problem, self.replayed = problem, replayed
        self.instants: list[Instant] = []
        self.histories: defaultdict[Atom, list[Access]] = defaultdict(list)
        durations = [ticks(timing.duration or 0) for timing in plan.timings]
        self.network = Network(len(plan), durations, [0] * (2 * len(plan)))
        self._accesses: defaultdict[Atom, dict[tuple[Point, Point], Access]] = defaultdict(dict)
        replay = Replay(State(replace(replayed, constraints=())), plan)
        self._follow(replay)
        self.runs, self.steps = replay.fault is None, replay.steps
        self.initial: dict[Atom, Hashable] = dict.fromkeys(replayed.init, True)
        self.initial.update((number(term), value) for term, value in replayed.values.items())
        self.clocked = {a if isinstance(v, bool) else number(a) for _, a, v in problem.timed_literals}
        self.written = set(self._accesses)
        self.reader = ReadSets(problem, self.written | self.clocked)
        self._parts: dict[str, list[tuple[int, int, Formula, bool]]] = {}
        for task, step in enumerate(self.steps if self.runs else ()):
            checkpoint()
            self._add_reads(task, step)

    def add_check(self, condition: Formula, instant: int) -> Point:
        """A task that takes no time, and needs the condition as it is just after this instant."""
        point = 2 * len(self.network.durations)
        self.network.durations.append(0)
        self.network.ranks += [2 * instant + 1] * 2
        for variable in self.reader.of(condition, {}):
            self._access(variable, point, point).is_used = True
        return point

    def close(self) -> None:
        """Fill `histories`, once every check is added."""
        ranks = self.network.ranks
        for variable, accesses in self._accesses.items():
            self.histories[variable] = sorted(
                accesses.values(), key=lambda access: (ranks[access.first], access.first != access.last)
            )

    def kinship(self, one: Point, other: Point) -> int:
        """How surely two points belong to one piece of work: by the objects that their steps share."""
        if max(one, other) >= 2 * len(self.steps):
            return 0
        first, second = self.steps[task_of(one)], self.steps[task_of(other)]
        return len(set(first.args).intersection(second.args)) + (task_of(one) == task_of(other))

    def _access(self, variable: Atom, first: Point, last: Point) -> Access:
        accesses = self._accesses[variable]
        return accesses.get((first, last)) or accesses.setdefault((first, last), Access(first, last))

    def _follow(self, replay: Replay) -> None:
        for happening in replay:
            instant = Instant(happening[0].time, [], [point.writes for point in happening])
            values = dict[Atom, float | None]()
            for happened in happening:
                if isinstance(happened, StepPoint):
                    point = 2 * (happened.number - 1) + bool(happened.start)
                    self.network.ranks[point] = self.network.ranks[point | 1] = 2 * len(self.instants)
                    instant.points.append(point)
                    self._add_writes(point, happened, values, replay.state.values)
            self.instants.append(instant)

    def _add_writes(
        self,
        point: Point,
        happened: StepPoint,
        values: dict[Atom, float | None],
        before: Mapping[Atom, float],
    ) -> None:
        for atom, truth in happened.writes.truths().items():
            access = self._access(atom, point, point)
            access.writes, access.value = True, truth or None
        for change in happened.writes.numbers:
            access = self._access(number(change.term), point, point)
            value = values[change.term] = change.applied_to(values.get(change.term, before.get(change.term)))
            access.writes, access.value = True, value
            if change.way == "sum":
                access.delta = (access.delta or 0) + (1 if change.symbol == "+" else -1) * change.amount
        for effect in happened.durative.continuous if happened.durative else ():
            for flow in effect.assignments:
                # A number that flows has no value to which it could be seen to return.
                access = self._access(number(flow.term.bind(happened.binding)), point, point)
                access.writes, access.value, access.delta = True, (point,), None

    def _add_reads(self, task: int, step: Step) -> None:
        if step.name not in self._parts:
            self._parts[step.name] = [
                (first, last, part, is_test)
                for first, last, formulas, is_test in _read_by(self.problem, step.name)
                for part in conjuncts(normal_form(And(tuple(formulas))))
                if not is_static(self.problem, part)
            ]
        binding = binding_of(self.problem, step)
        for first, last, part, is_test in self._parts[step.name]:
            for variable in self.reader.of(part, binding):
                access = self._access(variable, 2 * task + first, 2 * task + last)
                if is_test:
                    access.tests.append((part, binding))
                else:
                    access.is_used = True


def _read_by(problem: Problem, name: str) -> Iterator[tuple[int, int, Sequence[Formula], bool]]:
    """From which end of a step to which some formulas are read, and whether they must hold."""
    for end, instant in enumerate(problem.domain.instants(name)):
        yield end, end, [instant.precondition], True
        yield end, end, [trigger(effect) for effect in instant.effects], False
    if durative := problem.domain.durative_actions.get(name):
        yield 0, 0, durative.duration, False
        yield 0, 1, [durative.invariant], True
        yield 0, 1, [trigger(effect) for effect in durative.continuous], False
