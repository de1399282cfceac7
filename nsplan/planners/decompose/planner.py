"""The decomposing planner."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import compress, islice
from typing import TYPE_CHECKING

from nsplan.analysis.structure.ordering import MutexIndex
from nsplan.budget import Budget
from nsplan.pddl import And, Atom, Formula, Plan, Problem
from nsplan.pddl.model.domain import OneStepDomain
from nsplan.pddl.model.features import Feature
from nsplan.pddl.model.formulas import conjunction, conjuncts
from nsplan.planners.combining.lenient import Lenient
from nsplan.planners.combining.route import Route
from nsplan.planners.decompose.progress import Progress
from nsplan.planners.decompose.shorten import needed_steps
from nsplan.planners.decompose.subproblems import Subproblems
from nsplan.planners.lifted.routing import LiftedFirst
from nsplan.planners.pace import report_progress
from nsplan.planners.programs.downward.planner import FastDownward
from nsplan.planners.programs.downward.process import packaged_driver
from nsplan.planners.protocol import Planner, attempt, features_of, require_planners
from nsplan.planners.search.planner import Search
from nsplan.result import Result, Status, Subgoal

if TYPE_CHECKING:
    from nsplan.domains import Example
    from nsplan.models import ModelLike

# A subproblem that takes an outside planner longer was badly chosen.
_SUBPROBLEM_SECONDS = 5
# About a tenth of a second, for a subplan that would only be a saving.
_BRIEF_EFFORT = 1e5
# Without Fast Downward nothing else can take the whole problem, so the search may ground far more.
_LAST_RESORT_ACTIONS = 300_000


class Decompose:
    """Orders the goal's parts, and gives each to a planner with only the objects that it needs.

    A subproblem with numbers is planned without them and replayed. If that fails, it goes to `planner` if
    that supports numbers, and by default to Kairos.

    Args:
        planner: Solves the subproblems. By default, the in-process search for small ones and Fast
            Downward, if it is installed, for up to 5 seconds on large ones.
        model: If given, it first proposes subgoals, and each of those is decomposed in turn.
        examples: Worked examples for the prompt. By default, those of the domain's folder.
        split: If False, each proposed subgoal goes to the planner whole, as in the published method.
        fallback: Whether the whole problem goes to the planner after a dead end.
        repairs: How many times the model may mend subgoals that were rejected.
    """

    features = frozenset({Feature.NUMBERS})

    def __init__(
        self,
        planner: Planner | None = None,
        *,
        model: ModelLike | None = None,
        examples: Sequence[Example] | None = None,
        split: bool = True,
        fallback: bool = True,
        repairs: int = 1,
    ) -> None:
        if planner is not None:
            require_planners(planner)
            self.planner = self._last_resort = planner
        elif packaged_driver():
            large = LiftedFirst(FastDownward(timeout=_SUBPROBLEM_SECONDS), Search.capacity)
            self.planner = Route(Search(), large, share=1)
            self._last_resort = FastDownward()
        else:
            self.planner = LiftedFirst(Search(), Search.capacity)
            self._last_resort = Search(max_actions=_LAST_RESORT_ACTIONS, effort=float("inf"))
        self._is_default = planner is None
        self.split, self.fallback = split, fallback
        self._proposer = None
        if model is not None:
            from nsplan.language.subgoals import SubgoalWriter

            self._proposer = SubgoalWriter(model, examples, repairs)

    def solve(self, problem: Problem, budget: Budget) -> Result:
        """Reach the goal piece by piece, within the budget. The result lists the `subgoals`."""
        progress = Progress(self._subproblems(problem, budget))
        reach = progress.reach if self.split else progress.reach_at_once
        proposed = self._proposer.propose(problem, budget) if self._proposer else None
        with budget.journal.stage("decompose") as details:
            solved = proposed is not None and all(map(reach, _cumulative(proposed, progress)))
            if not solved and self._proposer:
                if not self.fallback:
                    return Result(Status.GAVE_UP, message="the model's subgoals did not lead to the goal")
                budget.journal.note(
                    "fallback", "the model's subgoals did not lead to the goal; planning without them"
                )
                progress.undo(len(progress.segments))
            if solved or (self.split and reach(problem.goal)):
                details.append(f"{len(progress.segments)} subgoals")
                report_progress(math.inf)
                return _joined(progress)
        last_resort = self._numeric_planner() if Feature.NUMBERS in problem.features else self._last_resort
        if last_resort is None or (not self.fallback and self.split):
            return Result(Status.GAVE_UP, message="decomposition met a dead end")
        if self.split:
            budget.journal.note(
                "fallback", "decomposition met a dead end; planning for the whole goal at once"
            )
        return attempt(last_resort, problem, budget)

    def _subproblems(self, problem: Problem, budget: Budget) -> Subproblems:
        planner, exact = self.planner, None
        if Feature.NUMBERS in problem.features:
            exact = self._numeric_planner(_SUBPROBLEM_SECONDS)
            if exact is planner:
                planner = Search()
        if isinstance(problem.domain, OneStepDomain):
            from nsplan.planners.decompose.team import TeamSubproblems

            return TeamSubproblems(problem, planner, exact, budget)
        if Feature.NUMBERS in problem.features:
            from nsplan.planners.decompose.numbers import NumericSubproblems

            return NumericSubproblems(problem, planner, exact, budget)
        subproblems = Subproblems(problem, planner, budget)
        if self._is_default:
            subproblems.brief_planner = Search(effort=_BRIEF_EFFORT)
        return subproblems

    def _numeric_planner(self, timeout: float | None = None) -> Planner | None:
        if self._is_default:
            # Loaded late, so that a classical task does not pay for it.
            from nsplan.planners.programs.kairos.planner import Kairos
            from nsplan.planners.programs.kairos.program import packaged_program

            return Lenient(Kairos(timeout=timeout)) if packaged_program() else None
        return self.planner if Feature.NUMBERS in features_of(self.planner) else None


def _cumulative(proposed: Sequence[Formula], progress: Progress) -> list[Formula]:
    """Each subgoal keeps the parts of the real goal reached before it, unless it contradicts them."""
    goal = progress.problem.goal
    real = set(conjuncts(goal))
    kept: list[Formula] = []
    subgoals: list[Formula] = []
    for subgoal in proposed:
        parts = conjuncts(subgoal)
        exclusions = MutexIndex(progress.invariants, (part for part in parts if isinstance(part, Atom)))
        kept = [part for part in kept if not isinstance(part, Atom) or not any(exclusions.of(part))]
        subgoals.append(whole := conjunction([*kept, *parts]))
        kept = [part for part in whole.parts if part in real]
    return [*subgoals, goal]


def _joined(progress: Progress) -> Result:
    steps = [step for segment in progress.segments for step in segment.subplan.steps]
    keep = iter(needed_steps(progress.problem, steps, progress.budget))
    subgoals: list[Subgoal] = []
    origins: list[str] = []
    for item, subplan, _, seconds in progress.segments:
        kept = list(islice(keep, len(subplan.steps)))
        origins += compress(subplan.origins, kept)
        goal = item.goals[0] if len(item.goals) == 1 else And(item.goals)
        planner = "+".join(dict.fromkeys(subplan.origins))
        subgoals.append(Subgoal(goal, Plan(compress(subplan.steps, kept)), planner, seconds))
    plan = Plan(step for subgoal in subgoals for step in subgoal.plan)
    return Result(Status.SOLVED, plan, origins=tuple(origins), subgoals=tuple(subgoals))
