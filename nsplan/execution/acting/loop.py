"""The one acting loop: choose, admit, start, observe, judge."""

from __future__ import annotations

import math
import time
from contextlib import suppress
from dataclasses import dataclass, replace

from nsplan.budget import Budget
from nsplan.errors import Stop
from nsplan.events import Event
from nsplan.execution.acting.chooser import Chooser, Finish, Look, Report, Wait
from nsplan.execution.acting.gate import Gate, Objection
from nsplan.execution.acting.judge import Effects, Judge
from nsplan.execution.acting.slots import Slots
from nsplan.execution.belief.belief import Belief, Request
from nsplan.execution.belief.moves import Move
from nsplan.execution.belief.observer import Observer
from nsplan.execution.belief.prediction import predict
from nsplan.execution.belief.requests import WordReader
from nsplan.execution.record.ending import Ending, EpisodeEnded
from nsplan.execution.record.episode import INTERRUPTED
from nsplan.execution.record.recorder import Recorder
from nsplan.execution.robot.outcomes import Outcome, UnderWay
from nsplan.execution.robot.robot import NotStarted, Robot
from nsplan.execution.robot.tries import Tries
from nsplan.execution.robot.waiting import GRACE_SECONDS, LeftRunning
from nsplan.pddl import Step

# A look may be a frame old. So before a step that said it worked counts as failed, and is repeated, the
# world is observed again after each of these pauses. A step that said it failed gets only the first.
_SECOND_LOOK_PAUSES = (0, 0.05)


@dataclass
class Loop:
    """It goes on as long as its chooser does. Steps in turn are steps at once with one slot."""

    robot: Robot
    belief: Belief
    gate: Gate
    slots: Slots
    recorder: Recorder
    budget: Budget
    reader: WordReader | None = None
    max_steps: int | None = None
    retries: float = math.inf

    def __post_init__(self) -> None:
        self.observer = Observer(self.robot, self.belief, self.recorder, self.reader)
        self.judge = Judge(self.belief, self.recorder, self.budget)

    def catch_up(self) -> None:
        """Make the first observation, which also shows what became of the moves that were cut short."""
        if not self.belief.moves:
            self._observe(None)
        while self.belief.moves:
            self._observe(self.belief.moves[0])

    def accept(self, request: Request) -> None:
        self.belief.accept(request, needs_consent=bool(self.reader and self.reader.may_ask))
        if request.facts or request.values:
            self.observer.record_state()

    def run(self, chooser: Chooser) -> EpisodeEnded:
        """How it ended once the chooser had finished. Any other ending is raised."""
        try:
            while True:
                self.budget.check()
                if not self.slots:
                    self._take_new_requests(chooser)
                    self.judge.require_rules_kept()
                may_start = self.slots.may_start and not self.belief.inbox
                match chooser.choose() if may_start else None:
                    case Step() as step:
                        self._try(step, chooser)
                    case Wait(until):
                        self._tell(chooser, self._wait(until))
                    case Look():
                        self._tell(chooser, self._observe(None))
                    case Finish(status, reason):
                        return self.judge.ending(status, reason)
                    case None:
                        self._collect(chooser)
        except BaseException as error:
            self._halt(math.inf if isinstance(error, Exception) else GRACE_SECONDS)
            raise

    def _take_new_requests(self, chooser: Chooser) -> None:
        while self.belief.inbox:
            words = self.belief.inbox[0]
            if self.reader:
                self.accept(self.reader.request(words))
            del self.belief.inbox[0]
            chooser.turn_to(words)

    # Admit and start.

    def _try(self, step: Step, chooser: Chooser) -> None:
        if self.max_steps is not None and len(self.recorder.steps) + len(self.slots) >= self.max_steps:
            if not self.slots:
                raise EpisodeEnded(Ending.STEP_LIMIT, f"the goal was not reached in {self.max_steps} steps")
            self._collect(chooser)
            return
        if isinstance(expected := self.gate.admit(step), Objection):
            chooser.refused(step, expected)
            return
        if self.recorder.listener:
            self.recorder.listener(Event("start", str(step)))
        if self.slots.count > 1:
            self.recorder.note("dispatch", str(step))
        self.budget.check()
        for other in self.belief.moves:
            other.is_alone = False
        move = Move(step, expected, is_alone=not self.belief.moves)
        self.recorder.begin(step)
        self.belief.moves.append(move)
        chooser.started(move)
        self.slots.start(move, self.observer.can_see(expected), self._tries(step))

    def _wait(self, until: float) -> Report:
        state = self.belief.state
        began, move = state.now, Move(None, predict(state, until))
        when = f"until {self.belief.elapsed + until - began:g}"
        self.recorder.note("wait", when)
        self.budget.check()
        can_wait = self.robot.wait(until - began)
        self.belief.moves.append(move)
        report = self._observe(move)
        if state.now <= began or (state.now < until and not can_wait):
            reason = f"the plan waits {when}; give the world a wait(duration) that lets time pass"
            raise EpisodeEnded(Ending.GAVE_UP, reason)
        return report

    # Observe and judge.

    def _collect(self, chooser: Chooser) -> None:
        move, outcome = self._ended(math.inf)
        if chooser.is_narrated:
            self.recorder.note(
                "step", f"{move.step} {'' if outcome.ok else 'failed '}{outcome.message}".strip()
            )
        report = self._observe(move)
        if outcome.ok and not report.effects.has_progressed:
            self.recorder.correct(replace(outcome, ok=False, message="its effects were not observed"))
        assert move.step
        if report.effects.is_done:
            self.belief.bans.succeeded(move.step)
        elif isinstance(outcome, UnderWay):
            self.judge.require_rules_kept()
            raise Stop(
                f"{move.step} may still be running: {outcome.message}, and its effects do not show yet; "
                "have the skill wait for the result"
            )
        elif self._tries(move.step).are_spent or not outcome.retry:
            self.belief.bans.give_up(move.step)
        self._tell(chooser, report)

    def _tries(self, step: Step) -> Tries:
        return self.belief.bans.tries(step, self.retries + 1)

    def _tell(self, chooser: Chooser, report: Report) -> None:
        self.judge.require_rules_kept()
        chooser.learn(report)

    def _ended(self, patience: float) -> tuple[Move, Outcome]:
        """Wait for a step to end, and record it. What cut it short is raised."""
        move, future = self.slots.collect(patience)
        assert move.step
        if future.done() and isinstance(future.exception(), NotStarted):
            self.belief.moves.remove(move)
            self.recorder.withdraw(move.step)
            raise NotStarted
        move.outcome, move.number = INTERRUPTED, len(self.recorder.steps)
        try:
            move.outcome = self.slots.result(move, future)
        except BaseException:
            error = future.exception() if future.done() else LeftRunning(future)
            move.late = error.future if isinstance(error, LeftRunning) else None
            raise
        finally:
            self.recorder.finish(move.step, move.outcome)
        return move, move.outcome

    def _halt(self, patience: float) -> None:
        """Cancel what can be cancelled, and wait for the rest. The belief keeps them all for a later look."""
        if self.slots:
            self.budget.cancel()
        while self.slots:
            with suppress(Exception):  # The first cause matters more.
                self._ended(patience)

    def _observe(self, move: Move | None) -> Report:
        belief = self.belief
        self.observer.look(move)
        effects = self._effects_of(move) if move and move.outcome else Effects(may_have_run=move is not None)
        if move and move.step and not self._has_done_nothing(move):
            belief.state.rules.count(move.step)
        belief.follow_rules(move.expected if move and effects.may_have_run else None)
        if move and effects.is_done:
            belief.learn_drift(move)
        self.observer.record(is_one_move=move is None or move.is_alone)
        changes, discrepancy = belief.state.facts_since(0), belief.conclude(move, effects.is_done)
        if discrepancy and self.gate.feasibility:
            self.gate.feasibility.forget()  # The world has changed, so any answer may have too.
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
                    time.sleep(pause)
                    self.observer.look(move)
        return self.judge.effects_of(move.expected, move.outcome.ok)
