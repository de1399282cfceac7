"""The body of a chat-completions request, and how it gives way when a server refuses a parameter."""

from __future__ import annotations

import json
import re
from base64 import b64encode
from collections.abc import Collection, Iterator, Mapping, Set
from typing import Any, NamedTuple

from nsplan.errors import InputError
from nsplan.models.faults import Fault
from nsplan.models.protocol import Message, Request

_MOST_STOPS = 4
_MOST_STRICT_ENUM_VALUES = 1000
# In the order in which they are given up, the least missed first: nsplan makes up for `n` and `stop`.
_DISPENSABLE = ("n", "stop", "seed", "top_p", "response_format", "logprobs", "temperature")
_OPTIONAL = (*_DISPENSABLE, "max_tokens")
_OUT_OF_RANGE = re.compile(r"above.max|below.min|too large|between|must be (in|at |non-|less|greater)", re.I)
_IMAGE_TYPES = {"png": rb"\x89PNG", "jpeg": rb"\xff\xd8\xff", "gif": rb"GIF8", "webp": rb"RIFF....WEBP"}


def build(request: Request, refused: Set[str]) -> dict[str, Any]:
    """Only what is set and not refused: the client would send None as null, which servers reject."""
    settings = {
        "temperature": request.temperature,
        "top_p": request.top_p,
        "logprobs": request.logprobs or None,
        "seed": request.seed,
        "stop": list(request.stop[:_MOST_STOPS]) or None,  # The rest are applied to the reply.
        "n": request.samples if request.samples > 1 else None,
        # The old name goes first, since a server that lacks the new one ignores it without a word.
        "max_completion_tokens" if "max_tokens" in refused else "max_tokens": request.max_tokens,
    }
    body: dict[str, Any] = {k: v for k, v in settings.items() if v is not None and k not in refused}
    if request.raw:
        # On the completions route, `logprobs` is a number of alternatives.
        return body | {"prompt": request.messages[0].text} | ({"logprobs": 1} if "logprobs" in body else {})
    if request.schema is not None and _schema_refusal(request.schema, strict=False) not in refused:
        strict = (
            _can_be_strict(request.schema) and _schema_refusal(request.schema, strict=True) not in refused
        )
        schema = {"name": "reply", "schema": dict(request.schema), "strict": strict}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    return body | {"messages": [_message(message) for message in request.messages]}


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
        "n": r"""['"`]n['"`]|(?<!\\)\bn ?(must|is|>|=)|: n\b""",
        "stop": r"""['"`]stop['"`]|\bstop (is|seq|param)|(:|parameter|support) stop\b""",
        "response_format": r"response_format|json_schema|\bschema\b",
    }
    places = {n: m.start() for n in names if (m := re.search(patterns.get(n, rf"\b{n}\b"), text, re.I))}
    return min(places, key=places.__getitem__, default=None)


def _schema_refusal(schema: Mapping[str, Any], *, strict: bool) -> str:
    """One schema's refusal must not cost the others their enforcement."""
    return f"{'strict' if strict else 'response_format'} {json.dumps(dict(schema))}"


def _can_be_strict(schema: Mapping[str, Any]) -> bool:
    """Strict mode takes only closed objects with no optional property, and few enum values."""
    parts = list(_parts(schema))
    closed = all(
        part.get("additionalProperties") is False
        and set(part.get("required", ())) == set(part.get("properties", ()))
        for part in parts
        if part.get("type") == "object"
    )
    values = sum(len(part["enum"]) for part in parts if isinstance(part.get("enum"), list | tuple))
    return schema.get("type") == "object" and closed and values <= _MOST_STRICT_ENUM_VALUES


def _parts(value: object) -> Iterator[Mapping[str, Any]]:
    if isinstance(value, Mapping):
        yield value
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from _parts(item)


def _message(message: Message) -> dict[str, Any]:
    if not message.images:
        return {"role": message.role, "content": message.text}
    images = [{"type": "image_url", "image_url": {"url": _data_url(image)}} for image in message.images]
    return {"role": message.role, "content": [{"type": "text", "text": message.text}, *images]}


def _data_url(image: bytes) -> str:
    for kind, signature in _IMAGE_TYPES.items():
        if re.match(signature, image, re.DOTALL):
            return f"data:image/{kind};base64,{b64encode(image).decode()}"
    raise InputError("The image is not a PNG, JPEG, GIF or WebP file. Convert it to one of those.")
