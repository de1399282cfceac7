"""What a server's failure means, and what the user can do about it."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from nsplan import errors
from nsplan.models.waiting import asked_wait

_TOO_LONG = re.compile(
    r"context[ _](length|size|window|limit)|maximum (model|context) length|(prompt|input) is too long"
    r"|(input|prompt) token count.*exceeds",
    re.I,
)
_BAD_KEY = re.compile(
    r"api[ _]key[ _](is )?(not valid|invalid|expired)|(invalid|incorrect)[ _]api[ _]key", re.I
)
# Not after a hyphen, where it would be part of a model's name.
_CANNOT_SEE = re.compile(r"(?<![\w-])(image|vision|multi-?modal)", re.I)
_BAD_IMAGE = re.compile(
    r"(invalid|unsupported|decode|process|load)[ _](input |mime type: )?image\b|image.*(format|large|exceed)",
    re.I,
)
_NO_MODEL = re.compile(r"model_not_found|(invalid|unknown) model|model\b.*(not found|not exist)", re.I)


@dataclass
class Fault(Exception):
    """One failed exchange. `text` is the server's own and may hold a key. No status means no answer."""

    status: int | None
    text: str
    parameter: str | None = None
    retry_after: float | None = None

    @classmethod
    def of(cls, status: int, text: str, headers: Mapping[str, str]) -> Fault:
        """Read an error response, whichever shape the server gave its body."""
        seconds = asked_wait(headers, text)
        try:
            body = json.loads(text)
            if isinstance(body, list):  # Gemini
                body = body[0]
            error = body.get("error", body)
            if isinstance(error, str):
                return cls(status, error, None, seconds)
            return cls(status, _wording(error), error.get("param"), seconds)
        except (ValueError, LookupError, TypeError, AttributeError):
            return cls(status, text, None, seconds)

    @classmethod
    def within_reply(cls, error: object) -> Fault:
        """A gateway that has already sent HTTP 200 reports its provider's failure in the body."""
        code = str(error.get("code")) if isinstance(error, dict) else ""
        status = int(code) if re.fullmatch(r"[45]\d\d", code) else 502
        return cls.of(status, json.dumps({"error": error}), {})


def _wording(error: Mapping[str, Any]) -> str:
    """The message, with the provider's own where a gateway passes that on."""
    parts = [str(error["message"])]
    if isinstance(metadata := error.get("metadata"), dict):
        parts += [f"({name}: {value})" for name, value in metadata.items() if value]
    if error.get("code"):
        parts.append(f"[{error['code']}]")
    return " ".join(parts)


@dataclass(frozen=True)
class Remedies:
    """A back end's advice for each kind of failure."""

    key: str
    model: str
    server: str
    context: str


def diagnose(
    fault: Fault, *, has_images: bool, who: str, said: str, remedies: Remedies
) -> errors.NsplanError:
    """The error for a fault, quoting `said`. Only a `ServerUnavailableError` is worth a retry."""
    status, text = fault.status, fault.text
    if status is None:
        return errors.ServerUnavailableError(f"Cannot reach {who} ({said}). {remedies.server}")
    if status == 401 or (status == 400 and _BAD_KEY.search(text)):
        # Not quoted: servers repeat part of a wrong key, which no search for the whole key would find.
        return errors.AuthenticationError(
            f"The key for {who} is missing or wrong (HTTP {status}). {remedies.key}"
        )
    quote = f"(HTTP {status}: {said})"
    if status < 300:
        return errors.ModelError(f"The answer of {who} is not a chat reply {quote}. {remedies.server}")
    if status < 400:
        return errors.ModelError(f"{who} redirects to another address (HTTP {status}). {remedies.server}")
    if status != 429:
        if status == 413 or _TOO_LONG.search(text):
            return errors.PromptTooLongError(f"The prompt is too long for {who} {quote}. {remedies.context}")
        if has_images and _BAD_IMAGE.search(text):
            return errors.InputError(f"{who} cannot read the image {quote}. Try a smaller PNG or JPEG file.")
        if has_images and _CANNOT_SEE.search(text) and not _NO_MODEL.search(text):
            return cannot_see(who)
    if status < 500 and _NO_MODEL.search(text):
        return errors.ModelNotFoundError(f"There is no model {who} {quote}. {remedies.model}")
    if status == 404:
        return errors.ModelNotFoundError(f"Cannot find {who} {quote}. {remedies.model} {remedies.server}")
    if status == 403:
        return errors.AuthenticationError(f"Access to {who} was refused {quote}. {remedies.key}")
    if status == 402 or "insufficient_quota" in text or "credit balance" in text:
        return errors.ModelError(f"The account for {who} is out of credit {quote}. Check its billing.")
    if status in (408, 409, 429) or status >= 500:
        return errors.ServerUnavailableError(
            f"{who} is busy or failing {quote}. Try again later, raise `retries`, or see the server's log."
        )
    return errors.ModelError(
        f"{who} refused the request {quote}. Change what it names, or use another model."
    )


def cannot_see(who: str) -> errors.ImageNotSupportedError:
    """The error for an image that was sent to a text-only model."""
    return errors.ImageNotSupportedError(
        f"{who} cannot see images. Use a vision model, or describe the scene in words."
    )
