"""Execution monitoring: a plan under way, indexed by fact, so that a surprise costs only what it touches."""

from __future__ import annotations

import heapq
from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence

from nsplan.budget import Budget
from nsplan.pddl import Atom, Domain, Formula, Not, Step
from nsplan.pddl.model.formulas import conjuncts, literals, normal_form
from nsplan.pddl.state.operators import operators
from nsplan.pddl.state.simulator import Simulator

Fact = tuple[str, tuple[str, ...]]

# A surprise that voids more steps than this calls for a new plan.
_MAX_SKIPPED = 60


class PlanMonitor:
    """Follows a plan, and says whether the rest of it still reaches the goal.

    The plan is valid from the simulator's state, but for the facts that were `disturbed` since.
    The goal counts as one more step. A `detour` comes first, and leads back to what the plan needs.
    """

    def __init__(
        self, simulator: Simulator, plan: Sequence[Step], goal: Formula, budget: Budget | None = None
    ) -> None:
        self.simulator, self.plan, self.goal = simulator, plan, goal
        self._budget = budget or Budget()
        self.detour: deque[Step] = deque()
        self.disturbed: set[Fact] = set()
        self._cursor = 0
        self._skipped: set[int] = set()
        self._needs: list[dict[Fact, bool]] = []
        self._sets: list[dict[Fact, bool]] = []
        # The index knows plain facts only; with other conditions or effects, the plan is replayed instead.
        self._unindexed: set[str] = set()
        self._index_steps()
        self._goal_parts = deque(conjuncts(goal))
        self._goal_predicates = _with_sources(simulator.problem.domain, _predicates([goal]))
        self._touches: defaultdict[Fact, list[int]] = defaultdict(list)
        for position, (needs, sets) in enumerate(zip(self._needs, self._sets, strict=True)):
            for fact in needs.keys() | sets.keys():
                self._touches[fact].append(position)

    def _index_steps(self) -> None:
        domain = self.simulator.problem.domain
        for step in self.plan:
            self._budget.check()
            operator = operators(domain)[step.name]
            row = step.args + operator.constants
            for found, false, true in (
                (self._needs, operator.forbids, operator.needs),
                (self._sets, operator.deletes, operator.adds),
            ):
                found.append({(name, pick(row)): False for name, pick in false})
                found[-1].update({(name, pick(row)): True for name, pick in true})
        for name in {step.name for step in self.plan}:
            self._unindexed |= _predicates(_unindexed_parts(domain, name))
        self._needs.append({})
        self._sets.append({})
        for part in conjuncts(normal_form(self.goal)):
            atom = part.part if isinstance(part, Not) else part
            if isinstance(atom, Atom) and atom.predicate != "=" and atom.predicate not in domain.derived:
                self._needs[-1][atom] = atom is part
            else:
                self._unindexed |= _predicates([part])
        self._unindexed = _with_sources(domain, self._unindexed)

    @property
    def next_step(self) -> Step | None:
        if self.detour:
            return self.detour[0]
        while self._cursor in self._skipped:
            self._cursor += 1
        return self.plan[self._cursor] if self._cursor < len(self.plan) else None

    @property
    def idle_until(self) -> float | None:
        """When the next step may start, if that is not yet."""
        return None

    def is_risky(self, step: Step) -> bool:
        """Whether the step would break a rule at the worst drift seen, though not as the domain has it."""
        return False

    def survives_delay(self) -> bool:
        """Whether the plan still works now that a failed step has cost time."""
        return True

    def ahead(self) -> list[tuple[Step, float]]:
        """The steps still to be taken, each with the time from now before which it may not start."""
        left = [position for position in range(self._cursor, len(self.plan)) if position not in self._skipped]
        return [(step, 0.0) for step in self.detour] + [(self.plan[at], self._delay(at)) for at in left]

    def _delay(self, position: int) -> float:
        return 0

    def advance(self, changed: Iterable[Fact]) -> None:
        """The next step has had its effects."""
        if self.detour:
            self.detour.popleft()
            self.disturbed.update(changed)
        else:
            self._cursor += 1
            self.disturbed.clear()

    def __contains__(self, fact: object) -> bool:
        """Whether the rest of the plan relies on this fact being true now."""
        return isinstance(fact, tuple) and self._wanted(fact) is True

    def has_reached_goal(self, changed: Iterable[Fact]) -> bool:
        """Whether these changes have brought the goal about."""
        if self._goal_predicates.isdisjoint(predicate for predicate, _ in changed):
            return False
        for _ in range(len(self._goal_parts)):
            if not self.simulator.holds(self._goal_parts[0]):
                return False
            self._goal_parts.rotate(-1)  # The next check starts with the part that was found unmet.
        return True

    def works(self) -> bool:
        """Whether the plan reaches the goal from here, once the steps that cannot run are left out."""
        skipped = self._skips_by_replay()
        self._skipped |= skipped or set()
        return skipped is not None

    def unmet(self) -> list[Formula]:
        """What the rest of the plan needs of the present state, and does not have."""
        wanted = ((Atom(*fact), self._wanted(fact)) for fact in sorted(self.disturbed))
        facts = self.simulator.facts
        return [atom if truth else Not(atom) for atom, truth in wanted if truth not in (None, atom in facts)]

    def rejoin(self, detour: Sequence[Step]) -> list[Step] | None:
        """Go on by the shortest start of this detour that will do, if one does; give the steps left out."""
        simulator, mark = self.simulator, len(self.simulator.trail)
        try:
            for length in range(len(detour) + 1):
                if length and not simulator.apply(detour[length - 1]):
                    break
                changed = {*self.disturbed, *((name, args) for name, args, _ in simulator.trail[mark:])}
                skipped = self._skips(changed)
                if skipped is not None:
                    self.detour = deque(detour[:length])
                    self._skipped |= skipped
                    # What the skipped steps would have done is no longer to be counted on.
                    self.disturbed = changed.union(*(self._sets[position] for position in skipped))
                    return [self.plan[position] for position in sorted(skipped)]
            return None
        finally:
            simulator.roll_back(mark)

    def _skips(self, changed: set[Fact]) -> set[int] | None:
        if self._unindexed.isdisjoint(predicate for predicate, _ in changed):
            skipped = self._skips_by_index(changed)
            if not self._unindexed or skipped == set():
                return skipped
        return self._skips_by_replay()

    def _skips_by_index(self, changed: Iterable[Fact]) -> set[int] | None:
        """The steps that can no longer run, if the goal is reached without them."""
        skipped: set[int] = set()
        waiting = [(position, fact) for fact in changed for position in self._readers(fact, self._cursor)]
        heapq.heapify(waiting)
        while waiting:
            position, fact = heapq.heappop(waiting)
            if position in skipped or self._needs[position][fact] == self._truth(fact, position, skipped):
                continue
            if position == len(self.plan) or len(skipped) == _MAX_SKIPPED:
                return None
            skipped.add(position)
            for other in self._sets[position]:
                for reader in self._readers(other, position + 1):
                    heapq.heappush(waiting, (reader, other))
        return skipped

    def _skips_by_replay(self) -> set[int] | None:
        simulator, mark = self.simulator, len(self.simulator.trail)
        rest = (position for position in range(self._cursor, len(self.plan)) if position not in self._skipped)
        skipped = set()
        for position in rest:
            self._budget.check()
            if not simulator.apply(self.plan[position]):
                skipped.add(position)
        is_reached = simulator.holds(self.goal)
        simulator.roll_back(mark)
        return skipped if is_reached else None

    def _readers(self, fact: Fact, start: int) -> Iterator[int]:
        """The steps from `start` on that need the fact, up to the first that sets it."""
        touches = self._touches.get(fact, ())
        for index in range(bisect_left(touches, start), len(touches)):
            if (position := touches[index]) not in self._skipped:
                if fact in self._needs[position]:
                    yield position
                if fact in self._sets[position]:
                    return

    def _wanted(self, fact: Fact) -> bool | None:
        return next((self._needs[position][fact] for position in self._readers(fact, self._cursor)), None)

    def _truth(self, fact: Fact, position: int, skipped: set[int]) -> bool:
        """Whether the fact will be true just before this step."""
        touches = self._touches[fact]
        earlier = map(touches.__getitem__, reversed(range(bisect_left(touches, position))))
        for other in earlier:
            if other < self._cursor:
                break
            if fact in self._sets[other] and other not in skipped and other not in self._skipped:
                return self._sets[other][fact]
        return Atom(*fact) in self.simulator.facts


def _unindexed_parts(domain: Domain, action: str) -> Iterator[Formula]:
    operator = operators(domain)[action]
    yield from operator.other_conditions
    for effect in operator.other_effects:
        yield from (effect.condition, *effect.adds, *effect.deletes)


def _predicates(formulas: Iterable[Formula]) -> set[str]:
    return {atom.predicate for formula in formulas for atom, _ in literals(formula)} - {"="}


def _with_sources(domain: Domain, predicates: set[str]) -> set[str]:
    """These predicates, and any from which they may be derived."""
    if predicates.isdisjoint(domain.derived):
        return predicates
    return predicates | _predicates(rule.body for rules in domain.strata for rule in rules)
