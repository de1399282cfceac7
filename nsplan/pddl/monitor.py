"""Follows trajectory constraints through a run, by progression."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from nsplan.pddl.constraints import Constraint
from nsplan.pddl.formulas import Forall, Not
from nsplan.pddl.simulator import Simulator
from nsplan.pddl.values import Problem


class Monitor:
    """Call `observe` in every state, the first included.

    `pending` maps each constraint that still binds the rest of the run to the rule that it comes from. As the
    constraints of a problem that starts in the last state observed, they remember what has happened.
    Assigning an earlier `pending` goes back to that moment.
    """

    def __init__(self, simulator: Simulator) -> None:
        self.simulator = simulator
        self.pending = {rule: rule for rule in instances(simulator.problem)}

    def observe(self) -> list[Constraint]:
        """The rules that the present state breaks."""
        holds, broken = self.simulator.holds, []
        pending: dict[Constraint, Constraint] = {}
        for constraint, rule in self.pending.items():
            kind, first, last = constraint.kind, constraint.conditions[0], constraint.conditions[-1]
            rest = [constraint]
            if (kind == "always" and not holds(first)) or (kind == "sometime-before" and holds(first)):
                broken.append(rule)
            elif kind in ("sometime", "sometime-before") and holds(last):
                rest = []
            elif kind == "sometime-after" and holds(first) and not holds(last):
                rest.append(Constraint("sometime", (last,)))
            elif kind == "at-most-once" and holds(first):
                rest = [_Running("at-most-once", (first,))]
            elif isinstance(constraint, _Running):
                rest = [Constraint("always", (Not(first),))]
            pending |= dict.fromkeys(rest, rule)
        self.pending = pending
        return broken

    def unfinished(self) -> list[Constraint]:
        """The rules that would be broken if the run ended now."""
        return [
            rule
            for constraint, rule in self.pending.items()
            if constraint.kind == "sometime"
            or (constraint.kind == "at end" and not self.simulator.holds(constraint.conditions[0]))
        ]


class _Running(Constraint):
    """An at-most-once whose one stretch is under way."""


def instances(problem: Problem) -> Iterator[Constraint]:
    """The constraints without variables. Those of `always` and `at end` move into the condition."""
    for rule in problem.constraints:
        if rule.variables and rule.kind in ("always", "at end"):
            yield replace(rule, conditions=(Forall(rule.variables, rule.conditions[0]),), variables=())
            continue
        names = [variable.name for variable in rule.variables]
        for row in product(*(problem.objects_of(variable.types) for variable in rule.variables)):
            yield rule.bind(dict(zip(names, row, strict=True)))
