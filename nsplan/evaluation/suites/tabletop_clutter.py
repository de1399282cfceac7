"""Cluttered scenes in which something must first be moved, run with and without the feasibility check."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from random import Random

from nsplan.evaluation.runner import Case
from nsplan.evaluation.store import Row
from nsplan.execution.running import execute
from nsplan.worlds.tabletop.cluttered import ClutteredTabletop
from nsplan.worlds.tabletop.layout import Point
from nsplan.worlds.tabletop.shapes import Box, Cylinder, Shape

# For each kind of scene, how many tall objects stand by the target, and how many by its goal.
KINDS = {"beside the target": (1, 0), "beside the goal": (0, 1), "on the goal": (0, 1), "beside both": (1, 1)}
GOAL = "(at target goal)"

_BYSTANDERS, _SPARE_SPOTS = 3, 4
_MAX_STEPS = 20
_PLACED, _NUDGED, _TOPPLED = 0.02, 0.01, math.radians(10)


def scene(kind: str, seed: int) -> ClutteredTabletop:
    """No scene is tested or discarded: one may have no solution."""
    random, taken = Random(f"{kind} {seed}"), list[Point]()

    def somewhere(room: float) -> Point:
        while True:
            point = random.uniform(0.24, 0.68), random.uniform(-0.4, 0.28)
            if all(math.dist(point, other) > room for other in taken):
                taken.append(point)
                return point
            room *= 0.999

    def shape(at: Point, low: float, high: float) -> Shape:
        width, height = random.uniform(0.035, 0.05), random.uniform(low, high)
        if random.random() < 0.5:
            return Cylinder(width / 2, height, at)
        return Box((width, width, height), at, yaw=random.uniform(0, math.pi))

    start, goal = somewhere(0), somewhere(0.25)
    objects = {"target": shape(start, 0.03, 0.05)}
    by_target, by_goal = KINDS[kind]
    for number, (x, y) in enumerate([start] * by_target + [goal] * by_goal):
        distance = random.uniform(0.022, 0.032) if kind == "on the goal" else random.uniform(0.072, 0.08)
        angle = random.uniform(0, math.tau)
        taken.append(point := (x + distance * math.cos(angle), y + distance * math.sin(angle)))
        objects[f"tall{number}"] = shape(point, 0.23, 0.27)
    post = Cylinder(0.025, random.uniform(0.15, 0.27), somewhere(0.2))
    objects |= {f"other{number}": shape(somewhere(0.12), 0.03, 0.2) for number in range(_BYSTANDERS)}
    spots = {f"spare{number}": somewhere(0.08) for number in range(_SPARE_SPOTS)}
    return ClutteredTabletop(objects, {"goal": goal, **spots}, {"post": post})


def cases(episodes: int, seed: int) -> Iterator[Case]:
    for index in range(episodes):
        for kind in KINDS:
            for method, check in (("with the check", True), ("without", False)):
                key = {"part": "clutter", "task": kind, "index": index, "method": method}
                yield Case(key, partial(attempt, kind, 1000 * seed + index, check))


def attempt(kind: str, seed: int, check: bool) -> Row:
    """Judged by true poses: each object stands where it started, or where the arm last meant to put it."""
    with scene(kind, seed) as world:
        problem = world.problem(GOAL)
        expected = {name: (world.locate(name)[0][:2], _NUDGED) for name in problem.objects_of(("item",))}
        feasible = world.feasible if check else None
        episode = execute(problem, world, feasible=feasible, max_steps=_MAX_STEPS)
        for step in episode.steps:
            if step.name == "put":
                expected[step.args[0]] = world.spots[step.args[1]], _PLACED
        expected["target"] = world.spots["goal"], _PLACED
        astray = []
        for name, (point, tolerance) in expected.items():
            foot, tilt = world.locate(name)
            if tilt > _TOPPLED or math.dist(foot, (*point, 0)) > tolerance:
                astray.append(name)
        return {
            "success": not astray,
            "status": episode.status,
            "steps": len(episode.steps),
            "placed": "target" not in astray,
            "disturbed": sum(name != "target" for name in astray),
        }
