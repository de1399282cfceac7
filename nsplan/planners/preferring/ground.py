"""Searches a ground task in which violations are priced. Effort is counted, so the outcome is repeatable."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from nsplan.analysis.structure.reachability import TooLarge
from nsplan.budget import Budget
from nsplan.pddl import Feature, Plan, Problem
from nsplan.pddl.model.steps import resolve
from nsplan.planners.numeric.best import BestSearch
from nsplan.planners.numeric.grounding import ground
from nsplan.planners.numeric.space import Space
from nsplan.planners.preferring.aiming import Aiming
from nsplan.planners.preferring.estimates import Estimates
from nsplan.result import Result, solved_by
from nsplan.rewriting.pricing import Priced, priced
from nsplan.rewriting.rules import without_rules

_MOST_ACTIONS = 12_000
# The two searches take turns of this effort. A million is about a second.
_TURN = 50_000
_TOLERANCE = 1e-9


class GroundSearch:
    """An exhaustive search, which proves small tasks and shortens plans, in turns with a local one."""

    def __init__(self, rewrite: Priced, space: Space) -> None:
        self._rewrite, self._space = rewrite, space
        self._moves = {move.step: move for move in space.task.moves}
        self._last = next(move for move in space.task.moves if move.step.name == rewrite.last_action)
        estimates = Estimates(space, self._last)
        self._least = estimates.least_score() + _TOLERANCE
        self._best, self._aiming = BestSearch(space), Aiming(space, estimates, self._last)

    @property
    def is_optimal(self) -> bool:
        return self._best.is_complete or self._aiming.score <= self._least

    @property
    def has_tried_each(self) -> bool:
        """Whether each soft goal has had a fair try. Its estimates are blind to how far off a number is."""
        return self._aiming.has_tried_each and (self._aiming.has_seen_each or not self._space.task.tests)

    def run(self, known: Plan, effort: float, patience: float) -> Iterator[None]:
        """It pauses after each gain. It ends with a proof, or once `patience` effort has brought nothing."""
        space, best, aiming = self._space, self._best, self._aiming
        end = space.effort + effort
        # Left to itself at first, it finds the shortest of a tiny task's best plans.
        best.run(_TURN / 2)
        steps = (resolve(self._rewrite.original, step) for step in known)
        best.offer([*(self._moves[step] for step in steps if step in self._moves), self._last])
        best.prune(_TURN)
        aiming.take((best.moves or [])[:-1])
        gained = space.effort
        while not self.is_optimal and space.effort < min(end, gained + patience):
            before, moves = aiming.score, best.moves
            try:
                aiming.run(_TURN if aiming.has_tried_each else 4 * _TURN, self._least)
            finally:
                best.offer([*aiming.moves, self._last])
            if aiming.score < before:
                best.prune(_TURN if aiming.has_tried_each or self.is_optimal else _TURN / 2)
            best.run(_TURN / 2)
            if best.moves and best.moves is not moves:  # Else the local search drifts on, among equal plans.
                aiming.take(best.moves[:-1])
            if aiming.score < before:
                gained = space.effort
                yield

    def result(self) -> Result | None:
        if self._best.moves is None:
            return None
        found = self._rewrite.back(solved_by("preferences", Plan(move.step for move in self._best.moves)))
        return replace(found, is_optimal=self.is_optimal)


def ground_search(problem: Problem, budget: Budget) -> GroundSearch | None:
    """None if the problem has time, a soft limit on steps, or too many ground actions."""
    soft_rules = (rule for preference in problem.preferences for rule in preference.rules)
    if Feature.TIME in problem.features or any(rule.meaning.counts_steps for rule in soft_rules):
        return None
    rewrite = priced(without_rules(problem).problem)
    with suppress(TooLarge):
        task = ground(rewrite.problem, _MOST_ACTIONS, budget)
        if task and any(move.step.name == rewrite.last_action for move in task.moves):
            return GroundSearch(rewrite, Space(task))
    return None
