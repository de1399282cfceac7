"""Tries readings out by planning for them, to tell which differences between them matter."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from nsplan.budget import Budget
from nsplan.errors import InputError
from nsplan.pddl import Constraint, Plan, Problem, validate
from nsplan.pddl.model.constraints import using_at_most
from nsplan.pddl.model.formulas import required_atoms
from nsplan.planners.combining.default import default_planner
from nsplan.result import Result, Status
from nsplan.solving import constrained, solve_within

_MAX_OBJECTS_TRIED = 12
_MAX_LIMITS_TRIED = 4
_SECONDS_A_PLAN, _SECONDS_A_LIMIT = 10, 1


class Trials:
    """`rules` are the caller's, which every plan keeps. `solve` gives the plan that will be used."""

    def __init__(
        self,
        budget: Budget,
        rules: Sequence[str | Constraint],
        solve: Callable[[Problem], Result] | None = None,
    ) -> None:
        self._budget, self._rules, self._solve = budget, rules, solve
        # A problem need not be hashable, and there are few.
        self._tried: list[tuple[Problem, Result]] = []
        self._solved: list[tuple[Problem, Result]] = []

    def solve(self, problem: Problem) -> Result:
        """The result that will be used. Each problem is solved once."""
        if self._solve is None:
            return self._result(problem)
        if (result := _found(self._solved, problem)) is None:
            self._solved.append((problem, result := self._solve(constrained(problem, self._rules))))
        return result

    def plan(self, problem: Problem) -> Plan | None:
        return self.solve(problem).plan

    def has_no_plan(self, problem: Problem) -> bool:
        return self._result(problem).status == Status.UNSOLVABLE

    def agree(self, problem: Problem, rival: Problem) -> bool:
        """Whether the problem's plan serves the rival, and does no more than the rival's goal asks."""
        if rival == problem:
            return True
        if not self._serves(self.plan(problem), rival):
            return False
        return rival.goal == problem.goal or self._serves(self._result(rival).plan, problem)

    def avoidable(
        self, problem: Problem, names: Iterable[str] | None = None, waived: Sequence[Constraint] = ()
    ) -> Iterator[tuple[str, Constraint]]:
        """The objects, of these, that some plan uses less than the problem's does; each with a rule for that.

        One that is not proved to be needed counts as one that can be done without. That other plan
        need not keep the rules that are `waived`.
        """
        plan = self.plan(problem) or ()
        used = dict.fromkeys(name for step in plan for name in step.args)
        wanted = {
            name for atom in required_atoms(problem.goal) if atom not in problem.init for name in atom.args
        }
        suspects = (
            name for name in (used if names is None else names) if name in used and name not in wanted
        )
        problem = replace(problem, constraints=tuple(r for r in problem.constraints if r not in waived))
        for number, name in enumerate(suspects):
            ban = using_at_most(0, name)
            if number >= _MAX_OBJECTS_TRIED or self._with(problem, ban).status != Status.UNSOLVABLE:
                yield name, ban
            elif limit := self._least_use(problem, name, plan):
                yield name, limit

    def _least_use(self, problem: Problem, name: str, plan: Plan | tuple[()]) -> Constraint | None:
        """As of the room that the robot starts in, which it can only keep from coming back to."""
        least = None
        for _ in range(_MAX_LIMITS_TRIED):
            limit = using_at_most(sum(name in step.args for step in plan) - 1, name)
            if not limit.limit or (lighter := self._with(problem, limit, _SECONDS_A_LIMIT).plan) is None:
                break
            plan, least = lighter, using_at_most(sum(name in step.args for step in lighter), name)
        return least

    def _serves(self, plan: Plan | None, problem: Problem) -> bool:
        with self._budget.enforced():
            return plan is not None and bool(validate(problem, plan))

    def _with(self, problem: Problem, rule: Constraint, seconds: float = _SECONDS_A_PLAN) -> Result:
        return self._result(replace(problem, constraints=(*problem.constraints, rule)), seconds)

    def _result(self, problem: Problem, seconds: float = _SECONDS_A_PLAN) -> Result:
        if (result := _found(self._tried, problem)) is None:
            try:
                whole = constrained(problem, self._rules)
            except InputError:
                whole = problem  # The rules are at fault, as the caller is told once there is a reading.
            result = solve_within(
                whole, default_planner(race=False), self._budget.share(seconds, record=False)
            )
            self._budget.check()
            self._tried.append((problem, result))
        return result


def _found(results: list[tuple[Problem, Result]], problem: Problem) -> Result | None:
    return next((result for known, result in results if known == problem), None)
