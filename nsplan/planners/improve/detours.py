"""Narrows a search to the neighbourhood of a known plan, by leaving out operators that only park things."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import replace

from nsplan.pddl import Step
from nsplan.planners.search.grounding import GroundTask
from nsplan.planners.search.space import bits_of


def without_detours(task: GroundTask, plan: Collection[Step]) -> GroundTask:
    """The task without operators that add a parking fact. It still has the plan, but maybe not the best one.

    A parking fact is one that the plan never makes true, that one action adds, that only other actions need
    and all of them delete, and that does not lead straight to a goal: a parcel set down on the way, or one
    picked up that nobody asked for. Other routes, orders and vehicles remain.
    """
    added: defaultdict[str, int] = defaultdict(int)
    needed: defaultdict[str, int] = defaultdict(int)
    useful = task.init | task.goal.needs | _leading_to_goals(task)
    for step, needs, _, adds, deletes, conditional in task.operators:
        added[step.name] |= adds
        needed[step.name] |= needs
        useful |= needs & ~deletes
        for change in conditional:
            useful |= change.needs
        if step in plan:
            useful |= adds
    for stratum in task.strata:
        for rule in stratum:
            useful |= rule.needs
    consumed = 0
    for name, needs in needed.items():
        useful |= needs & added[name]
        consumed |= needs
    parking = consumed & ~useful
    return replace(task, operators=[operator for operator in task.operators if not operator.adds & parking])


def _leading_to_goals(task: GroundTask) -> int:
    """The needs of the operators whose purpose, the effect that fewest others have, is an open goal."""
    open_goals = task.goal.needs & ~task.init
    adders = Counter(fact for operator in task.operators for fact in bits_of(operator.adds))
    found = 0
    for operator in task.operators:
        if goals := operator.adds & open_goals:
            rarest = min(adders[fact] for fact in bits_of(operator.adds))
            if any(adders[fact] == rarest for fact in bits_of(goals)):
                found |= operator.needs
    return found
