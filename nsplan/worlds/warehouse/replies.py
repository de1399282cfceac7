"""Plans as JSON, in both of the benchmark's step forms."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple

from nsplan.errors import InputError
from nsplan.pddl import Step

GOTO, PICK, PLACE, WAIT = "base.goto", "arm.pick", "arm.place", "wait_until_free"
ACTIONS = {"goto": GOTO, "pick": PICK, "place": PLACE, "wait_until_free": WAIT}

_KEYS = {GOTO: ("target",), PICK: ("object", "from"), PLACE: ("object", "to"), WAIT: ("target",)}
_MAX_CHARACTERS = 2**22
_MAX_DEPTH = 50
_PIECES = re.compile(r'"(?:[^"\\\n]|\\.){0,1000}+"|[\[\]{}]')


class Move(NamedTuple):
    """A step as it was written. `agent` and `box` are None where it leaves them out."""

    agent: str | None
    action: str
    target: str
    box: str | None = None
    is_short: bool = False


def written_steps(reply: object) -> list[Any]:
    """The list of steps in a parsed plan, or in the last plan that a text holds."""
    plan = _last_plan(reply) if isinstance(reply, str) else reply
    steps = plan.get("steps") if isinstance(plan, Mapping) else plan
    if not isinstance(steps, list | tuple):
        raise InputError('the answer has no list of "steps"')
    return write_plan(steps)["steps"] if steps and all(isinstance(s, Step) for s in steps) else list(steps)


def _last_plan(reply: str) -> object:
    if len(reply) > _MAX_CHARACTERS:
        raise InputError(f"the answer is longer than the limit of {_MAX_CHARACTERS} characters")
    text, starts, spans = reply.rpartition("</think>")[2], list[int](), list[tuple[int, int]]()
    for piece in _PIECES.finditer(text):
        if piece[0] in "[{":
            starts.append(piece.start())
            if len(starts) > _MAX_DEPTH:
                raise InputError(f"the answer nests deeper than the limit of {_MAX_DEPTH}")
        elif piece[0] in "]}" and starts:
            start = starts.pop()
            while spans and spans[-1][0] > start:
                spans.pop()
            spans.append((start, piece.end()))
    found: list[Any] = []
    for start, end in spans:
        try:
            found.append(json.loads(text[start:end]))
        except ValueError:
            continue
    plans: list[object] = [value for value in found if isinstance(value, dict) and "steps" in value]
    plans = plans or [v for v in found if isinstance(v, list) and v and isinstance(v[0], dict)]
    if not plans:
        raise InputError('the answer holds no complete JSON with a list of "steps"')
    return plans[-1]


def read_move(step: object) -> Move:
    if not isinstance(step, Mapping) or not all(isinstance(value, str) for value in step.values()):
        raise InputError("a step is an object whose values are strings")
    if (action := step.get("action", "")) not in _KEYS:
        raise InputError(f"unknown action {action[:80]!r}; the actions are {', '.join(_KEYS)}")
    keys = ("arg",) if "arg" in step else _KEYS[action]
    if step.keys() - {"action", "agent"} != set(keys):
        raise InputError(
            f"{action} takes {' and '.join(keys)}, but the step has {', '.join(map(str, step))[:200]}"
        )
    return Move(step.get("agent"), action, step[keys[-1]], step.get("object"), "arg" in step)


def write_plan(
    plan: Iterable[Step], form: Literal["keys", "arg"] = "keys", *, agents: bool | None = None
) -> dict[str, list[dict[str, str]]]:
    """The benchmark's JSON for a plan. Steps name their `agents` unless the only robot is S1's "robot"."""
    if form not in ("keys", "arg"):
        raise InputError(f"the form is 'keys' or 'arg', not {form!r}")
    steps = []
    for name, args in plan:
        if name not in ACTIONS or len(args) < 2:
            raise InputError(f"{Step(name, args)} is not a step of the warehouse domain")
        values = args[1:3] if name in ("pick", "place") else args[-1:]
        fields = zip(_KEYS[ACTIONS[name]], values, strict=False) if form == "keys" else [("arg", values[-1])]
        is_named = args[0] != "robot" if agents is None else agents
        steps.append({**({"agent": args[0]} if is_named else {}), "action": ACTIONS[name], **dict(fields)})
    return {"steps": steps}
