"""Words the reason why an episode succeeded, or why its goal is out of reach."""

from __future__ import annotations

from nsplan.analysis.checking.diagnosis import check
from nsplan.execution.observer import Observer
from nsplan.execution.outcomes import stoppable
from nsplan.execution.tabu import TabuList
from nsplan.pddl import Formula
from nsplan.pddl.model.formulas import objects_in
from nsplan.result import Result, Status
from nsplan.solving import explained


def success_reason(goal: Formula, observer: Observer) -> str:
    """What the claim of success rests on."""
    if not observer.has_seen:
        return "every step was reported to work; the world shows no state to check the goal against"
    if unseen := [name for name in objects_in(goal) if name in observer.belief.hidden]:
        return f"the goal is observed to hold, but for {', '.join(unseen)}, now out of sight"
    return "the goal is observed to hold"


def unreachable_reason(
    goal: Formula, result: Result, observer: Observer, tabu: TabuList, refused: str
) -> str:
    """Why the planner proved that there is no plan. A conflict that is found also goes to the recorder.

    `refused` lists the steps that the feasibility check refused.
    """
    belief, recorder, budget = observer.belief, observer.recorder, observer.budget
    problem, banned = belief.problem(goal), str(tabu)
    findings = stoppable(lambda: check(problem, timeout=budget.remaining), budget)
    errors = [finding.reason for finding in findings if finding.severity == "error"]

    if errors:
        reasons = [errors[0]]
    elif banned:
        reasons = [f"there is no plan without {banned}"]
        if failures := [
            outcome.message for outcome in recorder.outcomes if not outcome.ok and outcome.message
        ]:
            reasons.append(f"the last failure was: {failures[-1]}")
    else:
        reasons = [result.message]

    # The planner's own message lists the refusals already.
    if refused and reasons[0] != result.message:
        reasons.append(f"refused as infeasible: {refused}")
    if not banned and not refused:
        unsolvable = Result(Status.UNSOLVABLE, problem=problem, formulation=recorder.formulation)
        recorder.conflict = stoppable(lambda: explained(unsolvable, budget), budget).conflict
        if recorder.conflict and not errors:
            reasons.append(str(recorder.conflict))
    if belief.hidden:
        reasons.append(f"out of sight: {', '.join(sorted(belief.hidden))}")
    return "; ".join(reasons)
