"""Successors that are many steps away: a step is repeated, and a step that is the only one is just taken."""

from __future__ import annotations

import math
from collections.abc import Iterator

from nsplan.planners.numeric.quantities import Test
from nsplan.planners.numeric.space import Space, can_make
from nsplan.planners.numeric.task import Move, State

# Moves, each with how many times it is made.
Run = tuple[tuple[Move, int], ...]

_MOST_REPEATS = 20_000
_MOST_FORCED = 200
_HELD = 6


class Leaps:
    """Every state in which there is a choice stays within reach, so a search by leaps is complete.

    If `holds_on`, a move whose effects depend on the state is also made several times over.
    """

    def __init__(self, space: Space, holds_on: bool = False) -> None:
        self._space, self._holds_on = space, holds_on
        self._slopes: dict[Move, list[tuple[Test, float]]] = {}

    def successors(self, state: State) -> Iterator[tuple[Run, State]]:
        space = self._space
        for move in space.applicable(state[0]):
            if (following := space.after(state, move)) is None:
                continue
            yield self._onward(((move, 1),), following)
            if can_make(move, following) and self._slopes_of(move):
                stops, most = self._stops(following, move)
                for times in dict.fromkeys([*stops[:2], *([most] if most < _MOST_REPEATS else [])]):
                    if further := space.after(following, move, times):
                        yield self._onward(((move, times + 1),), further)
            elif self._holds_on and move.shifts is None and following[0] == state[0]:
                yield self._held(following, move)

    def _held(self, state: State, move: Move) -> tuple[Run, State]:
        """A few more times, or until a bit changes. Effects may need that to build up, as speed does."""
        bits, times = state[0], 1
        while times < _HELD and state[0] == bits and (following := self._space.after(state, move)):
            state, times = following, times + 1
        return ((move, times),), state

    def following(self, state: State, advice: Run) -> tuple[Run, State]:
        """Again and again, the first advised move that can be made, up to as often as is advised."""
        space, left = self._space, dict(advice)
        run: list[tuple[Move, int]] = []
        while not space.is_goal(state[0]) and len(run) < _MOST_FORCED:
            space.effort += 1 + len(left) // 4
            if (move := next((move for move in left if can_make(move, state)), None)) is None:
                break
            times = min(left[move], self._stops(state, move)[1]) if self._slopes_of(move) else 1
            if (further := space.after(state, move, times)) is None:
                break
            run.append((move, times))
            state, left[move] = further, left[move] - times
            if left[move] <= 0:
                del left[move]
        return tuple(run), state

    def _onward(self, run: Run, state: State) -> tuple[Run, State]:
        space = self._space
        while len(moves := space.applicable(state[0])) == 1 and len(run) < _MOST_FORCED:
            if space.is_goal(state[0]):
                break
            move, times = moves[0], 1
            if run[-1][0] is move and self._slopes_of(move):
                times = min(self._stops(state, move)[0], default=1)
            if (following := space.after(state, move, times)) is None:
                break
            run, state = (*run, (move, times)), following
        return run, state

    def _stops(self, state: State, move: Move) -> tuple[list[int], int]:
        """After how many more times a comparison changes, in order; and how often the move can be made."""
        values, needs, most, stops = state[1], move.main.needs, _MOST_REPEATS, set()
        for test, rate in (slopes := self._slopes[move]):
            now = test.quantity.at(values)
            if rate > 0:
                distance = (test.low if now < test.low else test.high) - now
            else:
                distance = now - (test.high if now > test.high else test.low)
            if 0 <= (times := distance / abs(rate)) < _MOST_REPEATS:
                # Among large numbers the tolerance is lost, and the bound itself may be the change.
                stop, low, high = int(times), test.low, test.high
                stop += (low <= now + stop * rate <= high) == (low <= now <= high)
                stops.add(stop)
                if test.bit & needs and stop < most:
                    most = stop
        self._space.effort += 2 + len(slopes)
        return sorted(stop for stop in stops if stop <= most), most

    def _slopes_of(self, move: Move) -> list[tuple[Test, float]]:
        """Empty unless the move's repetitions can be foreseen."""
        if (found := self._slopes.get(move)) is None:
            task, found = self._space.task, []
            if move.shifts is not None and move.is_repeatable(task.derived):
                rates = [(test, test.slope(move.shifts)) for test in task.tests_after(move.changes)]
                if all(rate is not None and math.isfinite(rate) for _, rate in rates):
                    found = [(test, rate) for test, rate in rates if rate]
            self._slopes[move] = found
        return found
