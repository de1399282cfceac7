"""Looks at a world, has its words or pictures read, and keeps the belief and the record up with it."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from nsplan.execution.belief.belief import Belief
from nsplan.execution.belief.moves import Move
from nsplan.execution.belief.prediction import Prediction
from nsplan.execution.belief.requests import WordReader
from nsplan.execution.record.recorder import Recorder
from nsplan.execution.robot.robot import Robot
from nsplan.execution.robot.world import Observation, with_tables_unpacked
from nsplan.pddl import Atom


class Observer:
    """With no `reader`, words and pictures are not read. In a domain with no symbols, nothing is."""

    def __init__(self, robot: Robot, belief: Belief, recorder: Recorder, reader: WordReader | None) -> None:
        self._robot, self._belief, self._recorder, self._reader = robot, belief, recorder, reader
        self._has_symbols = bool(belief.domain.predicates or belief.domain.functions)
        self.latest = Observation()
        self._last_text: tuple[str | None, Observation, Collection[Atom]] = None, Observation(), ()
        self._is_state_recorded = False

    def look(self, move: Move | None = None) -> None:
        seen = self.latest = with_tables_unpacked(self._robot.observe(), self._belief.objects)
        self._recorder.show(seen.frames)
        denied = None
        if not self._has_symbols:
            seen = Observation(goal=seen.goal)
        elif self._reader and is_prose(seen):
            # A new goal must not be lost if the reading is cut short.
            self._belief.hear(seen.goal)
            self._belief.reader.declare(seen.objects or {})
            if seen.image is not None or seen.text != self._last_text[0]:
                self._last_text = seen.text, *self._reader.scene(seen)
            _, read, denied = self._last_text
            seen = replace(seen, facts=read.facts, objects=read.objects)
        self._belief.update(seen, move, denied)

    def can_see(self, expected: Prediction) -> bool:
        """Whether an observation would show any of these effects."""
        belief = self._belief
        if not belief.measured.isdisjoint(expected.numbers):
            return True
        if not expected.facts:
            return belief.has_seen and not expected.numbers  # Nothing is at stake.
        return any(belief.is_observed(atom.predicate) for atom in expected.facts)

    def record(self, is_one_move: bool = True, is_midway: bool = False) -> None:
        """The state once, and then the changes of each round of looks, for domains to be learned from."""
        if not self._has_symbols:
            return
        if not self._is_state_recorded:
            self.record_state()
            return
        seen, state = self.latest, self._belief.state
        is_whole = seen.changes is not None or (
            seen.facts is not None
            and seen.sensed is None
            and seen.covers is None
            and not self._belief.facts.hidden
        )
        changes = state.facts_since(0)
        true = {atom for atom, truth in changes.items() if truth}
        if is_midway and not changes and not state.numbers_since(0):
            return  # A long step is looked at many times.
        self._recorder.see("changes" if is_whole and is_one_move else "assumed", true, changes.keys() - true)
        self._measure([t for t, old in state.numbers_since(0).items() if state.values.get(t, old) != old])

    def record_state(self) -> None:
        self._is_state_recorded = True
        if self._belief.began_at is None:
            self._belief.began_at = self._belief.state.now
        self._recorder.see("state", self._belief.state.state())
        values = self._belief.state.values
        known = {term: value for _, term, value in self._recorder.readings}
        self._measure([term for term, value in values.items() if known.get(str(term)) != value])

    def _measure(self, terms: list[Atom]) -> None:
        belief, state = self._belief, self._belief.state
        fresh = {
            term: state.values[term] for term in terms if term.predicate in belief.domain.numeric_fluents
        }
        self._recorder.measure(fresh, belief.elapsed)


def is_prose(seen: Observation) -> bool:
    return seen.facts is None and seen.changes is None and bool(seen.text or seen.image is not None)
