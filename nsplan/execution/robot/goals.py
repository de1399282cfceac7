"""ROS 2's futures, goal handles and results. They are known by their shape, so rclpy is never imported."""

from __future__ import annotations

import inspect
import logging
from collections.abc import Callable
from enum import IntEnum
from types import SimpleNamespace
from typing import Any

logger = logging.getLogger("nsplan")

_NO_ERROR = ("SUCCESS", "SUCCESSFUL", "NONE", "NO_ERROR", "OK")


class GoalStatus(IntEnum):
    """The ways in which a goal ends, as in `action_msgs/GoalStatus`."""

    SUCCEEDED = 4
    CANCELED = 5
    ABORTED = 6


def is_goal_handle(value: object) -> bool:
    # A proxy or a mock makes up any attribute that it is asked for.
    has_result = hasattr(type(value), "get_result_async") or "get_result_async" in getattr(
        value, "__dict__", ()
    )
    return has_result and isinstance(getattr(value, "accepted", None), bool)


def is_ros_future(value: object) -> bool:
    """A promise of a reply. To cancel it stops no work, and loses the reply, which may be a goal's handle."""
    is_promise = inspect.isawaitable(value) and hasattr(type(value), "set_result")
    # Those of asyncio have a loop, and a task of rclpy can be called.
    return is_promise and not (hasattr(value, "get_loop") or callable(value))


def is_rejected(value: Any) -> bool:
    return is_goal_handle(value) and not value.accepted


def is_result(value: object) -> bool:
    """Whether it is what `get_result_async()` gives."""
    return type(getattr(value, "status", None)) is int and hasattr(value, "result")


def status_of(value: Any) -> GoalStatus | None:
    """How the goal ended, if this is a result that says so."""
    return GoalStatus(value.status) if is_result(value) and value.status in tuple(GoalStatus) else None


def read_error_code(result: object) -> tuple[bool | None, str]:
    """Whether a result's `error_code` is free of error, if that can be told; and the code in words.

    The message's own constants decide, since success is 0 in Nav2 and 1 in MoveIt.
    """
    code = getattr(result, "error_code", None)
    message, code = (code, getattr(code, "val", None)) if hasattr(code, "val") else (result, code)
    if not isinstance(code, int):
        return True, ""
    constants = {name: getattr(message, name) for name in dir(message) if name.isupper() and "__" not in name}
    good = [constants[name] for name in _NO_ERROR if name in constants]
    if code in (good or [0]):
        return True, ""
    names = [name for name, value in constants.items() if value == code]
    return False if good else None, names[0] if len(names) == 1 else f"error code {code}"


class Goal:
    """An accepted goal. Nothing here raises, as it may run on the executor, which an exception would end."""

    def __init__(self, handle: Any, on_end: Callable[[Any], None]) -> None:
        self.handle = handle
        self.response: object = None
        self.why_lost = ""
        """Why no result will come. The robot may be moving all the same."""
        self._is_cancelled = False
        try:
            self._future = handle.get_result_async()
            self._future.add_done_callback(on_end)
        except Exception as error:
            self.why_lost = f"{type(error).__name__}: {error}"

    def has_ended(self) -> bool:
        if not self.why_lost:
            try:
                if hasattr(self._future, "cancelled") and self._future.cancelled():
                    self.why_lost = "its future was cancelled"
                elif self._future.done():
                    self.response = self._future.result()
                    return True
            except Exception as error:
                self.why_lost = f"{type(error).__name__}: {error}"
        if not self.why_lost:
            return False
        self.response = SimpleNamespace(status=getattr(self.handle, "status", None), result=None)
        return status_of(self.response) is not None

    def cancel(self) -> None:
        """Ask, once. The server may refuse, or take its time, so only the result shows a standstill."""
        if not (self._is_cancelled or self.has_ended()):
            self._is_cancelled = True
            try:
                self.handle.cancel_goal_async()
            except Exception as error:
                logger.warning("a goal could not be cancelled: %s", error)
