"""The parts of a request that nsplan honours itself, whatever the model does."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate

from nsplan.errors import InputError, ReplyCutOffError
from nsplan.models.protocol import Reply, Request, Sample


def check_request(request: Request) -> None:
    """Refuse a request that no model could answer."""
    if not request.messages:
        raise InputError("The request has no messages. Give it at least one.")
    for setting, value in (("samples", request.samples), ("max_tokens", request.max_tokens)):
        if value is not None and value < 1:
            raise InputError(f"The request has {setting}={value}. It must be at least 1.")


def images_of(request: Request) -> list[bytes]:
    """Every image in the request, in order."""
    return [image for message in request.messages for image in message.images]


def apply_stop(sample: Sample, stop: Sequence[str]) -> Sample:
    """End the sample before the first stop text, for models that write past it."""
    end = min((sample.text.index(text) for text in stop if text and text in sample.text), default=None)
    if end is None:
        return sample
    tokens = sample.tokens
    if tokens is not None:
        starts = accumulate((len(token.text) for token in tokens), initial=0)
        tokens = tuple(token for token, start in zip(tokens, starts, strict=False) if start < end)
    return Sample(sample.text[:end], tokens)


def refuse_cut_off(reply: Reply, request: Request, model: str) -> Reply:
    """The reply, unless a sample is incomplete and the request does not allow that."""
    if not request.allow_cut_off and any(sample.cut_off for sample in reply.samples):
        limit = f"max_tokens={request.max_tokens}" if request.max_tokens else "the model's own limit"
        raise ReplyCutOffError(
            f"The reply of {model} was cut off at {limit} or at the end of its context. "
            "Raise max_tokens (hidden reasoning counts towards it), or use a larger context."
        )
    return reply
