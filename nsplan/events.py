"""The record of what a call did, and where its time and tokens went."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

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


@dataclass
class TokenCount:
    prompt: int = 0
    output: int = 0


@dataclass
class Journal:
    events: list[Event] = field(default_factory=list)
    tokens: TokenCount = field(default_factory=TokenCount)

    def count_tokens(self, prompt: int, output: int) -> None:
        self.tokens.prompt += prompt
        self.tokens.output += output

    def note(self, stage: str, detail: str, links: tuple[SampledStep, ...] = ()) -> None:
        """Record something that took no time."""
        self.events.append(Event(stage, detail, links=links))
        logger.info("%s: %s", stage, detail)

    @contextmanager
    def stage(self, name: str) -> Iterator[list[str]]:
        """Record a stage when it ends, with the details that were appended to the list."""
        details: list[str] = []
        started, prompt, output = time.monotonic(), self.tokens.prompt, self.tokens.output
        try:
            yield details
        finally:
            seconds, tokens = time.monotonic() - started, self.tokens
            event = Event(name, "; ".join(details), seconds, tokens.prompt - prompt, tokens.output - output)
            self.events.append(event)
            logger.info("%s", event)
