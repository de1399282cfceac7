"""Gives a timed plan the shortest valid schedule that is found for its steps."""

from __future__ import annotations

from dataclasses import replace

from nsplan.budget import Budget, OutOfTime
from nsplan.pddl import Problem, Step, TimedPlan, Timing, validate
from nsplan.pddl.state.durations import step_time
from nsplan.planners.scheduling.bounds import Bounds, bounds_of
from nsplan.planners.scheduling.listing import quick_schedules
from nsplan.planners.scheduling.network import GAP, ticks
from nsplan.planners.scheduling.shop import Shop
from nsplan.planners.scheduling.trace import Trace
from nsplan.result import Result
from nsplan.rewriting.time import scheduled, without_clock

# By default, a schedule that is this near to the lower bound is not worth starting the solver for.
_NEAR_ENOUGH = 1.03
# The solver's default work grows with the square of the steps, up to this much at this many.
_MOST_WORK, _STEPS_OF_MOST_WORK = 0.3, 150
# What it gets where no quick schedule meets the deadlines.
_WORK_FOR_DEADLINES = 1.0
# With more steps than this it gains nothing within its default work.
_MOST_STEPS = 1000
# The share of the time left that the solver may use. The rest is for validating its schedule.
_SOLVER_SHARE = 0.9
_REPLAY_SECONDS = 2


def rescheduled(
    problem: Problem,
    result: Result,
    budget: Budget,
    *,
    quick: bool = False,
    seconds: float = 0,
    race: bool = False,
) -> Result:
    """The result with a valid schedule that is no worse than its own. It gives up if it finds none.

    The plan is valid for the problem, or for the problem `without_clock`. The effort is fixed, and so is
    the outcome, unless `seconds` are given for a longer search, which uses several cores with `race`.
    If `quick`, the first schedule that meets the deadlines will do.
    """
    if not isinstance(result.plan, TimedPlan):
        return result
    # A plan that came at the deadline is still a plan.
    with Budget(budget.remaining + _REPLAY_SECONDS).enforced():
        best = _Best(problem, result)
    if result.plan and not step_time(problem):
        try:
            with budget.enforced():
                _search(best, budget, quick, seconds, race)
        except OutOfTime:
            if not best.is_valid:
                raise
    return best.result if best.is_valid else scheduled(problem, result)


class _Best:
    """The best valid plan so far, or else the one that was given."""

    def __init__(self, problem: Problem, result: Result) -> None:
        assert isinstance(result.plan, TimedPlan)
        self.problem, self.result, self.plan = problem, result, result.plan
        verdict = validate(problem, result.plan)
        self.is_valid, self._cost = verdict.valid, verdict.cost

    def offer(self, timed: list[tuple[Step, Timing]], origins: tuple[str, ...]) -> bool:
        """Take the plan if it is better. False if it is not valid."""
        plan = TimedPlan(timed)
        if self.is_valid and ticks(plan.makespan) >= ticks(self.plan.makespan):
            return True
        if not (verdict := validate(self.problem, plan)):
            return False
        if self.is_valid and self._is_dearer(verdict.cost):
            return True
        order = sorted(range(len(origins)), key=lambda task: timed[task][1].start)
        self.result = replace(self.result, plan=plan, origins=tuple(origins[n] for n in order), subgoals=())
        self.plan, self.is_valid, self._cost = plan, True, verdict.cost
        return True

    def _is_dearer(self, cost: float | None) -> bool:
        if cost is None or self._cost is None or not (metric := self.problem.metric):
            return False
        return ticks(cost - self._cost) * (-1 if metric.direction == "maximize" else 1) > 0


class _Attempt:
    """One reading of the best plan so far as a scheduling problem, with its quick schedule."""

    def __init__(self, best: _Best, shop: Shop, bounds: Bounds) -> None:
        self._best, self._origins, self.shop, self.bounds = best, best.result.origins, shop, bounds
        network = shop.network
        found = [starts] if best.is_valid and (starts := shop.starts()) else []
        for starts in quick_schedules(network, bounds):
            found.append(starts)
            if self._is_within(starts, 1):
                break
        self.starts = min(reversed(found), key=network.makespan, default=None)
        self.is_sound = self.starts is None or best.offer(shop.timed(self.starts), self._origins)

    def _is_within(self, starts: list[int], ratio: float) -> bool:
        network = self.shop.network
        return network.makespan(starts) <= self.bounds.makespan * ratio + GAP * network.steps

    def optimize(self, budget: Budget, quick: bool, seconds: float, race: bool) -> None:
        network = self.shop.network
        if all(resource.is_brief for resource in network.resources):
            return
        if self.starts and (quick or self._is_within(self.starts, 1 if seconds else _NEAR_ENOUGH)):
            return
        if self.starts and not seconds and network.steps > _MOST_STEPS:
            return
        try:
            from nsplan.planners.scheduling.cpsat import Effort, optimized
        except ImportError:
            budget.journal.note("fallback", "OR-Tools is not installed, so the schedule is a quick one")
            return
        work = _MOST_WORK * min(1, network.steps / _STEPS_OF_MOST_WORK) ** 2
        effort = Effort(is_parallel=race) if seconds else Effort(work if self.starts else _WORK_FOR_DEADLINES)
        share = budget.share(min(seconds or budget.remaining, budget.remaining * _SOLVER_SHARE))
        starts, _ = optimized(network, self.bounds, self.starts, effort, share)
        if starts:
            self._best.offer(self.shop.timed(starts), self._origins)


def _search(best: _Best, budget: Budget, quick: bool, seconds: float, race: bool) -> None:
    attempt = _attempt(best, renames=True)
    if attempt and attempt.shop.renamers and not attempt.is_sound:
        attempt = _attempt(best, renames=False)
    elif attempt and attempt.shop.pools and attempt.starts:
        # A pool serves one tenure at a time with each object, which may itself have room for several.
        before = best.plan.makespan
        if (finer := _attempt(best, renames=False)) and best.plan.makespan * _NEAR_ENOUGH < before:
            attempt = finer
    if attempt and attempt.is_sound:
        attempt.optimize(budget, quick, seconds, race)


def _attempt(best: _Best, renames: bool) -> _Attempt | None:
    problem = best.problem
    trace = Trace(problem, best.plan, problem if best.is_valid else without_clock(problem).problem)
    if not trace.runs:
        return None
    shop = Shop(trace, best.plan, renames)
    bounds = bounds_of(shop.network)
    return bounds and _Attempt(best, shop, bounds)
