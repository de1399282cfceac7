"""A chat in the forms that services take."""

from __future__ import annotations

import re
from itertools import takewhile

from nsplan.errors import InputError
from nsplan.models.protocol import Message, Request

_IMAGE_TYPES = {"png": rb"\x89PNG", "jpeg": rb"\xff\xd8\xff", "gif": rb"GIF8", "webp": rb"RIFF....WEBP"}


def media_type(image: bytes) -> str:
    """The MIME type of an image file."""
    for kind, signature in _IMAGE_TYPES.items():
        if re.match(signature, image, re.DOTALL):
            return f"image/{kind}"
    raise InputError("The image is not a PNG, JPEG, GIF or WebP file. Convert it to one of those.")


def system_and_turns(request: Request, model: str) -> tuple[str, tuple[Message, ...]]:
    """For a service that takes only chats, of one turn or more, with the system prompt apart and as text.

    A system message that is left among the turns is to be sent as the user's.
    """
    if request.raw:
        raise InputError(f"{model} only chats, and cannot continue a raw text. Ask it without `raw`.")
    leading = list(takewhile(lambda one: one.role == "system" and not one.images, request.messages[:-1]))
    return "\n\n".join(message.text for message in leading).strip(), request.messages[len(leading) :]
