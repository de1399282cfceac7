"""The one acting loop: choose, admit, start, observe, judge."""

from __future__ import annotations

import math
import time
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import partial

from nsplan.budget import Budget
from nsplan.errors import Stop
from nsplan.events import Event
from nsplan.execution.acting.chooser import Chooser, Finish, Look, Report, Wait
from nsplan.execution.acting.clerk import Clerk
from nsplan.execution.acting.desk import Desk
from nsplan.execution.acting.gate import Gate, Objection
from nsplan.execution.acting.judge import Judge
from nsplan.execution.acting.rounds import Rounds
from nsplan.execution.acting.slots import Slots
from nsplan.execution.acting.watch import Watch
from nsplan.execution.belief.belief import Belief
from nsplan.execution.belief.moves import Move
from nsplan.execution.belief.observer import Observer, is_prose
from nsplan.execution.belief.orders import OrdersEnded
from nsplan.execution.belief.prediction import Prediction, predict
from nsplan.execution.belief.requests import WordReader
from nsplan.execution.record.ending import Ending, EpisodeEnded
from nsplan.execution.record.recorder import Recorder
from nsplan.execution.robot.outcomes import UnderWay
from nsplan.execution.robot.robot import Robot
from nsplan.execution.robot.tries import Tries
from nsplan.execution.robot.waiting import GRACE_SECONDS, acting_within, watched_by
from nsplan.pddl import Step
from nsplan.pddl.state.durations import SEPARATION

# With no watch to keep, the loop still comes round this often for new orders.
_ROUND_SECONDS = 0.1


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
    watch_interval: float | None = None
    desk: Desk = field(default_factory=Desk)

    def __post_init__(self) -> None:
        self.observer = Observer(self.robot, self.belief, self.recorder, self.reader)
        self._awaits_a_sight = False
        """Whether a step is held back until a look shows another's start. It gets one, watch or no watch."""
        self.judge = Judge(self.belief, self.recorder, self.budget)
        self.watch = Watch(self.belief, self.gate, self.slots, self.recorder.note)
        self.clerk = Clerk(self.belief, self.judge, self.observer, self.recorder, self.reader, self.desk)
        self.rounds = Rounds(
            self.belief,
            self.observer,
            self.judge,
            self.gate,
            self.watch,
            self.slots,
            self.recorder,
            self.budget,
        )

    def run(self, chooser: Chooser) -> EpisodeEnded:
        """How it ended once the chooser had finished. Any other ending is raised."""
        try:
            while True:
                try:
                    if ending := self._go_round(chooser):
                        return ending
                except OrdersEnded as ended:
                    ending = self.judge.with_advice(ended)
                    if ended.orders == self.belief.orders.open and not (self.slots or self.clerk.has_news):
                        raise self.clerk.conclusion(ending) from None
                    self.clerk.close(ended.orders, ending, chooser)
        except BaseException as error:
            self.rounds.halt(math.inf if isinstance(error, Exception) else GRACE_SECONDS)
            self.clerk.empty_desk()
            raise

    def _go_round(self, chooser: Chooser) -> EpisodeEnded | None:
        self.budget.check()
        self.clerk.empty_desk(is_simulated=self.slots.clock is not None)
        # A step that is not unfolded was predicted under the rules of its start, so news waits for it.
        if len(self.belief.under_way) == len(self.slots):
            with self.watching(chooser):
                self.clerk.attend(chooser)
            self._judge(chooser)
        is_idle = bool(self.belief.orders.every) and not self.belief.orders.open
        if is_idle and not (self.slots or self.clerk.has_news):
            return self.clerk.conclusion(None)
        may_start = self.slots.may_start and not (is_idle or self.clerk.has_news)
        match chooser.choose() if may_start else None:
            case Step() as step:
                self._try(step, chooser)
            case Wait(until) if self.slots:
                self._attend_to_steps(chooser, until)
            case Wait(until):
                self._tell(chooser, self._wait(until))
            case Look():
                self._tell(chooser, self.rounds.look())
            case Finish(status, reason):
                if not self.clerk.go_on_after(ending := self.judge.ending(status, reason), chooser):
                    return self.clerk.conclusion(ending)
            case None if self.slots:
                self._attend_to_steps(chooser)
        return None

    # Admit and start.

    @property
    def does_clock_matter(self) -> bool:
        """Whether to look again after slow work. A step that takes time is dated by the last look."""
        belief = self.belief
        is_timed = bool(belief.domain.durative_actions) and not self.slots.clock
        return belief.has_clock and (is_timed or bool(self.slots) or belief.state.does_time_matter)

    def _try(self, step: Step, chooser: Chooser) -> None:
        belief = self.belief
        if self.max_steps is not None and len(self.recorder.steps) + len(self.slots) >= self.max_steps:
            if not self.slots:
                raise EpisodeEnded(Ending.STEP_LIMIT, f"the goal was not reached in {self.max_steps} steps")
            self._attend_to_steps(chooser)
            return
        if isinstance(expected := self._admit(step, chooser), Objection):
            is_unshown = expected is Objection.CLASHING and bool(belief.shown_otherwise)
            self._awaits_a_sight |= is_unshown
            if is_unshown and not self.rounds.is_fresh:
                self._tell(chooser, self.rounds.look())  # What it needs of another's start may show by now.
            else:
                chooser.refused(step, expected)
            return
        if self.clerk.has_news or not self.slots.may_start:
            return
        if self.recorder.listener:
            self.recorder.listener(Event("start", str(step)))
        if self.slots.count > 1:
            self.recorder.note("dispatch", str(step))
        self.budget.check()
        if held := belief.stranded.pop(step, None):
            belief.rewind(held)
        duration = belief.state.start_of(step).duration
        for other in belief.moves:
            other.is_alone = False
        move = Move(step.lasting(duration), expected, is_alone=not belief.moves, began=belief.state.now)
        self.recorder.begin(step)
        belief.moves.append(move)
        self.rounds.is_fresh = False
        chooser.started(move)
        if self.gate.overlaps and duration:
            belief.unfold(move)
        self._start(move, chooser)

    def _admit(self, step: Step, chooser: Chooser) -> Prediction | Objection:
        belief, held = self.belief, self.belief.stranded.get(step)
        if held:
            with belief.state.imagining():
                held.take_back(belief.state)
                return self.gate.admit(step)
        expected = self.gate.admit(step)
        if isinstance(expected, Prediction) and self.gate.is_slow and self.does_clock_matter:
            self._tell(chooser, self.rounds.look())
            return self.gate.consider(step)
        return expected

    def _start(self, move: Move, chooser: Chooser) -> None:
        """A step in this thread is watched while it waits. An error in that must bypass its code."""
        assert move.step
        raised: list[BaseException] = []

        def watch() -> None:
            try:
                if move in self.slots.running:
                    self._keep_watch(chooser)
            except BaseException as error:
                raised.append(error)
                self.budget.cancel()

        with watched_by(watch if self._is_watching else None):
            self.slots.start(move, self.observer.can_see(move.expected), self._tries(move.step))
        if raised:
            raise raised[0]

    # Watch.

    @property
    def _is_watching(self) -> bool:
        """To read a text or a picture takes a model, which is too slow for that."""
        return self.watch_interval is not None and self.watch.is_needed and not is_prose(self.observer.latest)

    def watching(self, chooser: Chooser) -> AbstractContextManager[None]:
        """For planning, reading or asking while steps run. Simulated time stands still meanwhile."""
        is_needed = self.slots and self._is_watching and not self.slots.clock
        return watched_by(partial(self._keep_watch, chooser) if is_needed else None)

    def _keep_watch(self, chooser: Chooser) -> None:
        if self.slots.clock or time.monotonic() - self.rounds.looked_at >= (self.watch_interval or 0):
            with acting_within(self.budget):
                report = self.rounds.look()
            self.judge.require_bans_kept()
            chooser.learn(report)

    def _attend_to_steps(self, chooser: Chooser, until: float = math.inf) -> None:
        """Until a step ends, or it is time for a look."""
        belief, has_time = self.belief, self.belief.has_clock
        span = min(until, self.watch.next_alarm) - belief.state.now if has_time else math.inf
        if self.slots.await_end(self.watch_interval or _ROUND_SECONDS, max(span, SEPARATION)):
            self._collect(chooser)
        elif self._is_watching or self._awaits_a_sight or (has_time and until < math.inf):
            self._awaits_a_sight = False
            self._tell(chooser, self.rounds.look())

    def _wait(self, until: float) -> Report:
        state = self.belief.state
        if not self.robot.can_wait and self.belief.has_clock:
            began = state.now
            time.sleep(_ROUND_SECONDS)  # A real clock runs on by itself.
            report = self.rounds.look()
            if state.now > began:
                return report
        began, move = state.now, Move(None, predict(state, until))
        when = f"until {self.belief.elapsed + until - began:g}"
        self.recorder.note("wait", when)
        self.budget.check()
        self.robot.wait(until - began)
        self.belief.moves.append(move)
        report = self.rounds.observe(move)
        if state.now <= began or (state.now < until and not self.robot.can_wait):
            reason = f"the plan waits {when}; give the world a wait(duration) that lets time pass"
            raise EpisodeEnded(Ending.GAVE_UP, reason)
        return report

    # Observe and judge.

    def _collect(self, chooser: Chooser) -> None:
        move, outcome = self.rounds.ended(math.inf)
        if chooser.is_narrated:
            self.recorder.note(
                "step", f"{move.step} {'' if outcome.ok else 'failed '}{outcome.message}".strip()
            )
        report = self.rounds.observe(move)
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
        self.judge.require_bans_kept()
        chooser.learn(report)

    def _judge(self, chooser: Chooser) -> None:
        self.clerk.settle(chooser)
        self.judge.require_rules_kept()
        self.watch.check()  # A rule that has just come may concern a running step.
