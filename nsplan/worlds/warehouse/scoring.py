"""Verdicts on answers to the warehouse benchmark, and its metrics."""

from __future__ import annotations

import json
import math
import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from typing import Any

from nsplan.errors import InputError
from nsplan.files import PathLike
from nsplan.pddl import Step, validate
from nsplan.worlds.warehouse.loading import load
from nsplan.worlds.warehouse.planning import solve
from nsplan.worlds.warehouse.replies import ACTIONS, GOTO, PICK, WAIT, Move, read_move, written_steps
from nsplan.worlds.warehouse.rules import broken_rules, jumped_queue, takes_turns_at_a_slot
from nsplan.worlds.warehouse.site import NO_DOCK, Warehouse

# The published measure takes quadratic time, so it is left out for plans far longer than the benchmark's.
_MAX_COMPARED = 20_000
_MAX_GOLD_BOXES = 10
_NAMES = {written: name for name, written in ACTIONS.items()}


@dataclass(frozen=True)
class Score:
    """Whether the steps are legal and reach the goal, and how like the gold plan they are.

    `ps_published` is difflib's ratio between the plans' JSON, as the original computes it. Past 20,000
    characters it is 0, unless they are equal. `ps_cosine` is the cosine between their counts of whole steps.
    """

    logic_ok: bool
    goal_ok: bool
    reason: str
    ps_published: float = 0.0
    ps_cosine: float = 0.0

    def __bool__(self) -> bool:
        return self.goal_ok


def score(
    stage: Warehouse | PathLike,
    reply: object,
    strict: bool = True,
    *,
    gold: object = None,
    first: str | None = None,
) -> Score:
    """Judge a model's text, or a parsed plan, on a stage or a warehouse of your own. No answer raises.

    The last plan in a text counts, and may be a bare list. Its steps are in the benchmark's keyed form, or
    have `agent`, `action` and `arg`.

    A plan must keep the site's routes and rules, with a wait as the robot's step before each placement in a
    shared slot. `strict=False` gives the verdicts of the benchmark's original validator, which checks none
    of this:

    | Stage | Routes | Rules |
    |---|---|---|
    | S1 | by way of the worktable | |
    | S2 | each robot moves its own box | `in-turn` |
    | S3 | the same, through the shared inspection slot | `overlap`, `picks-first`, `named-agents` |
    | S4 | relays from A to C and B to D, through that slot | `overlap`, `named-agents` |

    `gold` is the plan to compare with; by default nsplan's, for up to ten boxes. `first` is the robot that is
    told to go first: into the shared slot, if it takes a box of its own through one, and otherwise with the
    first step.
    """
    site = load(stage)
    site = replace(site, first=first) if first else site
    if gold is None and len(site.routes) <= _MAX_GOLD_BOXES:
        gold = solve(site).plan
    first_in_slot = first if first and takes_turns_at_a_slot(site, first) else None
    site = replace(site, first=None) if first_in_slot else site
    reference = written_steps(() if gold is None else gold)
    try:
        steps = written_steps(reply)
    except InputError as error:
        return Score(False, False, str(error), *_similarities(reference, []))
    return Score(*_verdict(site, steps, strict, first_in_slot), *_similarities(reference, steps))


def metrics(scores: Iterable[Score]) -> dict[str, float]:
    """Task success rate, logic validity rate and plan similarity, with every case in the denominator."""
    fields = {"TSR": "goal_ok", "LVR": "logic_ok", "PS_published": "ps_published", "PS_cosine": "ps_cosine"}
    if not (cases := list(scores)):
        raise InputError("there are no scores")
    return {name: statistics.fmean(getattr(case, field) for case in cases) for name, field in fields.items()}


def _verdict(
    site: Warehouse, steps: list[Any], strict: bool, first_in_slot: str | None
) -> tuple[bool, bool, str]:
    reader, plan, fault = _Reader(site, strict), list[Step](), ""
    for number, written in enumerate(steps, 1):
        try:
            plan.append(reader.step(read_move(written)))
        except InputError as error:
            fault = f"step {number}: {error}"
            break
    verdict = validate(site.bare_problem, plan)
    if verdict.step or fault:
        return False, False, verdict.message if verdict.step else fault
    if strict and (rule := next(broken_rules(site, plan, verdict.valid), None)):
        return False, False, rule
    if strict and first_in_slot and (rule := jumped_queue(site, plan, first_in_slot)):
        return False, False, rule
    # Every box has a goal slot, so where the goal holds, every hand is empty.
    return True, verdict.valid, verdict.message


class _Reader:
    """Fills in what a PDDL step has and a written one leaves to the state: where from, and which box."""

    def __init__(self, site: Warehouse, strict: bool) -> None:
        self.site, self.strict = site, strict
        self._docks: dict[str, str] = {}
        self._boxes = {route.slots[0]: box for box, route in site.routes.items()}

    def step(self, move: Move) -> Step:
        site, robot, name = self.site, self._robot(move), _NAMES[move.action]
        kind, known = ("dock", site.docks) if move.action == GOTO else ("slot", site.reach)
        if move.target not in known:
            raise InputError(f"there is no {kind} {move.target[:80]!r}")
        if move.action == GOTO:
            origin, self._docks[robot] = self._docks.get(robot, NO_DOCK), move.target
            return Step(name, (robot, origin, move.target))
        if move.action == WAIT:
            if not site.shared:
                raise InputError(f"{WAIT} is not an action of this stage")
            return Step(name, (robot, move.target))
        source, destination = (move.target, robot) if move.action == PICK else (robot, move.target)
        present = self._boxes.pop(source, None)
        if (box := present if move.box is None else move.box) not in site.routes or box is None:
            raise InputError(f"{source} holds no box" if box is None else f"there is no box {box[:80]!r}")
        self._boxes[destination] = box
        return Step(name, (robot, box, move.target, site.reach[move.target]))

    def _robot(self, move: Move) -> str:
        robots = self.site.robots
        if move.agent is None and self.strict and "named-agents" in self.site.rules:
            raise InputError("it does not name its agent")
        if robots == ("robot",) and move.agent is not None:
            # The short form always has an agent.
            if not move.is_short or move.agent not in ("robot", "robotA"):
                raise InputError("this stage has one robot, and its steps name no agent")
        elif move.agent is not None and move.agent not in robots:
            raise InputError(f"there is no robot {move.agent[:80]!r}")
        return move.agent if move.agent and move.agent in robots else robots[0]


def _similarities(gold: Sequence[Any], steps: Sequence[Any]) -> tuple[float, float]:
    try:
        texts = [json.dumps(plan, sort_keys=True) for plan in (gold, steps)]
    except (TypeError, ValueError, RecursionError):
        return 0.0, 0.0
    first, second = (Counter(json.dumps(step, sort_keys=True) for step in plan) for plan in (gold, steps))
    norms = math.hypot(*first.values()) * math.hypot(*second.values())
    cosine = round(sum(count * second[step] for step, count in first.items()) / norms, 12) if norms else 0.0
    is_short = max(map(len, texts)) <= _MAX_COMPARED
    return SequenceMatcher(None, texts[0], texts[1]).ratio() if is_short else float(
        texts[0] == texts[1]
    ), cosine
