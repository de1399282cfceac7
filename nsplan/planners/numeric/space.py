"""The states of a ground task with numbers, and the moves between them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from nsplan.atom import Atom
from nsplan.pddl.state.effects import NumberChange, Writes
from nsplan.planners.numeric.quantities import Test, Values
from nsplan.planners.numeric.task import Change, Move, State, Task, bits_of, changed
from nsplan.planners.search.grounding import checked

_MOST_REMEMBERED = 100_000
# A test, unpacked for speed: its quantity, its range, whether it is negated, and its bit.
_Check = tuple[Callable[[Values], float], float, float, bool, int]


class Space:
    """`effort` counts the work done in it, the same on every run, in units of about a microsecond."""

    def __init__(self, task: Task) -> None:
        self.task, self.effort = task, 0
        self._derived = task.derived
        self._rules = sum(map(len, task.strata))
        self._applicable: dict[int, list[Move]] = {}
        self._checks: dict[Move, tuple[int, list[_Check], bool]] = {}
        held = sum(test.bit for test in task.tests if test.holds(task.values))
        self.start: State = self._derive(task.facts | held), task.values
        # Each move is filed under one bit that it needs: one that is now clear, and that few others need.
        users = Counter(bit for move in task.moves for bit in bits_of(move.main.needs))
        self._filed: dict[int, list[tuple[int, int, Move]]] = {0: []}
        for move in checked(task.moves):
            needs, forbids = move.main[:2]
            bit = min(bits_of(needs), key=lambda bit: (bool(bit & self.start[0]), users[bit]), default=0)
            self._filed.setdefault(bit, []).append((needs | forbids, needs, move))
        self._files = sum(self._filed)

    def is_goal(self, bits: int) -> bool:
        needs, forbids = self.task.goal
        return bits & (needs | forbids) == needs

    def applicable(self, bits: int) -> list[Move]:
        if (moves := self._applicable.get(bits)) is None:
            if len(self._applicable) > _MOST_REMEMBERED:
                self._applicable.clear()
            files = [self._filed[bit] for bit in (0, *bits_of(bits & self._files))]
            moves = [move for file in files for read, needs, move in file if bits & read == needs]
            self._applicable[bits] = moves
            self.effort += len(files) + sum(map(len, files)) // 8
        return moves

    def after(self, state: State, move: Move, times: int = 1) -> State | None:
        """None if a number would have no value. Only a move with `shifts` can be made several `times`."""
        bits, values = state
        _, _, adds, deletes, changes = move.main
        for needs, forbids, more_adds, more_deletes, more_changes in move.conditional:
            if bits & (needs | forbids) == needs:
                adds, deletes, changes = adds | more_adds, deletes | more_deletes, changes + more_changes
        stale, checks, may_clash = self._checks.get(move) or self._prepare(move)
        self.effort += 3 + len(checks) // 2 + len(move.conditional) // 4 + len(values) // 32
        if changes:
            if may_clash and _is_contested(changes, values):
                return None
            row = list(values)
            for index, symbol, amount in changes:
                value = amount.at(values)
                value = row[index] + value * times if symbol == "+" else changed(row[index], symbol, value)
                if value - value:  # NaN or infinite.
                    return None
                row[index] = value
            values = tuple(row)
        bits = bits & ~(deletes | stale) | adds
        for at, low, high, is_negated, bit in checks:
            if (low <= at(values) <= high) != is_negated:
                bits |= bit
        return (self._derive(bits) if self._derived else bits), values

    def along(self, state: State, moves: Iterable[Move]) -> list[State]:
        """The state after each move, for as long as they can be made."""
        states = []
        for move in moves:
            if not can_make(move, state) or (following := self.after(state, move)) is None:
                break
            states.append(state := following)
        return states

    def _prepare(self, move: Move) -> tuple[int, list[_Check], bool]:
        tests = self.task.tests_after(move.changes)
        counts = Counter(change.variable for change in move.changes)
        may_clash = any(counts[change.variable] > 1 and not change.is_sum for change in move.changes)
        found = self._checks[move] = sum(test.bit for test in tests), list(map(_unpacked, tests)), may_clash
        return found

    def _derive(self, bits: int) -> int:
        bits &= ~self._derived
        self.effort += self._rules // 4
        for stratum in self.task.strata:
            before = None
            while bits != before:
                before = bits
                for needs, forbids, adds, _ in stratum:
                    if bits & needs == needs and not bits & forbids:
                        bits |= adds
        return bits


def can_make(move: Move, state: State) -> bool:
    needs, forbids = move.main[:2]
    return state[0] & (needs | forbids) == needs


def _unpacked(test: Test) -> _Check:
    return test.quantity.at, test.low, test.high, test.is_negated, test.bit


def _is_contested(changes: Sequence[Change], values: Values) -> bool:
    numbers = [NumberChange(Atom(str(index)), symbol, amount.at(values)) for index, symbol, amount in changes]
    return Writes(numbers=numbers).contested() is not None
