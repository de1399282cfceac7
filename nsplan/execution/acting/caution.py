"""How much more than stated a step may use of a number: the drift seen, or a margin until there is any."""

from __future__ import annotations

from collections.abc import Sequence

from nsplan.execution.belief.belief import Belief
from nsplan.pddl import Constraint, Domain, Step
from nsplan.pddl.logic.patterns import patterns
from nsplan.pddl.model.domain import TOTAL_COST
from nsplan.pddl.state.turns import planned_starts, rehearse
from nsplan.rewriting.margins import Margin, uses


class Caution:
    """`factor` is assumed for a number that a rule guards, until a step has shown its rate."""

    def __init__(self, belief: Belief, factor: float) -> None:
        self._belief, self._factor = belief, factor
        self._rules: tuple[Constraint, ...] = ()
        self._guarded: list[str] = []

    def unseen(self) -> Margin:
        """The factor for each guarded number whose rate the world has yet to show."""
        belief = self._belief
        if self._factor == 1:
            return {}
        if (rules := belief.state.problem.constraints) is not self._rules:
            guards = (c for r in rules if r.meaning.is_kept or r.meaning.forbids for c in r.conditions)
            read = {pattern.name for guard in guards for pattern in patterns(belief.domain, guard)}
            read.discard(TOTAL_COST)  # The domain defines it, so it cannot drift.
            self._rules, self._guarded = rules, sorted(read & uses(belief.domain).keys())
        untried = (name for name in self._guarded if not belief.drift.has_seen(name))
        return {name: self._factor for name in untried if belief.may_measure(name)}

    def margin(self) -> Margin:
        return {**self._belief.drift.worst(), **self.unseen()}

    def domain(self) -> Domain | None:
        """The domain at that margin, if there is any."""
        return self._belief.drift.domain_at(self.margin())

    def first_too_tight(self, plan: Sequence[Step]) -> Step | None:
        """The step that lacks the margin, among those of a valid plan that come before the rates are seen."""
        state, drift = self._belief.state, self._belief.drift
        unseen = dict(self.unseen())
        with state.imagining():
            for step, start in zip(plan, planned_starts(state, plan), strict=True):
                if not unseen:
                    break
                with state.imagining():
                    is_safe = rehearse(state, step, start, drift.domain_at(unseen)) is not None
                trail = len(state.trail)
                if rehearse(state, step, start) is None:
                    break
                if not is_safe:
                    return step
                for term, before in state.numbers_since(trail).items():
                    if before is not None and drift.is_use(term, before, state.values[term]):
                        unseen.pop(term.predicate, None)
        return None

    def against(self, step: Step) -> str:
        names = " or ".join(self.unseen())
        return (
            f"{step} could break a rule if it used {self._factor:g} times as much {names} as the domain "
            "says, and the true rate has not been seen; pass margin=1 to trust the domain"
        )
