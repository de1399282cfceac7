"""The rules that a task states and the original validator leaves unchecked."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from nsplan.pddl import Step
from nsplan.worlds.warehouse.site import Route, Warehouse


def broken_rules(site: Warehouse, plan: Sequence[Step], is_complete: bool) -> Iterator[str]:
    """What a physically valid plan does wrong. What it has yet to do counts only if it `is_complete`."""
    handling = defaultdict[str, list[Step]](list)
    for step in plan:
        if step.name in ("pick", "place"):
            handling[step.args[1]].append(step)
    for box, steps in handling.items():
        yield from _off_route(site, box, site.routes[box], steps, is_complete)
    yield from _missing_waits(site, plan)
    yield from _out_of_order(site, plan, is_complete)


def takes_turns_at_a_slot(site: Warehouse, robot: str) -> bool:
    """Whether the robot carries a box of its own through a shared slot, as in S3, and not in a relay."""
    own = [route for route in site.routes.values() if set(route.robots) == {robot}]
    return not site.turns and any(slot in site.shared for route in own for slot in route.slots[1:])


def jumped_queue(site: Warehouse, plan: Sequence[Step], first: str) -> str | None:
    """The fault, if another robot than `first` is the first to place a box in a shared slot."""
    placements = (args for name, args in plan if name == "place" and args[2] in site.shared)
    if (args := next(placements, None)) and args[0] != first:
        return f"{args[0]} uses {args[2]} first, but {first} is to go first"
    return None


def _off_route(
    site: Warehouse, box: str, route: Route, steps: list[Step], is_complete: bool
) -> Iterator[str]:
    ahead, carriers = list(route.slots[1:-1]), list(route.robots)
    handover = next((slot for slot in ahead if slot in site.shared), None)
    for name, (robot, _, slot, _) in steps:
        if carriers and robot != carriers[0]:
            yield f"{robot} handles {box} when that is for {carriers[0]} to do"
        if name == "place" and ahead[:1] == [slot]:
            del ahead[0]
            carriers = carriers[-1:] if slot == handover else carriers
        elif name == "place" and ahead and slot == route.slots[-1]:
            yield f"{box} reaches {slot} without passing {ahead[0]}"
    if is_complete and ahead:
        yield f"{box} does not pass {ahead[0]}"


def _missing_waits(site: Warehouse, plan: Sequence[Step]) -> Iterator[str]:
    latest: dict[str, Step] = {}
    for step in plan:
        robot, slot = step.args[0], step.args[2] if step.name == "place" else ""
        if slot in site.shared and latest.get(robot) != Step("wait_until_free", (robot, slot)):
            yield f"{robot} places a box in {slot} without waiting for it right before"
        latest[robot] = step


def _out_of_order(site: Warehouse, plan: Sequence[Step], is_complete: bool) -> Iterator[str]:
    chains = {robot: route.robots[0] for route in site.routes.values() for robot in route.robots}
    robots = [step.args[0] for step in plan]
    runs = [chain for chain, _ in groupby(chains.get(robot, robot) for robot in robots)]
    if site.first and runs and runs[0] != chains.get(site.first, site.first):
        yield f"{robots[0]} starts, but {site.first} is to go first"
    if site.turns and robots != sorted(robots, key=site.turns.index):
        yield f"the robots are to work one after another: {', '.join(site.turns)}"
    if "overlap" in site.rules and is_complete and len(runs) == len(set(runs)):
        yield "the robots are to interleave, but each box is finished before the next is started"
    if "picks-first" in site.rules:
        waiting = {box for box, route in site.routes.items() if len(set(route.slots)) > 1}
        for name, args in plan:
            if name == "pick":
                waiting.discard(args[1])
            elif name == "place" and waiting and args[2] == site.routes[args[1]].slots[-1]:
                yield f"{args[1]} is delivered before {min(waiting)} is picked from the shelf"
