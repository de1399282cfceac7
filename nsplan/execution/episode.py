"""The record of acting in a world, kept as it happens."""

from __future__ import annotations

import json
import logging
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Any

from nsplan import views
from nsplan.budget import Event, OutOfTime
from nsplan.errors import InputError
from nsplan.execution import logs
from nsplan.execution.film import Frame, gif, save_gif
from nsplan.execution.world import Outcome
from nsplan.files import PathLike, WriteError
from nsplan.pddl import Atom, Plan, Step

if TYPE_CHECKING:
    from nsplan.language.formulation import Formulation

logger = logging.getLogger("nsplan")

_FORMAT = 1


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
    VIOLATED = "violated"
    """A constraint was broken by something that was not foreseen. `Episode.violations` names it."""
    NEEDS_OVERLAP = "needs-overlap"
    """The plans that were found need steps to overlap, and a world takes one at a time."""


class Stop(Exception):
    """Ends the episode."""

    def __init__(self, status: Ending, reason: str) -> None:
        self.status, self.reason = status, reason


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

    @property
    def values(self) -> dict[str, float]:
        """The last value of each number that can change."""
        return {term: value for _, term, value in self.readings}

    @property
    def success(self) -> bool:
        return self.status == Ending.SUCCESS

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
        record = Record()
        for number, row in logs.last_episode(path):
            try:
                record.replay(row)
            except (ValueError, LookupError, TypeError, AttributeError):
                raise InputError(f"{path}: row {number} is not part of an episode") from None
        return record.episode()

    def __repr__(self) -> str:
        return f"<Episode {self.status} after {len(self.steps)} steps: {self.reason}>"

    def __str__(self) -> str:
        return self.transcript

    def _repr_html_(self) -> str:
        return views.of_episode(self, gif(self.frames) if self.frames else b"")


class Record:
    """An episode under way. Each row reaches the log before anything else happens."""

    def __init__(self, write: Callable[[logs.Row], None] | None = None) -> None:
        self.steps: list[Step] = []
        self.outcomes: list[Outcome] = []
        self.events: list[Event] = []
        self.frames: list[Frame] = []
        self.formulation: Formulation | None = None
        self.violations: list[str] = []
        self.readings: list[tuple[int, str, float]] = []
        self.elapsed: float = 0
        self._end = Ending.INTERRUPTED, "the log ends here"
        self._write, self._clock = write, time.perf_counter()

    def note(self, stage: str, detail: str) -> None:
        """Add an event, with the time since the last."""
        now = time.perf_counter()
        self._add({"event": [stage, detail, now - self._clock]})
        self._clock = now
        logger.info("%s: %s", stage, detail)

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
        )

    def _add(self, row: dict[str, Any]) -> None:
        self.replay(row)
        # After a failed write the log is left alone, so that only its last row can be torn.
        write, self._write = self._write, None
        if write:
            write(row)
        self._write = write


@contextmanager
def recording(log: PathLike | None) -> Iterator[Record]:
    """Turns `Stop` into the episode's end. Any other exception goes on, with the episode as `.episode`."""
    with logs.appending(log) as write:
        record = Record(write)
        try:
            try:
                yield record
            except Stop as stop:
                record.end(stop.status, stop.reason)
            except OutOfTime:
                record.end(Ending.TIMEOUT, "the time ran out")
            except BaseException as error:
                with suppress(WriteError):  # The first cause matters more.
                    record.end(Ending.INTERRUPTED, repr(error))
                raise
        except BaseException as error:
            vars(error)["episode"] = record.episode()
            if record.steps:
                error.add_note("The episode so far is this exception's `episode` attribute.")
            raise
