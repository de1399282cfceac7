"""Moves cargo out of the way, to where there is most room."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import islice

from nsplan.pddl import And, Comparison, Formula, Problem, Step
from nsplan.pddl.model.formulas import objects_in
from nsplan.pddl.model.numeric import evaluate
from nsplan.planners.decompose.borrowing import Borrowing, with_room
from nsplan.planners.decompose.macros import MacroLibrary
from nsplan.planners.decompose.subproblems import Subplan, Subproblems
from nsplan.planners.protocol import attempt
from nsplan.planners.search.stepwise import Stepwise

# Putting a thing away takes a few steps, and is only a help.
_SEARCH = Stepwise(effort=800)
_SCOPES, _PLACES_TRIED, _RENAMINGS = 4, 6, 8
# A place with this much room left is as good as any.
_PLENTY = 8.0


class PuttingAway:
    """`within` gives the subproblem for a scope and goals."""

    def __init__(
        self,
        owner: Subproblems,
        borrowing: Borrowing,
        within: Callable[[dict[str, None], Sequence[Formula]], Problem],
    ) -> None:
        self._owner, self._simulator = owner, owner.simulator
        self._borrowing, self._within = borrowing, within
        self._library = MacroLibrary(owner.problem, owner.simulator.facts)
        self._library.tries = _RENAMINGS
        # What the last search could do. A remembered way that leaves as much room is taken.
        self._room = _PLENTY

    def reach(self, after: Sequence[Formula], wanted: Sequence[Formula], cargo: set[str]) -> Subplan | None:
        """Take steps to what is `wanted`. They are remembered under the goals that they come `after`."""
        mark = len(self._simulator.trail)
        for _, known in self._library.candidates(after):
            if self._owner.take(wanted, known):
                if self._room_left(known, cargo)[0] >= self._room:
                    return Subplan(known, ["reuse"] * len(known))
                self._simulator.roll_back(mark)
        if (steps := self._roomiest(after, list(wanted), cargo)) is None:
            return None
        self._library.remember(after, steps)
        self._owner.take(wanted, steps)
        return Subplan(steps, ["search"] * len(steps))

    def _roomiest(
        self, after: Sequence[Formula], wanted: list[Formula], cargo: set[str]
    ) -> Sequence[Step] | None:
        """Each search must leave alone the tight places that the ones before it chose."""
        mark, best, most = len(self._simulator.trail), None, -math.inf
        for _ in range(_PLACES_TRIED):
            if (steps := self._search(after, wanted)) is None:
                break
            room, tight = self._room_left(steps, cargo)
            self._simulator.roll_back(mark)
            if room > most:
                best, most, self._room = steps, room, room
            spared = [part for part in with_room(self._simulator, tight) if part not in wanted]
            if not spared:
                break
            wanted += spared
        return best

    def _search(self, after: Sequence[Formula], wanted: list[Formula]) -> Sequence[Step] | None:
        for scope in islice(self._owner.scopes.widening(objects_in(And((*after, *wanted)))), _SCOPES):
            plan = attempt(_SEARCH, self._within(scope, wanted), self._owner.budget).plan
            if plan is not None and self._owner.take(wanted, plan):
                return plan
        return None

    def _room_left(self, steps: Sequence[Step], cargo: set[str]) -> tuple[float, list[Formula]]:
        """After the steps: for how many more like them there is room, and the conditions that limit that."""
        rooms = {part: self._room_in(part) for part in self._borrowing.needed(steps, cargo)}
        return min(rooms.values(), default=_PLENTY), [part for part, room in rooms.items() if room < _PLENTY]

    def _room_in(self, condition: Formula) -> float:
        if not self._simulator.holds(condition):
            return 0
        if not isinstance(condition, Comparison) or condition.operator == "=":
            return _PLENTY
        left, right = (
            evaluate(side, self._simulator.values, {}) for side in (condition.left, condition.right)
        )
        return min(_PLENTY, abs((left or 0) - (right or 0)) + ("=" in condition.operator))
