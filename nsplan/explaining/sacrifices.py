"""Says why a plan leaves a goal or a preference unmet, and for what it was given up."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from nsplan.budget import Budget
from nsplan.explaining.conflicts import Decider, Requirement, asking, narrowed, out_of_reach
from nsplan.explaining.wording import Wording, joined
from nsplan.pddl import Problem
from nsplan.pddl.model.formulas import conjuncts

_MAX_LISTED = 6
_UNDECIDED = "no plan was found that also meets it, though there may be one"


def why_given_up(
    problem: Problem,
    lost: Sequence[Requirement],
    kept: Mapping[Requirement, str],
    decide: Decider,
    wording: Wording,
    budget: Budget,
) -> str | None:
    """None if a plan meets `lost` beside the problem's own goals and rules and all that is `kept`.

    `kept` has the soft ones that were met, each with its name in words.
    """
    hard = [*conjuncts(problem.goal), *problem.constraints]
    named = {**{part: wording.requirement(part) for part in hard}, **kept}

    def posed(parts: Sequence[Requirement]) -> Problem:
        return asking(problem, [*lost, *parts])

    if chain := out_of_reach(posed([]), wording, budget.share(budget.remaining / 3))[0]:
        return f"it cannot be met: {chain}"
    if (has_plan := decide(posed(list(named)), budget.share(budget.remaining / 2))) is not False:
        return None if has_plan else _UNDECIDED
    core, _ = narrowed(list(named), posed, decide, budget)
    if not core:
        return "no plan meets it, even alone"
    rivals = [named[part] for part in core[:_MAX_LISTED]]
    rivals += [f"{len(core) - _MAX_LISTED} more"] * (len(core) > _MAX_LISTED)
    return f"it was given up for {joined(rivals)}: no plan meets them together"
