"""Tells what a status says of some work: that it succeeded, failed or is still going on."""

from __future__ import annotations

import re
from collections.abc import Mapping
from enum import Enum, auto


class Verdict(Enum):
    SUCCEEDED = auto()
    FAILED = auto()
    UNDER_WAY = auto()


_WORDS = {
    Verdict.SUCCEEDED: re.compile("ok|done|success|successful|succeeded"),
    Verdict.FAILED: re.compile(
        "fail|failed|failure|error|abort|aborted|cancell?ed|rejected|timeout|timedout"
    ),
    Verdict.UNDER_WAY: re.compile("running|pending|accepted|queued|executing|inprogress|cancell?ing"),
}
_PREFIX = re.compile(r"^(?:status|result)_")
_HANDLE_METHOD = re.compile(r"(?:^|_)(?:cancel|wait|result|join|poll|done|running|alive)(?:_|$)")


def verdict_of(status: object) -> Verdict | None:
    """From a word, or an enum's name. Its number says nothing: success is 0 in one, and 1 in another."""
    name = status.name if isinstance(status, Enum) else status
    if not isinstance(name, str):
        return None
    words = _PREFIX.sub("", name.lower()).split("_")
    for verdict, pattern in _WORDS.items():
        if pattern.fullmatch("".join(words)):
            return verdict
    # PLANNING_FAILED is a failure. NO_ERROR is none, and PARTIAL_SUCCESS no success.
    if isinstance(status, Enum) and {"no", "not", "without", "with"}.isdisjoint(words):
        return Verdict.FAILED if any(map(_WORDS[Verdict.FAILED].fullmatch, words)) else None
    return None


def holds_handle(value: object) -> bool:
    """Whether it, or an item of it, has a method by which work is awaited or cancelled."""
    items = value.values() if isinstance(value, Mapping) else value if isinstance(value, tuple | list) else ()
    return any(map(_is_handle, (value, *items)))


def _is_handle(value: object) -> bool:
    if isinstance(value, str | bytes | int | float):
        return False
    names = (name for name in dir(value) if not name.startswith("_") and _HANDLE_METHOD.search(name))
    return any(callable(getattr(value, name, None)) for name in names)
