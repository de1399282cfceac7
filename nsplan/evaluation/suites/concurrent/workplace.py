"""A world in which steps overlap. It keeps its own state and judges by its own code."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from random import Random

from nsplan.execution.robot.clock import SimulatedClock
from nsplan.execution.robot.outcomes import Outcome
from nsplan.execution.robot.world import Observation
from nsplan.pddl import Step

# A truth value for a fact, or an amount to add to a number.
Effects = Mapping[str, bool | int]

# A step may outlast a condition by this long, which is the gap between two happenings of a plan.
REACTION = 0.02
_FAILS_AT_START, _FAILS_MIDWAY = 0.06, 0.08
_PACES = (1, 1, 1, 1, 0.6, 0.9, 1.3, 2)


@dataclass(eq=False)
class Job:
    """What a step does. If it breaks off, `undo` happens; with none, it stays as it is until tried again."""

    duration: float
    may_start: bool
    start: Effects
    end: Effects
    undo: Effects | None = field(default_factory=dict)
    over_all: str = ""
    lapsed_at: float | None = None


class Workplace:
    """An order asks for `finished` of some `items`. Nothing can finish the item called `spoilt`."""

    pddl: str
    finished: str
    item_type: str
    rules: tuple[str, ...] = ()
    timetable: tuple[tuple[float, str, bool], ...] = ()
    items = tuple(f"item{number}" for number in range(1, 7))

    def __init__(self, seed: int, is_disturbed: bool) -> None:
        self.random, self.is_disturbed, self.clock = Random(seed), is_disturbed, SimulatedClock()
        self.objects: dict[str, str] = dict.fromkeys([*self.items, "spoilt"], self.item_type)
        self.facts: set[str] = set()
        self.numbers: dict[str, int] = {}
        self.first_true: dict[str, float] = {}
        self.started: list[str] = []
        self.faults: list[str] = []
        self.off_limits: set[str] = set()
        self.is_stopped = False
        self.running: list[Job] = []
        self._stranded: set[str] = set()
        self._lock = threading.RLock()
        self.furnish()
        for time, fact, truth in self.timetable:
            self.happen_at(time, {fact: truth})

    def furnish(self) -> None:
        raise NotImplementedError

    def job(self, action: str, *args: str) -> Job:
        raise NotImplementedError

    def mishap(self) -> Effects:
        """Something that undoes what a running step may rely on, and itself breaks no rule."""
        raise NotImplementedError

    def broken_rules(self) -> Iterator[str]:
        return iter(())

    def has(self, *facts: str) -> bool:
        return self.facts.issuperset(facts)

    def happen_at(self, time: float, effects: Effects) -> None:
        self.clock.call_at(time, lambda: self.change(effects))

    def change(self, effects: Effects) -> None:
        with self._lock:
            for name, value in effects.items():
                if not isinstance(value, bool):
                    self.numbers[name] += value
                elif value:
                    self.facts.add(name)
                    self.first_true.setdefault(name, self.clock.now)
                else:
                    self.facts.discard(name)
            for job in self.running:
                if job.over_all and not self.has(job.over_all) and job.lapsed_at is None:
                    job.lapsed_at = self.clock.now
            self.faults += self.broken_rules()

    def statements(self) -> list[str]:
        with self._lock:
            numbers = [f"(= ({name}) {value})" for name, value in self.numbers.items()]
            return [*(f"({fact})" for fact in sorted(self.facts)), *numbers]

    def announcements(self) -> list[str]:
        return [
            f"(at {time} ({fact}))" if truth else f"(at {time} (not ({fact})))"
            for time, fact, truth in self.timetable
        ]

    def observe(self) -> Observation:
        return Observation(self.statements(), objects=self.objects, time=self.clock.now)

    def wait(self, duration: float) -> None:
        self.clock.sleep(duration)

    def step(self, step: Step) -> Outcome:
        with self._lock:
            job = self.job(step.name, *step.args)
            if not self._begin(step, job):
                return Outcome(False, "it did not start")
            pace = self.random.choice(_PACES) if self.is_disturbed else 1
            breaks_off = self._happens(_FAILS_MIDWAY)
        is_done = False
        try:
            self.clock.sleep(job.duration * pace * (0.5 if breaks_off else 1))
            is_done = not breaks_off
        finally:
            self._end(step, job, is_done)
        return Outcome(is_done)

    def _happens(self, chance: float) -> bool:
        return self.is_disturbed and self.random.random() < chance

    def _begin(self, step: Step, job: Job) -> bool:
        self.started.append(str(step))
        goes_on = str(step) in self._stranded
        if self.is_stopped or self.off_limits.intersection(step.args):
            self.faults.append(f"{step} started after it was called off")
        if not (job.may_start or goes_on) or (job.over_all and not self.has(job.over_all)):
            self.faults.append(f"{step} started without its conditions")
            return False
        if self._happens(_FAILS_AT_START):
            return False
        self._stranded.discard(str(step))
        self.running.append(job)
        self.change({} if goes_on else job.start)
        return True

    def _end(self, step: Step, job: Job, is_done: bool) -> None:
        with self._lock:
            self.running.remove(job)
            if job.lapsed_at is not None and self.clock.now > job.lapsed_at + REACTION:
                self.faults.append(f"{step} ran on without ({job.over_all})")
            if is_done:
                self.change(job.end)
            elif job.undo is None:
                self._stranded.add(str(step))
            else:
                self.change(job.undo)
