"""The record of acting in a world, kept as it happens."""

from __future__ import annotations

import json
import logging
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from nsplan.budget import Budget, OutOfTime
from nsplan.display import as_html
from nsplan.errors import InputError, Stop
from nsplan.events import Event
from nsplan.execution import logs
from nsplan.execution.frames import Frame, save_gif
from nsplan.execution.outcomes import acting_within, settled
from nsplan.execution.resuming import ResumeState
from nsplan.execution.world import Outcome
from nsplan.files import PathLike
from nsplan.pddl import Atom, Plan, Step

if TYPE_CHECKING:
    from nsplan.explaining.conflicts import Conflict
    from nsplan.language.formulation import Formulation

logger = logging.getLogger("nsplan")

_FORMAT = 1
_LAST_WORD_SECONDS = 0.1


class Ending(StrEnum):
    SUCCESS = "success"
    UNREACHABLE = "unreachable"
    """Proved, given what was observed and which steps keep failing."""
    GAVE_UP = "gave-up"
    LOOP = "loop"
    STEP_LIMIT = "step-limit"
    TIMEOUT = "timeout"
    NOT_UNDERSTOOD = "not-understood"
    UNVERIFIED = "unverified"
    """The model said that it was done, and there is no goal to check that against."""
    INTERRUPTED = "interrupted"
    STOPPED = "stopped"
    """By `Stop`, the stop event, a cancelled task or a step that hung."""
    DECLINED = "declined"
    """`confirm` did not say yes, and nothing moved."""
    VIOLATED = "violated"
    """A constraint was broken by something that was not foreseen. `Episode.violations` names it."""
    NEEDS_OVERLAP = "needs-overlap"
    """The plans that were found need steps to overlap, and a world takes one at a time."""


class EpisodeEnded(Exception):
    """Ends the episode."""

    def __init__(self, status: Ending, reason: str) -> None:
        self.status, self.reason = status, reason


class ObservedFacts(NamedTuple):
    """The facts after so many steps were `tried`. `kind` is "state" for all the true facts, "changes" for
    what was seen to change, or "assumed" for changes that rest partly on what the domain predicts.
    """

    tried: int
    kind: str
    true: tuple[str, ...]
    false: tuple[str, ...] = ()


@dataclass(frozen=True, repr=False)
class Episode:
    """`steps` holds every step that was tried, and `outcomes` how each went. Events are in order of time.

    `readings` holds each number that changed, as (steps tried, term, value). `elapsed` is in the plan's time.
    """

    status: Ending
    reason: str = ""
    steps: tuple[Step, ...] = ()
    outcomes: tuple[Outcome, ...] = ()
    events: tuple[Event, ...] = ()
    formulation: Formulation | None = None
    frames: tuple[Frame, ...] = field(default=(), compare=False)
    violations: tuple[str, ...] = ()
    readings: tuple[tuple[int, str, float], ...] = ()
    elapsed: float = 0
    conflict: Conflict | None = field(default=None, compare=False)
    _resume_state: ResumeState | None = field(default=None, compare=False)
    observed_facts: tuple[ObservedFacts, ...] = field(default=(), compare=False)

    @property
    def values(self) -> dict[str, float]:
        """The last value of each number that can change."""
        return {term: value for _, term, value in self.readings}

    @property
    def success(self) -> bool:
        return self.status == Ending.SUCCESS

    @property
    def suspicions(self) -> tuple[str, ...]:
        """Surprises that recurred, and so point to a fault in the domain rather than to bad luck."""
        return tuple(event.detail for event in self.events if event.stage == "suspect")

    @property
    def transcript(self) -> str:
        """The events as a dialogue."""
        return "\n".join(f"{event.stage.capitalize()}: {event.detail}" for event in self.events)

    def to_dict(self) -> dict[str, Any]:
        """Plain data, with a format version."""
        steps = zip(self.steps, self.outcomes, strict=True)
        return {
            "format": _FORMAT,
            "status": str(self.status),
            "success": self.success,
            "reason": self.reason,
            "steps": [{"step": str(step), **asdict(outcome)} for step, outcome in steps],
            "events": [asdict(event) for event in self.events],
            "formulation": self.formulation and self.formulation.to_dict(),
            "violations": list(self.violations),
            "readings": [list(reading) for reading in self.readings],
            "elapsed": self.elapsed,
        }

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, ensure_ascii=False)

    def save_gif(self, path: PathLike, milliseconds: int = 100) -> None:
        """Save the frames that the world reported, each with its step written on it."""
        save_gif(self.frames, path, milliseconds)

    @staticmethod
    def load(path: PathLike) -> Episode:
        """The last episode in a log. One that was killed midway loads as interrupted."""
        return _replayed(path, logs.last_episode(path))

    def __repr__(self) -> str:
        return f"<Episode {self.status} after {len(self.steps)} steps: {self.reason}>"

    def __str__(self) -> str:
        return self.transcript

    _repr_html_ = as_html


class Recorder:
    """An episode under way. Each row reaches the log before anything else happens."""

    def __init__(self, write: Callable[[logs.Row], None] | None = None) -> None:
        self.steps: list[Step] = []
        self.outcomes: list[Outcome] = []
        self.events: list[Event] = []
        self.frames: list[Frame] = []
        self.formulation: Formulation | None = None
        self.conflict: Conflict | None = None
        self.violations: list[str] = []
        self.readings: list[tuple[int, str, float]] = []
        self.observed_facts: list[ObservedFacts] = []
        self.elapsed: float = 0
        self.memory: ResumeState | None = None
        self.listener: Callable[[Event], None] | None = None
        self._end = Ending.INTERRUPTED, "the log ends here"
        self._write, self._clock = write, time.perf_counter()

    def note(self, stage: str, detail: str) -> None:
        """Add an event, with the time since the last."""
        now = time.perf_counter()
        self._add({"event": [stage, detail, now - self._clock]})
        self._clock = now
        logger.info("%s: %s", stage, detail)
        if self.listener:
            self.listener(self.events[-1])

    def announce(self, step: Step) -> None:
        """Tell the listener that a step is about to start. It may still stop the episode."""
        if self.listener:
            self.listener(Event("start", str(step)))

    def go_on_from(self, earlier: Episode) -> None:
        """Take over what has happened, so that the log's last episode is whole."""
        self.frames, self.formulation = list(earlier.frames), earlier.formulation
        readings: dict[int, dict[str, float]] = {}
        for tried, term, value in earlier.readings:
            readings.setdefault(tried, {})[term] = value
        observed_facts: dict[int, list[ObservedFacts]] = {}
        for sighting in earlier.observed_facts:
            observed_facts.setdefault(sighting.tried, []).append(sighting)
        for tried in range(len(earlier.steps) + 1):
            if tried:
                self.begin(earlier.steps[tried - 1])
                self.finish(earlier.outcomes[tried - 1])
            for _, kind, true, false in observed_facts.get(tried, ()):
                self.see(kind, true, false)
            if tried in readings:
                self._add({"values": readings[tried], "elapsed": earlier.elapsed})
        self.measure({}, earlier.elapsed)
        for event in earlier.events:
            self._add({"event": [event.stage, event.detail, event.seconds]})

    def show(self, images: Iterable[Any]) -> None:
        caption = f"{len(self.steps)}: {self.steps[-1]}" if self.steps else "start"
        self.frames += [Frame(image, caption) for image in images]

    def begin(self, step: Step) -> None:
        self._add({"step": [step.name, *step.args]})

    def finish(self, outcome: Outcome) -> None:
        self._add({"outcome": [bool(outcome.ok), str(outcome.message), bool(outcome.retry)]})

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
        self._end = status, reason  # Kept even if the log fails.
        self.note("end", f"{status}: {reason}")
        self._add({"end": [status, reason]})

    def replay(self, row: dict[str, Any]) -> None:
        if "event" in row:
            self.events.append(Event(*row["event"]))
        elif "step" in row:
            self.steps.append(Step(row["step"][0], tuple(row["step"][1:])))
            self.outcomes.append(Outcome(False, "interrupted"))
        elif "outcome" in row:
            self.outcomes[-1:] = [Outcome(*row["outcome"])]
        elif "values" in row:
            self.readings += [(len(self.steps), term, float(v)) for term, v in row["values"].items()]
            self.elapsed = float(row["elapsed"])
        elif "facts" in row:
            kind, true, false = row["facts"]
            self.observed_facts.append(
                ObservedFacts(len(self.steps), kind, tuple(map(str, true)), tuple(map(str, false)))
            )
        elif "violation" in row:
            self.violations.append(str(row["violation"]))
        else:
            status, reason = row["end"]
            self._end = Ending(status), reason

    def episode(self) -> Episode:
        steps, outcomes, events = Plan(self.steps), tuple(self.outcomes), tuple(self.events)
        return Episode(
            *self._end,
            steps,
            outcomes,
            events,
            self.formulation,
            tuple(self.frames),
            tuple(self.violations),
            tuple(self.readings),
            self.elapsed,
            conflict=self.conflict,
            _resume_state=self.memory,
            observed_facts=tuple(self.observed_facts),
        )

    def _add(self, row: dict[str, Any]) -> None:
        self.replay(row)
        # After a failed write the log is left alone, so that only its last row can be torn.
        write, self._write = self._write, None
        if write:
            write(row)
        self._write = write


def logged_episodes(path: PathLike) -> Iterator[Episode]:
    """Every episode in a log."""
    return (_replayed(path, rows) for rows in logs.episodes(path))


def _replayed(path: PathLike, rows: list[tuple[int, logs.Row]]) -> Episode:
    recorder = Recorder()
    for number, row in rows:
        try:
            recorder.replay(row)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise InputError(f"{path}: row {number} is not part of an episode") from None
    return recorder.episode()


def _tell(on_event: Callable[[Event], object], budget: Budget, event: Event) -> None:
    """A `Stop` takes effect at the loop's next check, so that it never leaves the belief half updated."""
    try:
        with suppress(OutOfTime), acting_within(budget if budget.remaining else Budget(_LAST_WORD_SECONDS)):
            settled(on_event(event))
    except Stop as stop:
        budget.stop(str(stop) or "Stop was raised")


@contextmanager
def recording(
    log: PathLike | None, budget: Budget | None = None, on_event: Callable[[Event], object] | None = None
) -> Iterator[Recorder]:
    """Turns `EpisodeEnded` into the episode's end. Any other exception goes on, with the episode as `.episode`."""
    budget = budget or Budget()
    if on_event is not None and not callable(on_event):
        raise InputError(f"on_event is a function of an event, such as print, not {on_event!r}")
    with logs.appending(log) as write:
        recorder = Recorder(write)
        recorder.listener = on_event and partial(_tell, on_event, budget)
        try:
            try:
                yield recorder
            except EpisodeEnded as stop:
                recorder.end(stop.status, stop.reason)
            except Stop as stop:
                recorder.end(Ending.STOPPED, str(stop) or "Stop was raised")
            except OutOfTime:
                status = Ending.STOPPED if budget.stop_reason else Ending.TIMEOUT
                recorder.end(status, budget.stop_reason or "the time ran out")
            except BaseException as error:
                with suppress(Exception):  # The first cause matters more.
                    recorder.end(Ending.INTERRUPTED, repr(error))
                raise
        except BaseException as error:
            vars(error)["episode"] = recorder.episode()
            if recorder.steps:
                error.add_note("The episode so far is this exception's `episode` attribute.")
            raise
