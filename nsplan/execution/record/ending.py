"""The ways in which an episode ends."""

from __future__ import annotations

from enum import StrEnum

from nsplan.errors import Stop


class Ending(StrEnum):
    """The status of an `Episode`."""

    SUCCESS = "success"
    """The goal was reached."""
    UNREACHABLE = "unreachable"
    """It was proved that there is no plan, given what was observed and which steps were vetoed."""
    NOT_FOUND = "not-found"
    """Something that the goal needs was not seen, wherever the world offered to look. It proves nothing."""
    GAVE_UP = "gave-up"
    """No way on was found, or a step has had its tries, though there may be a way."""
    LOOP = "loop"
    """The same state, or the same choice of the model's, came round again and again."""
    STEP_LIMIT = "step-limit"
    """`max_steps` was reached."""
    TIMEOUT = "timeout"
    """The time ran out."""
    NOT_UNDERSTOOD = "not-understood"
    """The request gave no goal that could be trusted."""
    UNVERIFIED = "unverified"
    """There is no goal to check a model's "done" against, or no way to see whether the goal holds."""
    INTERRUPTED = "interrupted"
    """An exception ended the episode, or its log breaks off."""
    STOPPED = "stopped"
    """By `Stop`, the stop event, a cancelled task or a step that hung or may still be running."""
    DECLINED = "declined"
    """`confirm` did not say yes, and nothing moved for that goal."""
    VIOLATED = "violated"
    """A constraint was broken by something that was not foreseen. `Episode.violations` names it."""
    NEEDS_OVERLAP = "needs-overlap"
    """The plans that were found work only if steps overlap, and the robot was not allowed to."""
    CANCELLED = "cancelled"
    """The order was cancelled or replaced, or all its objects were withdrawn."""


class EpisodeEnded(Exception):
    """Unwinds the loop when the episode is over. Callers of nsplan see a status instead."""

    def __init__(self, status: Ending, reason: str) -> None:
        self.status, self.reason = status, reason


def stop_reason(stop: Stop) -> str:
    return str(stop) or "Stop was raised"
