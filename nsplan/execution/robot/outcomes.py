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
from nsplan.execution.robot.goals import GoalStatus, is_rejected, read_error_code, status_of
from nsplan.execution.robot.statuses import Verdict, holds_handle, verdict_of
from nsplan.execution.robot.waiting import all_settled, settled, step_budget, was_told_to_end

_FLAG_FIELDS = ("ok", "success")
_REASON_FIELDS = ("message", "reason", "error_message", "error_msg", "error_string", "error")
_MAX_ARRAY_SIZE = 1000


@dataclass(frozen=True)
class Outcome:
    """Whether a step seemed to work. A failure with `retry=False` is not tried again.

    A step may return other things in its place. A list of truth values has to be all true. A status is a word
    or an enum: alone, as `(status, message)`, or as the `status` of an object or dict. `ok`, `done`,
    `success` and `succeeded` worked. `failure`, `failed`, `error`, `aborted`, `canceled`, `rejected` and
    `timeout` did not, nor did an enum such as `PLANNING_FAILED`. The reason is the `message`, `reason` or
    `error` beside it. A generator is an `InputError`, since its work has not run.

    An exception is a failure, unless it is a programming error, which is raised: `TypeError`,
    `AttributeError`, `NameError`, `LookupError`, `ImportError`, `SyntaxError`, `NotImplementedError` or
    `RecursionError`.
    """

    ok: bool = True
    message: str = ""
    retry: bool = True


class Unconfirmed(Outcome):
    """The step ran, and its result does not say how. Only an observation can tell."""


class UnderWay(Unconfirmed):
    """The step gave a handle on its work, or said that this goes on. Another step could collide with it."""


# These end the episode. Any other exception in a step is a failure of that step.
FATAL_ERRORS = (InfrastructureError, UnclearResultError, OutOfTime, Stop)
# The code is wrong whatever it is given.
BROKEN_CODE = (NameError, ImportError, SyntaxError, NotImplementedError, RecursionError)
# The code does not fit the type of a value, or the value itself.
WRONG_TYPES = (TypeError, AttributeError)
_BUGS = (*BROKEN_CODE, *WRONG_TYPES, LookupError)


def is_bug(error: BaseException, kinds: tuple[type[Exception], ...] = _BUGS) -> bool:
    """Whether it is a programming error. Another try would only repeat the moves that came before it."""
    if isinstance(error, BaseExceptionGroup):
        return error.subgroup(kinds) is not None
    return isinstance(error, kinds)


def raise_if_stop(error: BaseException) -> None:
    """A `Stop` counts even if it is returned, or is one of a task group's errors."""
    if isinstance(error, Stop):
        raise error
    if isinstance(error, BaseExceptionGroup):
        for part in error.exceptions:
            raise_if_stop(part)


def as_outcome(returned: object) -> Outcome:
    """Nothing means success; a truth value or a status decides; anything else is `Unconfirmed`."""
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
        is_truth = not isinstance(ok, Enum) and (not ok or isinstance(ok, Real))
        verdict = Outcome(bool(ok)) if is_truth else as_outcome(ok)
        if isinstance(verdict, Unconfirmed):
            return verdict
        return Outcome(verdict.ok, returned.message or verdict.message, returned.retry)
    if isinstance(returned, BaseException):
        raise_if_stop(returned)
        return Outcome(False, f"{type(returned).__name__}: {returned}")
    if returned is None:
        if was_told_to_end():
            raise OutOfTime  # It left when it was asked to, which does not say that it is done.
        return Outcome()
    if outcome := _from_verdict(returned) or _from_fields(returned) or _from_goal(returned):
        return outcome
    if outcome := _from_sequence(returned):
        return outcome
    kind = UnderWay if holds_handle(returned) else Unconfirmed
    return kind(True, f"it returned {reprlib.repr(returned)}")


def _plain(value: Any) -> object:
    """NumPy's and PyTorch's arrays and scalars as Python's own, unless they are as large as a picture."""
    is_small = hasattr(type(value), "tolist") and math.prod(getattr(value, "shape", ())) <= _MAX_ARRAY_SIZE
    return value.tolist() if is_small else value


def _flag(value: object) -> bool | None:
    value = _plain(value)
    return value if isinstance(value, bool) else None


def _from_verdict(value: object, reason: str = "") -> Outcome | None:
    """A truth value or a status."""
    if (flag := _flag(value)) is not None:
        return Outcome(flag, reason)
    if (verdict := verdict_of(value)) is None:
        return None
    name = value.name if isinstance(value, Enum) else str(value)
    if verdict is Verdict.UNDER_WAY:
        return UnderWay(True, f"its status is {name}")
    return Outcome(True, reason) if verdict is Verdict.SUCCEEDED else Outcome(False, reason or name)


def _from_fields(value: object) -> Outcome | None:
    """A service's response, or a dict, that has `ok`, `success` or `status`. The worst of them counts."""

    def field(name: str) -> object:
        return value.get(name) if isinstance(value, Mapping) else getattr(value, name, None)

    flags = [flag for name in _FLAG_FIELDS if (flag := _flag(field(name))) is not None]
    status = field("status")
    if not flags and verdict_of(status) is None:
        return None
    reason = next((str(text) for name in _REASON_FIELDS if (text := _plain(field(name)))), "")
    if all(flags) and verdict_of(status):
        return _from_verdict(status, reason)
    return Outcome(all(flags), reason)


def _from_goal(value: Any) -> Outcome | None:
    """A ROS goal's rejection or result. One that succeeded may still report a failure of its own."""
    if is_rejected(value):
        return Outcome(False, "the goal was rejected")
    if (status := status_of(value)) is None:
        return None
    if status is GoalStatus.CANCELED:
        step_budget().check()
        raise Stop("the goal was canceled")  # Someone wants the robot to stand, and a retry would move it.
    (is_clean, code), own = read_error_code(value.result), _from_fields(value.result)
    texts = (getattr(value.result, name, None) for name in _REASON_FIELDS)
    reasons = [text for text in (code, next((t for t in texts if t and isinstance(t, str)), "")) if text]
    if status is GoalStatus.ABORTED:
        return Outcome(False, ": ".join(["the goal was aborted", *reasons]))
    if is_clean is False or (own and not own.ok):
        return Outcome(False, ": ".join(reasons) or "the goal's result says that it failed")
    if is_clean is None and not own:
        return Unconfirmed(True, f"the goal succeeded with {code}")
    return Outcome(True, ": ".join(reasons))


def _from_sequence(value: object) -> Outcome | None:
    """`(ok, message, retry)` or its start, `(status, message)`, or a list of truth values or of goals."""
    value = _plain(value)
    if not isinstance(value, tuple | list) or not value:
        return None
    parts = all_settled(value)
    if all(is_rejected(part) or status_of(part) for part in parts):
        return min(map(as_outcome, parts), key=lambda each: (each.ok, not isinstance(each, Unconfirmed)))
    flags = [_flag(part) for part in parts]
    if flags[0] is None:
        # In a list of statuses, the first does not speak for the others.
        is_pair = len(parts) == 2 and isinstance(parts[1], str) and verdict_of(parts[1]) is None
        return _from_verdict(parts[0], str(parts[1])) if is_pair else None
    if isinstance(value, list) and None not in flags:
        return Outcome(all(flags))
    message = str(parts[1]) if len(parts) > 1 else ""
    return Outcome(flags[0], message, retry=flags[2:] != [False])
