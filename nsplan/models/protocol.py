"""What every model takes and gives."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, runtime_checkable

from nsplan.errors import InputError


@dataclass(frozen=True)
class Message:
    """One turn of a chat. Each image is the content of an image file."""

    role: Literal["system", "user", "assistant"]
    text: str
    images: tuple[bytes, ...] = field(default=(), repr=False)


@dataclass(frozen=True)
class Request:
    """One call to a model. A setting left at None is not sent, so the back end's default holds.

    `schema` (JSON Schema) and `grammar` (a regular expression for the whole reply) are enforced where the
    back end can, so callers still check every reply. `timeout` is in seconds and includes retries.
    A reply that reaches `max_tokens` raises `ReplyCutOffError`, unless `allow_cut_off` is set.
    With `raw`, the model continues the text of the only message, without a chat template.
    """

    messages: tuple[Message, ...]
    samples: int = 1
    temperature: float | None = None
    top_p: float | None = None
    max_tokens: int | None = None
    stop: tuple[str, ...] = ()
    seed: int | None = None
    logprobs: bool = False
    schema: Mapping[str, Any] | None = None
    grammar: str | None = None
    allow_cut_off: bool = False
    timeout: float | None = None
    raw: bool = False

    def __post_init__(self) -> None:
        if self.raw and (len(self.messages) != 1 or self.messages[0].images or self.schema is not None):
            raise InputError("A raw request has one message, no image and no schema.")


@dataclass(frozen=True)
class Token:
    """A piece of a reply and its log-probability."""

    text: str
    logprob: float


@dataclass(frozen=True)
class Sample:
    """One answer. `tokens` is None unless log-probabilities were asked for and the back end has them."""

    text: str
    tokens: tuple[Token, ...] | None = None
    cut_off: bool = False


@dataclass(frozen=True)
class Reply:
    """As many samples as were requested, and what they cost."""

    samples: tuple[Sample, ...]
    prompt_tokens: int = 0
    output_tokens: int = 0

    @property
    def text(self) -> str:
        """The first sample's text."""
        return self.samples[0].text


@runtime_checkable
class Model(Protocol):
    """A language model. It may also have `complete_all(requests)`, to answer a batch faster."""

    @property
    def name(self) -> str:
        """Identifies the model in results and caches; never holds a key."""

    def complete(self, request: Request) -> Reply:
        """Answer the request, or raise one of nsplan's errors."""


def complete_all(model: Model, requests: Sequence[Request]) -> list[Reply]:
    """Answer independent requests, as one batch where the model can."""
    if batched := getattr(model, "complete_all", None):
        return list(batched(requests))
    return [model.complete(request) for request in requests]
