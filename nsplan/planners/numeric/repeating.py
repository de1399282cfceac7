"""Finds plans in which steps are repeated many times, as solutions of ever longer sequences of moves."""

from __future__ import annotations

import math
from collections.abc import Iterator

from ortools.sat.python import cp_model

from nsplan.budget import Budget
from nsplan.planners.constraint_solver import run_solver
from nsplan.planners.numeric.rolled import Rolled, is_linear
from nsplan.planners.numeric.scores import fixed_cost
from nsplan.planners.numeric.space import Space
from nsplan.planners.numeric.task import Move

_MOST_MOVES = 12_000
# The solver's own measure of work, for the first try, for a better plan, and as effort.
_FIRST_WORK, _POLISHING_WORK, _EFFORT_OF_WORK = 0.15, 0.1, 3_000_000
_EFFORT_OF_A_MOVE = 400
_GROWTH = 1.4


class RepeatingSearch:
    """`moves` is the plan, once there is one. It proves nothing."""

    proves_no_plan = False

    def __init__(self, space: Space) -> None:
        self._space, self._budget = space, Budget()
        self._round = list(_in_order_of_reach(space))
        self._rounds, self._work = 1, _FIRST_WORK
        self.moves: list[Move] | None = None

    @property
    def is_over(self) -> bool:
        return self.moves is not None or not 0 < len(self._round) * self._rounds <= _MOST_MOVES

    def run(self, effort: float, budget: Budget) -> None:
        space, end, self._budget = self._space, self._space.effort + effort, budget
        while space.effort < end and not self.is_over:
            sequence = self._round * self._rounds
            space.effort += len(sequence) * _EFFORT_OF_A_MOVE
            rolled = Rolled(space, sequence, space.task.deciding())
            status, solver = self._solve(rolled, self._work, takes_the_first=True)
            if status in (cp_model.OPTIMAL, cp_model.FEASIBLE):
                self.moves = self._polished(rolled, solver) or self._replayed(rolled, solver)
            if status == cp_model.UNKNOWN:
                self._work *= _GROWTH
            self._rounds = math.ceil(self._rounds * _GROWTH)

    def _polished(self, rolled: Rolled, first: cp_model.CpSolver) -> list[Move] | None:
        model = rolled.model
        for index, value in enumerate(first.response_proto.solution):
            model.add_hint(model.get_int_var_from_proto_index(index), value)
        model.minimize(sum(self._cost(move) * times for move, times in rolled.times))
        status, solver = self._solve(rolled, _POLISHING_WORK, takes_the_first=False)
        return self._replayed(rolled, solver) if status in (cp_model.OPTIMAL, cp_model.FEASIBLE) else None

    def _cost(self, move: Move) -> float:
        """A step that is free, or whose cost is not fixed, still counts a little."""
        return max(fixed_cost(self._space.task, move.main) or 0, 0) + 0.01

    def _solve(
        self, rolled: Rolled, work: float, takes_the_first: bool
    ) -> tuple[cp_model.CpSolverStatus, cp_model.CpSolver]:
        solver = cp_model.CpSolver()
        parameters = solver.parameters
        parameters.num_workers, parameters.max_deterministic_time = 1, work
        parameters.stop_after_first_solution = takes_the_first
        status = run_solver(solver, rolled.model, self._budget)
        self._budget.check()
        self._space.effort += int(solver.deterministic_time * _EFFORT_OF_WORK)
        return status, solver

    def _replayed(self, rolled: Rolled, solver: cp_model.CpSolver) -> list[Move] | None:
        space = self._space
        moves = [move for move, times in rolled.times for _ in range(solver.value(times))]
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
