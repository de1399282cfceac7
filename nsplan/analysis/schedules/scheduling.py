"""From a sequential plan to one that several agents run at once."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from nsplan.analysis.schedules.agents import agents_of, likely_agents
from nsplan.analysis.schedules.charts import save_chart
from nsplan.analysis.schedules.dependencies import orderings
from nsplan.errors import InputError
from nsplan.files import PathLike
from nsplan.pddl import Plan, Problem, Step, validate
from nsplan.pddl.model.steps import resolve
from nsplan.pddl.model.temporal import TimedPlan
from nsplan.pddl.plans.plan_reader import as_plan
from nsplan.pddl.reading.conversion import as_problem
from nsplan.views.gantt import Bar, gantt_chart
from nsplan.views.rendering import image_address, render, title_of

if TYPE_CHECKING:
    import networkx as nx

_FORMAT = 1
_NO_AGENT = "(no agent)"


class Booking(NamedTuple):
    """A step, by its `number` in the plan, counted from 0, and when it runs if nothing is late."""

    number: int
    step: Step
    start: float
    end: float


@dataclass(frozen=True, repr=False, eq=False)
class Schedule:
    """A plan that several agents run at once.

    Agents need no clock: each step may start once its predecessors in `graph` have ended. That does not
    hold for a timed plan whose steps must overlap, or must meet a time.

    Attributes:
        bookings: Each step with its number, start and end.
        timelines: Each agent's bookings.
        graph: A node for each step's number. Every order of the steps that obeys the edges is valid.
    """

    bookings: tuple[Booking, ...]
    timelines: Mapping[str, tuple[Booking, ...]]
    graph: nx.DiGraph[int] = field(repr=False)

    @property
    def makespan(self) -> float:
        """When the last step ends."""
        return max((booking.end for booking in self.bookings), default=0)

    @property
    def plan(self) -> Plan:
        """The steps in order of their start."""
        return Plan(booking.step for booking in sorted(self.bookings, key=lambda booking: booking.start))

    def gantt(self, path: PathLike | None = None, *, overwrite: bool = False) -> str:
        """A Gantt chart as SVG, which is also saved if there is a path.

        Raises:
            InputError: Without `overwrite`, if the path holds a file that is not one of nsplan's charts.
        """
        chart = gantt_chart(
            {
                agent: [Bar(step.name, str(step), start, end) for _, step, start, end in timeline]
                for agent, timeline in self.timelines.items()
            }
        )
        if path is not None:
            save_chart(chart, path, overwrite)
        return chart

    def to_dict(self) -> dict[str, Any]:
        """Plain data, with a format version."""
        return {
            "format": _FORMAT,
            "makespan": self.makespan,
            "steps": [
                {
                    "step": str(step),
                    "start": start,
                    "end": end,
                    "after": sorted(self.graph.predecessors(number)),
                }
                for number, step, start, end in self.bookings
            ],
            "timelines": {agent: [b.number for b in timeline] for agent, timeline in self.timelines.items()},
        }

    def to_json(self) -> str:
        """The text of `to_dict` as JSON."""
        return json.dumps(self.to_dict(), indent=2, ensure_ascii=False)

    def __repr__(self) -> str:
        return f"<Schedule: {len(self.bookings)} steps, makespan {self.makespan:g}>"

    def __str__(self) -> str:
        return "\n".join(
            f"{agent}: {' '.join(f'{b.start:g}:{b.step}' for b in timeline)}"
            for agent, timeline in self.timelines.items()
        )

    def _repr_html_(self) -> str:
        return render("page.html", title=title_of(self), picture=image_address(self.gantt().encode()))


def schedule(
    problem: Problem,
    plan: str | Iterable[Step | str],
    agents: str | Iterable[str],
    duration: Callable[[Step], float] | None = None,
    *,
    keep: Iterable[tuple[int, int]] = (),
) -> Schedule:
    """Start each step as early as its conditions allow, with one step at a time for each agent.

    Args:
        problem: The problem that the plan solves.
        plan: A valid plan: its text, its lines or its steps.
        agents: Types or objects. A step belongs to the agents among its arguments.
        duration: Gives a step's duration. By default each takes 1.
        keep: Further pairs of step numbers, counted from 0 and the earlier first, that stay in order.

    Raises:
        InputError: If the plan is not valid, or an agent, a duration or a pair makes no sense.
    """
    import networkx as nx

    problem = as_problem(problem)
    if plan is None:
        raise InputError("there is no plan to schedule")
    if duration is not None and not callable(duration):
        raise InputError("duration is a function of a step, such as lambda step: seconds[step.name]")
    steps = [resolve(problem, step) for step in as_plan(problem, plan)]
    if not (verdict := validate(problem, steps)):
        raise InputError(f"the plan is {verdict}")
    graph: nx.DiGraph[int] = nx.DiGraph()
    graph.add_nodes_from((number, {"step": step}) for number, step in enumerate(steps))
    graph.add_edges_from(orderings(problem, steps))
    for earlier, later in keep:
        if not 0 <= earlier < later < len(steps):
            raise InputError(f"({earlier}, {later}) is not two steps of the plan, the earlier first")
        graph.add_edge(earlier, later)
    timelines: dict[str, list[Booking]] = {agent: [] for agent in agents_of(problem, agents)}
    bookings: list[Booking] = []
    for number, step in enumerate(steps):
        own = [timelines[arg] for arg in dict.fromkeys(step.args) if arg in timelines]
        graph.add_edges_from((timeline[-1].number, number) for timeline in own if timeline)
        start = max((bookings[earlier].end for earlier in graph.predecessors(number)), default=0)
        length = duration(step) if duration else 1
        if not (hasattr(length, "__float__") and 0 <= length < math.inf):
            raise InputError(f"{step} cannot take {length!r}; a duration is a number from 0 up")
        bookings.append(Booking(number, step, start, start + length))
        for timeline in own or [timelines.setdefault(_NO_AGENT, [])]:
            timeline.append(bookings[-1])
    return Schedule(tuple(bookings), {a: tuple(line) for a, line in timelines.items()}, nx.freeze(graph))


def timed_schedule(problem: Problem, plan: TimedPlan) -> Schedule:
    """A timed plan with its own times. An edge joins two steps that interact and do not overlap."""
    import networkx as nx

    steps = [resolve(problem, step) for step in plan]
    bookings = [Booking(n, steps[n], timing.start, timing.end) for n, timing in enumerate(plan.timings)]
    graph: nx.DiGraph[int] = nx.DiGraph()
    graph.add_nodes_from((number, {"step": step}) for number, step in enumerate(steps))
    graph.add_edges_from((a, b) for a, b in orderings(problem, steps) if bookings[a].end <= bookings[b].start)
    agents = set(likely_agents(problem))
    timelines: dict[str, list[Booking]] = {}
    for booking in bookings:
        for agent in [arg for arg in dict.fromkeys(booking.step.args) if arg in agents] or [_NO_AGENT]:
            timelines.setdefault(agent, []).append(booking)
    return Schedule(tuple(bookings), {a: tuple(line) for a, line in timelines.items()}, nx.freeze(graph))
