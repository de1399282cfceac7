"""Plans for the trips of a search: in time for the deadlines that wait on it, and into no dead end."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

from nsplan.execution.acting.chooser import Look
from nsplan.execution.acting.loop import Loop
from nsplan.execution.belief.knowledge import Lacks
from nsplan.execution.choosing.dead_ends import DeadEnds
from nsplan.execution.choosing.replanning import Replanner
from nsplan.execution.choosing.trimming import Trimmer
from nsplan.pddl import Atom, Constraint, Formula, Plan
from nsplan.pddl.model.constraints import RuleKind


class Errand(NamedTuple):
    """A plan for something other than the goal."""

    plan: Plan
    goal: Formula


class Trips:
    """`is_late` says that a trip was given up for a deadline."""

    def __init__(self, loop: Loop, replanner: Replanner) -> None:
        self._belief, self._state, self._judge = loop.belief, loop.belief.state, loop.judge
        self._replanner, self._dead_ends = replanner, DeadEnds(loop, replanner)
        self._doubted: list[Formula] = []
        self._trimmer, self._note = Trimmer(loop, replanner, self._dead_ends), loop.recorder.note
        self.is_late = False

    def postpone_deadlines(self, lacks: Lacks | None) -> None:
        """Those that plainly wait for something unseen. The rest are looked into if they block a trip."""
        state = self._state
        rules = state.rules.pending(state.now) if lacks else ()
        timed = (rule.conditions[-1] for rule in rules if rule.times)
        conditions = [condition for condition in dict.fromkeys(timed) if not state.holds(condition)]
        self._belief.postponed = {each for each in conditions if lacks and lacks.of(each) is not None}
        self._doubted = [condition for condition in conditions if condition not in self._belief.postponed]
        self.is_late = False

    def first(self, targets: Iterable[Formula]) -> Errand | Look | None:
        """A trip to the first target that is no dead end, or else to the first. One that holds is a look."""
        last_resort = None
        for target in targets:
            if self._state.holds(target):
                return Look()
            if plan := self._direct(target):
                plan, kept_up = self._trimmer.trim(plan, target, is_final=False)
                if safe := self._dead_ends.avoided(plan, self._arrival(target)):
                    self._explain(target, self._dead_ends.kept_up or kept_up)
                    return Errand(safe, target)
                last_resort = last_resort or Errand(plan, target)
        return last_resort

    def to_the_goal(self, plan: Plan, goal: Formula) -> Plan:
        plan, kept_up = self._trimmer.trim(plan, goal, is_final=True)
        leg = self._as_a_leg(plan, goal)
        self._explain(goal, kept_up if leg is plan else self._dead_ends.kept_up)
        return leg

    def _as_a_leg(self, plan: Plan, goal: Formula) -> Plan:
        """A plan for the goal is one more trip where "all the cups" may prove to be more than were seen."""
        state, take = self._state, self._dead_ends.take
        if not (self._belief.viewpoints.are_left and self._belief.domain.numeric_fluents):
            return plan
        with state.imagining():
            if not take(plan) or self._judge.proof().holds:
                return plan
        if not (safe := self._dead_ends.avoided(plan, Constraint(RuleKind.SOMETIME, (goal,)))):
            return plan
        with state.imagining():
            return safe if take(safe) and state.will_achieve(goal) else plan

    def _explain(self, target: Formula, kept_up: Iterable[Atom]) -> None:
        if numbers := " and ".join(map(str, kept_up)):
            self._note("detour", f"the direct way to {target} may leave too little to go and renew {numbers}")

    def _direct(self, target: Formula) -> Plan | None:
        plan = self._replanner.solve(target, is_final=False).plan
        if not plan and self._postpone_more():
            plan = self._replanner.solve(target, is_final=False).plan
        if not plan or not (arrival := self._arrival(target)).times:
            return plan
        with self._state.imagining():
            if self._dead_ends.take(plan):
                return plan
        plan = self._replanner.solve(target, is_final=False, rules=[arrival]).plan
        self.is_late |= not plan
        return plan

    def _postpone_more(self) -> bool:
        """Those for which there is no plan yet, however long it may take."""
        belief, doubted, self._doubted = self._belief, self._doubted, []
        belief.postponed.update(doubted)
        feasible = [each for each in doubted if self._replanner.look_ahead(each) is not None]
        belief.postponed.difference_update(feasible)
        return feasible != doubted

    def _arrival(self, target: Formula) -> Constraint:
        """The rule that the target be reached before a postponed deadline passes."""
        rules = self._state.rules.pending(self._state.now) if self._belief.postponed else ()
        waiting = (r for r in rules if r.times and not r.meaning.is_response and self._belief.can_wait(r))
        if (deadline := min((rule.times[0] for rule in waiting), default=math.inf)) == math.inf:
            return Constraint(RuleKind.SOMETIME, (target,))
        return Constraint(RuleKind.WITHIN, (target,), (deadline,))
