"""Where to look next: the greatest chance for the least cost, and then each place again."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from numbers import Real

from nsplan.analysis.schedules.agents import agents_of
from nsplan.analysis.structure.completion import Occupancy
from nsplan.budget import Budget
from nsplan.errors import InputError
from nsplan.execution.belief.belief import Belief
from nsplan.execution.belief.viewpoints import places_of
from nsplan.execution.choosing.distances import by_distance
from nsplan.execution.robot.waiting import settled, stoppable
from nsplan.pddl import And, Formula
from nsplan.pddl.model.formulas import required_atoms

Likely = Callable[[str, str], object]

# A detector that misses one thing in five misses it this often in a row once in 125 times.
_MAX_LOOKS = 3
_MISS = 0.2
# The chance of a place that the prior rules out, and the gain of one that the goal itself names.
_LEAST_CHANCE, _NAMED = 1e-6, 1e6
_MAX_SHOWN = 20


class Search:
    """Counts the looks from each viewpoint, from when something was last found."""

    def __init__(self, belief: Belief, likely: Likely | None, agents: Sequence[str], budget: Budget) -> None:
        self._belief, self._likely, self._agents, self._budget = belief, likely, agents, budget
        self._looks = Counter[Formula]()
        self._priors: dict[tuple[str, str], float] = {}

    def start_afresh(self) -> None:
        self._looks.clear()

    def targets(self, kinds: Sequence[str], named: Sequence[str]) -> Iterator[Formula]:
        """The conditions to bring about, best first. Those that name one of `named` come before the rest.

        One that holds already stands for another look from here.
        """
        belief, state = self._belief, self._belief.state
        unexplored = belief.viewpoints.unexplored(state.problem)
        for condition in unexplored:
            self._looks[condition] += state.holds(condition)
        yield from self._ranked([c for c in unexplored if self._looks[c] < _MAX_LOOKS], kinds, named)

    def returns(self, kinds: Sequence[str], named: Sequence[str]) -> Iterator[Formula]:
        """As `targets`, among those that have been looked at."""
        belief, state = self._belief, self._belief.state
        explored = belief.viewpoints.explored(state.problem, belief.facts.covered or ())
        for condition in explored:
            self._looks[condition] = max(self._looks[condition] + state.holds(condition), 1)
        yield from self._ranked([c for c in explored if self._looks[c] < _MAX_LOOKS], kinds, named)

    def __str__(self) -> str:
        """Where it has looked, and where it could not."""
        problem, viewpoints = self._belief.state.problem, self._belief.viewpoints
        parts = {
            "looked at": viewpoints.explored(problem, self._belief.facts.covered or ()),
            "could not get to": viewpoints.unexplored(problem),
        }
        told = (f"{what} {_listed(conditions)}" for what, conditions in parts.items() if conditions)
        return "; ".join(told) or "the world offers nowhere to look"

    def _ranked(
        self, conditions: list[Formula], kinds: Sequence[str], named: Sequence[str]
    ) -> Iterator[Formula]:
        chances = self._chances(conditions, kinds, named)
        team = len(agents_of(self._belief.state.problem, self._agents)) if self._agents else 1
        best = self._best(chances, team) if conditions else []
        if len(together := self._compatible(best)) > 1:
            yield And(tuple(together))
        yield from best
        while left := {condition: chance for condition, chance in chances.items() if condition not in best}:
            best += (following := self._best(left, 1))
            yield from following

    def _best(self, chances: dict[Formula, float], count: int) -> list[Formula]:
        """By chance over cost. Distances are worked out only as far as a better one could lie."""
        state, left, worth = self._belief.state, dict(chances), dict[Formula, float]()
        with self._budget.enforced(), state.imagining():
            for cost, reached in by_distance(state, list(chances)):
                worth |= {
                    condition: left.pop(condition) / cost if cost else math.inf for condition in reached
                }
                top = sorted(worth.values(), reverse=True)[count - 1 : count]
                if top and cost and top[0] * cost >= max(left.values(), default=0):
                    break
        ranked = sorted(worth, key=lambda condition: -worth[condition])[:count]
        # Those that seem out of reach may not be, as the distances know nothing of negative conditions.
        return ranked or sorted(chances, key=lambda condition: -chances[condition])

    def _compatible(self, conditions: list[Formula]) -> list[Formula]:
        occupancy, kept = Occupancy(self._belief.facts.regularities, ()), []
        for condition in conditions[: len(conditions) if self._agents else 1]:
            if all(map(occupancy.admits, atoms := required_atoms(condition))):
                kept.append(condition)
                for atom in atoms:
                    occupancy.add(atom)
        return kept

    def _chances(
        self, conditions: list[Formula], kinds: Sequence[str], named: Sequence[str]
    ) -> dict[Formula, float]:
        places = {condition: places_of(condition, conditions) for condition in conditions}
        for kind in dict.fromkeys(kinds) if self._likely else ():
            self._ask(kind, [name for names in places.values() for name in names])
        chances = {}
        for condition, names in places.items():
            priors = (
                max((self._priors.get((kind, name), 1) for name in names), default=1) for kind in set(kinds)
            )
            gain = _NAMED if set(names).intersection(named) else 1
            chances[condition] = (
                max(math.fsum(priors) if kinds else 1, _LEAST_CHANCE) * gain * _MISS ** self._looks[condition]
            )
        return chances

    def _ask(self, kind: str, places: list[str]) -> None:
        likely = self._likely
        if likely is None or not (new := [place for place in places if (kind, place) not in self._priors]):
            return
        if prepare := getattr(likely, "prepare", None):
            stoppable(lambda: prepare(kind, new), self._budget)
        for place in new:
            self._budget.check()
            chance = settled(likely(kind, place))
            if not (isinstance(chance, Real) and 0 <= float(chance) < math.inf):
                raise InputError(f"likely({kind!r}, {place!r}) must give a number from 0 up, not {chance!r}")
            self._priors[kind, place] = float(chance)


def _listed(conditions: list[Formula]) -> str:
    names = list(dict.fromkeys(name for c in conditions for name in places_of(c, conditions) or [str(c)]))
    more = f" and {len(names) - _MAX_SHOWN} more" if len(names) > _MAX_SHOWN else ""
    return ", ".join(names[:_MAX_SHOWN]) + more
