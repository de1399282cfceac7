"""Looks past the end of a trip, so that the search can go on from there."""

from __future__ import annotations

from collections.abc import Sequence

from nsplan.execution.acting.loop import Loop
from nsplan.execution.choosing.distances import by_distance, is_a_step_away
from nsplan.execution.choosing.replanning import Replanner
from nsplan.pddl import And, Atom, Constraint, Formula, Plan, TimedPlan
from nsplan.pddl.logic.patterns import patterns
from nsplan.pddl.model.constraints import RuleKind
from nsplan.pddl.state.simulator import NUMBER
from nsplan.pddl.state.state import State
from nsplan.pddl.state.turns import planned_starts, rehearse
from nsplan.rewriting.margins import Margin
from nsplan.rewriting.renewal import Spent, renewable

# To show that no tour takes in more places than this would keep the robot waiting.
_LONGEST_TOUR = 8


class DeadEnds:
    """States from which a number can no longer be renewed, or the unexplored places no longer be reached.

    The planner is asked only about a trip that uses something up.
    """

    def __init__(self, loop: Loop, replanner: Replanner) -> None:
        self._loop, self._belief, self._state = loop, loop.belief, loop.belief.state
        self._look_ahead = replanner.look_ahead
        self.kept_up: tuple[Atom, ...] = ()
        """The numbers for whose sake the last plan was exchanged for another."""

    def avoided(self, plan: Plan, arrival: Constraint) -> Plan | None:
        """This plan, or another that keeps the rule. One that cannot be rehearsed in turn is trusted."""
        state, self.kept_up = self._state, ()
        with state.imagining() as mark:
            if not self.take(plan):
                return plan
            changes = state.facts_since(mark.trail).items()
            undone = [atom for atom, truth in changes if not (truth or is_a_step_away(state, atom))]
            spent = self._limited(_spent_since(state, mark.trail))
            # No place is newly out of reach if all that was undone can be had again.
            cut_off = self._out_of_reach(self._unexplored()) if undone and self._out_of_reach(undone) else []
        if cut_off and len(self._out_of_reach(cut_off)) < len(cut_off):
            return None
        renewed = renewable(self._belief.domain, spent)
        safe: Plan | None = plan
        if renewed and not self._can_renew_after(plan, renewed, self._loop.gate.caution.margin()):
            renewed = {t: use for t, use in renewed.items() if self._look_ahead(And(), {t: use}) is not None}
            safe = self._leaving_enough(plan, arrival, renewed) if renewed else plan
        is_gone_for_good = renewed != spent or any(map(_runs_out, state.problem.constraints))
        if safe and is_gone_for_good and self._spoils_the_tour(safe):
            return None
        self.kept_up = tuple(renewed) if safe and safe is not plan else ()
        return safe

    def at_risk(self, plan: Plan) -> tuple[Atom, ...]:
        """The numbers that it uses up and that could not be renewed afterwards."""
        state = self._state
        with state.imagining() as mark:
            if not self.take(plan):
                return ()
            spent = self._limited(_spent_since(state, mark.trail))
        renewed = renewable(self._belief.domain, spent)
        if not renewed or self._can_renew_after(plan, renewed, {}):
            return ()
        return tuple(
            term for term, use in renewed.items() if not self._can_renew_after(plan, {term: use}, {})
        )

    def take(self, plan: Plan, margin: Margin | None = None) -> bool:
        """In an imagined state."""
        state, domain = self._state, self._belief.drift.domain_at(margin or {})
        starts = zip(plan, planned_starts(state, plan), strict=True)
        return all(rehearse(state, step, start, domain) is not None for step, start in starts)

    def _limited(self, spent: Spent) -> Spent:
        """Those that a step's condition or a rule reads."""
        if not spent:
            return spent
        domain = self._belief.domain
        conditions = [action.precondition for action in domain.actions.values()]
        conditions += [condition for rule in self._state.problem.constraints for condition in rule.conditions]
        read = {pattern.name for condition in conditions for pattern in patterns(domain, condition)}
        return {term: use for term, use in spent.items() if term.predicate in read}

    # The places that are left.

    def _unexplored(self) -> list[Formula]:
        return self._belief.viewpoints.unexplored(self._state.problem)

    def _out_of_reach(self, conditions: Sequence[Formula]) -> list[Formula]:
        with self._loop.budget.enforced(), self._state.imagining():
            reached = {each for _, layer in by_distance(self._state, conditions) for each in layer}
        return [condition for condition in conditions if condition not in reached]

    def _spoils_the_tour(self, plan: Plan) -> bool:
        """Whether the places that can each be reached can all be now, and not after this plan."""
        places = self._unexplored()
        if not 1 < len(places) <= _LONGEST_TOUR or self._has_tour_after(plan, places):
            return False
        within_reach = [place for place in places if self._look_ahead(place) is not None]
        if within_reach != places and self._has_tour_after(plan, within_reach):
            return False
        return self._has_tour_after(Plan(), within_reach)

    def _has_tour_after(self, plan: Plan, places: Sequence[Formula]) -> bool:
        state = self._state
        with state.imagining():
            for step, start in zip(plan, planned_starts(state, plan), strict=True):
                rehearse(state, step, start)
                places = [place for place in places if not state.holds(place)]
            visits = [Constraint(RuleKind.SOMETIME, (place,)) for place in places]
            return self._look_ahead(And(), margin=self._belief.drift.worst(), rules=visits) is not None

    # The numbers that can be renewed.

    def _leaving_enough(self, plan: Plan, arrival: Constraint, spent: Spent) -> Plan | None:
        """With the margin if that can be had, as the way back may take more than the domain says."""
        cautious = self._loop.gate.caution.margin()
        for margin in (cautious, {}) if cautious else ({},):
            if self._can_renew_after(plan, spent, margin):
                return plan
            if way_there := self._half_of_a_round_trip(arrival, spent, margin):
                return way_there
        return None

    def _can_renew_after(self, plan: Plan, spent: Spent, margin: Margin) -> bool:
        with self._state.imagining():
            return self.take(plan, margin) and self._look_ahead(And(), spent, margin) is not None

    def _half_of_a_round_trip(self, arrival: Constraint, spent: Spent, margin: Margin) -> Plan | None:
        whole = self._look_ahead(And(), spent, margin, [arrival], is_to_be_taken=True) or Plan()
        if not (length := self._steps_until(arrival.conditions[0], whole)):
            return None
        half = TimedPlan(whole.timed()[:length]) if isinstance(whole, TimedPlan) else Plan(whole[:length])
        return None if self._loop.gate.caution.first_too_tight(half) else half

    def _steps_until(self, target: Formula, plan: Plan) -> int | None:
        state = self._state
        with state.imagining():
            for length, (step, start) in enumerate(zip(plan, planned_starts(state, plan), strict=True), 1):
                if rehearse(state, step, start) is None:
                    break
                if state.holds(target) and all(map(self._belief.can_wait, state.rules.unfinished())):
                    return length
        return None


def _spent_since(state: State, trail: int) -> Spent:
    """The numbers that have changed, each by the way that it last did."""
    spent = {}
    for place in (n for n in range(trail, len(state.trail)) if state.trail[n][0] == NUMBER):
        for term, before in state.numbers_since(place).items():
            if before is not None and before != state.values[term]:
                spent[term] = "decrease" if state.values[term] < before else "increase"
    return spent


def _runs_out(rule: Constraint) -> bool:
    """Whether a step can use up what it allows."""
    return rule.kind == RuleKind.AT_MOST_ONCE or rule.limit > 0
