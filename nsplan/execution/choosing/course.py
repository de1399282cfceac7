"""A plan that is under way."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from nsplan.execution.acting.chooser import Wait
from nsplan.execution.belief.discrepancy import Discrepancy
from nsplan.execution.belief.moves import Move
from nsplan.pddl import Step


class Course(Protocol):
    """It says which of its steps may start, and whether it still works after a surprise."""

    plan: Sequence[Step]
    is_final: bool
    """Whether it is for the goal itself, and so must finish the rules."""

    @property
    def next_step(self) -> Step | None:
        """The first that has not started, or failed."""

    @property
    def has_detour(self) -> bool: ...

    def choose(self) -> Step | Wait | None:
        """None, while steps run, to wait for one of them."""

    def hold_back(self) -> None:
        """The step that was chosen must wait until something happens."""

    def started(self, move: Move) -> None: ...

    def looked(self, ended: Move | None, is_done: bool) -> None: ...

    def mend(self, surprise: Discrepancy, failed: Sequence[Step]) -> bool:
        """Deal with what has happened since the last call, if that takes no new plan."""
