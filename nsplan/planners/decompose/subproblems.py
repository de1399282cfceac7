"""Finds the steps to one subgoal from the present state, keeping the goals already reached."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from nsplan.budget import Budget
from nsplan.errors import InputError, PlannerError
from nsplan.pddl import And, Atom, Formula, Plan, Problem, Step
from nsplan.pddl.model.formulas import objects_in
from nsplan.pddl.model.steps import resolve
from nsplan.pddl.state.simulator import Simulator
from nsplan.planners.costs import has_cost
from nsplan.planners.decompose.macros import MacroLibrary
from nsplan.planners.decompose.scope import Scopes
from nsplan.planners.protocol import Planner, attempt, is_final
from nsplan.result import Result

# More tries than there are scopes.
ALL_SCOPES = 99
_BRIEF_SCOPES = 4
# A wider scope cures "unsolvable", but seldom "too hard".
_MAX_HARD_FAILURES = 2
# A remembered subplan may be longer than need be here, so these uses search all the same.
_RECHECKED_USES = {8**power for power in range(8)}


class Subplan(NamedTuple):
    steps: Sequence[Step]
    origins: Sequence[str]


class Subproblems:
    """Holds the full state. Every subplan is tried there, since a scope can hide what makes it wrong."""

    def __init__(
        self,
        problem: Problem,
        planner: Planner,
        budget: Budget,
        simulator: Simulator | None = None,
        needed: Container[object] = (),
    ) -> None:
        """Start in the problem's initial state, or the simulator's. The `needed` facts stay protected."""
        self.problem, self.planner, self.budget = problem, planner, budget
        self.brief_planner = planner
        self.allows_batches = True
        self.simulator, self._needed = simulator or Simulator(problem), needed
        self.scopes = Scopes(problem, self.simulator.facts)
        self.library = MacroLibrary(problem, self.simulator.facts)
        costs = (cost for action in problem.domain.actions.values() for cost in action.costs)
        self._has_cost_terms = any(isinstance(cost, Atom) for cost in costs)
        self._kept_facts: set[tuple[str, tuple[str, ...]]] = set()
        self._kept_conditions: dict[Formula, list[str]] = {}

    def protect(self, goals: Sequence[Formula]) -> None:
        for goal in goals:
            if isinstance(goal, Atom) and goal.predicate not in self.problem.domain.derived:
                self._kept_facts.add(goal)
            else:
                self._kept_conditions[goal] = objects_in(goal)

    def _is_kept(self, fact: tuple[str, tuple[str, ...]]) -> bool:
        return fact in self._kept_facts or fact in self._needed

    def release(self) -> None:
        self._kept_facts.clear()
        self._kept_conditions.clear()

    def release_broken(self) -> list[Formula]:
        """Stop protecting the goals that going back has made false, and give them."""
        kept: list[Formula] = [*sorted(Atom(*fact) for fact in self._kept_facts), *self._kept_conditions]
        self.release()
        self.protect([goal for goal in kept if self.simulator.holds(goal)])
        return [goal for goal in kept if not self.simulator.holds(goal)]

    def take(self, goals: Sequence[Formula], steps: Sequence[Step]) -> bool:
        """Apply the steps if they reach the goals and keep what is protected; else change nothing."""
        simulator = self.simulator
        mark, tables = len(simulator.trail), simulator.facts.tables
        if (
            all(map(self._apply, steps))
            and (not self._has_cost_terms or all(has_cost(self.problem, step) for step in steps))
            and all(map(simulator.holds, (*goals, *self._kept_conditions)))
            and all(
                became_true or args in tables[predicate] or not self._is_kept((predicate, args))
                for predicate, args, became_true in simulator.trail[mark:]
            )
        ):
            return True
        simulator.roll_back(mark)
        return False

    def reuse(self, goals: Sequence[Formula]) -> Subplan | None:
        """Take a remembered subplan, if one applies."""
        return self._reuse(goals)

    def search(self, goals: Sequence[Formula], tries: int = ALL_SCOPES) -> Subplan | None:
        """Take a subplan that the planner finds in one of the first scopes."""
        return self._search(goals, tries)

    def search_briefly(self, goals: Sequence[Formula]) -> Subplan | None:
        """For a subplan that is only a saving, and not worth a wide scope or a long search."""
        thorough, self.planner = self.planner, self.brief_planner
        try:
            return self.search(goals, _BRIEF_SCOPES)
        finally:
            self.planner = thorough

    def starting_points(self) -> Iterable[str]:
        """The objects at which the next subplan had best start, if not where the last one ended."""
        return ()

    def distances(self) -> Mapping[Formula, float]:
        """Of like goals, the nearer had best come first."""
        return {}

    def stages(self, goals: Sequence[Formula]) -> Sequence[Sequence[Formula]]:
        """What had best be reached before the rest of these goals, one group after another."""
        return ()

    def _apply(self, step: Step) -> bool:
        return self.simulator.apply(step)

    def _is_hopeless(self, goals: Sequence[Formula], rejected: Sequence[Step]) -> bool:
        """Whether a wider scope would not mend this plan, which failed in the full state."""
        return False

    def _solve(self, subproblem: Problem) -> Result:
        return attempt(self.planner, subproblem, self.budget)

    def _reuse(self, goals: Sequence[Formula]) -> Subplan | None:
        mark = len(self.simulator.trail)
        for macro, steps in self.library.candidates(goals):
            if self.take(goals, steps):
                macro.uses += 1
                if macro.uses in _RECHECKED_USES and len(steps) > len(goals) + 1:
                    self.simulator.roll_back(mark)
                    if fresh := self._search(goals, tries=1, shorter_than=len(steps)):
                        return fresh
                    self.take(goals, steps)
                return Subplan(steps, ["reuse"] * len(steps))
        return None

    def _search(self, goals: Sequence[Formula], tries: int, shorter_than: int = 0) -> Subplan | None:
        mark, hard_failures = len(self.simulator.trail), 0
        for scope in islice(self.scopes.widening(objects_in(And(tuple(goals))), len(goals)), tries):
            result = self._ask(scope, goals)
            if result.plan is not None and 0 < shorter_than <= len(result.plan):
                return None
            if result.plan is not None and self.take(goals, result.plan):
                self.simulator.roll_back(mark)
                self.library.remember(goals, result.plan)
                self.take(goals, result.plan)
                return Subplan(result.plan, result.origins)
            if result.plan is not None and self._is_hopeless(goals, result.plan):
                break
            if not is_final(result):
                hard_failures += 1
            if hard_failures == _MAX_HARD_FAILURES:
                break
        return None

    def search_unscoped(self, goals: Sequence[Formula]) -> Subplan | None:
        """Take a subplan that the planner finds with every object in sight."""
        result = self._ask(dict.fromkeys(self.problem.objects), goals)
        if result.plan is not None and self.take(goals, result.plan):
            return Subplan(result.plan, result.origins)
        return None

    def _ask(self, scope: dict[str, None], goals: Sequence[Formula]) -> Result:
        result = self._solve(self._within(scope, goals))
        self.budget.check()
        if result.plan is None:
            return result
        try:
            return replace(result, plan=Plan(resolve(self.problem, step) for step in result.plan))
        except InputError as error:
            raise PlannerError(f"{type(self.planner).__name__} returned an invalid step: {error}") from error

    def _within(self, scope: dict[str, None], goals: Sequence[Formula]) -> Problem:
        problem, inside = self.problem, scope.__contains__
        facts = self.scopes.facts_within(scope)
        kept: list[Formula] = [*sorted(fact for fact in facts if self._is_kept(fact))]
        kept += [goal for goal, named in self._kept_conditions.items() if all(map(inside, named))]
        return Problem(
            problem.name,
            problem.domain,
            {name: problem.objects[name] for name in scope},
            frozenset(facts),
            And(tuple(dict.fromkeys([*goals, *kept]))),
            self.scopes.values_within(scope, self.simulator.values),
            problem.minimize_cost,
        )
