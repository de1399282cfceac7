"""The arguments of `execute` and `run`, checked and with their defaults filled in."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Iterable
from typing import TypedDict

from nsplan.errors import InputError
from nsplan.events import Event
from nsplan.execution.choosing.following import PlanSettings
from nsplan.execution.record.episode import Episode
from nsplan.files import PathLike
from nsplan.models import ModelLike
from nsplan.pddl import Atom, Step
from nsplan.pddl.model.constraints import Constraint
from nsplan.planners import Planner
from nsplan.planners.combining.default import default_planner
from nsplan.solving import require_seconds

# If one step in five slips, nine tries in a row fail for one step in two million.
DEFAULT_RETRIES = 8
DEFAULT_MARGIN = 1.5
DEFAULT_WATCH_SECONDS = 0.1
_DEFAULT_PLAN_SECONDS = 60


class Controls(TypedDict, total=False):
    """The further arguments of `execute` and `run`."""

    model: ModelLike | None
    """Reads words and pictures where the domain's phrases cannot."""
    constraints: Iterable[str | Constraint]
    """PDDL3 rules to keep beside the problem's own, such as `(always (not (at icu)))`."""
    planner: Planner | None
    best_effort: bool
    """If the goal is out of reach, meet as many of its parts as can be. The status is still no success."""
    retries: int
    """How often a failed step is tried again in all, whichever plans it is part of; 8 by default."""
    margin: float
    """A step must keep the rules at this many times its stated use of a number whose rate is unseen; 1.5."""
    max_steps: int | None
    """By default 200, plus ten times the length of the first plan, or for a search the number of places."""
    timeout: float | None
    """Seconds for the whole episode. A step that is under way is not interrupted."""
    plan_timeout: float | None
    """Seconds for a call to the planner; 60 by default. Between two steps, calls that fail share them."""
    improve: float
    """How many more seconds may go into bettering each plan for the goal, as in `solve`."""
    veto: Callable[[Step], object] | None
    """Sees each step before it runs. If it returns True or a reason, the step is planned around."""
    feasible: Callable[[Step, frozenset[Atom]], object] | None
    """Is asked about a plan's steps before anything moves, as in `solve`. By default, the world's own."""
    confirm: Callable[[str], object] | None
    """Gets the reading and the plan in English before anything moves; `input` will do."""
    log: PathLike | None
    """A JSON Lines file, to which the episode is appended as it happens."""
    stop: threading.Event | None
    """Once it is set, no further step starts, and a skill's coroutine or future is cancelled."""
    resume: Episode | None
    """An episode of the same task to go on from, with its clock, its bans and what its rules still ask."""
    step_timeout: float | None
    """Seconds after which a step counts as hung, which stops the episode. Steps then run in a thread."""
    agents: str | Iterable[str]
    """The types or objects that act at the same time, as in `schedule`. Each takes one step at a time."""
    concurrent: bool
    """Whether steps run at once, in threads, wherever the plan allows. Naming `agents` implies it."""
    watch_interval: float | None
    """Seconds between looks while a step runs, 0.1 by default; with None there are none."""
    likely: Callable[[str, str], object] | None
    """The chance that a thing of a type is at a place, as in `likely("mug", "cabinet-2")`."""
    on_event: Callable[[Event], object] | None
    """Gets each event as it happens, and a `start` event before each step."""


def check_limits(retries: int, max_steps: int | None, margin: float) -> None:
    for name, value in (("retries", retries), ("max_steps", max_steps or 0)):
        if not isinstance(value, int) or value < 0:
            raise InputError(f"{name} is a whole number from 0 up, not {value!r}")
    if not (isinstance(margin, int | float) and 1 <= margin < math.inf):
        raise InputError(f"margin is a factor from 1 up, not {margin!r}")


def plan_settings(controls: Controls) -> PlanSettings:
    """Checks all the controls, and gives those that steer the plan."""
    if unknown := sorted(controls.keys() - Controls.__annotations__.keys()):
        raise TypeError(f"unexpected keyword argument {', '.join(map(repr, unknown))}")
    retries, max_steps = controls.get("retries", DEFAULT_RETRIES), controls.get("max_steps")
    margin = controls.get("margin", DEFAULT_MARGIN)
    check_limits(retries, max_steps, margin)
    require_seconds(improve := controls.get("improve", 0))
    interval = controls.get("watch_interval", DEFAULT_WATCH_SECONDS)
    for name, seconds in (("step_timeout", controls.get("step_timeout")), ("watch_interval", interval)):
        if seconds is not None and not (isinstance(seconds, int | float) and seconds > 0):
            raise InputError(f"{name} is a number of seconds above 0, not {seconds!r}")
    agents, likely = controls.get("agents") or (), controls.get("likely")
    if likely is not None and not callable(likely):
        raise InputError(
            f"likely is a function of a type and a place, such as nsplan.common_sense(), not {likely!r}"
        )
    return PlanSettings(
        planner=controls.get("planner") or default_planner(is_thorough=False),
        retries=retries,
        margin=margin,
        max_steps=max_steps,
        plan_timeout=controls.get("plan_timeout", _DEFAULT_PLAN_SECONDS),
        improve=improve,
        confirm=controls.get("confirm"),
        agents=(agents,) if isinstance(agents, str) else tuple(agents),
        likely=likely,
        concurrent=bool(controls.get("concurrent") or agents),
        watch_interval=interval,
        best_effort=bool(controls.get("best_effort")),
    )
