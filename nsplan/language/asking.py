"""Calls a model within a budget, and the one loop that asks, checks and asks again."""

from __future__ import annotations

import math
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from string import Template
from typing import Any, TypeVar

from nsplan.budget import Budget
from nsplan.errors import ModelTimeoutError
from nsplan.events import charged_to
from nsplan.models import Message, Model, Reply, Request
from nsplan.models.protocol import complete_all

T = TypeVar("T")

_PROMPTS = Path(__file__).parent / "prompts"
_MAX_COMPLAINT_LINES = 20


class Rejected(Exception):
    """A reply that cannot be used. The message is shown to the model."""


@cache
def _template(name: str) -> Template:
    return Template((_PROMPTS / f"{name}.txt").read_text(encoding="utf-8"))


@cache
def prompt_table(name: str) -> dict[str, Any]:
    """A TOML file of prompts."""
    return tomllib.loads((_PROMPTS / f"{name}.toml").read_text(encoding="utf-8"))


def prompt(name: str, /, **values: object) -> str:
    """A prompt file, filled in; a missing value is an error."""
    return _template(name).substitute(values).strip()


def fragment(name: str, /, **values: object) -> str:
    """An entry of `fragments.toml`, filled in."""
    return Template(prompt_table("fragments")[name]).substitute(values)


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
        with charged_to(budget.meters):
            replies = complete_all(model, [replace(request, timeout=timeout) for request in requests])
    except ModelTimeoutError:
        budget.check()
        raise
    budget.check()
    return replies


def reply_to(model: Model, request: Request, budget: Budget) -> str:
    """The reply's text, without any thinking before it."""
    return call_all(model, [request], budget)[0].text


def with_repairs(
    attempt: Callable[[str], T], budget: Budget, stage: str, repairs: int, complaint: str = ""
) -> T:
    """Call `attempt` until it is not rejected, each time with the last complaint; then raise that."""
    for _ in range(repairs + 1):
        with budget.journal.stage("repair" if complaint else stage) as details:
            try:
                return attempt(complaint)
            except Rejected as error:
                complaint = "\n".join(str(error).splitlines()[:_MAX_COMPLAINT_LINES])
                details.append(f"rejected: {complaint}")
    raise Rejected(complaint)


def ask(
    model: Model,
    request: Request,
    read: Callable[[str], T],
    budget: Budget,
    stage: str,
    repairs: int,
    *,
    rejected: tuple[str, str] = ("", ""),
    review: str = "repair",
) -> T:
    """Ask until `read` accepts a reply. Only the latest attempt is shown, which bounds the prompt.

    `rejected` is an earlier reply and the complaint about it; `review` names the prompt for complaints.
    """
    reply, first_complaint = rejected

    def attempt(complaint: str) -> T:
        nonlocal reply
        messages = request.messages
        if complaint:
            messages += Message("assistant", reply), Message("user", prompt(review, complaint=complaint))
        reply = reply_to(model, replace(request, messages=messages), budget)
        return read(reply)

    return with_repairs(attempt, budget, stage, repairs, first_complaint)
