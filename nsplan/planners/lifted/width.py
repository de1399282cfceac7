"""Best-first width search (Lipovetzky and Geffner, 2017): the states that show something new come first."""

from __future__ import annotations

from collections import defaultdict
from heapq import heappop, heappush

from nsplan.budget import Budget
from nsplan.pddl import Plan, Step
from nsplan.planners.lifted.space import LiftedStateSpace

_ROWS_BETWEEN_CHECKS = 2000
_MAX_ROWS_IN_A_JOIN = 2_000_000
# What a state takes beside its bits: its step, and its places in the queues.
_BYTES_PER_STATE = 500
# Its bits are kept in the state, and often in the table of pairs too.
_BITS_PER_BYTE = 5
_FEW_STATES = 100_000
# A state's novelty is the size of its smallest new set of facts.
_NEW_FACT, _NEW_PAIR, _NOTHING_NEW = 1, 2, 3

_Parents = dict[int, tuple[int, Step] | None]
# Four numbers that order a queue; the state; its signposts; those passed; and whether it met another goal.
_Entry = tuple[int, int, int, int, int, int | None, int, bool]


class Exhausted(Exception):
    """The search met a limit on its effort or its memory."""


class EffortMeter:
    """Counts the search's work, and ends it when the effort or the budget is spent."""

    def __init__(self, effort: float, budget: Budget) -> None:
        self._effort, self._budget, self._spent, self._next_check = effort, budget, 0, 0

    def renew(self, effort: float) -> None:
        self._effort, self._spent, self._next_check = effort, 0, 0

    def spend(self, rows: int) -> None:
        self._spent += rows
        if self._spent > self._effort:
            raise Exhausted("used up its effort")
        if self._spent > self._next_check:
            if rows > _MAX_ROWS_IN_A_JOIN:
                raise Exhausted(f"met a join of more than {_MAX_ROWS_IN_A_JOIN} rows")
            self._next_check = self._spent + _ROWS_BETWEEN_CHECKS
            self._budget.check()


class _NoveltyTable:
    """The facts, and the pairs with a fact just added, that some states have had."""

    def __init__(self) -> None:
        self._facts = 0
        self._partners: defaultdict[int, int] = defaultdict(int)

    def record(self, state: int, added: int) -> int:
        """Take the state in, and give its novelty."""
        novelty, partners = _NOTHING_NEW, self._partners
        while added:
            index = added.bit_length() - 1
            added ^= 1 << index
            if (more := partners[index] | state) != partners[index]:
                partners[index], novelty = more, _NEW_PAIR
        if (more := self._facts | state) != self._facts:
            self._facts, novelty = more, _NEW_FACT
        return novelty


def width_search(
    space: LiftedStateSpace, megabytes: int, *, is_complete: bool, remembers: bool = False
) -> Plan | None:
    """A plan, or None if there is none. Raises `Exhausted`.

    Novelty is judged among the states with as many goals unmet, and as many signposts passed: those that
    hold or, if it `remembers`, those that have held since the last goal was met.
    A search that `is_complete` takes in turn the most novel state and the one with the fewest goals unmet.
    Any other takes the most novel, and drops those with nothing new once the states are many.
    """
    if not space.unmet(space.initial):
        return Plan()
    parents: _Parents = {space.initial: None}
    novelties: defaultdict[tuple[int, int], _NoveltyTable] = defaultdict(_NoveltyTable)
    by_novelty: list[_Entry] = [(0, 0, 0, 0, space.initial, None, 0, True)]
    by_goals: list[_Entry] = []
    expanded: set[int] = set()
    room, has_dropped = megabytes * 10**6, False
    while len(expanded) < len(parents):
        queue = by_goals if is_complete and len(expanded) % 2 else by_novelty
        *_, state, signposts, passed, has_advanced = heappop(queue)
        if state in expanded:
            continue
        expanded.add(state)
        if (signposts := space.signposts(state, signposts) if has_advanced else signposts) is None:
            continue
        unmet_before, absent = space.unmet(state), ~state
        for successor, step in space.successors(state).items():
            if successor in parents:
                continue
            if not (unmet := space.unmet(successor)):
                return Plan([*_steps_to(state, parents), step])
            added, advances = successor & absent, unmet < unmet_before
            now_passed = 0 if advances else signposts & (passed | added if remembers else successor)
            count = now_passed.bit_count()
            novelty = novelties[unmet, count].record(successor, added)
            if novelty == _NOTHING_NEW and not is_complete and len(parents) > _FEW_STATES:
                has_dropped = True
                continue
            parents[successor] = state, step
            if (room := room - _BYTES_PER_STATE - successor.bit_length() // _BITS_PER_BYTE) < 0:
                raise Exhausted(f"met more states than fit in {megabytes} MB")
            rest = -count, len(parents), successor, signposts, now_passed if remembers else 0, advances
            heappush(by_novelty, (novelty, unmet, *rest))
            if is_complete:
                heappush(by_goals, (unmet, novelty, *rest))
    if has_dropped:
        raise Exhausted("met no more states with something new")
    return None


def _steps_to(state: int, parents: _Parents) -> list[Step]:
    steps = []
    while parent := parents[state]:
        state, step = parent
        steps.append(step)
    return steps[::-1]
