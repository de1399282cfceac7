"""Solves stretches of a plan again, each with only the objects near it, and keeps what is cheaper."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from nsplan.analysis.structure.reachability import TooLarge
from nsplan.budget import Budget
from nsplan.pddl import And, Atom, Problem, Step
from nsplan.pddl.state.simulator import Simulator
from nsplan.planners.costs import objective
from nsplan.planners.decompose.scope import Scopes
from nsplan.planners.improve.detours import without_detours
from nsplan.planners.improve.regressed_goal import RegressedGoal
from nsplan.planners.search.cheapest import cheapest, just_below
from nsplan.planners.search.grounding import ground
from nsplan.planners.search.space import GroundStateSpace
from nsplan.result import Status

# The work of grounding, in edges of search: a fixed part, and a part for each operator.
_EDGES_PER_GROUNDING = 3000
_EDGES_PER_OPERATOR = 40


class SearchLimits(NamedTuple):
    """For one search: its ground actions, its edges, and whether it may set things down on the way."""

    actions: int
    edges: float
    detours: bool = False


class Improver:
    """Holds the best plan so far for a classical problem. `effort` is the work left, in edges of search."""

    def __init__(self, problem: Problem, steps: Sequence[Step], effort: float, budget: Budget) -> None:
        self.problem, self.steps, self.effort, self.budget = problem, list(steps), effort, budget
        self.is_optimal = False

    def solve_whole(self, limits: SearchLimits) -> bool:
        """Search the whole problem for a cheaper plan, and say whether the search came to an end."""
        found = self._cheaper(self.problem, self.steps, limits)
        if not isinstance(found, Status):
            self.steps = found
        has_ended = found != Status.GAVE_UP
        if has_ended and limits.detours:
            self.is_optimal = True
        return has_ended

    def sweep(self, width: int, widenings: int, limits: SearchLimits) -> None:
        """Try windows of `width` steps that overlap by half, from the plan's end to its start."""
        simulator, needs = Simulator(self.problem), RegressedGoal(self.problem)
        scopes = Scopes(self.problem, simulator.facts)
        # The length of the simulator's trail before each step, and after the last.
        marks = [0]

        def advance(start: int, steps: Sequence[Step]) -> bool:
            simulator.roll_back(marks[start])
            del marks[start + 1 :]
            for step in steps:
                if not simulator.apply(step):
                    return False
                marks.append(len(simulator.trail))
            return True

        advance(0, self.steps)
        end = len(self.steps)
        while end > 0 and self.effort > 0:
            self.budget.check()
            start = max(0, end - width)
            window = self.steps[start:end]
            advance(start, ())
            scope = self._scope(scopes, window, widenings)
            before = scopes.facts_within(scope)
            advance(start, window)
            goal = And(tuple(needs.goals(scope, before, scopes.facts_within(scope))))
            found = self._cheaper(self._within(scopes, scope, frozenset(before), goal), window, limits)
            if not isinstance(found, Status):
                # A scope can hide what makes a plan wrong, and opaque facts may matter to any later step.
                rest = self.steps[end:] if needs.opaque else []
                if advance(start, found + rest) and (not needs.opaque or simulator.holds(self.problem.goal)):
                    self.steps[start:end] = window = found
                advance(start, window)
            if not start:
                return
            middle = len(window) // 2
            needs.regress(window[middle:])
            end = start + middle

    def _scope(self, scopes: Scopes, window: Sequence[Step], widenings: int) -> dict[str, None]:
        domain = self.problem.domain
        named = [*(name for step in window for name in step.args), *domain.constants, *domain.undeclared]
        scope = dict.fromkeys(named)
        for wider in islice(scopes.widening(named), widenings):
            scope = wider
        return scope

    def _within(self, scopes: Scopes, scope: dict[str, None], init: frozenset[Atom], goal: And) -> Problem:
        problem = self.problem
        objects = {name: problem.objects[name] for name in scope}
        values = scopes.values_within(scope, problem.values)
        return Problem(problem.name, problem.domain, objects, init, goal, values, problem.minimize_cost)

    def _cheaper(self, problem: Problem, known: Sequence[Step], limits: SearchLimits) -> list[Step] | Status:
        task = None
        with suppress(TooLarge):
            task = ground(problem, limits.actions, self.budget)
        operators = limits.actions if task is None else len(task.operators)
        self.effort -= _EDGES_PER_GROUNDING + _EDGES_PER_OPERATOR * operators
        if task is None:
            return Status.GAVE_UP
        if not limits.detours:
            task = without_detours(task, set(known))
        costs = [objective(problem, [operator.step]) for operator in task.operators]
        below = just_below(objective(problem, known))
        if not below:
            return Status.UNSOLVABLE
        path, used = cheapest(
            GroundStateSpace(task), costs, min(limits.edges, self.effort), self.budget, below
        )
        self.effort -= used
        return path if isinstance(path, Status) else [task.operators[index].step for index in path]
