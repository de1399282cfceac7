"""A search over which preferences to make hard. It needs only a planner, and so takes time and any size."""

from __future__ import annotations

import heapq
import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from nsplan.analysis.structure.forbidden import is_cut_off
from nsplan.analysis.structure.reachability import TooLarge, needed_facts, reach
from nsplan.budget import Budget, OutOfTime
from nsplan.pddl import Preference, Problem, validate
from nsplan.pddl.model.formulas import TRUE
from nsplan.pddl.model.objective import penalties
from nsplan.pddl.state.state import State
from nsplan.planners.preferring.choice import Choice
from nsplan.result import Result, Status
from nsplan.rewriting.insisting import insisting

Solve = Callable[[Problem, Budget], Result]
# A ground preference, or the name of some actions' preference.
_Wish = Preference | str
_Set = frozenset[int]

_MOST_REACHED = 200_000
# A try may take these seconds and more for each preference, or this many times the slowest that worked.
_SECONDS, _SECONDS_EACH, _SLOWER = 1.0, 0.02, 3
_MOST_TRIES = 100


class Hardening:
    """Preferences go by their places in `wishes`, the weightiest first. Better plans go to `choice`."""

    def __init__(self, choice: Choice, solve: Solve, budget: Budget, seconds: float) -> None:
        self._choice, self._problem, self._solve, self._slowest = choice, choice.problem, solve, seconds
        linear = penalties(self._problem)
        weights = linear.weights if linear else dict.fromkeys(self._problem.preference_names, 1)
        names = dict.fromkeys(wish.name for wish in self._problem.domain.soft_conditions)
        found: list[tuple[_Wish, float]] = [(name, weights[name]) for name in names]
        found += [(each, weights[each.name]) for each in _in_reach(self._problem, budget)]
        found = sorted((pair for pair in found if pair[1] > 0), key=lambda pair: -pair[1])
        self.wishes, self._weights = [wish for wish, _ in found], [weight for _, weight in found]
        self.is_exact = bool(linear and not linear.others and min(weights.values(), default=0) >= 0)
        """Whether a plan's score is just the weight of what it violates."""
        self.is_exact &= not self._problem.minimize_cost
        numbered = (replace(w, name=f" {n}") for n, w in enumerate(self.wishes) if isinstance(w, Preference))
        self._numbered = replace(self._problem, preferences=tuple(numbered), metric=None)
        self._tried: dict[_Set, Status] = {frozenset(): Status.SOLVED}

    def try_all(self, budget: Budget) -> None:
        self._try(frozenset(range(len(self.wishes))), budget)
        self._choice.is_optimal |= self.is_exact and not self._missed()

    def run(self, budget: Budget) -> None:
        self._add_greedily(budget)
        self._try_in_order(budget)

    def _add_greedily(self, budget: Budget) -> None:
        """A group that cannot be added, or does not pay, is halved."""
        groups, missed = [list(range(len(self.wishes)))], self._missed()
        everything = frozenset(groups[0])
        while groups and len(self._tried) < _MOST_TRIES:
            if not (group := [place for place in groups.pop() if place in missed]):
                continue
            if self._try(everything.difference(missed).union(group), budget):
                missed = self._missed()
            elif half := len(group) // 2:
                groups += [group[half:], group[:half]]

    def _try_in_order(self, budget: Budget) -> None:
        """Every set that could beat the plan in hand, those that give up least first."""
        is_proved, stake = self.is_exact, self._stake()
        for count, (given_up, chosen) in enumerate(self._sets()):
            budget.check()
            if given_up >= stake:
                break
            if len(self._tried) >= _MOST_TRIES or count > _MOST_TRIES**2:
                return
            if self._try(chosen, budget):
                stake = self._stake()
            is_proved &= given_up >= stake or self._is_impossible(chosen)
        self._choice.is_optimal |= is_proved

    def _stake(self) -> float:
        """A set that gives up this weight is no better. Where more counts than violations, any may be."""
        return sum(self._weights[p] * n for p, n in self._missed().items()) if self.is_exact else math.inf

    def _sets(self) -> Iterator[tuple[float, _Set]]:
        everything = frozenset(range(len(self.wishes)))
        queue: list[tuple[float, tuple[int, ...]]] = [(0, ())]
        while queue:
            weight, dropped = heapq.heappop(queue)
            yield weight, everything.difference(dropped)
            # Each set comes once: the next weightier preference is dropped too, or in the last one's place.
            if (place := (dropped[-1] if dropped else len(everything)) - 1) >= 0:
                for others in {dropped, dropped[:-1]}:
                    more = (*others, place)
                    heapq.heappush(queue, (sum(self._weights[each] for each in more), more))

    def _is_impossible(self, chosen: _Set) -> bool:
        return any(status == Status.UNSOLVABLE and other <= chosen for other, status in self._tried.items())

    def _try(self, chosen: _Set, budget: Budget) -> bool:
        """Whether a plan that keeps these is better than the one in hand."""
        failed = (other for other, status in self._tried.items() if status != Status.SOLVED)
        if chosen in self._tried or any(other <= chosen for other in failed):
            return False
        budget.check()
        wishes = [self.wishes[place] for place in sorted(chosen)]
        names = {wish for wish in wishes if isinstance(wish, str)}
        rewrite = insisting(self._problem, (wish for wish in wishes if isinstance(wish, Preference)), names)
        seconds = max(_SECONDS + _SECONDS_EACH * len(chosen), _SLOWER * self._slowest)
        started, result = time.monotonic(), Result(Status.TIMEOUT)
        with suppress(OutOfTime):
            share = budget.share(seconds, record=False)
            is_barred = is_cut_off(rewrite.problem, share)
            result = (
                Result(Status.UNSOLVABLE) if is_barred else rewrite.back(self._solve(rewrite.problem, share))
            )
        self._tried[chosen] = result.status
        if result.solved:
            self._slowest = max(self._slowest, time.monotonic() - started)
        return self._choice.offer(result)

    def _missed(self) -> Counter[int]:
        """How often the plan in hand violates each."""
        places = {wish if isinstance(wish, str) else f" {n}": n for n, wish in enumerate(self.wishes)}
        violated = validate(self._numbered, self._choice.plan).violated
        return Counter(places[each.name] for each in violated if each.name in places)


def _in_reach(problem: Problem, budget: Budget) -> list[Preference]:
    """The instances that are open at the start, but for those that need a fact that nothing can bring."""
    state = State(problem)
    state.follow_rules()
    instances = list(state.preferences.open(0))
    with suppress(TooLarge):
        facts, _ = reach(problem, _MOST_REACHED, budget)
        needs = (needed_facts(replace(problem, goal=TRUE, constraints=each.rules)) for each in instances)
        return [each for each, atoms in zip(instances, needs, strict=True) if all(a in facts for a in atoms)]
    return instances
