"""Plans as JSON, in both of the benchmark's step forms."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any, Literal, NamedTuple

from nsplan.errors import InputError
from nsplan.pddl import Step

GOTO, PICK, PLACE, WAIT = "base.goto", "arm.pick", "arm.place", "wait_until_free"
ACTIONS = {"goto": GOTO, "pick": PICK, "place": PLACE, "wait_until_free": WAIT}

_KEYS = {GOTO: ("target",), PICK: ("object", "from"), PLACE: ("object", "to"), WAIT: ("target",)}
_MAX_CHARACTERS = 2**22
_MAX_OPENINGS = 20_000
# An object that could hold the steps, or a list of objects. What starts as a step does is neither.
_OPENINGS = re.compile(r'\{\s*+"(?!(?:action|agent)")|\[\s*+(?=\{)')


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
    text, plans, lists, end = reply.rpartition("</think>")[2], list[object](), list[object](), 0
    for start in islice(_OPENINGS.finditer(text), _MAX_OPENINGS):
        if start.start() < end:
            continue
        try:
            value, stop = json.JSONDecoder().raw_decode(text, start.start())
        except (ValueError, RecursionError):
            continue
        if isinstance(value, list) or "steps" in value:
            (lists if isinstance(value, list) else plans).append(value)
            end = stop
    if not (found := plans or lists):
        raise InputError('the answer holds no complete JSON with a list of "steps"')
    return found[-1]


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
