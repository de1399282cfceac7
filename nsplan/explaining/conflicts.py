"""Narrows an unsolvable task to goals and rules that conflict, and looks for a missing fact."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from nsplan.analysis.checking.unreachable import explain
from nsplan.analysis.structure.reachability import TooLarge
from nsplan.analysis.structure.regularities import Regularities
from nsplan.budget import Budget, OutOfTime
from nsplan.explaining.stepping import with_rules
from nsplan.explaining.wording import Wording, joined
from nsplan.pddl import And, Atom, Constraint, Formula, Problem
from nsplan.pddl.model.formulas import conjuncts

Requirement = Formula | Constraint
# Whether a problem has a plan, or None if that was not decided within the budget.
Decider = Callable[[Problem, Budget], bool | None]
_Part = TypeVar("_Part")

_MAX_LISTED = 8
# One hard trial must leave time for the others.
_TRIAL_SHARE = 1 / 3


@dataclass(frozen=True)
class Conflict:
    """Goals and rules that no plan meets together. If `is_minimal`, a plan exists without any one of them.

    `missing` holds facts whose absence from the initial state puts a goal out of reach.
    """

    goals: tuple[Formula, ...]
    rules: tuple[Constraint, ...]
    missing: tuple[Atom, ...]
    is_minimal: bool
    message: str = field(compare=False)

    def __str__(self) -> str:
        return self.message

    def to_dict(self) -> dict[str, Any]:
        parts = {name: list(map(str, getattr(self, name))) for name in ("goals", "rules", "missing")}
        return {**parts, "is_minimal": self.is_minimal, "message": self.message}


def find_conflict(problem: Problem, decide: Decider, wording: Wording, budget: Budget) -> Conflict | None:
    """For a problem that was proved unsolvable. None if `decide` finds a plan for it after all."""
    everything = list(dict.fromkeys([*conjuncts(problem.goal), *problem.constraints]))
    core, is_minimal = narrowed(everything, lambda parts: asking(problem, parts), decide, budget)
    if core == everything and decide(problem, budget.share(budget.remaining * _TRIAL_SHARE)):
        return None
    chain, missing = out_of_reach(asking(problem, core), wording, budget)
    return conflict_of(core, is_minimal, wording, chain, missing)


def conflict_of(
    core: Sequence[Requirement],
    is_minimal: bool,
    wording: Wording,
    chain: str = "",
    missing: tuple[Atom, ...] = (),
) -> Conflict:
    named = [wording.requirement(part) for part in core[:_MAX_LISTED]]
    if len(core) > _MAX_LISTED:
        named.append(f"{len(core) - _MAX_LISTED} more")
    message = f"no plan meets {joined(named)}{' together' if len(core) > 1 else ''}"
    if chain:
        message += f": {chain}"
    if not is_minimal and len(core) > 1:
        message += "; fewer of these may conflict, which was not decided in time"
    rules = tuple(part for part in core if isinstance(part, Constraint))
    goals = tuple(part for part in core if not isinstance(part, Constraint))
    return Conflict(goals, rules, missing, is_minimal, message)


def asking(problem: Problem, parts: Sequence[Requirement]) -> Problem:
    """The problem with these goals and rules alone."""
    goal = And(tuple(part for part in parts if not isinstance(part, Constraint)))
    plain = replace(problem, goal=goal, preferences=(), metric=None)
    return with_rules(plain, tuple(p for p in parts if isinstance(p, Constraint)))


def narrowed(
    parts: list[_Part], posed: Callable[[list[_Part]], Problem], decide: Decider, budget: Budget
) -> tuple[list[_Part], bool]:
    """Drops parts, by halves and then singly, while it is proved that no plan meets the rest.

    Also says whether each part that is left was shown to be needed.
    """
    core, is_minimal = parts, True
    waiting = [parts] if parts else []
    while waiting and budget.remaining:
        group = waiting.pop()
        dropped = set(group)
        rest = [part for part in core if part not in dropped]
        has_plan = decide(posed(rest), budget.share(budget.remaining * _TRIAL_SHARE))
        if has_plan is False:
            core = rest
        elif len(group) > 1:
            waiting += [group[: len(group) // 2], group[len(group) // 2 :]]
        elif has_plan is None:
            is_minimal = False
    return core, is_minimal and not waiting


def out_of_reach(problem: Problem, wording: Wording, budget: Budget) -> tuple[str, tuple[Atom, ...]]:
    """Why a goal is out of reach even if nothing is ever undone, and the facts that would mend that."""
    examples = [example.problem for example in wording.folder.examples]
    with suppress(TooLarge, OutOfTime), budget.enforced():
        for symptom in explain(problem, Regularities(problem.domain, examples), budget):
            if symptom.severity == "error":
                lacking = joined([wording.quoted(atom) for atom in symptom.fix])
                text = f"the initial state lacks {lacking}; " if lacking else ""
                return text + symptom.reason, symptom.fix
    return "", ()
