"""The search for one shop's schedule: by rules of priority, then by shaking, and then by the solver."""

from __future__ import annotations

import math
from contextlib import suppress
from functools import partial
from itertools import islice

from nsplan.budget import Budget, OutOfTime
from nsplan.planners.scheduling.best import Best
from nsplan.planners.scheduling.bounds import Bounds
from nsplan.planners.scheduling.listing import in_order, quick_schedules
from nsplan.planners.scheduling.network import GAP
from nsplan.planners.scheduling.shaking import shaken
from nsplan.planners.scheduling.shop import Shop

# By default, the search ends this near to the lower bound.
NEAR_ENOUGH = 1.02
# The default rounds of shaking: one for so many steps, and fewer where they would book too much in all.
_STEPS_PER_ROUND, _LEAST_ROUNDS, _MOST_BOOKINGS = 4, 10, 60_000
# They end once this much has been booked without a gain.
_MOST_STALE_BOOKINGS = 15_000
# Given time, shaking ends after this many rounds for each step without a gain, or this share of the time.
_STALE_ROUNDS, _SHAKING_SHARE = 1, 0.6
# The solver's default work grows with the square of the steps, up to this much at this many.
_MOST_WORK, _STEPS_OF_MOST_WORK = 0.08, 100
# With more steps than this, it gains nothing by that work.
_MOST_STEPS = 400
# How many times the effort a schedule gets while it misses a deadline.
_IF_LATE = 5
# The rest of the time is for validating the schedule.
_SEARCH_SHARE = 0.9


class Search:
    """It starts with the quick schedules, and is not `is_sound` if the validator refuses those."""

    def __init__(self, best: Best, shop: Shop, bounds: Bounds) -> None:
        self._best, self._origins, self.shop, self._bounds = best, best.result.origins, shop, bounds
        self._network = shop.network
        self._starts = shop.starts() if best.is_valid else None
        for starts in quick_schedules(self._network.without_deadlines(), bounds):
            self._consider(starts)
            if self._is_within(1):
                break
        self.is_sound = self._offer()

    @property
    def is_on_time(self) -> bool:
        return self._starts is not None and not self._network.score(self._starts)[0]

    def by_default(self, budget: Budget, ratio: float) -> None:
        """With a fixed effort, until the schedule is on time and within this ratio of the lower bound."""
        steps, share = self._network.steps, budget.share(budget.remaining * _SEARCH_SHARE)
        size = steps + sum(len(resource.holdings) for resource in self._network.resources)
        rounds = min(max(steps // _STEPS_PER_ROUND, _LEAST_ROUNDS), _MOST_BOOKINGS // size)
        effort = 1 if self.is_on_time else _IF_LATE
        self._shake(rounds * effort, effort * _MOST_STALE_BOOKINGS // size, ratio, share)
        work = _MOST_WORK * min(1, steps / _STEPS_OF_MOST_WORK) ** 2
        if not self.is_on_time:
            self._solve(_MOST_WORK * _IF_LATE, ratio, share)
        elif steps <= _MOST_STEPS:
            self._solve(work, ratio, share)
        self.is_sound = self._offer()

    def for_seconds(self, seconds: float, budget: Budget, race: bool) -> None:
        share = budget.share(min(seconds, budget.remaining * _SEARCH_SHARE))
        self._shake(
            None, _STALE_ROUNDS * self._network.steps, 1, share.share(share.remaining * _SHAKING_SHARE)
        )
        if not self._solve(math.inf, 1, share, race):
            self._shake(None, _STALE_ROUNDS * self._network.steps, 1, share)
        self.is_sound = self._offer()

    def _shake(self, rounds: int | None, patience: float, ratio: float, budget: Budget) -> None:
        """It ends early after more rounds without a gain than `patience`."""
        if self._starts is None or self._is_done(ratio) or rounds == 0:
            return
        stale = 0
        with suppress(OutOfTime), budget.enforced():
            for starts in islice(shaken(self._network, self._starts), rounds):
                gain = sum(self._network.score(self._starts)) - sum(self._network.score(starts))
                self._starts, stale = starts, 0 if gain > GAP * self._network.steps else stale + 1
                if self._is_done(ratio) or stale > patience:
                    return

    def _solve(self, work: float, ratio: float, budget: Budget, race: bool = False) -> bool:
        """False if there is no solver."""
        if self._is_done(ratio) or not budget.remaining:
            return True
        try:
            from nsplan.planners.scheduling.cpsat import Effort, optimized
        except ImportError:
            budget.journal.note("fallback", "OR-Tools cannot be imported, so the schedule may be longer")
            return False
        known = self._starts if self.is_on_time else None
        if starts := optimized(
            self._network, self._bounds, known, Effort(work, math.isinf(ratio), race), budget
        ):
            self._consider(starts)
        return True

    def _consider(self, starts: list[int]) -> None:
        self._starts = min(starts, self._starts or starts, key=self._network.score)

    def _offer(self) -> bool:
        if self._starts is None or not self.is_on_time:
            return True
        if self._best.offer(self.shop.timed(self._starts), self._origins):
            return True
        # PDDL's rule for one instant goes by what conditions mention, even where that cannot matter.
        apart = in_order(self._network, partial(self._network.time, starts=self._starts), staggered=True)
        return apart is not None and self._best.offer(self.shop.timed(apart), self._origins)

    def _is_done(self, ratio: float) -> bool:
        return not self._network.has_choice or self._is_within(ratio)

    def _is_within(self, ratio: float) -> bool:
        if self._starts is None or not self.is_on_time:
            return False
        gaps = GAP * self._network.steps
        return self._network.makespan(self._starts) <= max(self._bounds.makespan, 1) * ratio + gaps
