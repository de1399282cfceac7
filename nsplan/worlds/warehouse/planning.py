"""Plans and schedules for a warehouse."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import pairwise
from typing import Any

from nsplan import solving
from nsplan.analysis.schedules.scheduling import Schedule, schedule
from nsplan.budget import Budget
from nsplan.events import Usage
from nsplan.files import PathLike
from nsplan.pddl import Atom, Plan, Step
from nsplan.planners.combining.share import Job, Share
from nsplan.planners.search.planner import Search
from nsplan.result import Result
from nsplan.views.rendering import render
from nsplan.worlds.warehouse.constraints import constrained
from nsplan.worlds.warehouse.dispatching import first_come_first_served
from nsplan.worlds.warehouse.loading import load
from nsplan.worlds.warehouse.replies import write_plan
from nsplan.worlds.warehouse.rules import broken_rules
from nsplan.worlds.warehouse.site import Warehouse

_FORMAT = 1
# Robots times boxes. Past this, a search of the whole task is hopeless.
_MAX_SEARCHED = 200


@dataclass(frozen=True, repr=False)
class Solution:
    """`plan` holds the schedule's steps in one valid order, waits included. Both are None unless `solved`."""

    result: Result
    plan: Plan | None = None
    schedule: Schedule | None = None
    message: str = ""

    @property
    def solved(self) -> bool:
        return self.plan is not None

    @property
    def usage(self) -> Usage:
        return self.result.usage

    def to_dict(self) -> dict[str, Any]:
        """Plain data, with a format version. `steps` is in the benchmark's form."""
        steps = write_plan(self.plan)["steps"] if self.plan is not None else None
        timing = self.schedule and self.schedule.to_dict()
        return {
            "format": _FORMAT,
            "message": self.message,
            "steps": steps,
            "schedule": timing,
            "usage": asdict(self.usage),
        }

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2)

    def __repr__(self) -> str:
        return f"<Solution: {self.message or repr(self.schedule)[1:-1]}>"

    def _repr_html_(self) -> str:
        return self.schedule._repr_html_() if self.schedule else render("page.html", title=self.message)


def solve(warehouse: Warehouse | PathLike, *, timeout: float | None = None) -> Solution:
    """Share the routes among the robots, and schedule them. A plan that is returned keeps every rule.

    Where sharing breaks a rule, the whole task is searched with its rules as constraints.
    """
    site, budget = load(warehouse), Budget(timeout)
    result = solving.solve_within(site.problem, Share(site.robots, _jobs(site)), budget)
    if result.plan is None:
        return Solution(result, message=f"{result.status}: {result.message}")
    solutions = [
        _scheduled(site, result, Plan(_with_waits(site, order))) for order in _orders(site, result.plan)
    ]
    best = min(solutions, key=lambda solution: solution.schedule.makespan if solution.schedule else math.inf)
    if best.solved or len(site.robots) * len(site.routes) > _MAX_SEARCHED:
        return best
    budget.journal.note(
        "fallback", "sharing the routes breaks a rule; searching with the rules as constraints"
    )
    searched = solving.solve_within(constrained(site), Search(), budget)
    if searched.plan is None:
        return best
    steps = [step for step in searched.plan if step.name != "wait_until_free"]
    return _scheduled(site, searched, Plan(_with_waits(site, steps)))


def _orders(site: Warehouse, plan: Plan) -> Iterator[list[Step]]:
    """Serving whoever comes first can break a rule or end later, so the plan's own turns are tried too."""
    steps = [step for step in plan if step.name != "wait_until_free"]
    if site.turns:
        yield steps
        return
    yield first_come_first_served(site, steps)
    in_time = schedule(site.problem, _with_waits(site, steps), site.robots).plan
    yield [step for step in in_time if step.name != "wait_until_free"]


def _scheduled(site: Warehouse, result: Result, plan: Plan) -> Solution:
    if broken := next(broken_rules(site, plan, True), None):
        return Solution(result, message=f"no plan that keeps the rules was found: {broken}")
    return Solution(result, plan, schedule(site.problem, plan, site.robots, keep=_ruled_pairs(site, plan)))


def _ruled_pairs(site: Warehouse, plan: Plan) -> Iterator[tuple[int, int]]:
    """The steps that only the site's rules put in order."""
    if site.turns:
        yield from pairwise(range(len(plan)))
    picks: dict[str, int] = {}
    for number, (name, args) in enumerate(plan if "picks-first" in site.rules else ()):
        if name == "pick":
            picks.setdefault(args[1], number)
        elif name == "place" and args[2] == site.routes[args[1]].slots[-1]:
            yield from ((pick, number) for pick in picks.values())


def _jobs(site: Warehouse) -> Iterator[Job]:
    """A box goes once the slots on its way are clear of boxes that have yet to leave."""
    order = site.turns or [site.first or ""]
    ranks = {
        box: order.index(r.robots[0]) if r.robots and r.robots[0] in order else len(order)
        for box, r in site.routes.items()
    }
    leaving = {route.slots[0]: box for box, route in site.routes.items()}
    waiting, seen = sorted(site.routes, key=ranks.__getitem__)[::-1], set[str]()
    agent = site.turns[0] if site.turns else site.first
    while waiting:
        slots, robots = site.routes[box := waiting.pop()]
        blockers = [
            leaving[slot] for slot in slots[1:] if slot in leaving and leaving[slot] not in (box, *seen)
        ]
        if leaving.get(slots[0]) != box or len(slots) == 1:
            continue
        if blockers and box not in seen:
            seen.add(box)
            waiting += [box, *blockers]
            continue
        del leaving[slots[0]]
        goals = [Atom("in", (box, slot)) for slot in slots[1:]]
        if len(set(robots)) == 2:
            cut = next(n for n, slot in enumerate(slots[1:], 1) if slot in site.shared)
            yield from (Job(goals[:cut], robots[0]), Job(goals[cut:], robots[1]))
        else:
            yield Job(goals, robots[0] if robots else agent)
        # Robots that take turns gain nothing by sharing, so whoever is at work goes on.
        agent = (robots[-1] if robots else agent) if site.turns else None


def _with_waits(site: Warehouse, plan: list[Step]) -> Iterator[Step]:
    for step in plan:
        if step.name == "place" and step.args[2] in site.shared:
            yield Step("wait_until_free", (step.args[0], step.args[2]))
        yield step
