"""The one gate, which every step passes, whoever chose it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import Enum, auto
from itertools import islice

from nsplan.budget import Budget
from nsplan.execution.acting.caution import Caution
from nsplan.execution.acting.interleaving import breaks_a_ban, may_end_in_any_order, may_join, stays_feasible
from nsplan.execution.acting.judge import HOW_TO_LIFT
from nsplan.execution.belief.belief import Belief
from nsplan.execution.belief.orders import OrdersEnded
from nsplan.execution.belief.prediction import Prediction, predict, predict_alone
from nsplan.execution.record.ending import Ending
from nsplan.execution.robot.waiting import settled
from nsplan.pddl import Domain, Step
from nsplan.pddl.state.happenings import StepPoint
from nsplan.pddl.state.overlaps import run_out, set_going
from nsplan.pddl.state.state import State
from nsplan.pddl.state.turns import rehearse
from nsplan.planners.feasible import Feasibility, require_check
from nsplan.result import Check

_CANDIDATES_PER_STEP = 20


class Objection(Enum):
    IMPOSSIBLE = auto()
    """Its conditions do not hold, or it would break a rule or miss a time."""
    RISKY = auto()
    """It would do so at the worst drift seen, or at the margin, though not as the domain has it."""
    BANNED = auto()
    INFEASIBLE = auto()
    CLASHING = auto()
    """It must wait for a step that is running."""
    VETOED = auto()


class Gate:
    """With `doubts_domain`, a step that the domain forbids may be tried.

    With `overlaps`, steps that take time run at once, and one may count on others that are still to start.
    """

    def __init__(
        self,
        belief: Belief,
        budget: Budget,
        note: Callable[[str, str], None],
        *,
        feasible: Check | None = None,
        veto: Callable[[Step], object] | None = None,
        margin: float = 1,
        doubts_domain: bool = False,
        overlaps: bool = False,
    ) -> None:
        self._belief, self._state, self._budget, self._note = belief, belief.state, budget, note
        self._veto, self._doubts_domain = veto, doubts_domain
        self.overlaps = overlaps
        self.plan_works: Callable[[Domain | None], bool] = lambda domain: False
        """Whether the plan under way works from now on, in a variant of the domain."""
        self.caution = Caution(belief, margin)
        self.withheld = ""
        """Why the last call of `admitted` left a step out, if that was for the margin alone."""
        self.feasibility = None
        if feasible is not None:
            require_check(feasible)
            self.feasibility = Feasibility(
                lambda *asked: settled(feasible(*asked)), note, in_turn=not overlaps
            )

    def require_accounted_for(self, steps: Sequence[Step]) -> None:
        """End an order rather than touch what its words name and their reading leaves out."""
        for order in self._belief.orders.open:
            reading = order.request.formulation if not order.is_vetted else None
            if reading and (doubts := reading.doubts_about(steps)):
                reason = f"{next(iter(doubts.values())).message}. Say it another way, or pass confirm"
                raise OrdersEnded(Ending.NOT_UNDERSTOOD, reason, [order])

    @property
    def is_slow(self) -> bool:
        """Whether `admit` calls the user's code, during which the world goes on."""
        return bool(self._veto or self.feasibility)

    def admit(self, step: Step) -> Prediction | Objection:
        """What the step should do if it starts now, beside those that are running; or why it may not."""
        self.require_accounted_for([step])
        answer = self.consider(step)
        if isinstance(answer, Prediction) and (ban := self._belief.inherited.against(step, answer)):
            why = (
                f"{ban} forbids a state that held when it was said, and {step} would go on in that state; "
                f"first order a step that ends it, or, in a conversation, {HOW_TO_LIFT}"
            )
            raise OrdersEnded(Ending.GAVE_UP, why, self._belief.orders.focused)
        if isinstance(answer, Prediction) and self._veto and (reason := settled(self._veto(step))):
            self._note("veto", f"{step}: {reason}" if isinstance(reason, str) else str(step))
            self._belief.bans.forbid(step)
            return Objection.VETOED
        self._budget.check()  # The user's checks may have been slow.
        return answer

    def admitted(self, most: int) -> list[Step]:
        """Steps that could start now. The veto sees only one that is about to."""
        found: list[Step] = []
        self.withheld = ""
        # Considering a step changes the state for a while, so the candidates are listed first.
        for step in list(islice(self._state.applicable(), most * _CANDIDATES_PER_STEP)):
            if len(found) >= most:
                break
            if isinstance(answer := self.consider(step), Prediction):
                found.append(step)
            elif answer is Objection.RISKY and self.caution.unseen():
                self.withheld = self.caution.against(step)
        return found

    def is_feasible(self, step: Step) -> bool:
        """In the present state, which may be an imagined one."""
        return not (self.feasibility and self.feasibility.ask(step, self._state, self._budget))

    def consider(self, step: Step) -> Prediction | Objection:
        """As `admit`, without the veto."""
        state = self._state
        if step in self._belief.bans:
            return Objection.BANNED
        if self.overlaps and (state.running or state.start_of(step).duration):
            return self._consider_overlapping(step)
        expected = predict(state, step)
        if not (expected.is_allowed or self._doubts_domain):
            return Objection.IMPOSSIBLE
        if self._is_risky(step):
            return Objection.RISKY
        if not self.is_feasible(step):
            return Objection.INFEASIBLE
        running = [move.step for move in self._belief.moves if move.step]
        is_feasible = self.is_feasible if self.feasibility else None
        if running and not may_join(state, [*running, step], self.caution.domain(), is_feasible):
            return Objection.CLASHING
        return expected

    def _is_risky(self, step: Step) -> bool:
        if not self._state.problem.constraints or not (cautious := self.caution.domain()):
            return False
        with self._state.imagining():
            return not rehearse(self._state, step, domain=cautious)

    def _consider_overlapping(self, step: Step) -> Prediction | Objection:
        state, cautious = self._state, self.caution.domain() if self._state.problem.constraints else None
        if not self._can_run_out(step, None):
            return Objection.IMPOSSIBLE
        if cautious and not self._can_run_out(step, cautious):
            return Objection.RISKY
        if not self.is_feasible(step):
            return Objection.INFEASIBLE
        if state.running and not self._may_overlap(step, cautious):
            return Objection.CLASHING
        return predict_alone(state, step) if state.start_of(step).duration else predict(state, step)

    def _can_run_out(self, step: Step, domain: Domain | None) -> bool:
        """Whether it can start, and all can then end on time: by themselves, or with the rest of the plan."""
        state = self._state
        with state.imagining() as mark:
            if not set_going(state, step, domain) or breaks_a_ban(state, mark):
                return False
            if run_out(state, domain) and not breaks_a_ban(state, mark):
                return True
        return self.plan_works(domain)

    def _may_overlap(self, step: Step, cautious: Domain | None) -> bool:
        belief, state = self._belief, self._state
        with state.imagining():
            # What a running step's start brings about is counted on only once the world shows it.
            for atom, truth in belief.shown_otherwise.items():
                state.set(atom, truth)
            own = state.start_of(step)
            if state.prepare([own]) or (own.durative and not _is_protected(state, own)):
                return False
        with state.imagining():
            set_going(state, step, cautious)
            state.follow_rules()
            if not may_end_in_any_order(state, cautious):
                return False
        return not self.feasibility or stays_feasible(belief, step, self.is_feasible)


def _is_protected(state: State, point: StepPoint) -> bool:
    assert point.durative
    state.commit(point.writes)
    return state.holds(point.durative.invariant, point.binding)
