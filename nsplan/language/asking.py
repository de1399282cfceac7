"""Calls a model within a budget, and the one loop that asks, checks and asks again."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from string import Template
from typing import TypeVar

from nsplan.budget import Budget
from nsplan.errors import InputError, ModelTimeoutError, ReplyCutOffError
from nsplan.models import Message, Model, Reply, Request
from nsplan.models.protocol import complete_all

T = TypeVar("T")

_MAX_COMPLAINT_LINES = 20


class Rejected(Exception):
    """A reply that cannot be used. The message is shown to the model."""


@cache
def _template(name: str) -> Template:
    return Template((Path(__file__).parent / "prompts" / f"{name}.txt").read_text(encoding="utf-8"))


def prompt(name: str, **values: object) -> str:
    """A prompt file, filled in; a missing value is an error."""
    return _template(name).substitute(values).strip()


def dialogue(
    system: str, shots: Sequence[tuple[str, str]], question: str, images: tuple[bytes, ...] = ()
) -> tuple[Message, ...]:
    """Instructions, answered examples, and the question. What varies comes last, so back ends can cache."""
    turns = [
        turn for asked, answer in shots for turn in (Message("user", asked), Message("assistant", answer))
    ]
    return Message("system", system), *turns, Message("user", question, images)


def call_all(model: Model, requests: Sequence[Request], budget: Budget) -> list[Reply]:
    budget.check()
    timeout = None if budget.remaining == math.inf else budget.remaining
    try:
        replies = complete_all(model, [replace(request, timeout=timeout) for request in requests])
    except ModelTimeoutError:
        budget.check()
        raise
    for reply in replies:
        budget.count_tokens(reply.prompt_tokens, reply.output_tokens)
    budget.check()
    return replies


def ask(
    model: Model, request: Request, read: Callable[[str], T], budget: Budget, stage: str, repairs: int
) -> T:
    """Ask until `read` accepts a reply, showing the model each complaint; then raise the last one."""
    opening, complaint = request.messages, ""
    for attempt in range(repairs + 1):
        with budget.stage("repair" if attempt else stage) as details:
            sample = call_all(model, [replace(request, allow_cut_off=True)], budget)[0].samples[0]
            try:
                return read(sample.text)
            except (Rejected, InputError) as error:
                complaint = "\n".join(str(error).splitlines()[:_MAX_COMPLAINT_LINES])
                details.append(f"rejected: {complaint}")
            if sample.cut_off:
                raise ReplyCutOffError(
                    f"{model.name} reached its token limit before its answer was complete; "
                    "raise the limit, or use a shorter task"
                )
        # Only the latest attempt is shown, so that repairs do not outgrow the context.
        latest = Message("assistant", sample.text), Message("user", prompt("repair", complaint=complaint))
        request = replace(request, messages=(*opening, *latest))
    raise Rejected(complaint)
