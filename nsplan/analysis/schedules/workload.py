"""Proves that more work is due by some time than a lock, which one step holds at a time, has room for."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from nsplan.analysis.schedules.relaxed_times import Event, Literal
from nsplan.analysis.structure.shortages import GOAL, START, GroundAction, lm_cut
from nsplan.pddl import Action, Atom, Not, Problem
from nsplan.pddl.model.formulas import conjuncts
from nsplan.pddl.model.steps import binding_of

# With more locks of one predicate than this, they are judged only as one pool.
_MAX_LOCKS = 20


class Workload(NamedTuple):
    """Steps that hold one of the `locks` must run for `work` in all."""

    locks: tuple[Atom, ...]
    work: float

    @property
    def time(self) -> float:
        return self.work / len(self.locks)


def workloads(problem: Problem, events: Sequence[Event], facts: Sequence[Atom]) -> Iterator[Workload]:
    """Lower bounds on the work that must have ended before each of the facts has been true."""
    numbers = defaultdict[object, int](count(GOAL + 1).__next__)
    given = [*problem.init, *(atom for _, atom, value in problem.timed_literals if value is True)]
    actions = [
        GroundAction([START], [numbers[atom] for atom in given], {}),
        GroundAction([START, *(numbers[atom] for atom in facts)], [GOAL], {}),
    ]
    holders = _holders(problem)
    for event in events:
        # A step's end and its conditional effects are several events, and share one cost.
        ended = [numbers["end", event.step]] if event.is_end else []
        needs = [START, *ended, *(numbers[atom] for atom in (*event.needs, *event.end_needs))]
        actions.append(GroundAction(needs, [numbers[atom] for atom in event.adds], {}))
    for step, duration in {event.step: event.duration for event in events if event.is_end}.items():
        held = {atom.bind(binding_of(problem, step)): duration for atom in holders.get(step.name, ())}
        actions.append(GroundAction([START], [numbers["end", step]], held))
    by_predicate = defaultdict[str, dict[Atom, None]](dict)
    for lock in (lock for action in actions for lock in action.uses):
        by_predicate[lock.predicate][lock] = None
    for locks in by_predicate.values():
        for pool in dict.fromkeys([tuple(locks), *((lock,) for lock in locks if len(locks) <= _MAX_LOCKS)]):
            members = set(pool)
            costs = [sum(time for lock, time in each.uses.items() if lock in members) for each in actions]
            yield Workload(pool, lm_cut(actions, costs))


def _holders(problem: Problem) -> Mapping[str, list[Atom]]:
    """The locks that each action takes at its start, of those that only a holder's end ever gives back."""
    domain = problem.domain
    broken = {(atom.predicate, value) for _, atom, value in problem.timed_literals}
    taken = {name: _taken(action.start) for name, action in domain.durative_actions.items()}
    for name in domain.actions:
        first, *last = domain.instants(name)
        broken |= {(atom.predicate, truth) for atom, truth in _made(first)}
        for end in last:
            broken |= {(a.predicate, truth) for a, truth in _made(end) if (a, truth) not in taken[name]}
            # A quantified effect may give back what it does not hold.
            quantified = (effect for effect in end.effects if effect.variables)
            broken |= {(a.predicate, True) for effect in quantified for a in effect.adds}
            broken |= {(a.predicate, False) for e in end.effects if e.variables for a in e.deletes}
    found: dict[str, list[Atom]] = {}
    for name, literals in taken.items():
        found[name] = [atom for atom, truth in literals if (atom.predicate, truth) not in broken]
    return found


def _taken(start: Action) -> list[Literal]:
    """What the start needs and then makes untrue."""
    parts = conjuncts(start.precondition)
    plain = [effect for effect in start.effects if effect.is_plain]
    taken = [(atom, True) for effect in plain for atom in effect.deletes if atom in parts]
    return taken + [(atom, False) for effect in plain for atom in effect.adds if Not(atom) in parts]


def _made(instant: Action) -> list[Literal]:
    made = [(atom, True) for effect in instant.effects for atom in effect.adds]
    return made + [(atom, False) for effect in instant.effects for atom in effect.deletes]
