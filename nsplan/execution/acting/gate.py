"""The one gate, which every step passes, whoever chose it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto
from itertools import islice, product

from nsplan.budget import Budget
from nsplan.execution.acting.caution import Caution
from nsplan.execution.belief.belief import Belief
from nsplan.execution.belief.prediction import Prediction, predict
from nsplan.execution.record.ending import Ending, EpisodeEnded
from nsplan.execution.robot.waiting import settled
from nsplan.pddl import Step
from nsplan.pddl.state.turns import begin, finish, rehearse
from nsplan.planners.feasible import Feasibility, require_check
from nsplan.result import Check

# A feasibility check may read any fact, so it is asked about every state that steps running together can
# bring about. Past this many, a step waits: that allows six steps at once, or four that take time.
_MAX_SITUATIONS = 81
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


class _Phase(Enum):
    AHEAD = auto()
    BEGUN = auto()
    ENDED = auto()


class Gate:
    """With `doubts_domain`, a step that the domain forbids may be tried."""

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
    ) -> None:
        self._belief, self._state, self._budget, self._note = belief, belief.state, budget, note
        self._veto, self._doubts_domain = veto, doubts_domain
        self.caution = Caution(belief, margin)
        self.withheld = ""
        """Why the last call of `admitted` left a step out, if that was for the margin alone."""
        self.feasibility = None
        if feasible is not None:
            require_check(feasible)
            self.feasibility = Feasibility(lambda *asked: settled(feasible(*asked)), note, in_turn=True)

    def require_accounted_for(self, steps: Iterable[Step]) -> None:
        """End the episode rather than touch what the words name and their reading leaves out."""
        if (reading := self._belief.unvetted) and (doubts := reading.doubts_about(steps)):
            reason = f"{next(iter(doubts.values())).message}. Say it another way, or pass confirm"
            raise EpisodeEnded(Ending.NOT_UNDERSTOOD, reason)

    def admit(self, step: Step) -> Prediction | Objection:
        """What the step should do if it starts now, beside those that are running; or why it may not."""
        self.require_accounted_for([step])
        answer = self._consider(step)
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
            if isinstance(answer := self._consider(step), Prediction):
                found.append(step)
            elif answer is Objection.RISKY and self.caution.unseen():
                self.withheld = self.caution.against(step)
        return found

    def is_feasible(self, step: Step) -> bool:
        """In the present state, which may be an imagined one."""
        return not (self.feasibility and self.feasibility.ask(step, self._state, self._budget))

    def _consider(self, step: Step) -> Prediction | Objection:
        if step in self._belief.bans:
            return Objection.BANNED
        expected = predict(self._state, step)
        if not (expected.is_allowed or self._doubts_domain):
            return Objection.IMPOSSIBLE
        if self._is_risky(step):
            return Objection.RISKY
        if not self.is_feasible(step):
            return Objection.INFEASIBLE
        running = [move.step for move in self._belief.moves if move.step]
        return Objection.CLASHING if running and not self._may_join(step, running) else expected

    def _is_risky(self, step: Step) -> bool:
        if not self._state.problem.constraints or not (cautious := self.caution.domain()):
            return False
        with self._state.imagining():
            return not rehearse(self._state, step, domain=cautious)

    def _may_join(self, step: Step, running: list[Step]) -> bool:
        """Nobody knows how far the running steps have come, so all must work however they interleave."""
        everyone = [*running, step]
        if self.feasibility and math.prod(len(self._phases(each)) for each in everyone) > _MAX_SITUATIONS:
            return False
        groups = [everyone] if self.feasibility else [[other, step] for other in running]
        situations = (
            list(zip(g, phases, strict=True)) for g in groups for phases in product(*map(self._phases, g))
        )
        last = [*((other, _Phase.ENDED) for other in running), (step, _Phase.AHEAD)]
        return self._works_from(last) and all(map(self._works_from, situations))

    def _phases(self, step: Step) -> list[_Phase]:
        takes_time = step.name in self._belief.domain.durative_actions
        return list(_Phase) if takes_time else [_Phase.AHEAD, _Phase.ENDED]

    def _works_from(self, situation: Sequence[tuple[Step, _Phase]]) -> bool:
        """Whether the steps can come this far, and each can then go on, with no rule broken."""
        state, cautious = self._state, self.caution.domain()
        with state.imagining() as mark:
            if not all(
                rehearse(state, step, domain=cautious) for step, phase in situation if phase is _Phase.ENDED
            ):
                return False
            starts = [
                state.start_of(step, domain=cautious) for step, phase in situation if phase is _Phase.BEGUN
            ]
            if not all(begin(state, start) for start in starts) or state.broken != mark.broken:
                return False
            for step in (step for step, phase in situation if phase is _Phase.AHEAD):
                with state.imagining():
                    if not (self.is_feasible(step) and rehearse(state, step, domain=cautious)):
                        return False
            for start in starts:
                with state.imagining():
                    if not finish(state, start, cautious) or state.follow_rules():
                        return False
        return True
