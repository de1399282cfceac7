"""The record of what a call did, and where its time and tokens went."""

from __future__ import annotations

import logging
import operator
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import wraps
from typing import Any, NamedTuple, ParamSpec, TypeVar, cast

P = ParamSpec("P")
T = TypeVar("T")

logger = logging.getLogger("nsplan")
logger.addHandler(logging.NullHandler())


class SampledStep(NamedTuple):
    """An edge between two numbered states, of which 0 is the start."""

    source: int
    target: int
    step: str
    is_taken: bool


@dataclass(frozen=True)
class Event:
    """A stage of the work. A stage's time and tokens include those of the stages inside it."""

    stage: str
    detail: str = ""
    seconds: float = 0.0
    prompt_tokens: int = 0
    output_tokens: int = 0
    links: tuple[SampledStep, ...] = field(default=(), repr=False)
    """The graph that MCTS searched."""

    def __str__(self) -> str:
        tokens = f", {self.prompt_tokens}+{self.output_tokens} tokens" if self.prompt_tokens else ""
        detail = f": {self.detail}" if self.detail else ""
        return f"{self.stage} ({self.seconds:.2f} s{tokens}){detail}"


@dataclass(frozen=True)
class Usage:
    """What was asked of models. Usages can be added.

    Attributes:
        calls: The requests, whether answered, replayed or failed. One may ask for several samples.
        prompt_tokens: The tokens that went in, as the models reported them.
        output_tokens: The tokens that came out.
        unreported_calls: The calls whose tokens are not known, and so are missing from the sums.
        paid_calls: The calls that went to a model, and not to a recording.
        paid_prompt_tokens: The tokens that went into those.
        paid_output_tokens: The tokens that came out of those.
    """

    calls: int = 0
    prompt_tokens: int = 0
    output_tokens: int = 0
    unreported_calls: int = 0
    paid_calls: int = 0
    paid_prompt_tokens: int = 0
    paid_output_tokens: int = 0

    def __add__(self, other: Usage) -> Usage:
        return Usage(*map(operator.add, vars(self).values(), vars(other).values()))

    def __sub__(self, other: Usage) -> Usage:
        return Usage(*map(operator.sub, vars(self).values(), vars(other).values()))

    def __str__(self) -> str:
        parts = [f"{self.calls} model call{'s' * (self.calls != 1)}"]
        if self.calls > self.unreported_calls:
            parts.append(f"{self.prompt_tokens}+{self.output_tokens} tokens")
        if self.unreported_calls:
            parts.append(f"tokens unknown for {self.unreported_calls}")
        if self.paid_calls < self.calls:
            parts.append(f"{self.calls - self.paid_calls} replayed")
        return ", ".join(parts)


class Meter:
    """Sums the model calls that are made while it is `running`, by this thread or under its budgets."""

    def __init__(self) -> None:
        self.usage, self._lock = Usage(), threading.Lock()

    def add(self, usage: Usage) -> None:
        with self._lock:
            self.usage += usage

    @contextmanager
    def running(self) -> Iterator[Meter]:
        with charged_to([self]):
            yield self


# A set, so that a meter which is reached in two ways counts a call once.
_meters: ContextVar[frozenset[Meter]] = ContextVar("meters", default=frozenset())


def running_meters() -> frozenset[Meter]:
    return _meters.get()


@contextmanager
def charged_to(meters: Iterable[Meter], *, only: bool = False) -> Iterator[None]:
    """Have these meters run, beside those that do or `only` these."""
    token = _meters.set(frozenset(meters) if only else _meters.get().union(meters))
    try:
        yield
    finally:
        _meters.reset(token)


def charge(usage: Usage) -> None:
    for meter in _meters.get():
        meter.add(usage)


@contextmanager
def metering() -> Iterator[Meter]:
    """Run a new meter. An exception gets its reading as a `usage` attribute."""
    with Meter().running() as meter:
        try:
            yield meter
        except BaseException as error:
            vars(error)["usage"] = meter.usage
            raise


def metered(function: Callable[P, T]) -> Callable[P, T]:
    """Fill in the `usage` of the dataclass that a function returns."""

    @wraps(function)
    def with_usage(*args: P.args, **kwargs: P.kwargs) -> T:
        with metering() as meter:
            result: Any = function(*args, **kwargs)
        return cast(T, replace(result, usage=meter.usage))

    return with_usage


@dataclass
class Journal:
    events: list[Event] = field(default_factory=list)

    def note(self, stage: str, detail: str, links: tuple[SampledStep, ...] = ()) -> None:
        """Record something that took no time."""
        self.events.append(Event(stage, detail, links=links))
        logger.info("%s: %s", stage, detail)

    @contextmanager
    def stage(self, name: str) -> Iterator[list[str]]:
        """Record a stage when it ends, with the details that were appended to the list."""
        details: list[str] = []
        started, meter = time.monotonic(), Meter()
        try:
            with meter.running():
                yield details
        finally:
            seconds, usage = time.monotonic() - started, meter.usage
            event = Event(name, "; ".join(details), seconds, usage.prompt_tokens, usage.output_tokens)
            self.events.append(event)
            logger.info("%s", event)
