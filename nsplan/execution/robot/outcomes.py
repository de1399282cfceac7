"""Reads what a step returned. What is not understood never counts as done."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from numbers import Real
from typing import Any

from nsplan.budget import OutOfTime
from nsplan.errors import InfrastructureError, Stop, UnclearResultError
from nsplan.execution.robot.waiting import settled

_FLAG_FIELDS = ("ok", "success")
_SUCCESS_WORDS = ("ok", "done", "success", "succeeded")
_MAX_ARRAY_SIZE = 1000


@dataclass(frozen=True)
class Outcome:
    """Whether a step seemed to work. A failure with `retry=False` is not tried again."""

    ok: bool = True
    message: str = ""
    retry: bool = True


class Unconfirmed(Outcome):
    """The step ran, and its result does not say how. Only an observation can tell."""


# These end the episode. Any other exception in a step is a failure of that step.
FATAL_ERRORS = (InfrastructureError, UnclearResultError, OutOfTime, Stop)


def raise_if_stop(error: BaseException) -> None:
    """A `Stop` counts even if it is returned, or is one of a task group's errors."""
    if isinstance(error, Stop):
        raise error
    if isinstance(error, BaseExceptionGroup):
        for part in error.exceptions:
            raise_if_stop(part)


def as_outcome(returned: object) -> Outcome:
    """Nothing means success; a truth value decides; anything else is `Unconfirmed`."""
    returned = settled(returned)
    if isinstance(returned, Iterator):
        raise UnclearResultError(
            f"a {type(returned).__name__} was returned, whose work has not run; "
            "run it to its end, and return True or False"
        )
    if isinstance(returned, Unconfirmed):
        return returned
    if isinstance(returned, Outcome):
        ok = settled(returned.ok)
        # As a verdict, None is false; and a text such as "False" is not true.
        verdict = Outcome(bool(ok)) if not ok or isinstance(ok, Real) else as_outcome(ok)
        if isinstance(verdict, Unconfirmed):
            return verdict
        return Outcome(verdict.ok, returned.message, returned.retry)
    if isinstance(returned, BaseException):
        raise_if_stop(returned)
        return Outcome(False, f"{type(returned).__name__}: {returned}")
    if (flag := _flag(returned)) is not None:
        return Outcome(flag)
    if outcome := _from_fields(returned) or _from_sequence(returned):
        return outcome
    if returned is None or _is_success_word(returned):
        return Outcome()
    return Unconfirmed(True, f"it returned {reprlib.repr(returned)}")


def _plain(value: Any) -> object:
    """NumPy's and PyTorch's arrays and scalars as Python's own, unless they are as large as a picture."""
    is_small = hasattr(type(value), "tolist") and math.prod(getattr(value, "shape", ())) <= _MAX_ARRAY_SIZE
    return value.tolist() if is_small else value


def _flag(value: object) -> bool | None:
    value = _plain(value)
    return value if isinstance(value, bool) else None


def _from_fields(value: object) -> Outcome | None:
    """A service's response, or a dict, that has `ok` or `success`."""

    def field(name: str) -> object:
        return value.get(name) if isinstance(value, Mapping) else getattr(value, name, None)

    flags = [flag for name in _FLAG_FIELDS if (flag := _flag(field(name))) is not None]
    return Outcome(all(flags), str(field("message") or "")) if flags else None


def _from_sequence(value: object) -> Outcome | None:
    """`(ok, message, retry)` or the start of it, or a list of truth values."""
    value = _plain(value)
    if not isinstance(value, tuple | list) or not value:
        return None
    parts = [settled(part) for part in value]
    flags = [_flag(part) for part in parts]
    if flags[0] is None:
        return None
    if isinstance(value, list) and None not in flags:
        return Outcome(all(flags))
    message = str(parts[1]) if len(parts) > 1 else ""
    return Outcome(flags[0], message, retry=flags[2:] != [False])


def _is_success_word(value: object) -> bool:
    word = value.name if isinstance(value, Enum) else value
    return isinstance(word, str) and word.lower() in _SUCCESS_WORDS
