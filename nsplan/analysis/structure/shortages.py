"""Proves that a number which nothing refills cannot last to the goal.

LM-cut (Helmert and Domshlak, 2009), with each step's use as its cost, bounds the least that any plan uses.
"""

from __future__ import annotations

import heapq
import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from itertools import count
from typing import NamedTuple

from nsplan.analysis.structure.reachability import needed_facts, relaxed_operators
from nsplan.budget import checkpoint
from nsplan.pddl import Atom, Comparison, Expression, Formula, Problem
from nsplan.pddl.model.formulas import bind, conjuncts, number_text, terms
from nsplan.pddl.model.numeric import TOLERANCE, evaluate
from nsplan.pddl.state.database import Row

# A function with more terms than this is judged only as one pool.
_MAX_TERMS = 10
START, GOAL = 0, 1


class Shortage(NamedTuple):
    terms: tuple[Atom, ...]
    needed: float
    usable: float

    def __str__(self) -> str:
        name = str(self.terms[0]) if len(self.terms) == 1 else f"'{self.terms[0].predicate}' in all"
        needed, usable = (number_text(round(amount, 6)) for amount in (self.needed, self.usable))
        return f"the goal takes at least {needed} of {name}, but only {usable} can be used, with no refill"


class GroundAction(NamedTuple):
    needs: list[int]
    adds: list[int]
    uses: dict[Atom, float]


def has_scarce_numbers(problem: Problem) -> bool:
    return bool(_scarce(problem))


def find_shortage(problem: Problem, instances: Mapping[object, Collection[Row]]) -> Shortage | None:
    """`instances` are those that `reach` gives."""
    if not (scarce := _scarce(problem)):
        return None
    actions, floors = _ground(problem, instances, scarce)
    for function in sorted(scarce):
        own = [term for term in floors if term.predicate == function]
        for pool in dict.fromkeys([*((term,) for term in own if len(own) <= _MAX_TERMS), tuple(own)]):
            usable = sum(max(0, problem.values.get(term, 0) - floors[term]) for term in pool)
            if pool and usable < math.inf:
                members = set(pool)
                costs = [
                    sum(use for term, use in action.uses.items() if term in members) for action in actions
                ]
                if (needed := lm_cut(actions, costs)) > usable + TOLERANCE:
                    return Shortage(pool, needed, usable)
    return None


def _scarce(problem: Problem) -> set[str]:
    """The functions that only ever decrease, by amounts that no step changes."""
    domain, timed = problem.domain, {literal.atom.predicate for literal in problem.timed_literals}
    changing, found = domain.numeric_fluents | timed, set(domain.numeric_fluents - timed)
    irregular = {id(effect) for action in domain.durative_actions.values() for effect in action.continuous}
    for effect in domain.effects:
        for operator, term, amount in effect.assignments:
            is_fixed = all(read.predicate in domain.functions.keys() - changing for read in terms(amount))
            if operator != "decrease" or not (is_fixed and effect.is_plain) or id(effect) in irregular:
                found.discard(term.predicate)
    return found


def _ground(
    problem: Problem, instances: Mapping[object, Collection[Row]], scarce: set[str]
) -> tuple[list[GroundAction], dict[Atom, float]]:
    """The steps without deletes, and for each number that they use, the least that it can end with."""
    domain, numbers = problem.domain, defaultdict[object, int](count(GOAL + 1).__next__)
    start = [*problem.init, *(literal.atom for literal in problem.timed_literals if literal.value is True)]
    actions = [
        GroundAction([START], [numbers[atom] for atom in start], {}),
        GroundAction([START, *(numbers[atom] for atom in needed_facts(problem))], [GOAL], {}),
    ]
    floors: dict[Atom, float] = {}
    for key, operator in relaxed_operators(domain).items():
        # An end, or a conditional effect, takes place only with the start or the instant that it is of.
        is_end = key in domain.durative_actions
        parent = (
            key[0] if isinstance(key, tuple) and key[1] != "start" else (key, "start") if is_end else None
        )
        arity = len(relaxed_operators(domain)[parent].variables) if parent else 0
        own = domain.durative_actions[operator.action.name].end if is_end else operator.action
        for row in instances[key]:
            checkpoint()
            binding, uses = dict(zip(operator.variables, row, strict=True)), defaultdict[Atom, float](float)
            for _, term, amount in (change for effect in own.effects for change in effect.assignments):
                if term.predicate in scarce:
                    uses[term.bind(binding)] += evaluate(amount, problem.values, binding) or 0
            for term, use in uses.items():
                # Only a check at the instant of use is a floor: steps that overlap could all pass another.
                left = _least(bind(own.precondition, binding), term, problem) - use if use >= 0 else -math.inf
                floors[term] = min(floors.get(term, math.inf), left)
                if use < 0:
                    scarce.discard(term.predicate)
            needs = [numbers[atom.bind(binding)] for atom in operator.required]
            needs += [numbers[parent, row[:arity]]] if parent else [START]
            adds = [numbers[key, row], *(numbers[atom.bind(binding)] for atom in operator.added)]
            actions.append(GroundAction(needs, adds, uses))
    kept = [rule for rule in problem.constraints if rule.meaning.is_invariant or rule.meaning.is_final]
    at_end = [problem.goal, *(rule.conditions[0] for rule in kept if not rule.variables)]
    return actions, {t: max(low, *(_least(part, t, problem) for part in at_end)) for t, low in floors.items()}


def _least(condition: Formula, term: Atom, problem: Problem) -> float:
    """The lower bound that the condition puts on the term."""
    changing = problem.domain.numeric_fluents | {literal.atom.predicate for literal in problem.timed_literals}

    def bounds() -> Iterator[Expression]:
        for part in conjuncts(condition):
            if isinstance(part, Comparison) and part.left == term and "<" not in part.operator:
                yield part.right
            elif isinstance(part, Comparison) and part.right == term and ">" not in part.operator:
                yield part.left

    fixed = (bound for bound in bounds() if changing.isdisjoint(read.predicate for read in terms(bound)))
    values = (evaluate(bound, problem.values, {}) for bound in fixed)
    return max((value for value in values if value is not None), default=-math.inf)


def lm_cut(actions: list[GroundAction], costs: list[float]) -> float:
    """A lower bound on the cost of reaching the goal; 0 if it cannot be reached at all."""
    needed_by, added_by = defaultdict[int, list[int]](list), defaultdict[int, list[int]](list)
    for index, action in enumerate(actions):
        for fact in set(action.needs):
            needed_by[fact].append(index)
        for fact in action.adds:
            added_by[fact].append(index)
    total = 0.0
    while (dearest := _dearest_needs(actions, costs, needed_by)) is not None:
        # The facts from which the goal is free, by way of each action's dearest need.
        zone, waiting = {GOAL}, [GOAL]
        while waiting:
            free = {
                dearest[index] for index in added_by[waiting.pop()] if index in dearest and not costs[index]
            }
            waiting += free - zone
            zone |= free
        if START in zone:
            break
        cut = {
            index
            for fact in zone
            for index in added_by[fact]
            if index in dearest and dearest[index] not in zone
        }
        least = min(costs[index] for index in cut)
        total += least
        for index in cut:
            costs[index] -= least
    return total


def _dearest_needs(
    actions: list[GroundAction], costs: list[float], needed_by: Mapping[int, list[int]]
) -> dict[int, int] | None:
    """For each action that can run, the need that h-max reaches last. None if the goal is not reached."""
    checkpoint()
    missing = [len(set(action.needs)) for action in actions]
    queue, reached, dearest = [(0.0, START)], set[int](), {}
    while queue:
        distance, fact = heapq.heappop(queue)
        if fact in reached:
            continue
        reached.add(fact)
        for index in needed_by.get(fact, ()):
            missing[index] -= 1
            if not missing[index]:
                dearest[index] = fact
                for added in actions[index].adds:
                    heapq.heappush(queue, (distance + costs[index], added))
    return dearest if GOAL in reached else None
