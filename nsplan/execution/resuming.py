"""What an episode that was cut short needs in order to go on."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from types import NoneType
from typing import TYPE_CHECKING, Any, NamedTuple

from nsplan.errors import InputError

if TYPE_CHECKING:
    from nsplan.execution.belief import Belief
    from nsplan.execution.prediction import Prediction
    from nsplan.execution.tabu import TabuList
    from nsplan.pddl import Constraint, Formula, Problem


class TaskKey(NamedTuple):
    """What the caller asked for. An episode can only be resumed with the same."""

    problem: Problem
    request: str | None
    rules: tuple[str | Constraint, ...]


class UnobservedMove(NamedTuple):
    """A move that was started and not yet observed. `is_ok` says whether it was reported to work."""

    expected: Prediction
    is_ok: bool


@dataclass
class ResumeState:
    """The loop keeps this up as it goes. The belief holds the clock, and what the constraints still ask."""

    task: TaskKey
    belief: Belief
    tabu: TabuList
    goal: Formula | None = None
    request: object = None
    """The last goal that the world passed on from the user."""
    has_seen: bool = False
    unobserved: UnobservedMove | None = None
    left_running: list[Callable[[], bool]] = field(default_factory=list)
    is_spent: bool = False

    def check_resumable(self, task: TaskKey) -> None:
        if self.is_spent:
            raise InputError("this episode was already resumed; resume the episode which that call gave")
        if task != self.task:
            raise InputError("resume an episode with the problem or request, and constraints, it began with")
        if any(is_running() for is_running in self.left_running):
            raise InputError("a step of this episode may still be running; resume it once that has ended")

    def handed_on(self, left_running: list[Callable[[], bool]]) -> ResumeState:
        """The next episode's state. It changes the same belief, so this one cannot be used again."""
        successor, self.is_spent = replace(self, left_running=left_running), True
        return successor

    def __reduce__(self) -> tuple[Any, ...]:
        """A copied or pickled episode leaves this behind: only the original can go on."""
        return NoneType, ()
