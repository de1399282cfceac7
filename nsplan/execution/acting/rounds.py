"""A round of looks: what has become of a step, or of the world while steps run."""

from __future__ import annotations

import time
from contextlib import suppress
from dataclasses import dataclass, field

from nsplan.budget import Budget
from nsplan.execution.acting.chooser import Report
from nsplan.execution.acting.gate import Gate
from nsplan.execution.acting.judge import Effects, Judge
from nsplan.execution.acting.slots import Slots
from nsplan.execution.acting.watch import Watch
from nsplan.execution.belief.belief import Belief
from nsplan.execution.belief.moves import Move
from nsplan.execution.belief.observer import Observer
from nsplan.execution.belief.under_way import held_midway
from nsplan.execution.record.episode import INTERRUPTED, StepTimes
from nsplan.execution.record.recorder import Recorder
from nsplan.execution.robot.outcomes import Outcome
from nsplan.execution.robot.robot import NotStarted
from nsplan.execution.robot.waiting import LeftRunning
from nsplan.pddl import Timing
from nsplan.pddl.state.overlaps import Change

# A look may be a frame old. So before a step that said it worked counts as failed, and is repeated, the
# world is observed again after each of these pauses. A step that said it failed gets only the first.
_SECOND_LOOK_PAUSES = (0, 0.05)


@dataclass
class Rounds:
    belief: Belief
    observer: Observer
    judge: Judge
    gate: Gate
    watch: Watch
    slots: Slots
    recorder: Recorder
    budget: Budget
    looked_at: float = field(default_factory=time.monotonic)
    is_fresh: bool = False
    """Whether no step has started since the last round."""

    def catch_up(self) -> None:
        """Make the first observation, which also shows what became of the moves that were cut short."""
        if not self.belief.moves:
            self.observe(None)
        while self.belief.moves:
            self.observe(self.belief.moves[0])

    def look(self) -> Report:
        """A round that no step has ended for."""
        for move in self.belief.moves:
            if move.start is None and move.step and move.step.duration:
                self.belief.unfold(move)
        return self.observe(None)

    def ended(self, patience: float) -> tuple[Move, Outcome]:
        """Wait for a step to end, and record it. What cut it short is raised."""
        move, future, why_cancelled = self.slots.collect(patience)
        assert move.step
        if future.done() and isinstance(future.exception(), NotStarted) and not why_cancelled:
            self.belief.fold(move)
            self.belief.moves.remove(move)
            self.recorder.withdraw(move.step)
            raise NotStarted
        move.outcome, move.number = INTERRUPTED, len(self.recorder.steps)
        try:
            move.outcome = self.slots.result(move, future, why_cancelled)
        except BaseException:
            error = future.exception() if future.done() else LeftRunning(future)
            move.late = error.future if isinstance(error, LeftRunning) else None
            raise
        finally:
            self.recorder.finish(move.step, move.outcome)
            if move.outcome is INTERRUPTED:
                self._record_times(move)
        return move, move.outcome

    def halt(self, patience: float) -> None:
        """Cancel what can be cancelled, and wait for the rest. The belief keeps them all for a later look."""
        if self.slots:
            self.budget.cancel()
        while self.slots:
            with suppress(Exception):  # The first cause matters more.
                self.ended(patience)

    def _record_times(self, move: Move) -> None:
        if move.step and (duration := move.step.duration):
            planned, belief = move.planned or Timing(move.began, duration), self.belief
            times = move.began, belief.state.now, planned.start, planned.start + duration
            self.recorder.time(StepTimes(move.number, *(time - (belief.began_at or 0) for time in times)))

    def observe(self, move: Move | None) -> Report:
        belief, held = self.belief, Change()
        if move:
            belief.fold(move)
            held = held_midway(belief.state, move.step) if move.step and move.step.duration else held
        self.observer.look(move)
        effects = self._effects_of(move) if move and move.outcome else Effects(may_have_run=move is not None)
        self.looked_at, self.is_fresh = time.monotonic(), True
        if move and move.step and not move.is_counted and not self._has_done_nothing(move):
            belief.state.rules.count(move.step)
            belief.state.preferences.count(move.step)
        belief.follow_rules(move.expected if move and effects.may_have_run else None)
        if move and effects.is_done:
            belief.learn_drift(move)
        elif move and move.step:
            belief.note_stranded(move.step, held)
        if move:
            self._record_times(move)
        is_alone = move.is_alone if move else not belief.moves
        self.observer.record(is_one_move=is_alone, is_midway=move is None and bool(belief.moves))
        changes, discrepancy = belief.state.facts_since(0), belief.conclude(move, effects.is_done)
        if discrepancy and self.gate.feasibility:
            self.gate.feasibility.forget()  # The world has changed, so any answer may have too.
        self.watch.check()
        return Report(move, effects, changes, discrepancy)

    def _has_done_nothing(self, move: Move) -> bool:
        """Whether it said that it failed, and a look that would show its effects shows no change at all."""
        assert move.step
        belief, state, expected = self.belief, self.belief.state, move.expected
        has_failed = move.outcome is not None and move.outcome is not INTERRUPTED and not move.outcome.ok
        if not has_failed or not (expected.facts or expected.numbers):
            return False
        is_hidden = belief.facts.hidden.intersection(move.step.args) or belief.facts.remembered.intersection(
            expected.facts
        )
        is_in_sight = self.observer.can_see(expected) and not is_hidden
        return is_in_sight and not state.facts_since(0) and not state.numbers_since(0)

    def _effects_of(self, move: Move) -> Effects:
        assert move.outcome
        if self.observer.can_see(move.expected):
            for pause in _SECOND_LOOK_PAUSES if move.outcome.ok else _SECOND_LOOK_PAUSES[:1]:
                if not self.belief.shows(move.expected):
                    time.sleep(0 if self.slots.clock else pause)
                    self.observer.look(move)
        return self.judge.effects_of(move.expected, move.outcome.ok)
