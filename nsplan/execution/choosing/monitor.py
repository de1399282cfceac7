"""Execution monitoring: whether the rest of a plan still works."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from nsplan.budget import Budget
from nsplan.execution.acting.gate import Gate
from nsplan.execution.belief.belief import Belief
from nsplan.execution.choosing.plan_index import PlanIndex
from nsplan.pddl import Atom, Domain, Formula, Not, Step
from nsplan.pddl.logic.patterns import patterns
from nsplan.pddl.model.formulas import conjuncts
from nsplan.pddl.state.effects import Fact
from nsplan.pddl.state.turns import idle_until, planned_starts, rehearse

# What the index cannot answer takes a rehearsal. This many steps are rehearsed after every such surprise.
_HORIZON = 50
# All the rest is rehearsed once each step that was taken has earned this many, so that the cost of a step
# does not grow with the plan. A plan's first surprise, and a worse drift than before, do not wait for that.
_EARNED_PER_STEP = 20


class PlanMonitor:
    """The plan is valid from the believed state, but for the facts that were `disturbed` since.

    A `detour` comes first, and leads back to what the plan needs. Only a final plan must finish the rules.
    """

    def __init__(
        self, belief: Belief, gate: Gate, plan: Sequence[Step], goal: Formula, budget: Budget
    ) -> None:
        self.plan, self.goal, self.is_final = plan, goal, goal == belief.goal
        self._belief, self._state, self._gate, self._budget = belief, belief.state, gate, budget
        self.index = PlanIndex(belief.state, plan, goal, budget)
        self.detour: deque[Step] = deque()
        self.disturbed: set[Fact] = set()
        self._starts = planned_starts(self._state, plan)
        self._goal_parts = deque(conjuncts(goal))
        self._goal_reads = {read.name for read in patterns(belief.domain, goal)}
        self._earned, self._is_owed_rehearsal, self._margin = len(plan), False, belief.drift.worst()

    def start_of(self, position: int) -> float:
        """The time before which the step was not planned to start."""
        return self._starts[position]

    @property
    def next_step(self) -> Step | None:
        if self.detour:
            return self.detour[0]
        return self.plan[self.index.cursor] if len(self.index) else None

    def advance(self, position: int | None, changed: Iterable[Fact]) -> None:
        """A step of the plan, or with no position the detour's first, has had its effects."""
        self._earned += _EARNED_PER_STEP
        if position is None:
            self.detour.popleft()
            self.disturbed.update(changed)
        else:
            self.index.cross_off([position])
            self.disturbed.clear()

    def __contains__(self, fact: object) -> bool:
        """Whether the rest of the plan relies on this fact being true now."""
        return isinstance(fact, tuple) and self.index.wanted(fact) is True

    def has_reached_goal(self, changed: Iterable[Atom]) -> bool:
        """Whether changes of these facts and numbers have brought the goal about."""
        if self._goal_reads.isdisjoint(atom.predicate for atom in changed):
            return False
        for _ in range(len(self._goal_parts)):
            if not self._state.holds(self._goal_parts[0]):
                return False
            self._goal_parts.rotate(-1)  # The next check starts with the part that was found unmet.
        return self._is_finished()

    def unmet(self) -> list[Formula]:
        """What the rest of the plan needs of the present state, and does not have."""
        wanted = ((Atom(*fact), self.index.wanted(fact)) for fact in sorted(self.disturbed))
        facts = self._state.facts
        return [atom if truth else Not(atom) for atom, truth in wanted if truth not in (None, atom in facts)]

    @property
    def is_due_for_rehearsal(self) -> bool:
        return self._is_owed_rehearsal and self._earned >= len(self.index)

    def works(self) -> bool:
        """Whether the plan reaches the goal from here, once the steps that cannot run are left out."""
        return self.rejoin(list(self.detour), is_only_facts=False) is not None

    def rejoin(self, detour: Sequence[Step], is_only_facts: bool) -> list[Step] | None:
        """Go on by the shortest start of this detour that will do, if one does; give the steps left out.

        `is_only_facts` says that no number, and no time that matters, is other than was expected.
        """
        state = self._state
        with state.imagining() as mark:
            for length in range(len(detour) + 1):
                if length and not self._take(detour[length - 1]):
                    break
                changed = {*self.disturbed, *((name, args) for name, args, _ in state.trail[mark.trail :])}
                if (skipped := self._skips(changed, is_only_facts)) is not None:
                    self.detour = deque(detour[:length])
                    self.index.cross_off(skipped)
                    # What the skipped steps would have done is no longer to be counted on.
                    self.disturbed = changed.union(*(self.index.sets[position] for position in skipped))
                    return [self.plan[position] for position in sorted(skipped)]
        return None

    def works_in_order(self, positions: Iterable[int]) -> bool:
        """Whether these steps can be taken in turn from here, as the first of the rest."""
        with self._state.imagining():
            return not any(True for _ in self._failing(positions))

    def _skips(self, changed: set[Fact], is_only_facts: bool) -> set[int] | None:
        """The steps that can no longer run, if the goal is reached without them."""
        if self._state.rules.has_counts:
            # A detour or a failed try may have used up a step that the far end of the plan needs.
            return self._rehearsed(None)
        index, is_plain = self.index, not (self.index.unindexed or self._state.problem.features)
        is_indexed = index.unindexed.isdisjoint(predicate for predicate, _ in changed)
        voided = index.voided_by(changed)
        if is_only_facts and is_indexed and not self._gate.feasibility and (is_plain or voided == set()):
            return voided
        if voided is None and is_plain and is_only_facts:
            return None
        drift = self._belief.drift
        is_worse = any(factor > self._margin.get(name, 1) for name, factor in drift.worst().items())
        may_wait = len(index) > _HORIZON and self._earned < len(index) and not is_worse
        if may_wait and voided == set() and self._rehearsed(_HORIZON) == set():
            self._is_owed_rehearsal = True
            return set()
        self._earned, self._is_owed_rehearsal = 0, False
        self._margin = {
            name: max(factor, self._margin.get(name, 1)) for name, factor in drift.worst().items()
        }
        return self._rehearsed(None)

    def _rehearsed(self, horizon: int | None) -> set[int] | None:
        """The steps that fail, if they are the same at the worst drift seen, and the goal is reached."""
        cautious, found = self._belief.drift.cautious_domain(), list[set[int]]()
        for domain in (None, cautious) if cautious else (None,):
            with self._state.imagining():
                failing = set()
                for position, is_infeasible in self._failing(islice(self.index, horizon), domain):
                    if is_infeasible:
                        return None
                    failing.add(position)
                if horizon is None and not self._is_finished():
                    return None
                found.append(failing)
        return found[0] if found[0] == found[-1] else None

    def _failing(self, positions: Iterable[int], domain: Domain | None = None) -> Iterator[tuple[int, bool]]:
        """Takes these steps in the state. Gives each that fails, and whether it was only infeasible."""
        state, gate = self._state, self._gate
        for position in positions:
            self._budget.check()
            step, start = self.plan[position], self.start_of(position)
            if not gate.feasibility:
                if not self._take(step, start, domain):
                    yield position, False
                continue
            with state.imagining():
                can_run = self._take(step, start, domain)
            if not can_run:
                yield position, False
                continue
            idle_until(state, start)
            if not gate.is_feasible(step):
                yield position, True
            self._take(step, start, domain)

    def _take(self, step: Step, not_before: float = 0, domain: Domain | None = None) -> bool:
        if not self._state.problem.features:
            return self._state.apply(step)  # There is neither a clock nor a rule to follow.
        return rehearse(self._state, step, not_before, domain) is not None

    def _is_finished(self) -> bool:
        if self.is_final:
            return self._state.will_achieve(self.goal)
        unfinished = self._state.rules.unfinished()
        return self._state.holds(self.goal) and all(map(self._belief.can_wait, unfinished))
