"""Plans in which steps are repeated many times, as solutions of sequences of moves."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import groupby

from ortools.sat.python import cp_model

from nsplan.budget import Budget
from nsplan.planners.constraint_solver import run_solver
from nsplan.planners.numeric.rolled import Rolled, is_linear
from nsplan.planners.numeric.scores import fixed_cost
from nsplan.planners.numeric.space import Space
from nsplan.planners.numeric.task import Move

_MOST_MOVES = 12_000
# In the solver's own measure of work: for the first try, and for a better plan.
_FIRST_WORK, _POLISHING_WORK = 0.15, 0.1
_EFFORT_OF_WORK, _EFFORT_OF_A_MOVE = 4_000_000, 400
_GROWTH = 1.4
# The solver does not count all its work, so one try gets at most this share of the time that is left.
_MOST_SHARE = 0.3
# A step that is free, or whose cost is not fixed, still counts this much.
_LEAST_COST = 0.001


class RepeatingSearch:
    """Tries ever more rounds of all the moves. `moves` is the plan, once there is one."""

    proves_no_plan = False

    def __init__(self, space: Space) -> None:
        self._space, self._round = space, list(_in_order_of_reach(space))
        self._rounds, self._work = 1, _FIRST_WORK
        self.moves: list[Move] | None = None

    @property
    def is_over(self) -> bool:
        return self.moves is not None or not 0 < len(self._round) * self._rounds <= _MOST_MOVES

    def run(self, effort: float, budget: Budget) -> None:
        space, end = self._space, self._space.effort + effort
        while space.effort < end and not self.is_over:
            trial = _Trial(space, self._round * self._rounds, budget)
            if (first := trial.solve(self._work)) is not None:
                self.moves = trial.cheapest(_POLISHING_WORK) or first
            if trial.status == cp_model.UNKNOWN:
                self._work *= _GROWTH
            self._rounds = math.ceil(self._rounds * _GROWTH)


def recounted(space: Space, known: list[Move], work: float, budget: Budget) -> list[Move] | None:
    """A cheap plan of the known steps and a round of all moves at either end, each any number of times."""
    extra, runs = list(_in_order_of_reach(space)), [(move, len(list(run))) for move, run in groupby(known)]
    if 2 * len(extra) + len(runs) > _MOST_MOVES or not set(known) <= set(extra):
        return None
    sequence = [move for move, count in runs for _ in range(1 if _is_rolled(space, move) else count)]
    return _Trial(space, [*extra, *sequence, *extra], budget).cheapest(work)


def _is_rolled(space: Space, move: Move) -> bool:
    return move.shifts is not None and move.is_repeatable(space.task.derived)


class _Trial:
    def __init__(self, space: Space, sequence: list[Move], budget: Budget) -> None:
        self._space, self._budget = space, budget
        space.effort += len(sequence) * _EFFORT_OF_A_MOVE
        self._rolled = Rolled(space, sequence, space.task.deciding())
        self._solution: list[int] = []
        self.status = cp_model.UNKNOWN

    def cheapest(self, work: float) -> list[Move] | None:
        model, task = self._rolled.model, self._space.task
        for index, value in enumerate(self._solution):
            model.add_hint(model.get_int_var_from_proto_index(index), value)
        costs = [(fixed_cost(task, move.main) or 0, times) for move, times in self._rolled.times]
        model.minimize(sum((cost + _LEAST_COST) * times for cost, times in costs))
        return self.solve(work)

    def solve(self, work: float) -> list[Move] | None:
        space, solver = self._space, cp_model.CpSolver()
        solver.parameters.num_workers, solver.parameters.max_deterministic_time = 1, work
        self.status = run_solver(
            solver, self._rolled.model, self._budget.share(self._budget.remaining * _MOST_SHARE)
        )
        self._budget.check()
        if self.status not in (cp_model.OPTIMAL, cp_model.FEASIBLE, cp_model.INFEASIBLE):
            space.effort += int(work * _EFFORT_OF_WORK)
            return None
        space.effort += int(solver.deterministic_time * _EFFORT_OF_WORK)
        if self.status == cp_model.INFEASIBLE:
            return None
        self._solution = list(solver.response_proto.solution)
        moves = [move for move, times in self._rolled.times for _ in range(solver.value(times))]
        states = [space.start, *space.along(space.start, moves)]
        return moves if len(states) > len(moves) and space.is_goal(states[-1][0]) else None


def _in_order_of_reach(space: Space) -> Iterator[Move]:
    """Each comes after moves that may enable it. In a layer, those that use up a fact come last."""
    task = space.task
    tests, reached = {test.bit: test for test in task.tests}, space.start[0] | task.derived
    waiting = [move for move in task.moves if is_linear(move, tests)]
    while layer := [move for move in waiting if not move.main.needs & ~reached]:
        waiting = [move for move in waiting if move.main.needs & ~reached]
        for move in sorted(layer, key=lambda move: bool(move.main.deletes & move.main.needs)):
            reached |= move.main.adds | sum(test.bit for test in task.tests_after(move.changes))
            yield move
