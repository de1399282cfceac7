"""Observes after each move, follows the rules, and finds where the world differs from the prediction."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from nsplan.execution.ending import Ending, EpisodeEnded
from nsplan.execution.observer import Observer
from nsplan.execution.prediction import Changes, Prediction
from nsplan.execution.resuming import ResumeState, UnobservedMove
from nsplan.pddl import Atom, Feature, Not
from nsplan.pddl.model.formulas import value_text


@dataclass(frozen=True)
class Discrepancy:
    """What an observation showed that was not predicted. It is false if there was nothing."""

    facts: Changes
    numbers: Mapping[Atom, float]
    has_new_objects: bool
    time: float | None
    """The time, if it is not the planned one."""
    does_time_matter: bool

    def __bool__(self) -> bool:
        is_off_schedule = self.time is not None and self.does_time_matter
        return bool(self.facts or self.numbers or self.has_new_objects or is_off_schedule)

    def __str__(self) -> str:
        parts = [str(atom if truth else Not(atom)) for atom, truth in self.facts.items()]
        parts += [value_text(term, value) for term, value in self.numbers.items()]
        if self.time is not None:
            parts.append(f"the time is {self.time:g}")
        return " ".join(parts) or "new objects"


class Tracker:
    """Keeps the belief and the resumable state in step with the world."""

    def __init__(self, observer: Observer, state: ResumeState) -> None:
        self._observer, self._state = observer, state
        self._belief, self._recorder = observer.belief, observer.recorder

    def catch_up(self) -> None:
        """Make the first observation, which also shows what became of a move that was cut short."""
        self._observer.has_seen = self._state.has_seen
        if self._state.unobserved is None:
            self._observer.observe()
            return
        expected, is_ok = self._state.unobserved
        changes = self.observe_after(expected, is_ok)
        may_have_run = expected.facts.items() <= changes.items() or (is_ok and bool(changes))
        self.follow_rules(expected if may_have_run else None, changes == expected.facts)

    def observe_after(self, expected: Prediction, is_ok: bool) -> Changes:
        """Observe after a step. If that is cut short, a resumed episode makes up for it."""
        self._state.unobserved = UnobservedMove(expected, is_ok)
        changes = self._observer.observe(expected if is_ok else expected.failed())
        self._state.unobserved, self._state.has_seen = None, self._observer.has_seen
        return changes

    def follow_rules(self, taken: Prediction | None = None, is_as_expected: bool = True) -> None:
        """Follow the constraints after an observation. A broken one ends the episode."""
        self._belief.follow_rules(taken, is_as_expected)
        if broken := self._belief.trajectory.broken:
            for rule in broken:
                self._recorder.violate(str(rule))
            tried = len(self._recorder.steps)
            when = f"after step {tried}" if tried else "before the first step"
            raise EpisodeEnded(Ending.VIOLATED, f"{broken[0]} was found broken {when}")

    def discrepancy(self, unexpected: Changes, objects_before: Mapping[str, str]) -> Discrepancy:
        """These changes of facts, with whatever else the last observation corrected."""
        belief = self._belief
        return Discrepancy(
            facts=unexpected,
            numbers=belief.numbers.corrections,
            has_new_objects=objects_before is not belief.objects,
            time=belief.trajectory.now if belief.numbers.is_off_schedule else None,
            does_time_matter=Feature.TIME in belief.simulator.problem.features,
        )
