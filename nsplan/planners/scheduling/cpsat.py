"""Chooses the order on every resource at once, with the CP-SAT solver of OR-Tools."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from loky import cpu_count
from ortools.sat.python import cp_model

from nsplan.budget import Budget, checkpoint
from nsplan.planners.constraint_solver import run_solver
from nsplan.planners.scheduling.bounds import Bounds
from nsplan.planners.scheduling.listing import in_order
from nsplan.planners.scheduling.network import GAP, NEVER, Network, Point, Resource, task_of

_MOST_WORKERS = 8
# The most that separations and rounding add to a makespan.
_GAPS_PER_TASK = 4
# The solver's integers have 64 bits.
_LARGEST_SUM = 2**56


class Effort(NamedTuple):
    work: float
    """In the solver's own measure, which is the same on every run."""
    takes_the_first: bool
    is_parallel: bool


def optimized(
    network: Network, bounds: Bounds, known: Sequence[int] | None, effort: Effort, budget: Budget
) -> list[int] | None:
    """The best start times that it finds."""
    if _horizon(network, known) * len(network.durations) > _LARGEST_SUM:
        return None
    model, solver = _Model(network, bounds, known), cp_model.CpSolver()
    _configure(solver, effort)
    if run_solver(solver, model.model, budget) not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
        return None
    # The model rounds, and lets points coincide that must not. Only its orders are kept.
    return in_order(network, lambda point: solver.value(model.time(point)))


def _configure(solver: cp_model.CpSolver, effort: Effort) -> None:
    parameters = solver.parameters
    parameters.max_deterministic_time = effort.work
    parameters.stop_after_first_solution = effort.takes_the_first
    parameters.num_workers = min(cpu_count(), _MOST_WORKERS) if effort.is_parallel else 1
    # In a search of seconds, these cost more than they save.
    parameters.cp_model_presolve = parameters.use_precedences_in_disjunctive_constraint = False
    parameters.linearization_level = parameters.cp_model_probing_level = 0
    parameters.max_size_to_create_precedence_literals_in_disjunctive = 0


def _gaps(time: int) -> int:
    """Rounded up to a whole number of gaps."""
    return -(-time // GAP)


def _horizon(network: Network, known: Sequence[int] | None) -> int:
    """A time, in gaps, by which the best schedule has ended."""
    last_opening = max((windows[-1][0] for windows in network.windows.values()), default=0)
    end = network.makespan(known) if known else last_opening + sum(network.durations)
    return _gaps(end) + _GAPS_PER_TASK * len(network.durations)


class _Model:
    def __init__(self, network: Network, bounds: Bounds, known: Sequence[int] | None) -> None:
        self._network, self.model = network, cp_model.CpModel()
        model, durations = self.model, [_gaps(duration) for duration in network.durations]
        self._spans: list[tuple[cp_model.IntVar, Point | None, Point | None]] = []
        self._horizon = _horizon(network, known)
        self.starts = [self._start(task, bounds) for task in range(len(durations))]
        for (earlier, later), lag in network.lags.items():
            model.add(self.starts[later] >= self.starts[earlier] + _gaps(lag))
        for resource in network.resources:
            checkpoint()
            if not resource.is_brief:
                self._share(resource)
        # The makespan counts in steps of the durations' own size, or the search would chase single gaps.
        grain = max(math.gcd(*durations), bounds.makespan // GAP // 2000, 1)
        allowance = min(grain // 2, _GAPS_PER_TASK * len(durations))
        makespan = model.new_int_var(
            (bounds.makespan // GAP - allowance) // grain, self._horizon // grain + 1, ""
        )
        for task in range(network.steps):
            model.add(self.starts[task] + durations[task] <= makespan * grain + allowance)
        model.minimize(makespan)
        if known:
            for start, time in zip(self.starts, known, strict=True):
                model.add_hint(start, _gaps(time))
            model.add_hint(makespan, -((allowance - _gaps(network.makespan(known))) // grain))
            for size, take, release in self._spans:
                begin = 0 if take is None else _gaps(network.time(take, known))
                end = self._horizon + 1 if release is None else _gaps(network.time(release, known))
                model.add_hint(size, end + 1 - begin)

    def time(self, point: Point) -> cp_model.LinearExprT:
        return self.starts[task_of(point)] + _gaps(self._network.offset(point))

    def _start(self, task: int, bounds: Bounds) -> cp_model.IntVar:
        windows = self._network.windows.get(task, [(0, NEVER)])
        earliest, latest = bounds.heads[task], self._horizon * GAP - bounds.tails[task]
        spans = [[_gaps(max(first, earliest)), min(last, latest) // GAP] for first, last in windows]
        domain = cp_model.Domain.from_intervals([span for span in spans if span[0] <= span[1]])
        return self.model.new_int_var_from_domain(domain, "")

    def _share(self, resource: Resource) -> None:
        intervals = [self._interval(take, release) for take, release, _ in resource.holdings]
        amounts = [holding.amount for holding in resource.holdings]
        if 2 * min(amounts) > resource.capacity:
            self.model.add_no_overlap(intervals)
        else:
            self.model.add_cumulative(intervals, amounts, resource.capacity)

    def _interval(self, take: Point | None, release: Point | None) -> cp_model.IntervalVar:
        begin = 0 if take is None else self.time(take)
        end = self._horizon + 2 if release is None else self.time(release) + 1
        if take is not None and release is not None and task_of(take) == task_of(release):
            length = _gaps(self._network.offset(release)) - _gaps(self._network.offset(take)) + 1
            return self.model.new_fixed_size_interval_var(begin, length, "")
        size = self.model.new_int_var(1, self._horizon + 2, "")
        self._spans.append((size, take, release))
        return self.model.new_interval_var(begin, size, end, "")
