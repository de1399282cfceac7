"""Reads lists of actions and demonstrations in the forms that people keep them."""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from nsplan.errors import InputError
from nsplan.files import PathLike, read_text

Actions = PathLike | Iterable[str]
Examples = PathLike | Mapping[str, Iterable[str]] | Iterable[str]

_MARKER = re.compile(r"\s*+(?:(?:step\s*+)?\d++\s*+[.):](?!\d)|[-*•](?=\s))?\s*+", re.I)
_TASK = re.compile(r"[\s#]*+task\s*+:", re.I)


class Demonstration(NamedTuple):
    task: str
    steps: tuple[str, ...]


def plain(text: str) -> str:
    """What two spellings of one action have in common."""
    return " ".join(text.replace("_", " ").lower().split()).rstrip(".")


def unmarked(line: str) -> str:
    """The line without its number or bullet."""
    return " ".join(_MARKER.sub("", line, count=1).split())


def read_actions(actions: Actions | None) -> list[str]:
    """Each action once, as first spelt. A path names a JSON list, or a file with an action a line."""
    content: Any = _household()["actions"] if actions is None else actions
    if isinstance(actions, PathLike):
        content = _read(actions)
        if isinstance(content, str):
            lines = filter(None, map(unmarked, content.splitlines()))
            content = [line for line in lines if line[0] != "#" and line[-1] != ":"]
        elif isinstance(content, dict) and len(content) == 1:
            (content,) = content.values()
    found: dict[str, str] = {}
    for action in _texts(content, "the actions"):
        found.setdefault(plain(action), " ".join(action.split()))
    found.pop("", None)
    if not found:
        raise InputError("the list of actions is empty")
    return list(found.values())


def read_examples(examples: Examples | None) -> list[Demonstration]:
    """From a mapping of tasks to steps, texts that start with "Task:", or a file of either."""
    content: Any = _household()["examples"] if examples is None else examples
    if isinstance(examples, PathLike):
        content = _read(examples)
    if isinstance(content, Mapping):
        found = [
            Demonstration(str(task), tuple(map(unmarked, _texts(steps, f"the steps of {task!r}"))))
            for task, steps in content.items()
        ]
    else:
        text = content if isinstance(content, str) else "\n".join(_texts(content, "the examples"))
        found = _from_text(text)
    if isinstance(examples, PathLike) and not found:
        raise InputError(f"{examples} holds no examples")
    for task in (demonstration.task for demonstration in found if not any(demonstration.steps)):
        raise InputError(f"the example {task!r} has no steps")
    return [Demonstration(task, tuple(filter(None, steps))) for task, steps in found]


def _from_text(text: str) -> list[Demonstration]:
    found: list[tuple[str, list[str]]] = []
    for line in text.splitlines():
        if title := _TASK.match(line):
            found.append((line[title.end() :].strip(), []))
        elif found and not line.lstrip().startswith("#"):
            found[-1][1].append(unmarked(line))
    if text.strip() and not found:
        raise InputError("each example starts with a line such as 'Task: Make tea', followed by its steps")
    return [Demonstration(task, tuple(steps)) for task, steps in found]


def _read(path: PathLike) -> Any:
    text = read_text(path)
    if Path(path).suffix.lower() != ".json" and not re.match(r'\s*+[\[{]\s*+["\]}]', text):
        return text
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None


def _texts(items: object, what: str) -> list[str]:
    if isinstance(items, str | Mapping) or not isinstance(items, Iterable):
        raise InputError(f"{what} should be a list of strings, not a {type(items).__name__}")
    listed = sorted(items, key=str) if isinstance(items, set | frozenset) else list(items)
    for item in (item for item in listed if not isinstance(item, str)):
        raise InputError(f"{what} should be strings, but one is {repr(item)[:80]}")
    return listed


def _household() -> dict[str, Any]:
    table = tomllib.loads(read_text(Path(__file__).with_name("household.toml")))
    actions = [form.format(thing) for form, things in table["actions"].items() for thing in things or [""]]
    return {"actions": actions, "examples": table["examples"]}
