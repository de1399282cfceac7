"""Records an episode as it happens: in memory, in its log, and to a listener."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from nsplan.budget import Budget, OutOfTime
from nsplan.errors import InputError, Stop
from nsplan.events import Event, Meter
from nsplan.execution.record import logs
from nsplan.execution.record.ending import Ending, EpisodeEnded, stop_reason
from nsplan.execution.record.episode import Episode, EpisodeBuilder, ObservedFacts, StepTimes
from nsplan.execution.record.frames import Frame
from nsplan.execution.robot.outcomes import Outcome
from nsplan.execution.robot.waiting import acting_within, settled
from nsplan.files import PathLike
from nsplan.pddl import Atom, Step

logger = logging.getLogger("nsplan")

# Once the episode's time is over, an asynchronous listener still gets this long for each event.
_LAST_WORD_SECONDS = 0.1


class Recorder(EpisodeBuilder):
    """An episode under way. Each row reaches the log before anything else happens."""

    def __init__(
        self,
        write: Callable[[logs.Row], None] | None,
        listener: Callable[[Event], None] | None,
        meter: Meter | None = None,
    ) -> None:
        super().__init__()
        self.listener, self.meter = listener, meter or Meter()
        self._write, self._clock = write, time.perf_counter()

    def note(self, stage: str, detail: str) -> None:
        """Add an event, with the time since the last."""
        now = time.perf_counter()
        self._add({"event": [stage, detail, now - self._clock]})
        self._clock = now
        logger.info("%s: %s", stage, detail)
        if self.listener:
            self.listener(self.events[-1])

    def go_on_from(self, earlier: Episode) -> None:
        """Take over what has happened, so that the log's last episode is whole."""
        self.frames, self.formulation = list(earlier.frames), earlier.formulation
        if earlier.usage:
            self.meter.add(earlier.usage)
        readings: dict[int, dict[str, float]] = {}
        for tried, term, value in earlier.readings:
            readings.setdefault(tried, {})[term] = value
        observed: dict[int, list[ObservedFacts]] = {}
        for facts in earlier.observed_facts:
            observed.setdefault(facts.tried, []).append(facts)
        for tried in range(len(earlier.steps) + 1):
            if tried:
                self.finish(earlier.steps[tried - 1], earlier.outcomes[tried - 1])
            for _, kind, true, false in observed.get(tried, ()):
                self.see(kind, true, false)
            if tried in readings:
                self._add({"values": readings[tried], "elapsed": earlier.elapsed})
        self.measure({}, earlier.elapsed)
        for times in earlier.times:
            self.time(times)
        for event in earlier.events:
            self._add({"event": [event.stage, event.detail, event.seconds]})

    def show(self, images: Iterable[Any]) -> None:
        caption = f"{len(self.steps)}: {self.steps[-1]}" if self.steps else "start"
        self.frames += [Frame(image, caption) for image in images]

    def begin(self, step: Step) -> None:
        self._add({"start": [step.name, *step.args]})

    def withdraw(self, step: Step) -> None:
        """The step that was about to start did not."""
        self._add({"withdrawn": [step.name, *step.args]})

    def finish(self, step: Step, outcome: Outcome) -> None:
        try:
            self._add({"step": [step.name, *step.args]})
        finally:
            self.correct(outcome)  # Kept even if the log fails.

    def correct(self, outcome: Outcome) -> None:
        """Set the outcome of the step that ended last."""
        self._add({"outcome": [bool(outcome.ok), str(outcome.message), bool(outcome.retry)]})

    def time(self, times: StepTimes) -> None:
        self._add({"times": list(times)})

    def order(self, number: int, words: str, ending: EpisodeEnded | None) -> None:
        """An order that is open, or how it ended."""
        status, reason = (ending.status, ending.reason) if ending else (None, "")
        if self.orders.get(number) != (words, status, reason):
            self._add({"order": [number, words, status, reason]})

    def measure(self, values: Mapping[Atom, float], elapsed: float) -> None:
        """Keep the numbers that have changed, and the plan's time."""
        if values or elapsed != self.elapsed:
            self._add({"values": {str(term): value for term, value in values.items()}, "elapsed": elapsed})

    def see(self, kind: str, true: Iterable[Atom | str], false: Iterable[Atom | str] = ()) -> None:
        self._add({"facts": [kind, sorted(map(str, true)), sorted(map(str, false))]})

    def violate(self, rule: str) -> None:
        self._add({"violation": rule})
        self.note("violation", rule)

    def end(self, status: Ending, reason: str) -> None:
        self.status, self.reason = status, reason  # Kept even if the log fails.
        self.note("end", f"{status}: {reason}")
        self._add({"end": [status, reason]})

    def _add(self, row: dict[str, Any]) -> None:
        if (usage := self.meter.usage) != self.usage:
            row["usage"] = {name: count for name, count in vars(usage).items() if count}
        self.add_row(row)
        # After a failed write the log is left alone, so that only its last row can be torn.
        write, self._write = self._write, None
        if write:
            write(row)
        self._write = write


@contextmanager
def recording(
    log: PathLike | None,
    budget: Budget,
    on_event: Callable[[Event], object] | None,
    meter: Meter | None = None,
) -> Iterator[Recorder]:
    """The frame of every episode: it opens the log, bounds the world's waits, and records the ending.

    An ending, a stop or a timeout becomes the status. Any other exception goes on, with the episode so far
    as its `episode` attribute. A `meter` that is given brings the cost of earlier tries.
    """
    if on_event is not None and not callable(on_event):
        raise InputError(f"on_event is a function of an event, such as print, not {on_event!r}")
    with logs.appending(log) as write:
        recorder = Recorder(write, None if on_event is None else partial(_tell, on_event, budget), meter)
        budget.meters |= {recorder.meter}
        try:
            with recorder.meter.running(), _recording_the_end(recorder, budget), acting_within(budget):
                yield recorder
        except BaseException as error:
            vars(error).update(episode=recorder.episode(), usage=recorder.usage)
            if recorder.steps or recorder.under_way:
                error.add_note("The episode so far is this exception's `episode` attribute.")
            raise


@contextmanager
def _recording_the_end(recorder: Recorder, budget: Budget) -> Iterator[None]:
    try:
        yield
    except EpisodeEnded as ended:
        recorder.end(ended.status, ended.reason)
    except Stop as stop:
        recorder.end(Ending.STOPPED, stop_reason(stop))
    except OutOfTime:
        if budget.stop_reason:
            recorder.end(Ending.STOPPED, budget.stop_reason)
        else:
            recorder.end(Ending.TIMEOUT, "the time ran out")
    except BaseException as error:
        with suppress(Exception):  # The first cause matters more.
            recorder.end(Ending.INTERRUPTED, repr(error))
        raise


def _tell(on_event: Callable[[Event], object], budget: Budget, event: Event) -> None:
    """A `Stop` takes effect at the loop's next check, so that it never leaves the belief half updated."""
    try:
        with suppress(OutOfTime), acting_within(budget if budget.remaining else Budget(_LAST_WORD_SECONDS)):
            settled(on_event(event))
    except Stop as stop:
        budget.stop(stop_reason(stop))
