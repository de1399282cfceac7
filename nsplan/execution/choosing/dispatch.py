"""Which steps of a plan may start while others run."""

from __future__ import annotations

from collections.abc import Mapping
from graphlib import TopologicalSorter

from nsplan.analysis.schedules.agents import agents_of
from nsplan.analysis.schedules.dependencies import orderings
from nsplan.pddl import Problem, Step


class Dispatch:
    """`ready` has the positions of the steps that have not ended, and whose predecessors all have.

    Each agent takes its steps in the plan's order. If agents are named, so do the steps that have none.
    """

    def __init__(self, problem: Problem, steps: Mapping[int, Step], agents: tuple[str, ...]) -> None:
        positions, actors = list(steps), set(agents_of(problem, agents) if agents else ())
        self._order: TopologicalSorter[int] = TopologicalSorter(dict.fromkeys(positions, ()))
        for earlier, later in orderings(problem, list(steps.values())):
            self._order.add(positions[later], positions[earlier])
        latest: dict[str, int] = {}
        for position, step in steps.items():
            for actor in actors.intersection(step.args) or [""] * bool(agents):
                if actor in latest:
                    self._order.add(position, latest[actor])
                latest[actor] = position
        self._order.prepare()
        self.ready = set(self._order.get_ready())

    def cross_off(self, position: int) -> None:
        self.ready.remove(position)
        self._order.done(position)
        self.ready.update(self._order.get_ready())
