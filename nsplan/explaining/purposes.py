"""Follows causal links from a step to what was asked for."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

from nsplan.errors import InputError
from nsplan.explaining.causal_links import CausalLink, causal_links
from nsplan.explaining.wording import Wording
from nsplan.pddl import Constraint, Formula, Plan, Problem, Step
from nsplan.pddl.plans.keeping import with_kept_preferences


@dataclass(frozen=True)
class Purpose:
    """Why `plan[index]` is there. `chain` is a shortest way from it to a goal or a rule, if there is one.

    `sentence` asked for the goal at the chain's end. `goals` and `rules` hold all that the step serves.
    """

    index: int
    step: Step
    chain: tuple[CausalLink, ...]
    sentence: str
    goals: tuple[Formula, ...]
    rules: tuple[Constraint, ...]
    message: str = field(compare=False)

    def __str__(self) -> str:
        return self.message


def purpose(problem: Problem, plan: Plan, index: int, wording: Wording) -> Purpose:
    if isinstance(index, bool) or not isinstance(index, int) or not -len(plan) <= index < len(plan):
        raise InputError(f"the plan has {len(plan)} steps, counted from 0 as in plan[i]; found {index!r}")
    index %= len(plan)
    arrivals = _arrivals(causal_links(with_kept_preferences(problem, plan), plan), index)
    ends = [consumer for consumer in arrivals if not isinstance(consumer, int)]
    chain = [arrivals[ends[0]]] if ends else []
    while chain and chain[-1].producer != index:
        chain.append(arrivals[chain[-1].producer])
    chain.reverse()
    lines = [_said(link, plan, wording) for link in chain]
    if len(ends) > 1:
        lines.append(f"In all, plan[{index}] serves {len(ends)} goals and rules.")
    unlinked = f"No causal link leads from plan[{index}], {wording.step(plan[index])}, to a goal or a rule."
    goals = tuple(end for end in ends if not isinstance(end, Constraint))
    rules = tuple(end for end in ends if isinstance(end, Constraint))
    sentence = wording.sentences.get(goals[0], "") if goals and goals[0] == ends[0] else ""
    return Purpose(index, plan[index], tuple(chain), sentence, goals, rules, "\n".join(lines) or unlinked)


def _arrivals(links: list[CausalLink], start: int) -> dict[int | Formula | Constraint, CausalLink]:
    """The link by which a breadth-first search from this step first comes to each consumer."""
    given = defaultdict(list)
    # Of two chains of one length, that to a goal is told, as it has a sentence.
    for link in sorted(links, key=lambda link: isinstance(link.consumer, Constraint)):
        given[link.producer].append(link)
    arrivals: dict[int | Formula | Constraint, CausalLink] = {}
    queue = [start]
    for producer in queue:
        for link in given[producer]:
            if link.consumer != start and link.consumer not in arrivals:
                arrivals[link.consumer] = link
                if isinstance(link.consumer, int):
                    queue.append(link.consumer)
    return arrivals


def _said(link: CausalLink, plan: Plan, wording: Wording) -> str:
    producer, condition, consumer = link
    subject = f"plan[{producer}], {wording.step(plan[producer])},"
    if isinstance(consumer, int):
        return f"{subject} gives {wording.quoted(condition)}, which plan[{consumer}] needs."
    if condition == consumer:
        return f"{subject} achieves {wording.requirement(consumer)}."
    return f"{subject} gives {wording.quoted(condition)}, for {wording.requirement(consumer)}."
