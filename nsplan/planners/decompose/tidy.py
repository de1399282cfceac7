"""Subproblems that give back what they borrow, so that a schedule can overlap one job with the next."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import islice

from nsplan.budget import Budget
from nsplan.pddl import And, Atom, Formula, Problem, Step
from nsplan.pddl.model.formulas import objects_in
from nsplan.planners.decompose.agenda import units
from nsplan.planners.decompose.borrowing import Borrowing, with_room
from nsplan.planners.decompose.macros import MacroLibrary
from nsplan.planners.decompose.numbers import Goals, NumericSubproblems
from nsplan.planners.decompose.subproblems import ALL_SCOPES, Subplan
from nsplan.planners.protocol import Planner, attempt
from nsplan.planners.search.stepwise import Stepwise

# Putting a thing away takes a few steps, and is only a help.
_PUTTING_AWAY = Stepwise(effort=2000)
_SCOPES = 4
_MAX_FAILURES = 2


class TidySubproblems(NumericSubproblems):
    """While more cargo waits, a finished piece is moved out of its way, to where it blocks nothing."""

    def __init__(self, problem: Problem, planner: Planner, exact: Planner | None, budget: Budget) -> None:
        super().__init__(problem, planner, exact, budget)
        self._borrowing = Borrowing(problem, self.scopes.kinds)
        self._ways_out = MacroLibrary(self.problem, self.simulator.facts)
        # Facts that need only have held for a moment.
        self._passing: set[Formula] = set()
        self._handled: set[str] = set()
        self._rejected: Sequence[Step] = ()
        self._untidy: Counter[tuple[str, ...]] = Counter()
        goals = [goal for goal in units(problem, problem.goal) if isinstance(goal, Atom) and goal.args]
        self._mentions = Counter(name for goal in goals for name in goal.args)
        self._goals_of: defaultdict[str, list[Atom]] = defaultdict(list)
        for goal in goals:
            self._goals_of[self._subject(goal)].append(goal)

    def reuse(self, goals: Goals) -> Subplan | None:
        mark = len(self.simulator.trail)
        return self._tidied(goals, super().reuse(goals), mark)

    def search(self, goals: Goals, tries: int = ALL_SCOPES) -> Subplan | None:
        mark = len(self.simulator.trail)
        return self._tidied(goals, super().search(goals, tries), mark)

    def take(self, goals: Goals, steps: Sequence[Step]) -> bool:
        if not (is_taken := super().take(goals, steps)) and self._ended_short:
            self._rejected = self._rejected or steps
        return is_taken

    def _supplied(self, goals: Goals, find: Callable[[Goals], Subplan | None]) -> Subplan | None:
        """Where other cargo has taken all the room that a subplan needs, that is first put away."""
        mark, self._handled, self._rejected = len(self.simulator.trail), self._cargo(goals), ()
        if found := super()._supplied(goals, find):
            return found
        wanted = with_room(self.simulator, list(self._borrowing.needed(self._rejected, self._handled)))
        if not all(map(self.simulator.holds, wanted)) and (cleared := self._put_away((), wanted)):
            if found := super()._supplied(goals, find):
                return _joined(cleared, found)
            self.simulator.roll_back(mark)
        return None

    def _refill_facts(self, terms: list[Atom]) -> list[Atom]:
        """Room is not refilled as a battery is: it comes back when the cargo leaves."""
        return super()._refill_facts([t for t in terms if not self._borrowing.is_lent(t, self._handled)])

    def _subject(self, goal: Atom) -> str:
        return min(goal.args, key=lambda name: self._mentions[name] or math.inf)

    def _cargo(self, goals: Goals) -> set[str]:
        facts = (goal for goal in goals if isinstance(goal, Atom) and goal.args and goal.predicate != "=")
        return set(map(self._subject, facts))

    def _tidied(self, goals: Goals, found: Subplan | None, mark: int) -> Subplan | None:
        sort, cargo = tuple(goal.predicate for goal in goals if isinstance(goal, Atom)), self._cargo(goals)
        if not found or self._untidy[sort] >= _MAX_FAILURES:
            return found
        if not self._held(found.steps, cargo, mark) or not self._is_more_waiting(cargo):
            return found
        key, goals = goals, [goal for goal in goals if goal not in self._passing]
        # The cargo's other goals come first: they may well take it away.
        own = [goal for name in sorted(cargo) for goal in self._goals_of[name]]
        if not all(map(self.simulator.holds, own)):
            whole = [*dict.fromkeys([*goals, *own])]
            if more := super().reuse(whole) or super().search(whole, _SCOPES):
                found, key, goals = _joined(found, more), whole, whole
        if not (wanted := self._held(found.steps, cargo, mark)):
            return found
        way_out = self._put_away(key, [*goals, *wanted])
        self._untidy[sort] = 0 if way_out else self._untidy[sort] + 1
        return _joined(found, way_out) if way_out else found

    def _held(self, steps: Sequence[Step], cargo: set[str], mark: int) -> list[Formula]:
        """What the steps taken since the mark should leave as they found it, unless they have."""
        if not any(self._borrowing.needed(steps, cargo)):
            return []
        self.simulator.roll_back(mark)
        wanted = self._borrowing.to_restore(self.simulator, steps, cargo)
        return [] if all(map(self.simulator.holds, wanted)) else wanted

    def _is_more_waiting(self, cargo: set[str]) -> bool:
        kinds = {self.problem.objects[name] for name in cargo}
        others = (n for n in reversed(self._goals_of) if n not in cargo and self.problem.objects[n] in kinds)
        return not all(self.simulator.holds(goal) for name in others for goal in self._goals_of[name])

    def _put_away(self, goals: Goals, whole: list[Formula]) -> Subplan | None:
        """Reach `whole`. The way there is remembered under the goals that it follows."""
        mark, named = len(self.simulator.trail), objects_in(And((*goals, *whole)))
        for _, steps in self._ways_out.candidates(goals):
            if self.take(whole, steps):
                return Subplan(steps, ["reuse"] * len(steps))
        for scope in islice(self.scopes.widening(named), _SCOPES):
            result = attempt(_PUTTING_AWAY, self._within(scope, whole), self.budget)
            if result.plan is not None and self.take(whole, result.plan):
                self.simulator.roll_back(mark)
                self._ways_out.remember(goals, result.plan)
                self.take(whole, result.plan)
                return Subplan(result.plan, ["search"] * len(result.plan))
        return None


def _joined(first: Subplan, second: Subplan) -> Subplan:
    return Subplan([*first.steps, *second.steps], [*first.origins, *second.origins])
