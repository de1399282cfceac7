"""The one judge: whether a step worked, whether the goal is met and what that rests on, and why not."""

from __future__ import annotations

from typing import NamedTuple

from nsplan.analysis.checking.diagnosis import check
from nsplan.budget import Budget
from nsplan.execution.belief.belief import Belief
from nsplan.execution.belief.knowledge import Proof
from nsplan.execution.belief.orders import Order
from nsplan.execution.belief.prediction import Prediction
from nsplan.execution.record.ending import Ending, EpisodeEnded
from nsplan.execution.record.recorder import Recorder
from nsplan.execution.robot.waiting import stoppable
from nsplan.language.drafts import first_few
from nsplan.pddl import And, Constraint, Forall, Formula
from nsplan.pddl.logic.patterns import patterns
from nsplan.pddl.model.formulas import number_text, objects_in, terms_in
from nsplan.pddl.state.watching import Watchers
from nsplan.result import Result, Status
from nsplan.solving import explained

HOW_TO_LIFT = "lift the rule by removing it from talk.rules"


class Effects(NamedTuple):
    """Whether a step has had all its effects, has had some, and may have run at all."""

    is_done: bool = False
    has_progressed: bool = False
    may_have_run: bool = False


class Judge:
    def __init__(self, belief: Belief, recorder: Recorder, budget: Budget) -> None:
        self._belief, self._recorder, self._budget = belief, recorder, budget
        self._were_rules_kept = False

    @property
    def seems_met(self) -> bool:
        """Whether the goal holds in the belief, with no step under way, and no rule broken or unfinished."""
        belief = self._belief
        return belief.goal is not None and not belief.moves and belief.state.achieves(belief.goal)

    @property
    def is_met(self) -> bool:
        """Whether it is also known to, where the world is only partly seen."""
        return self.seems_met and (not self._belief.is_partial or self.proof().holds)

    def proof(self) -> Proof:
        """For a goal that seems met, with the rules that must hold in the last state."""
        belief = self._belief
        rules = (r for r in belief.state.problem.constraints if r.meaning.is_invariant or r.meaning.is_final)
        lasting = [Forall(r.variables, r.conditions[0]) if r.variables else r.conditions[0] for r in rules]
        with self._budget.enforced():
            return Proof(belief, [belief.goal or And(), *lasting])

    def ending(self, status: Ending, reason: str) -> EpisodeEnded:
        """For when no more steps will be chosen: success if the goal is met, and otherwise as given."""
        goal = self._belief.goal
        if goal is not None and self.is_met:
            violated = list(dict.fromkeys(self._belief.state.preferences.violated()))
            unmet = f"; these preferences are not met: {first_few(violated)}" if violated else ""
            return EpisodeEnded(Ending.SUCCESS, self._grounds(goal) + unmet)
        assert status != Ending.SUCCESS
        return self.with_advice(EpisodeEnded(status, reason))

    def with_advice(self, ending: EpisodeEnded) -> EpisodeEnded:
        """If a standing rule is in the way, the reason says which, and how to lift it."""
        belief, conflict = self._belief, self._recorder.conflict
        rules = conflict.rules if conflict and ending.status == Ending.UNREACHABLE else ()
        if not (standing := [belief.inherited.as_said(rule) for rule in rules if rule in belief.standing]):
            return ending
        advice = f"{standing[0]} stands for every request, and you can {HOW_TO_LIFT}"
        return EpisodeEnded(ending.status, f"{ending.reason}; {advice}")

    def success_of(self, order: Order) -> EpisodeEnded | None:
        """For one of several orders: its goal is known to hold, and nothing under way undoes that."""
        belief, state, goal = self._belief, self._belief.state, order.goal
        if goal is None or not order.is_confirmed or not state.holds(goal) or belief.orders.is_in_debt(order):
            return None
        if belief.orders.wishes_more(order):
            return None
        readers = Watchers[None](state)
        for pattern in patterns(belief.domain, goal):
            readers.add(None, pattern)
        changing = [(atom, False) for move in belief.moves for atom in move.expected.touched]
        changing += [(term, True) for move in belief.moves for term in move.expected.numbers]
        if any(any(readers.of(*each)) for each in changing):
            return None
        with state.imagining(), self._budget.enforced():
            state.outlast_literals()
            is_met = state.holds(goal) and (not belief.is_partial or Proof(belief, [goal]).holds)
        return EpisodeEnded(Ending.SUCCESS, self._grounds(goal)) if is_met else None

    def effects_of(self, expected: Prediction, is_ok: bool) -> Effects:
        """What is observed counts for more than what the step says.

        A step that changes no fact is judged by its numbers, and one that changes neither by its word.
        """
        state = self._belief.state
        held = [atom for atom, truth in expected.facts.items() if (atom in state.facts) == truth]
        if expected.facts:
            is_done = len(held) == len(expected.facts)
        elif moved := self._belief.moved(expected):
            is_done = any(moved.values()) if is_ok else self._belief.has_numbers(expected)
        else:
            is_done = is_ok
        return Effects(
            is_done, is_done or (is_ok and bool(held)), is_done or (is_ok and bool(state.facts_since(0)))
        )

    def require_bans_kept(self) -> None:
        """With several orders, a missed deadline is left for the clerk, as it ends only its own."""
        orders = self._belief.orders
        if orders.is_a_ban_broken or not orders.are_several:
            self.require_rules_kept()

    def require_rules_kept(self) -> None:
        if broken := self._belief.state.broken:
            for rule in broken:
                self._recorder.violate(str(rule))
            raise EpisodeEnded(Ending.VIOLATED, self._how_broken(broken[0]))
        self._were_rules_kept = True

    def _how_broken(self, rule: Constraint) -> str:
        belief, values = self._belief, self._belief.state.values
        terms = [term for term in dict.fromkeys(terms_in(And(rule.conditions))) if term in values]
        readings = first_few([f"{term} is {number_text(values[term])}" for term in terms], " and ")
        where = f", where {readings}" if readings else ""
        if tried := len(self._recorder.steps):
            return f"{rule} was found broken after step {tried}{where}"
        if self._were_rules_kept or rule.times:
            return f"{rule} was found broken before the first step{where}"
        reason = f"{rule} did not hold at the start{where}, so no step was taken"
        if any(rule in belief.state.rules.instances(*each) for each in self._standing()):
            return f"{reason}; it stands for every request: make it hold, or {HOW_TO_LIFT}"
        return f"{reason}; it does not bind later requests" if belief.never_kept else reason

    def _standing(self) -> list[tuple[Constraint, float]]:
        rules = (each for order in self._belief.orders.accepted for each in order.rules)
        return [(rule, since) for rule, since in rules if rule in self._belief.standing]

    def _grounds(self, goal: Formula) -> str:
        belief, domain = self._belief, self._belief.domain
        if not belief.has_seen:
            return "every step was reported to work; the world shows no state to check the goal against"
        unmeasured = domain.numeric_fluents - {term.predicate for term in belief.measured}
        unsensed = {name for name in domain.fluents - domain.derived if not belief.is_observed(name)}
        unobserved = sorted({read.name for read in patterns(domain, goal)} & (unmeasured | unsensed))
        exceptions = []
        if hidden := [name for name in objects_in(goal) if name in belief.facts.hidden]:
            exceptions.append(f"{', '.join(hidden)}, now out of sight")
        if unobserved:
            exceptions.append(f"{', '.join(map(repr, unobserved))}, which only the steps' reports vouch for")
        proof = self.proof() if belief.facts.covered is not None else None
        if proof and proof.remembered:
            exceptions.append(
                f"{first_few(list(dict.fromkeys(proof.remembered)))}, which the last look did not show"
            )
        grounds = f"the goal is observed to hold, but for {'; and for '.join(exceptions)}"
        grounds = grounds if exceptions else "the goal is observed to hold"
        is_open = proof is not None and proof.rests_on_absence
        return (
            f"{grounds}; that rests on the looks having missed nothing, and on no unseen change"
            if is_open
            else grounds
        )

    def why_unreachable(self, goal: Formula, result: Result, refused: str) -> str:
        """Why the planner proved that there is no plan. A conflict that is found also goes to the recorder.

        `refused` lists the steps that the feasibility check refused.
        """
        belief, recorder, budget = self._belief, self._recorder, self._budget
        problem, banned = belief.problem(goal), str(belief.bans)
        if belief.moves:
            return f"counting from now, and with the running steps left to finish, {result.message}"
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
        if belief.facts.hidden:
            reasons.append(f"out of sight: {', '.join(sorted(belief.facts.hidden))}")
        return "; ".join(reasons)
