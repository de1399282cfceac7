"""What every model takes and gives."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Protocol, runtime_checkable

from nsplan.errors import InputError
from nsplan.models.billing import billing
from nsplan.models.thinking import answer_in, answer_offset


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
    Samples that each take a call get seeds derived from `seed`; no server promises that a seed repeats.

    A model's thinking is removed from its reply, but servers count it against `max_tokens`. So once a model
    is seen to think, `stop` applies to its answer alone, and a request with `allow_cut_off` and a limit of
    256 tokens or fewer gets 4,096 more.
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
    """Answer independent requests, as one batch where the model can. Each sample is its answer alone."""
    if batched := getattr(model, "complete_all", None):
        with billing(len(requests)) as bill:
            replies = list(batched(requests))
            bill.tokens = [(reply.prompt_tokens, reply.output_tokens) for reply in replies]
    else:
        replies = [complete(model, request) for request in requests]
    return [replace(reply, samples=tuple(map(answer_of, reply.samples))) for reply in replies]


def complete(model: Model, request: Request) -> Reply:
    """The model's reply as it is, charged to the running meters."""
    with billing() as bill:
        reply = model.complete(request)
        bill.tokens = [(reply.prompt_tokens, reply.output_tokens)]
    return reply


def answer_of(sample: Sample) -> Sample:
    """The sample without its thinking, in text that can be encoded, with tokens that line up with it."""
    text = answer_in(encodable(sample.text))
    if text is None:
        return Sample("", cut_off=True)
    if not sample.tokens:
        return replace(sample, text=text)
    pieces = [encodable(token.text) for token in sample.tokens]
    skip = answer_offset("".join(pieces), text)
    if skip is None:
        return Sample(text, None, sample.cut_off)
    tokens = []
    for piece, token in zip(pieces, sample.tokens, strict=True):
        if skip == 0 or skip < len(piece):
            tokens.append(Token(piece[skip:], token.logprob))
        skip = max(0, skip - len(piece))
    return Sample(text, tuple(tokens) or None, sample.cut_off)


def encodable(text: str) -> str:
    """JSON can carry half a surrogate pair, which UTF-8 cannot."""
    return re.sub(r"[\ud800-\udfff]", "\N{REPLACEMENT CHARACTER}", text)
