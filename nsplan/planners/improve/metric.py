"""Better plans by the metric, with numbers or time. Effort is counted, so the outcome is repeatable."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from nsplan.analysis.structure.reachability import TooLarge
from nsplan.budget import Budget, OutOfTime
from nsplan.pddl import Feature, Plan, Problem, validate
from nsplan.pddl.logic.action_regression import CannotRegressError
from nsplan.pddl.model.steps import resolve
from nsplan.planners.combining.route import estimate_size
from nsplan.planners.improve.results import best_of
from nsplan.planners.numeric.best import BestSearch
from nsplan.planners.numeric.grounding import ground
from nsplan.planners.numeric.space import Space
from nsplan.planners.numeric.task import Move
from nsplan.result import Result, solved_by
from nsplan.rewriting.rewrite import Rewrite, unchanged

# The estimate of a task's size may be this many times too high.
_OVERESTIMATE = 4
# Without a limit on effort, the search and the solver take ever longer turns. The solver is slow to load.
_FIRST_ROUND, _WORK_PER_EFFORT, _SOLVER_SECONDS = 150_000, 1e-6, 1
# A higher limit on steps gets no counter. A plan that breaks it is dropped when it is replayed.
_MOST_COUNTED = 100


class Optimizer:
    """For one problem, with at most `most_actions` ground actions. Each call goes on with the same search.

    With time, it takes steps in turn and schedules them afterwards, and so proves nothing.
    """

    def __init__(self, problem: Problem, most_actions: int) -> None:
        self._problem, self._most_actions = problem, most_actions
        self._is_timed = Feature.TIME in problem.features
        self._search: BestSearch | None = None
        self._moves: dict[object, Move] = {}
        self._size = estimate_size(problem)

    @property
    def is_endless(self) -> bool:
        """Whether a loop of steps was found that gains for ever."""
        return bool(self._search and self._search.is_endless)

    def is_within(self, actions: int) -> bool:
        return self._size <= actions

    def better(self, result: Result, effort: float, budget: Budget, origin: str = "improve") -> Result:
        """The result, which need not have a plan, with the best that this effort gives."""
        with suppress(OutOfTime, MemoryError), budget.enforced():
            self._work(result.plan, effort, budget)
        if self._search is None or self._search.moves is None:
            return result
        plan: Plan | None = Plan(move.step for move in self._search.moves)
        if plan is not None and self._is_timed:
            plan = self._scheduled(plan, budget)
        if plan is not None and plan != result.plan:
            result = best_of(self._problem, result, [(origin, plan)], budget)
        if self._search.is_complete and not self._is_timed and plan is not None:
            with suppress(OutOfTime):
                return replace(result, is_optimal=self._is_as_good(result, plan))
        return result

    def _is_as_good(self, result: Result, best: Plan) -> bool:
        """The search's best plan may be invalid: it does not count steps for rules that limit them."""
        if result.plan is None:
            return False
        cost = validate(self._problem, result.plan).cost
        return cost is not None and (result.plan == best or cost == validate(self._problem, best).cost)

    def _work(self, known: Plan | None, effort: float, budget: Budget) -> None:
        if not (search := self._search or self._started(budget)):
            return
        if known is not None:
            steps = (resolve(self._problem, step) for step in known)
            search.offer([self._moves[step] for step in steps if step in self._moves])
        if effort < math.inf:
            search.prune(effort)
            search.run(effort)
            return
        effort = _FIRST_ROUND
        while not search.is_exhausted:
            search.prune(effort)
            search.run(effort)
            if not search.is_exhausted and budget.remaining > _SOLVER_SECONDS:
                search.recount(effort * _WORK_PER_EFFORT, budget)
            effort *= 2

    def _started(self, budget: Budget) -> BestSearch | None:
        if not self.is_within(self._most_actions * _OVERESTIMATE):
            return None
        try:
            task = ground(self._plain.problem, self._most_actions, budget)
        except (TooLarge, CannotRegressError):
            self._most_actions = -1
            return None
        if task:
            self._search, self._moves = BestSearch(Space(task)), {move.step: move for move in task.moves}
        return self._search

    @cached_property
    def _plain(self) -> Rewrite:
        """With neither time nor rules."""
        problem, rewrite = self._problem, unchanged(self._problem)
        if self._is_timed:
            from nsplan.rewriting.time import in_single_steps
            from nsplan.rewriting.untimed import untimed

            rewrite = in_single_steps(replace(untimed(problem), metric=problem.metric))
        if not rewrite.problem.constraints:
            return rewrite
        from nsplan.rewriting.rules import without_rules
        from nsplan.rewriting.step_limits import without_step_limits

        counted = rewrite.then(lambda limited: without_step_limits(limited, _MOST_COUNTED))
        return counted.then(without_rules)

    def _scheduled(self, plan: Plan, budget: Budget) -> Plan | None:
        from nsplan.planners.scheduling.rescheduling import rescheduled

        with suppress(OutOfTime):
            in_turn = self._plain.back(solved_by("improve", plan))
            return rescheduled(self._problem, in_turn, budget, quick=True).plan
        return None
