"""Subproblems that give back what they borrow, so that a schedule can overlap one job with the next."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from nsplan.budget import Budget
from nsplan.pddl import Atom, Formula, Problem, Step
from nsplan.planners.decompose.agenda import units
from nsplan.planners.decompose.borrowing import Borrowing, with_room
from nsplan.planners.decompose.numbers import Goals, NumericSubproblems
from nsplan.planners.decompose.putting_away import PuttingAway
from nsplan.planners.decompose.subproblems import ALL_SCOPES, Subplan
from nsplan.planners.protocol import Planner

_SCOPES = 4
_MAX_FAILURES = 2


class TidySubproblems(NumericSubproblems):
    """While more cargo waits, a finished piece is moved out of its way, to where it blocks nothing."""

    def __init__(self, problem: Problem, planner: Planner, exact: Planner | None, budget: Budget) -> None:
        super().__init__(problem, planner, exact, budget)
        goals = [goal for goal in units(problem, problem.goal) if isinstance(goal, Atom) and goal.args]
        self._borrowing = Borrowing(problem, self.scopes.kinds, goals)
        self._putting_away = PuttingAway(self, self._borrowing, self._within)
        # Facts that need only have held for a moment.
        self._passing: set[Formula] = set()
        self._handled: set[str] = set()
        self._rejected: Sequence[Step] = ()
        self._untidy: Counter[tuple[str, ...]] = Counter()
        self._mentions = Counter(name for goal in goals for name in goal.args)
        self._goals_of: defaultdict[str, list[Atom]] = defaultdict(list)
        for goal in goals:
            self._goals_of[self._subject(goal)].append(goal)

    def reuse(self, goals: Goals) -> Subplan | None:
        mark = len(self.simulator.trail)
        return self._tidied(goals, super().reuse(goals), mark)

    def search(self, goals: Goals, tries: int = ALL_SCOPES) -> Subplan | None:
        mark = len(self.simulator.trail)
        found = super().search(goals, tries)
        return self._tidied(goals, found and self._straightened(goals, found, mark), mark)

    def _straightened(self, goals: Goals, found: Subplan, mark: int) -> Subplan:
        """A search among other cargo makes detours. With that put away first, there may be a straight way."""
        cargo = self._cargo(goals)
        own = [step for step in found.steps if not self._borrowing.is_for_others(step, cargo)]
        if len(own) == len(found.steps):
            return found
        self.simulator.roll_back(mark)
        if cleared := self._cleared(own, cargo):
            rest = super().search(goals, _SCOPES)
            if rest and len(cleared.steps) + len(rest.steps) <= len(found.steps):
                return _joined(cleared, rest)
            self.simulator.roll_back(mark)
        self.take(goals, found.steps)
        return found

    def _cleared(self, steps: Sequence[Step], cargo: set[str]) -> Subplan | None:
        """Put away whatever other cargo has taken the room that these steps need."""
        wanted = with_room(self.simulator, list(self._borrowing.needed(steps, cargo)))
        return None if all(map(self.simulator.holds, wanted)) else self._putting_away.reach((), wanted, cargo)

    def take(self, goals: Goals, steps: Sequence[Step]) -> bool:
        if not (is_taken := super().take(goals, steps)) and self._ended_short:
            self._rejected = self._rejected or steps
        return is_taken

    def _supplied(self, goals: Goals, find: Callable[[Goals], Subplan | None]) -> Subplan | None:
        """Where other cargo has taken all the room that a subplan needs, that is first put away."""
        mark, self._handled, self._rejected = len(self.simulator.trail), self._cargo(goals), ()
        if found := super()._supplied(goals, find):
            return found
        if cleared := self._cleared(self._rejected, self._handled):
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
        way_out = self._putting_away.reach(key, [*goals, *wanted], cargo)
        self._untidy[sort] = 0 if way_out else self._untidy[sort] + 1
        # Cargo that waits for the same room gains nothing by being planned together.
        self.allows_batches = self.allows_batches and not way_out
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


def _joined(first: Subplan, second: Subplan) -> Subplan:
    return Subplan([*first.steps, *second.steps], [*first.origins, *second.origins])
