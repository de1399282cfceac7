"""The body of a chat-completions request."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Mapping, Set
from typing import Any

from nsplan.models.parameters import offered, schema_parts
from nsplan.models.protocol import Message, Request
from nsplan.models.turns import media_type

_MOST_STRICT_ENUM_VALUES = 1000


def build(request: Request, refused: Set[str]) -> dict[str, Any]:
    """The body without the parameters that the server has refused."""
    body = offered(request, refused, strict=request.schema is not None and _can_be_strict(request.schema))
    if request.max_tokens is not None:
        # The old name goes first, since a server that lacks the new one ignores it without a word.
        body["max_completion_tokens" if "max_tokens" in refused else "max_tokens"] = request.max_tokens
    if request.raw:
        # On the completions route, `logprobs` is a number of alternatives.
        return body | {"prompt": request.messages[0].text} | ({"logprobs": 1} if "logprobs" in body else {})
    return body | {"messages": [_message(message) for message in request.messages]}


def _can_be_strict(schema: Mapping[str, Any]) -> bool:
    """Strict mode takes only closed objects with no optional property, and few enum values."""
    parts = list(schema_parts(schema))
    closed = all(
        part.get("additionalProperties") is False
        and set(part.get("required", ())) == set(part.get("properties", ()))
        for part in parts
        if part.get("type") == "object"
    )
    values = sum(len(part["enum"]) for part in parts if isinstance(part.get("enum"), list | tuple))
    return schema.get("type") == "object" and closed and values <= _MOST_STRICT_ENUM_VALUES


def _message(message: Message) -> dict[str, Any]:
    if not message.images:
        return {"role": message.role, "content": message.text}
    images = [{"type": "image_url", "image_url": {"url": _data_url(image)}} for image in message.images]
    return {"role": message.role, "content": [{"type": "text", "text": message.text}, *images]}


def _data_url(image: bytes) -> str:
    return f"data:{media_type(image)};base64,{b64encode(image).decode()}"
