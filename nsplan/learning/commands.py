"""A robot's commands, from signatures or from an object's methods."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterable
from typing import NamedTuple

from nsplan.errors import InputError
from nsplan.pddl import Domain

_SIGNATURE = re.compile(r"\s*([^\W\d][\w-]*)\s*(?:\(([^()]*)\))?\s*(?:[:;#]\s*(.*))?", re.S)
# What nsplan calls on a world, and so no action of it.
_OF_A_WORLD = ("observe", "step", "prepare", "wait", "feasible")


class Command(NamedTuple):
    """`arguments` is None if they are left to the model."""

    name: str
    arguments: tuple[str, ...] | None
    description: str = ""

    def __str__(self) -> str:
        signature = self.name if self.arguments is None else f"{self.name}({', '.join(self.arguments)})"
        return f"{signature}: {self.description}" if self.description else signature


def commands_of(actions: object) -> list[Command]:
    if actions is None:
        return []
    if isinstance(actions, str):
        actions = [line for line in actions.splitlines() if line.strip()]
    if isinstance(actions, Iterable):
        return [_parsed(item) if isinstance(item, str) else _of_function(item) for item in actions]
    if isinstance(actions, type):
        raise InputError(f"actions is a robot, such as {actions.__name__}(), not its class")
    names = [name for name in dir(type(actions)) if name[0] != "_" and name not in _OF_A_WORLD]
    methods = [getattr(actions, name) for name in names if inspect.isfunction(getattr(type(actions), name))]
    if not (documented := [method for method in methods if inspect.getdoc(method)]):
        raise InputError(
            f"{type(actions).__name__} has no public method with a docstring to take as a command"
        )
    return [_of_function(method) for method in documented]


def mismatches(domain: Domain, commands: list[Command]) -> list[str]:
    """Where the domain's actions could not be sent to the robot as they are."""
    if not commands:
        return []
    actions = {_key(name): action for name, action in domain.actions.items()}
    faults = []
    for command in commands:
        if (action := actions.pop(_key(command.name), None)) is None:
            faults.append(f"there is no action for the command {command.name}")
        elif command.arguments is not None and len(command.arguments) != len(action.parameters):
            faults.append(f"the parameters of {action.name} must be ({', '.join(command.arguments)})")
    return [*faults, *(f"the robot has no command {action.name}" for action in actions.values())]


def _parsed(text: str) -> Command:
    if (match := _SIGNATURE.fullmatch(text)) is None:
        raise InputError(f"a command is written as 'pick_up(cup, place): what it does', not {text[:80]!r}")
    arguments = None if match[2] is None else tuple(filter(None, map(str.strip, match[2].split(","))))
    return Command(match[1], arguments, (match[3] or "").strip())


def _of_function(function: object) -> Command:
    if not callable(function):
        raise InputError(f"a command is a signature or a function, not {function!r}")
    required = [p.name for p in inspect.signature(function).parameters.values() if p.default is p.empty]
    name = getattr(function, "__name__", type(function).__name__)
    return Command(name, tuple(required), " ".join((inspect.getdoc(function) or "").split()))


def _key(name: str) -> str:
    return name.lower().replace("-", "_")
