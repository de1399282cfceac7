"""The searches of the whole problem that run beside decomposition, and their shares of memory."""

from __future__ import annotations

from dataclasses import dataclass

from nsplan.budget import Budget
from nsplan.pddl import Problem
from nsplan.planners.combining.lenient import Lenient
from nsplan.planners.combining.race import Race
from nsplan.planners.programs.downward.planner import FastDownward
from nsplan.planners.protocol import Planner, attempt
from nsplan.result import Result, Status

# Together these leave a quarter of 4 GB to this process and its subproblems.
_DOWNWARD_MB = 2000
_KAIROS_MB = 1000
# A third search slows the other two, so it waits this long, or half the timeout, for a core to come free.
_PATIENCE_SECONDS = 15


@dataclass(frozen=True)
class Portfolio:
    """Races `planner` against Fast Downward. Kairos joins once `planner` gives up or is slow."""

    planner: Planner

    def solve(self, problem: Problem, budget: Budget) -> Result:
        own = Race(self.planner, OptionalKairos(), delay=min(_PATIENCE_SECONDS, budget.remaining / 2))
        result = attempt(Race(own, FastDownward(memory_mb=_DOWNWARD_MB)), problem, budget)
        if result.status != Status.OUT_OF_MEMORY:
            return result
        budget.journal.note("retry", "Fast Downward gets the memory that the others have left")
        return attempt(FastDownward(memory_mb=_DOWNWARD_MB + _KAIROS_MB), problem, budget)


class OptionalKairos:
    """Kairos where it is installed and finds a plan. Any other verdict is left to Fast Downward."""

    def solve(self, problem: Problem, budget: Budget) -> Result:
        # Loaded late, so that a task that decomposes does not pay for it.
        from nsplan.planners.programs.kairos.planner import Kairos

        result = attempt(Lenient(Kairos(memory_mb=_KAIROS_MB)), problem, budget)
        return result if result.solved else Result(Status.GAVE_UP, message=result.message)
