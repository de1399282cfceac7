"""What came of acting in a world, and how it is rebuilt from the rows of a log."""

from __future__ import annotations

import json
import operator
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from nsplan.analysis.schedules.charts import save_chart
from nsplan.errors import InputError
from nsplan.events import Event, Usage
from nsplan.execution.record import logs
from nsplan.execution.record.ending import Ending
from nsplan.execution.record.frames import Frame, gif, save_gif
from nsplan.execution.record.timelines import bar_of, timelines
from nsplan.execution.robot.outcomes import Outcome
from nsplan.files import PathLike
from nsplan.pddl import Plan, Step
from nsplan.views.gantt import gantt_chart
from nsplan.views.rendering import image_address, render, title_of

if TYPE_CHECKING:
    from nsplan.explaining.conflicts import Conflict
    from nsplan.language.formulation import Formulation

_FORMAT = 1

INTERRUPTED = Outcome(False, "interrupted")
# How the message of a cancelled step begins.
CANCELLED = "it was cancelled"


class ObservedFacts(NamedTuple):
    """What an observation showed, once `tried` steps had been tried.

    `kind` is "state" for all the true facts, "changes" for what was seen to change, or "assumed" for
    changes that rest partly on what the domain predicts, or that several steps may have made.
    """

    tried: int
    kind: str
    true: tuple[str, ...]
    false: tuple[str, ...] = ()


class Reading(NamedTuple):
    """A number's new value, once `tried` steps had been tried."""

    tried: int
    term: str
    value: float


class StepTimes(NamedTuple):
    """When the step with this `number` ran, and when the plan under way had it run."""

    number: int
    start: float
    end: float
    planned_start: float
    planned_end: float


class OrderOutcome(NamedTuple):
    """What came of one of several orders."""

    words: str
    status: Ending
    reason: str


@dataclass(frozen=True, repr=False)
class Episode:
    """What happened when `execute`, `run` or `monologue` acted in a world.

    Attributes:
        status: How the episode ended.
        reason: Why it ended so, in English.
        steps: Every step that was tried, failed ones included, in order of ending.
        outcomes: How each of those steps went.
        events: All that happened, in order of time. The response to a surprise is a `retry`, `ignore`,
            `skip`, `repair`, `replan`, `ban` or `explore` event. Where steps overlap, a `dispatch` marks
            each start, and the watch notes a `cancel` or an `overrun`. An order that must wait gets a
            `defer`, and a way round by a refill a `detour`.
        formulation: What was understood, if the task came in words.
        frames: The pictures that the world reported.
        violations: The constraints that were found broken.
        readings: Each change of a number, as (steps tried, term, value).
        elapsed: The time that passed, in the unit of the domain's durations.
        conflict: The goals and rules that put the task out of reach, if that was proved.
        observed_facts: The first state and its changes, from which `learn_domain` learns.
        times: For each step that takes time, its planned and actual start and end.
        orders: If there was more than one order, the words, status and reason of each.
        usage: The model calls and tokens, those before a resume included. None if a log does not have them.
    """

    status: Ending
    reason: str = ""
    steps: tuple[Step, ...] = ()
    outcomes: tuple[Outcome, ...] = ()
    events: tuple[Event, ...] = ()
    formulation: Formulation | None = None
    frames: tuple[Frame, ...] = field(default=(), compare=False)
    violations: tuple[str, ...] = ()
    readings: tuple[Reading, ...] = ()
    elapsed: float = 0
    conflict: Conflict | None = field(default=None, compare=False)
    _bookmark: object = field(default=None, compare=False)
    observed_facts: tuple[ObservedFacts, ...] = field(default=(), compare=False)
    times: tuple[StepTimes, ...] = ()
    orders: tuple[OrderOutcome, ...] = ()
    usage: Usage | None = field(default=Usage(), compare=False, kw_only=True)

    @property
    def values(self) -> dict[str, float]:
        """The last value of each number that can change."""
        return {term: value for _, term, value in self.readings}

    @property
    def success(self) -> bool:
        """Whether the goal was reached."""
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
            "usage": self.usage and asdict(self.usage),
            "formulation": self.formulation and self.formulation.to_dict(),
            "violations": list(self.violations),
            "readings": [list(reading) for reading in self.readings],
            "elapsed": self.elapsed,
            "times": [times._asdict() for times in self.times],
            "orders": [{**order._asdict(), "status": str(order.status)} for order in self.orders],
            "conflict": self.conflict and self.conflict.to_dict(),
        }

    def to_json(self) -> str:
        """`to_dict` as JSON text."""
        return json.dumps(self.to_dict(), indent=2, ensure_ascii=False)

    def save_gif(self, path: PathLike, milliseconds: int = 100, *, overwrite: bool = False) -> None:
        """Save the frames that the world reported, each captioned with its step and shown this long.

        Raises:
            InputError: If there are no frames; or, without `overwrite`, if the path holds a file that is not
                one of nsplan's films.
        """
        save_gif(self.frames, path, milliseconds, overwrite)

    def gantt(self, path: PathLike | None = None, *, overwrite: bool = False) -> str:
        """A Gantt chart of planned against actual times as SVG, which is also saved if there is a path.

        Raises:
            InputError: If no step took time; or, without `overwrite`, if the path holds a file that is not
                one of nsplan's charts.
        """
        if not self.times:
            raise InputError("no step of this episode took time, so there is no chart")
        bars = []
        for times in self.times:
            step, outcome = self.steps[times.number], self.outcomes[times.number]
            is_cancelled = outcome == INTERRUPTED or outcome.message.startswith(CANCELLED)
            bars.append((step, bar_of(step, outcome, is_cancelled, times[1:])))
        chart = gantt_chart(timelines(bars))
        if path is not None:
            save_chart(chart, path, overwrite)
        return chart

    @staticmethod
    def load(path: PathLike) -> Episode:
        """Read the last episode in a log. One that was killed midway loads as interrupted.

        So does a step that has a `start` row, and neither a `step` nor a `withdrawn` row.

        Raises:
            InputError: If the file is not an episode log.
        """
        return _replayed(path, logs.last_episode(path))

    def __repr__(self) -> str:
        return f"<Episode {self.status} after {len(self.steps)} steps: {self.reason}>"

    def __str__(self) -> str:
        return self.transcript

    def _repr_html_(self) -> str:
        film = image_address(gif(self.frames), "gif") if self.frames else ""
        chart = image_address(self.gantt().encode()) if self.times else ""
        return render("episode.html", episode=self, title=title_of(self), film=film, chart=chart)


class EpisodeBuilder:
    """Builds an episode from log rows, whether they are read back or are being written."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.outcomes: list[Outcome] = []
        self.events: list[Event] = []
        self.frames: list[Frame] = []
        self.formulation: Formulation | None = None
        self.conflict: Conflict | None = None
        self.violations: list[str] = []
        self.readings: list[Reading] = []
        self.observed_facts: list[ObservedFacts] = []
        self.times: dict[int, StepTimes] = {}
        # An order that is open has no status, and ends as the episode does.
        self.orders: dict[int, tuple[str, Ending | None, str]] = {}
        self.elapsed: float = 0
        self.usage: Usage | None = None
        self.bookmark: object = None
        # Started and not ended. `steps` is in order of ending.
        self.under_way: list[Step] = []
        self.status, self.reason = Ending.INTERRUPTED, "the log ends here"

    def add_row(self, row: logs.Row) -> None:
        if "usage" in row:  # Any row may bring the sum up to date.
            self.usage = Usage(**{name: operator.index(count) for name, count in row["usage"].items()})
        if "event" in row:
            self.events.append(Event(*row["event"]))
        elif "start" in row:
            self.under_way.append(_step(row["start"]))
        elif "withdrawn" in row:
            self.under_way.remove(_step(row["withdrawn"]))
        elif "step" in row:
            self.steps.append(step := _step(row["step"]))
            if step in self.under_way:
                self.under_way.remove(step)
            # This stands until the step's own outcome arrives.
            self.outcomes.append(INTERRUPTED)
        elif "outcome" in row:
            self.outcomes[-1:] = [Outcome(*row["outcome"])]
        elif "values" in row:
            self.readings += [Reading(len(self.steps), term, float(v)) for term, v in row["values"].items()]
            self.elapsed = float(row["elapsed"])
        elif "facts" in row:
            kind, true, false = row["facts"]
            self.observed_facts.append(
                ObservedFacts(len(self.steps), kind, tuple(map(str, true)), tuple(map(str, false)))
            )
        elif "times" in row:
            number, *times = row["times"]
            self.times[int(number)] = StepTimes(int(number), *map(float, times))
        elif "order" in row:
            number, words, status, reason = row["order"]
            self.orders[int(number)] = str(words), Ending(status) if status else None, str(reason)
        elif "violation" in row:
            self.violations.append(str(row["violation"]))
        else:
            status, reason = row["end"]
            self.status, self.reason = Ending(status), reason

    def episode(self) -> Episode:
        return Episode(
            status=self.status,
            reason=self.reason,
            steps=Plan([*self.steps, *self.under_way]),
            outcomes=(*self.outcomes, *[INTERRUPTED] * len(self.under_way)),
            events=tuple(self.events),
            formulation=self.formulation,
            frames=tuple(self.frames),
            violations=tuple(self.violations),
            readings=tuple(self.readings),
            elapsed=self.elapsed,
            usage=self.usage,
            conflict=self.conflict,
            _bookmark=self.bookmark,
            observed_facts=tuple(self.observed_facts),
            times=tuple(sorted(self.times.values())),
            orders=tuple(
                OrderOutcome(words, status or self.status, reason if status else self.reason)
                for _, (words, status, reason) in sorted(self.orders.items())
            ),
        )


def _step(words: list[str]) -> Step:
    return Step(words[0], tuple(words[1:]))


def logged_episodes(path: PathLike) -> Iterator[Episode]:
    """Every episode in a log."""
    return (_replayed(path, rows) for rows in logs.episodes(path))


def _replayed(path: PathLike, rows: list[tuple[int, logs.Row]]) -> Episode:
    builder = EpisodeBuilder()
    for number, row in rows:
        try:
            builder.add_row(row)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise InputError(f"{path}: row {number} is not part of an episode") from None
    return builder.episode()
