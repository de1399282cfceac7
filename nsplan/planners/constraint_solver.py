"""Runs the CP-SAT solver of OR-Tools within a budget."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor, wait

from ortools.sat.python import cp_model

from nsplan.budget import Budget

_POLL_SECONDS = 0.02


def run_solver(solver: cp_model.CpSolver, model: cp_model.CpModel, budget: Budget) -> cp_model.CpSolverStatus:
    """In another thread, so that this one can hear of a cancellation or of Ctrl-C."""
    solver.parameters.max_time_in_seconds, solver.parameters.catch_sigint_signal = budget.remaining, False
    with ThreadPoolExecutor(1, "nsplan-solver") as pool:
        try:
            solving = pool.submit(solver.solve, model)
        except RuntimeError:  # A limit on memory or processes leaves no room for a thread.
            return cp_model.UNKNOWN
        try:
            while budget.remaining and not solving.done():
                wait([solving], _POLL_SECONDS)
        finally:
            while not solving.done():
                solver.stop_search()
                wait([solving], _POLL_SECONDS)
    return solving.result()
