"""A request's optional parameters, by OpenAI's names, and how they give way when a server refuses one."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator, Mapping, Set
from typing import Any, NamedTuple

from nsplan.models.faults import Fault
from nsplan.models.protocol import Request

_MOST_STOPS = 4
# In the order in which they are given up, the least missed first: nsplan makes up for `n` and `stop`.
_DISPENSABLE = ("n", "stop", "seed", "top_p", "response_format", "logprobs", "temperature")
_OPTIONAL = (*_DISPENSABLE, "max_tokens")
_OUT_OF_RANGE = re.compile(r"above.max|below.min|too large|between|must be (in|at |non-|less|greater)", re.I)


def offered(request: Request, refused: Set[str], *, strict: bool = False) -> dict[str, Any]:
    """Only what is set and not refused: a client would send None as null, which servers reject."""
    settings = {
        "temperature": request.temperature,
        "top_p": request.top_p,
        "logprobs": request.logprobs or None,
        "seed": request.seed,
        "stop": list(request.stop[:_MOST_STOPS]) or None,  # The rest are applied to the reply.
        "n": request.samples if request.samples > 1 else None,
    }
    found: dict[str, Any] = {k: v for k, v in settings.items() if v is not None and k not in refused}
    if request.schema is not None and _schema_refusal(request.schema, strict=False) not in refused:
        strict = strict and _schema_refusal(request.schema, strict=True) not in refused
        schema = {"name": "reply", "schema": dict(request.schema), "strict": strict}
        found["response_format"] = {"type": "json_schema", "json_schema": schema}
    return found


class Refusal(NamedTuple):
    """`entry` goes into `refused`. It is a guess if the server did not name the parameter."""

    entry: str
    is_guess: bool


def refusal(fault: Fault, body: Mapping[str, Any], kept: Collection[str]) -> Refusal | None:
    """What the next body should leave out to avoid this fault, if a parameter may have caused it.

    What the user chose is `kept`: its refusal is an error.
    """
    if fault.status not in (400, 403, 422):
        return None
    sent = [name for name in _OPTIONAL if name in body]
    if name := fault.parameter if fault.parameter in sent else _first_named(fault.text, sent):
        if name in kept:
            return None
        # A value out of range is the caller's mistake, and says nothing about later requests.
        if name not in ("n", "response_format") and _OUT_OF_RANGE.search(fault.text):
            return None
        return Refusal(_entry(name, body), is_guess=False)
    if fault.status == 403 or fault.parameter in ("prompt", "messages", "model"):
        return None
    guesses = (name for name in _DISPENSABLE if name in body and name not in kept)
    return next((Refusal(_entry(name, body), is_guess=True) for name in guesses), None)


def _entry(name: str, body: Mapping[str, Any]) -> str:
    if name != "response_format":
        return name
    schema = body[name]["json_schema"]
    return _schema_refusal(schema["schema"], strict=schema["strict"])


def _first_named(text: str, names: list[str]) -> str | None:
    # 'n' and 'stop' also occur by chance, so they count only where they read as a parameter's name.
    patterns = {
        "n": r"""['"`]n['"`]|(?<!\\)\bn ?(must|is|>|=)|: n\b|candidate(s|_?count)""",
        "stop": r"""['"`]stop['"`]|\bstop[ _](is|seq|param)|(:|parameter|support) stop\b""",
        "response_format": r"response_format|output_config|json_schema|json mode|\bschema\b",
    }
    places = {n: m.start() for n in names if (m := re.search(patterns.get(n, rf"\b{n}\b"), text, re.I))}
    return min(places, key=places.__getitem__, default=None)


def _schema_refusal(schema: Mapping[str, Any], *, strict: bool) -> str:
    """One schema's refusal must not cost the others their enforcement."""
    return f"{'strict' if strict else 'response_format'} {json.dumps(dict(schema))}"


def schema_parts(value: object) -> Iterator[Mapping[str, Any]]:
    """Every mapping in a schema, at any depth."""
    if isinstance(value, Mapping):
        yield value
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from schema_parts(item)
