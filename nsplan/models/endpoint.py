"""A server's address, split from its secrets so that they can be kept out of everything shown."""

from __future__ import annotations

import json
import logging
import os
import re
from base64 import b64encode
from contextvars import ContextVar
from urllib.parse import parse_qsl, quote, quote_plus, unquote, urlsplit

from nsplan.errors import AuthenticationError, InputError

# Shorter "keys" are placeholders such as EMPTY, and may well be ordinary words in a reply.
_SHORTEST_REAL_KEY = 8
_SECRET_PARAMETER = re.compile(r"key|token|secret|password|auth|^sig|^code$", re.IGNORECASE)
_PORTS = {"http": 80, "https": 443}
_CLIENT_LOGGERS = (
    "httpx",
    "httpx2",
    "httpcore.http11",
    "httpcore2.http11",
    "openai._base_client",
    "anthropic._base_client",
    "anthropic._response",
)

_calling: ContextVar[Endpoint | None] = ContextVar("calling", default=None)


class Endpoint:
    """`url` is safe to show. `key`, `headers` and `query` are for the client alone."""

    def __init__(self, url: str, key: str | None, setting: str) -> None:
        try:
            parts = urlsplit(url.strip())
            # An '@' after the host means that a password with a '/', '?' or '#' in it was split in two.
            stray = "@" in parts.path + parts.fragment + parts.query.partition("=")[0]
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not stray
        except ValueError:
            valid = False
        if not valid:
            raise InputError(
                f"{setting} is not a valid address. Write it as http://HOST:PORT/PATH or https://HOST/PATH, "
                "and percent-encode any password in it."
            )
        self.url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
        self.key = (key or "").strip()
        if not (self.key.isascii() and self.key.isprintable()):
            raise AuthenticationError("The key holds a line break or a non-ASCII character. Copy it again.")
        self.query = dict(parse_qsl(parts.query, keep_blank_values=True))
        self.headers: dict[str, str] = {}
        secrets = [self.key, *(value or name for name, value in self.query.items())]
        if parts.username or parts.password:
            user, password = unquote(parts.username or ""), unquote(parts.password or "")
            basic = b64encode(f"{user}:{password}".encode()).decode()
            self.headers["Authorization"] = f"Basic {basic}"
            secrets += [user, password, basic]
        spellings = {
            spelling
            for secret in filter(None, secrets)
            for spelling in (secret, quote(secret, safe=""), quote_plus(secret), json.dumps(secret)[1:-1])
        }
        self._secrets = sorted(spellings, key=len, reverse=True)

    @property
    def fingerprint(self) -> object:
        """Which server this is, whatever the key. A query may choose a deployment or a version."""
        return self.url, {k: v for k, v in self.query.items() if v and not _SECRET_PARAMETER.search(k)}

    def __repr__(self) -> str:
        return f"<Endpoint {self.url}>"

    def redact_reply(self, text: str) -> str:
        """The text without any secret that is long enough not to be there by chance."""
        for secret in self._secrets:
            if len(secret) >= _SHORTEST_REAL_KEY:
                text = text.replace(secret, "***")
        return text

    def redact(self, text: str) -> str:
        """The text without any secret. Short ones are hidden only where they stand as a word."""
        text = self.redact_reply(text)
        for secret in self._secrets:
            text = re.sub(rf"(?<![\w.]){re.escape(secret)}(?!\w)", "***", text)
        return text

    def guard_logs(self) -> None:
        """Redact what the HTTP libraries log from this thread: they print URLs and response headers."""
        _calling.set(self)
        for name in _CLIENT_LOGGERS:
            logging.getLogger(name).addFilter(_redact_record)


def key_from_environment(url: str, issuer: str, variable: str, address_variable: str | None) -> str | None:
    """`variable` holds the issuer's key, which goes nowhere else.

    If the address came from `address_variable`, that server's key is in the same name plus `_API_KEY`.
    """
    if address_variable and (own := os.environ.get(f"{address_variable}_API_KEY")):
        return own
    return os.environ.get(variable) if is_same_server(url, issuer) else None


def is_same_server(url: str, other: str) -> bool:
    """Whether scheme, host and port agree."""
    try:
        first, second = (
            (parts.scheme, parts.hostname, parts.port or _PORTS.get(parts.scheme))
            for parts in (urlsplit(url.strip()), urlsplit(other))
        )
    except ValueError:
        return False
    return first == second


def _redact_record(record: logging.LogRecord) -> bool:
    if endpoint := _calling.get():
        record.msg, record.args = endpoint.redact(record.getMessage()), ()
        if record.exc_info:  # Some clients log an exception that holds the URL.
            record.exc_text = endpoint.redact(logging.Formatter().formatException(record.exc_info))
            record.exc_info = None
    return True
