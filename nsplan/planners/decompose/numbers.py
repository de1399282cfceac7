"""Subproblems with numbers: plan as if there were none, replay, and refill what runs short.

A resource is a function that one action needs and decreases and another refills, such as a battery.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from nsplan.budget import Budget
from nsplan.pddl import Atom, Formula, Problem, Step
from nsplan.pddl.model.features import Feature
from nsplan.pddl.model.formulas import comparisons, conjuncts, terms_in
from nsplan.pddl.model.steps import binding_of
from nsplan.pddl.state.simulator import NUMBER
from nsplan.planners.decompose.subproblems import ALL_SCOPES, Subplan, Subproblems
from nsplan.planners.protocol import Planner, attempt
from nsplan.result import Result
from nsplan.rewriting.numbers import with_refill_facts, without_numbers

# Renamings that the facts allow may differ in their numbers, as a near and a far charger do.
_RENAMINGS = 8
_REFILL_SCOPES = 5

Goals = Sequence[Formula]


class NumericSubproblems(Subproblems):
    """`planner` sees no numbers. `exact` does, and is asked only when the replay rejects the former's plans.

    Where it can, a subplan leaves enough of each resource that it uses to go and refill it.
    """

    def __init__(self, problem: Problem, planner: Planner, exact: Planner | None, budget: Budget) -> None:
        self._has_numbers = Feature.NUMBERS in problem.features
        rewrite, self._refilled = with_refill_facts(problem)
        problem = rewrite.problem
        super().__init__(problem, planner, budget)
        self._exact, self._is_exact = exact, False
        self._numeric_conditions = {
            name: [(part, terms_in(part)) for part in conjuncts(action.precondition) if terms_in(part)]
            for name, action in problem.domain.actions.items()
        }
        # The terms in the comparisons that the latest replays failed.
        self._short: dict[Atom, None] = {}
        self._ended_short = False
        if self._has_numbers:
            self.library.tries = _RENAMINGS

    def reuse(self, goals: Goals) -> Subplan | None:
        return self._supplied(goals, self._reuse) if self._has_numbers else self._reuse(goals)

    def search(self, goals: Goals, tries: int = ALL_SCOPES) -> Subplan | None:
        if not self._has_numbers:
            return self._search(goals, tries)
        without_numbers = partial(self._reuse_or_search, tries=tries)
        is_numeric = any(any(comparisons(goal)) for goal in goals)
        if not is_numeric and (found := self._supplied(goals, without_numbers)):
            return found
        mark = len(self.simulator.trail)
        exactly = partial(self._exactly, partial(self._search, tries=tries))
        found = exactly(goals) or (None if self._exact else without_numbers(goals))
        if found and (stranded := self._stranded(mark)):
            self.simulator.roll_back(mark)
            if safe := exactly([*goals, *stranded]):
                return safe
            self.take(goals, found.steps)
        return found

    def search_unscoped(self, goals: Goals) -> Subplan | None:
        return super().search_unscoped(goals) or self._exactly(super().search_unscoped, goals)

    def _supplied(self, goals: Goals, find: Callable[[Goals], Subplan | None]) -> Subplan | None:
        """What `find` gives, after a refill if it would otherwise run short on the way or afterwards."""
        mark = len(self.simulator.trail)
        self._short.clear()
        direct = find(goals)
        wanted = self._stranded(mark) if direct else self._refill_facts(list(self._short))
        if not wanted:
            return direct
        self.simulator.roll_back(mark)
        if refill := self._refill(wanted):
            if (rest := find(goals)) and not self._stranded(mark):
                return Subplan([*refill.steps, *rest.steps], [*refill.origins, *rest.origins])
            self.simulator.roll_back(mark)
        elif direct and self.take(goals, direct.steps):
            return direct  # No refill was in reach before it either.
        return None

    def _stranded(self, mark: int) -> list[Atom]:
        """The refill facts of the resources used since the mark that cannot be refilled from here."""
        trail = self.simulator.trail
        now, stranded = len(trail), []
        changed = [Atom(row[0], row[1:]) for predicate, row, _ in trail[mark:] if predicate == NUMBER]
        for fact in self._refill_facts(changed):
            if not self._refill([fact]):
                stranded.append(fact)
            self.simulator.roll_back(now)
        return stranded

    def _refill_facts(self, terms: list[Atom]) -> list[Atom]:
        names = self._refilled
        facts = dict.fromkeys(Atom(names[function], args) for function, args in terms if function in names)
        return [fact for fact in facts if fact not in self.simulator.facts]

    def _refill(self, facts: Sequence[Atom]) -> Subplan | None:
        return self._reuse_or_search(facts, _REFILL_SCOPES)

    def _reuse_or_search(self, goals: Goals, tries: int) -> Subplan | None:
        return self._reuse(goals) or self._search(goals, tries) or self._reuse(goals)

    def _exactly(self, find: Callable[[Goals], Subplan | None], goals: Goals) -> Subplan | None:
        if self._exact is None or not self._has_numbers:
            return None
        self._is_exact = True
        try:
            return find(goals)
        finally:
            self._is_exact = False

    def _apply(self, step: Step) -> bool:
        self._ended_short = False
        if self.simulator.apply(step):
            return True
        binding = binding_of(self.problem, step)
        for condition, terms in self._numeric_conditions[step.name]:
            if not self.simulator.holds(condition, binding):
                self._short.update(dict.fromkeys(term.bind(binding) for term in terms))
                self._ended_short = True
        return False

    def _is_hopeless(self, goals: Goals, rejected: Sequence[Step]) -> bool:
        """More objects do not mend numbers that the planner cannot see. Other objects in its plan may."""
        if self._is_exact or not self._ended_short:
            return False
        self.library.remember(goals, rejected)
        return True

    def _solve(self, subproblem: Problem) -> Result:
        if self._is_exact and self._exact:
            return attempt(self._exact, subproblem, self.budget)
        if self._has_numbers:
            # The caller replays the plan, in the whole state, and learns from where it falls short.
            subproblem = without_numbers(subproblem).problem
        return super()._solve(subproblem)
