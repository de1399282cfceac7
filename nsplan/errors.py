"""Every exception that nsplan raises. Finding no plan is a status, never an exception."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal

from nsplan.atom import Atom


class FindingKind(StrEnum):
    """The kinds of `Finding` that decide how a request ends. Any other kind is only a label."""

    UNREACHABLE = "unreachable"
    """No sequence of steps makes a part of the goal true."""
    CONTRADICTION = "contradiction"
    """Parts of the goal cannot hold together."""
    BROKEN_CONSTRAINT = "broken-constraint"
    """The initial state breaks a rule."""
    MISREAD_GOAL = "misread-goal"
    """The goal may not be the one that the words ask for."""

    __repr__ = str.__repr__


@dataclass(frozen=True)
class Finding:
    """Something wrong or suspicious, and where.

    Attributes:
        severity: `error` or `warning`.
        message: What was found, for people.
        file: The file that it is in, if any.
        line: Counted from 1; 0 if no place is known.
        column: Counted from 1.
        kind: A short name for the sort of finding, for programs, such as `unreachable`.
        atoms: The facts that the message is about, perhaps with variables.
        fix: The facts that it advises adding to the initial state.
        reason: The message without that advice.
    """

    severity: Literal["error", "warning"]
    message: str
    file: str = ""
    line: int = 0
    column: int = 0
    kind: str = ""
    atoms: tuple[Atom, ...] = field(default=(), compare=False)
    fix: tuple[Atom, ...] = field(default=(), compare=False)
    reason: str = field(default="", compare=False, repr=False)

    def __post_init__(self) -> None:
        if not self.fix or not self.reason:
            object.__setattr__(self, "reason", self.message)

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}:{self.column}" if self.line else self.file
        return f"{place}: {self.severity}: {self.message}" if place else f"{self.severity}: {self.message}"


class NsplanError(Exception):
    """The root of nsplan's exceptions."""


class Stop(NsplanError):
    """Raise it in a skill or a callback to end the episode as `stopped`. No further step starts."""


class InputError(NsplanError):
    """The caller's files, text or arguments are at fault. The command line exits with 2."""


class PDDLError(InputError):
    """PDDL that cannot be used. `findings` holds every error that was found."""

    def __init__(self, findings: Iterable[Finding]) -> None:
        self.findings = tuple(findings)
        super().__init__("\n".join(map(str, self.findings)))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.findings,)


class UnsupportedError(PDDLError):
    """Valid PDDL that uses a feature which nsplan, or the chosen planner, does not have."""


class TooLargeError(InputError):
    """The task would expand past a limit; or, if `lacks_memory`, past the memory that is left."""

    def __init__(self, message: str, lacks_memory: bool = False) -> None:
        super().__init__(message)
        self.lacks_memory = lacks_memory


class PromptTooLongError(InputError):
    """The prompt does not fit the model's context."""


class ImageNotSupportedError(InputError):
    """An image was given to a model that cannot see."""


class UnclearResultError(InputError):
    """A skill returned something that says neither yes nor no, and no observation can decide."""


class InfrastructureError(NsplanError):
    """A planner, server or package is at fault. The command line exits with 3."""


class MissingExtraError(InfrastructureError):
    """An optional dependency is not installed."""

    def __init__(self, extra: str, purpose: str) -> None:
        self.extra, self.purpose = extra, purpose
        super().__init__(
            f"{purpose} needs the '{extra}' extra. In nsplan's folder, run: pip install '.[{extra}]'"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.extra, self.purpose)


class PlannerError(InfrastructureError):
    """A planner is missing, crashed or returned a plan that is not valid."""


class ModelError(InfrastructureError):
    """A model could not answer."""


class AuthenticationError(ModelError):
    """The key is missing or was refused."""


class ModelNotFoundError(ModelError):
    """The server or hub has no model of that name."""


class ServerUnavailableError(ModelError):
    """The server cannot be reached, or kept failing."""


class ModelTimeoutError(ModelError):
    """The model did not answer in time."""


class ReplyCutOffError(ModelError):
    """The reply reached the token limit before it was complete."""


def require_text(words: object, name: str) -> None:
    """Refuse a request or a task that is no text, or is blank."""
    if not isinstance(words, str) or not words.strip():
        raise InputError(f"the {name} is a text that says what should be done")
