"""nsplan's own planner for numbers: several searches of one ground task, which take turns."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from nsplan.analysis.structure.reachability import TooLarge
from nsplan.budget import Budget
from nsplan.pddl import Feature, Plan, Problem, validate
from nsplan.planners.numeric.distance import Limits
from nsplan.planners.numeric.greedy import AdvisedSearch, HoardingSearch, NearestSearch
from nsplan.planners.numeric.grounding import ground
from nsplan.planners.numeric.space import Space
from nsplan.planners.numeric.stages import StagedSearch
from nsplan.planners.numeric.task import Move
from nsplan.result import Result, Status, solved_by

_MOST_ACTIONS = 20_000
_TURN = 10_000
_NO_PLAN = "no reachable state satisfies the goal"
# The solver takes half a second to load, so it joins when the others have worked for about as long.
_SOLVER_WAIT = 150_000


class _Search(Protocol):
    moves: list[Move] | None

    @property
    def is_over(self) -> bool: ...

    @property
    def proves_no_plan(self) -> bool: ...

    def run(self, effort: float, budget: Budget) -> None: ...


@dataclass
class _Entry:
    """The search that has `spent` least goes next. What it spends counts for less, the larger its `share`."""

    start: Callable[[], _Search]
    share: float
    spent: float = 0
    search: _Search | None = None


class NumericSearch:
    """For one problem: a later call goes on where the last one stopped.

    It gives up when its `effort` in all is spent. A million take about a second, and plans are repeatable.
    """

    features = frozenset({Feature.NUMBERS})

    def __init__(self, effort: float) -> None:
        self.effort = effort
        self._space: Space | None = None
        self._entries: list[_Entry] | None = None

    def solve(self, problem: Problem, budget: Budget) -> Result:
        if self._entries is None:
            try:
                task = ground(problem, _MOST_ACTIONS, budget)
            except TooLarge:
                self._entries = []
            else:
                if task is None:
                    return Result(Status.UNSOLVABLE, message=_NO_PLAN)
                self._space = Space(task)
                self._entries = _entries(self._space)
        while (space := self._space) and self._entries and space.effort < self.effort:
            entry, before = min(self._entries, key=lambda entry: entry.spent), space.effort
            search = entry.search = entry.search or entry.start()
            search.run(_TURN, budget)
            entry.spent += (space.effort - before) / entry.share
            if search.proves_no_plan:
                return Result(Status.UNSOLVABLE, message=_NO_PLAN)
            if search.is_over:
                self._entries.remove(entry)
            # A leap rounds otherwise than its steps do.
            if search.moves is not None and validate(problem, plan := Plan(m.step for m in search.moves)):
                return solved_by("search", plan)
        return Result(Status.GAVE_UP, message="the search with numbers found no plan")


def _entries(space: Space) -> list[_Entry]:
    limits = Limits(space.task)
    entries = [
        _Entry(partial(AdvisedSearch, space, limits), 1),
        _Entry(partial(NearestSearch, space, limits), 1.5),
        _Entry(partial(StagedSearch, space, limits, HoardingSearch), 0.5),
        _Entry(partial(_repeating, space), 1.25, _SOLVER_WAIT),
    ]
    if (space.task.goal[0] & ~space.start[0]).bit_count() > 1:
        kinds = (AdvisedSearch, NearestSearch)
        entries += [_Entry(partial(StagedSearch, space, limits, kind), 0.7) for kind in kinds]
    return entries


def _repeating(space: Space) -> _Search:
    from nsplan.planners.numeric.repeating import RepeatingSearch

    return RepeatingSearch(space)
