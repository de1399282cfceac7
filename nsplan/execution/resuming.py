"""How a belief passes from one episode to the next: to one that resumes it, or to a later request."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from types import NoneType
from typing import Any, NamedTuple

from nsplan.budget import Budget
from nsplan.errors import InputError
from nsplan.execution.belief.belief import Belief
from nsplan.execution.record.ending import Ending
from nsplan.execution.record.episode import Episode
from nsplan.execution.record.recorder import Recorder
from nsplan.execution.robot.outcomes import Outcome, Unconfirmed, as_outcome
from nsplan.execution.robot.waiting import LeftRunning
from nsplan.execution.robot.work import has_ended
from nsplan.pddl import Constraint, Problem


class TaskKey(NamedTuple):
    """What the caller asked for. An episode can only be resumed with the same."""

    problem: Problem
    request: str | None
    rules: tuple[str | Constraint, ...]


@dataclass
class Bookmark:
    """An episode's hold on the belief. The next episode changes that, so a bookmark is used once."""

    task: TaskKey
    belief: Belief
    left_running: list[Callable[[], bool]] = field(default_factory=list)
    is_spent: bool = False

    def require_standstill(self) -> None:
        if any(is_running() for is_running in self.left_running):
            raise InputError("a step of the last episode may still be running; go on once that has ended")

    def hand_on(self, task: TaskKey, recorder: Recorder, budget: Budget, resumed: Episode | None) -> None:
        """Give the belief to the episode that is starting."""
        late = {}
        for move in self.belief.moves:
            if move.late is not None and (outcome := _late_outcome(move.late)):
                move.outcome = late[move.number] = outcome
            move.late = None
        recorder.bookmark, self.is_spent = Bookmark(task, self.belief, budget.threads.left_running), True
        if resumed is not None:
            outcomes = tuple(late.get(number, outcome) for number, outcome in enumerate(resumed.outcomes))
            recorder.go_on_from(replace(resumed, outcomes=outcomes))
            recorder.note("resume", f"after {len(resumed.steps)} steps")

    def __reduce__(self) -> tuple[Any, ...]:
        """A copied or pickled episode leaves this behind: only the original can go on."""
        return NoneType, ()


def bookmark_of(earlier: Episode, task: TaskKey, may_ask: bool) -> Bookmark:
    """For an episode that is to be resumed."""
    if not isinstance(earlier, Episode) or not isinstance(bookmark := earlier._bookmark, Bookmark):
        raise InputError("resume takes an episode as execute or run gave it, not one from a log or a copy")
    if earlier.violations and earlier.status == Ending.VIOLATED:
        raise InputError(f"this episode cannot go on: {earlier.violations[0]} is broken")
    if bookmark.is_spent:
        raise InputError("this episode was already resumed, or another has followed it; resume the latest")
    if task != bookmark.task:
        raise InputError("resume an episode with the problem or request, and constraints, it began with")
    if not (bookmark.belief.orders.is_confirmed or may_ask):
        raise InputError("this episode's plan was not confirmed; resume it with confirm, to ask again")
    bookmark.require_standstill()
    return bookmark


def _late_outcome(future: Any) -> Outcome | None:
    """How a step went that was left running, if it has said so since."""
    try:
        outcome = as_outcome(future.result()) if has_ended(future) else None
    except LeftRunning as inner:
        return _late_outcome(inner.future)
    except Exception:
        return None  # It was cancelled, or failed: the next look will tell.
    return None if isinstance(outcome, Unconfirmed) else outcome
