"""What to do about a goal that needs something unseen: a part of it, a search, or another look."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from nsplan.execution.acting.chooser import Finish, Look
from nsplan.execution.acting.loop import Loop
from nsplan.execution.belief.knowledge import Lacks
from nsplan.execution.choosing.searching import Search
from nsplan.execution.choosing.trips import Errand, Trips
from nsplan.execution.record.ending import Ending
from nsplan.pddl import And, Formula
from nsplan.pddl.model.formulas import conjuncts, objects_in

# What has just vanished, or seems to be absent, may only have been missed.
_FURTHER_LOOKS = 2


class Seeker:
    """Each answer is an errand or a look; or None, if there is nothing to be done about the unseen."""

    def __init__(self, loop: Loop, trips: Trips, search: Search) -> None:
        self._loop, self._belief, self._trips, self._search = loop, loop.belief, trips, search
        self._done_meanwhile: set[Formula] = set()
        self._kinds: list[str] | None = None
        self._looks_owed, self._has_vanished = _FURTHER_LOOKS, False
        self._rechecks = Counter[int]()

    def wants_another_look(self) -> bool:
        """For a goal that seems met. Where it rests on an absence, the robot looks again before it goes."""
        steps = len(self._loop.recorder.steps)
        if self._belief.facts.covered is None or self._rechecks[steps] >= _FURTHER_LOOKS:
            return False
        self._rechecks[steps] += 1
        return self._loop.judge.proof().rests_on_absence

    def notice_loss(self) -> None:
        self._has_vanished = True

    def notice_plan(self, is_final: bool) -> None:
        self._looks_owed, self._has_vanished = _FURTHER_LOOKS, False
        if is_final:
            self._search.start_afresh()

    def turn_to_new_goal(self) -> None:
        self._done_meanwhile.clear()
        self.notice_plan(is_final=True)

    def make_sure(self) -> Errand | Look | Finish:
        """The goal holds in the belief, but "all the cups" may include some that have not been seen."""
        proof = self._loop.judge.proof()
        self._trips.postpone_deadlines(None)
        named = [name for atom in proof.unknown for name in atom.args]
        if (found := self._explore(proof.unseen_kinds, named, may_return=False)) is not None:
            return found
        return Finish(Ending.UNVERIFIED, f"the goal holds only as far as was seen: {self._search}")

    def before_planning(self, goal: Formula) -> Errand | Look | None:
        """For a goal that plainly lacks something, or whose rules do."""
        lacks = Lacks(self._belief) if self._belief.is_partial or self._belief.facts.hidden else None
        self._trips.postpone_deadlines(lacks)
        self._kinds = lacks.of(And((goal, *self._owed()))) if lacks else None
        if lacks is None or self._kinds is None:
            return None
        if self._is_look_owed():
            return Look()
        meanwhile = None if lacks.of(goal) is None else self._meanwhile(lacks.feasible_part(goal))
        return meanwhile or self._explore(self._kinds, (), True)

    def after_no_plan(self, goal: Formula) -> Errand | Look | None:
        """For when it was not plain that something is lacking."""
        if self._kinds is not None:
            return None
        if self._belief.is_partial and self._is_look_owed():
            return Look()
        hidden = self._belief.facts.hidden
        in_sight = And(tuple(part for part in conjuncts(goal) if hidden.isdisjoint(objects_in(part))))
        meanwhile = self._meanwhile(in_sight) if hidden else None
        return meanwhile or self._explore((), (), self._is_all_in_the_way())

    def not_found(self) -> Finish | None:
        """The ending for a goal with no plan, unless more than the unseen may be to blame."""
        is_to_blame = self._kinds is not None or self._trips.is_late or self._is_all_in_the_way()
        if not (self._belief.is_partial and is_to_blame):
            return None
        kinds = " or ".join(dict.fromkeys(self._kinds or ()))
        wanted = f"no {kinds} was found" if kinds else "no way to the goal was seen"
        return Finish(Ending.NOT_FOUND, f"{wanted}{' in time' * self._trips.is_late}: {self._search}")

    def _owed(self) -> list[Formula]:
        """What the rules still ask to be brought about."""
        state = self._belief.state
        rules = state.rules.pending(state.now)
        return [rule.conditions[0] for rule in rules if rule.meaning.is_owed or rule.meaning.has_window]

    def _is_look_owed(self) -> bool:
        is_owed = self._has_vanished and self._looks_owed > 0
        self._looks_owed -= is_owed
        return is_owed

    def _is_all_in_the_way(self) -> bool:
        """Whether something unseen is the only thing that can stand in the way of a plan."""
        refused = str(self._loop.gate.feasibility or "")
        return not (str(self._belief.bans) or self._belief.state.problem.constraints or refused)

    def _meanwhile(self, part: Formula) -> Errand | None:
        """In a search, each part is done once: the search may undo it, as it does where the robot is."""
        if self._belief.is_partial and part in self._done_meanwhile:
            return None
        if not isinstance(errand := self._trips.first([part]), Errand):
            # Not before: a discovery on the way drops the plan, and the part is then still to do.
            self._done_meanwhile.add(part)
            return None
        return errand

    def _explore(self, kinds: Sequence[str], named: Sequence[str], may_return: bool) -> Errand | Look | None:
        found = self._trips.first(self._search.targets(kinds, named))
        if found is None and may_return:
            return self._trips.first(self._search.returns(kinds, named))
        return found
