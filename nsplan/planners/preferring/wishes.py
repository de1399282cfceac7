"""The preferences that a plan could keep and gain by, and those that plainly exclude each other."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from nsplan.analysis.structure.invariants import holding_in
from nsplan.analysis.structure.reachability import TooLarge, needed_facts, reach
from nsplan.budget import Budget
from nsplan.pddl import Atom, Feature, Plan, Preference, Problem, validate
from nsplan.pddl.model.formulas import TRUE, Formula, conjunction, required_atoms
from nsplan.pddl.model.objective import penalties
from nsplan.pddl.state.state import State
from nsplan.rewriting.insisting import insisting
from nsplan.rewriting.rewrite import Rewrite

# A ground preference, or the name of some actions' preference.
_Wish = Preference | str
_MOST_REACHED = 200_000


class Wishes:
    """Each goes by its place, the weightiest first."""

    def __init__(self, problem: Problem, budget: Budget) -> None:
        self._problem, state, linear = problem, State(problem), penalties(problem)
        weights = linear.weights if linear else dict.fromkeys(problem.preference_names, 1)
        names = dict.fromkeys(wish.name for wish in problem.domain.soft_conditions)
        found: list[tuple[_Wish, float]] = [(name, weights[name]) for name in names]
        found += [(each, weights[each.name]) for each in _in_reach(state, budget)]
        found = sorted((pair for pair in found if pair[1] > 0), key=lambda pair: -pair[1])
        self._wishes, self.weights = [wish for wish, _ in found], [weight for _, weight in found]
        self.places = frozenset(range(len(found)))
        has_costs = linear is None or linear.others or problem.minimize_cost
        self.is_exact = not has_costs and min(weights.values(), default=0) >= 0
        """Whether a plan's score is just the weight of what it violates."""
        # Steps that overlap can beat an invariant.
        self.can_prove_clashes = Feature.TIME not in problem.features
        # No file can spell these names.
        numbered = (replace(w, name=f" {n}") for n, w in enumerate(self._wishes) if isinstance(w, Preference))
        self._numbered = replace(problem, preferences=tuple(numbered), metric=None)
        self._invariants = holding_in(problem.domain, state.facts)
        self._claims = [dict(self._claimed(_at_end(wish))) for wish in self._wishes]

    def made_hard(self, places: Iterable[int]) -> Rewrite:
        wishes = [self._wishes[place] for place in sorted(places)]
        names = {wish for wish in wishes if isinstance(wish, str)}
        return insisting(self._problem, (wish for wish in wishes if isinstance(wish, Preference)), names)

    def missed(self, plan: Plan) -> Counter[int]:
        """How often a valid plan violates each."""
        places = {wish if isinstance(wish, str) else f" {n}": n for n, wish in enumerate(self._wishes)}
        violated = validate(self._numbered, plan).violated
        return Counter(places[each.name] for each in violated if each.name in places)

    def compatible(self, places: Iterable[int]) -> list[int]:
        """These, but for each that needs a fact which the goal or an earlier one excludes."""
        taken, kept = dict(self._claimed(self._problem.goal)), []
        for place in places:
            if all(taken.get(group, fact) == fact for group, fact in self._claims[place].items()):
                taken |= self._claims[place]
                kept.append(place)
        return kept

    def least_loss(self) -> float:
        """No plan violates less weight, since only one fact of a group can hold."""
        if not self.can_prove_clashes:
            return 0
        rivals: defaultdict[object, list[int]] = defaultdict(list)
        for place, claims in enumerate(self._claims):
            for group in claims:
                rivals[group].append(place)
        needed, uncounted, loss = dict(self._claimed(self._problem.goal)), set(self.places), 0.0
        for group, places in rivals.items():
            camps: defaultdict[Atom, float] = defaultdict(float)
            for place in filter(uncounted.__contains__, places):
                camps[self._claims[place][group]] += self.weights[place]
            kept = camps[needed[group]] if group in needed else max(camps.values(), default=0)
            if lost := sum(camps.values()) - kept:
                loss, uncounted = loss + lost, uncounted.difference(places)
        return loss

    def _claimed(self, condition: Formula) -> Iterator[tuple[object, Atom]]:
        """Each fact that it needs, with each group of which only one fact can hold."""
        for atom in required_atoms(condition):
            for number, invariant in enumerate(self._invariants):
                if atom.predicate in invariant.positions:
                    yield (number, invariant.key(atom)), atom


def _at_end(wish: _Wish) -> Formula:
    rules = wish.rules if isinstance(wish, Preference) else ()
    lasting = (rule for rule in rules if rule.meaning.is_final or rule.meaning.is_invariant)
    return conjunction(rule.conditions[0] for rule in lasting if not rule.variables)


def _in_reach(state: State, budget: Budget) -> list[Preference]:
    """The instances that are open at the start, but for those that need a fact that nothing can bring."""
    state.follow_rules()
    problem, instances = state.problem, list(state.preferences.open(0))
    with suppress(TooLarge):
        facts, _ = reach(problem, _MOST_REACHED, budget)
        bare = replace(problem, goal=TRUE, objects={}, values={})  # Quick to copy.
        needs = (needed_facts(replace(bare, constraints=each.rules)) for each in instances)
        return [each for each, atoms in zip(instances, needs, strict=True) if all(a in facts for a in atoms)]
    return instances
