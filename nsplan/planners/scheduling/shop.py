"""From a timed plan to a scheduling problem, and from start times back to a plan."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace

from nsplan.budget import checkpoint
from nsplan.pddl import Atom, Step, TimedPlan, Timing
from nsplan.planners.scheduling.cliques import with_cliques_merged
from nsplan.planners.scheduling.clock import Clock
from nsplan.planners.scheduling.counters import share_number
from nsplan.planners.scheduling.levels import Ladder, share_levels
from nsplan.planners.scheduling.locks import keep_order, order_uses
from nsplan.planners.scheduling.network import GAP, TICKS, task_of, ticks
from nsplan.planners.scheduling.rules import Rules
from nsplan.planners.scheduling.tokens import Pool, share_tokens
from nsplan.planners.scheduling.trace import Access, Test, Trace


class Shop:
    """If `renames`, a step may get other objects that serve as well: another slot, or another level."""

    def __init__(self, trace: Trace, plan: TimedPlan, renames: bool) -> None:
        self._trace, self._plan, self.network = trace, plan, trace.network
        rules = Rules(trace)
        trace.close()
        rules.order()
        limits = defaultdict[Atom, list[Test]](list)
        for condition, variables in rules.invariants:
            checkpoint()
            if len(variables) == 1:
                limits[variables[0]].append((condition, {}))
            else:
                rules.keep(variables)
        self._meet_the_clock()
        ladders = share_levels(trace) if renames else []
        self.pools, self._tenure_of = share_tokens(trace) if renames else ([], {})
        self.renamers: list[Ladder | Pool] = [*ladders, *self.pools]
        for variable, history in trace.histories.items():
            checkpoint()
            self._order(variable, history, limits.get(variable, ()))
        self.network.resources = with_cliques_merged(self.network.resources)

    def starts(self) -> list[int]:
        """The start times of the plan as it was found."""
        checks = self.network.ranks[2 * self.network.steps :: 2]
        met = [ticks(self._trace.instants[rank // 2].time) + GAP for rank in checks]
        return [ticks(timing.start) for timing in self._plan.timings] + met

    def timed(self, starts: Sequence[int]) -> list[tuple[Step, Timing]]:
        """The steps, in their old order, with these starts."""
        trace, arguments = self._trace, [list(step.args) for step in self._trace.steps]
        for renamer in self.renamers:
            renamer.rename(trace, starts, arguments)
        return [
            (Step(step.name, tuple(arguments[task])), Timing(starts[task] / TICKS, timing.duration))
            for task, (step, timing) in enumerate(zip(trace.steps, self._plan.timings, strict=True))
        ]

    def _meet_the_clock(self) -> None:
        trace = self._trace
        clock = Clock(trace)
        for variable in [variable for variable in trace.histories if variable in trace.clocked]:
            for access in trace.histories[variable]:
                clock.confine(variable, access)
            if clock.has_run or variable not in trace.written:
                keep_order(self.network, trace.histories.pop(variable))

    def _order(self, variable: Atom, history: list[Access], limits: Sequence[Test]) -> None:
        """Each tenure of a pooled object has that object's variables to itself."""
        parts = defaultdict[tuple[int | None, ...], list[Access]](list)
        for access in history:
            task = task_of(access.first)
            parts[tuple(self._tenure_of.get((name, task)) for name in variable.args)].append(access)
        value: Hashable = self._trace.initial.get(variable)
        for part in parts.values():
            if len(parts) > 1 or not share_number(self._trace, variable, part, limits):
                if limits:
                    part = [replace(access, delta=None) for access in part]
                order_uses(self._trace, part, value)
            value = next((access.value for access in reversed(part) if access.writes), value)
