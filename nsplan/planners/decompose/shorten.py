"""Removes the steps that a plan does not need."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nsplan.budget import Budget
from nsplan.pddl import Atom, Not, Problem, Step
from nsplan.pddl.model.formulas import conjuncts, literals, normal_form
from nsplan.pddl.state.operators import operators
from nsplan.pddl.state.simulator import Simulator

# The steps looked at in all trials together, though each may look at `_MIN_WINDOW`.
_EFFORT = 60_000
_MIN_WINDOW = 6

# A negative condition is needed, added and deleted as a fact of its own, with a third member.
Fact = tuple[object, ...]


class _Footprint(NamedTuple):
    needs: set[Fact]
    gains: set[Fact]
    deletes: set[Fact]


def needed_steps(problem: Problem, steps: Sequence[Step], budget: Budget) -> list[bool]:
    """Which steps to keep. Each is left out on trial, along with the later steps that then cannot run.

    The trial succeeds once nothing is missing any more. It looks less far ahead in longer plans, which
    keeps the time linear. With changing numbers, conditional effects or compound conditions, only the
    steps that change nothing are left out.
    """
    goal = _goal(problem)
    footprints = _footprints(problem, steps, goal, budget) if goal is not None else None
    if goal is None or not footprints:
        return _changing(problem, steps)
    footprints = list(_without_repeats(footprints))
    keep = _ever_needed(footprints, goal)
    last_gain = {fact: index for index, step in enumerate(footprints) for fact in step.gains & goal}
    essential = set(last_gain.values())
    window = max(_MIN_WINDOW, _EFFORT // len(steps))
    for start, first in enumerate(footprints):
        if not budget.remaining:
            break
        if not keep[start] or start in essential:
            continue
        missing, spare, dropped = set(first.gains), first.deletes & first.needs, [start]
        for index in range(start + 1, min(start + window, len(steps))):
            if not missing:
                break
            if not keep[index]:
                continue
            needs, gains, deletes = footprints[index]
            if missing.isdisjoint(needs):
                missing -= gains
                spare -= gains
                spare -= deletes
            elif index in essential and not gains & goal <= spare:
                break
            else:
                dropped.append(index)
                lost = gains - spare
                spare = spare - gains | (deletes & needs) - missing
                missing |= lost
            missing -= deletes
        else:
            if start + window >= len(steps):
                missing &= goal
        if not missing:
            for index in dropped:
                keep[index] = False
    return keep


def _changing(problem: Problem, steps: Sequence[Step]) -> list[bool]:
    """For each step, whether it changes the state. On a robot, one that does not would repeat work."""
    state, found = Simulator(problem), []
    for step in steps:
        state.apply(step)
        numbers = state.numbers_since(0).items()
        found.append(bool(state.facts_since(0)) or any(state.values[term] != old for term, old in numbers))
        state.forget_past()
    return found


def _without_repeats(footprints: Sequence[_Footprint]) -> Iterator[_Footprint]:
    """A step that only gains what earlier ones have gained gets no credit for it."""
    gained: set[Fact] = set()
    for step in footprints:
        yield _Footprint(step.needs, set(), set()) if step.gains <= gained and not step.deletes else step
        gained -= step.deletes
        gained |= step.gains


def _ever_needed(footprints: Sequence[_Footprint], goal: set[Fact]) -> list[bool]:
    """For each step, whether a later needed step or the goal asks for anything that it gains."""
    wanted, needed = set(goal), []
    for needs, gains, _ in reversed(footprints):
        needed.append(not gains.isdisjoint(wanted))
        if needed[-1]:
            wanted |= needs
    return needed[::-1]


def _goal(problem: Problem) -> set[Fact] | None:
    parts = conjuncts(normal_form(problem.goal))
    domain = problem.domain
    if domain.derived or domain.numeric_fluents or not all(isinstance(part, Atom | Not) for part in parts):
        return None
    return {atom if positive else (*atom, False) for part in parts for atom, positive in literals(part)}


def _footprints(
    problem: Problem, steps: Sequence[Step], goal: set[Fact], budget: Budget
) -> list[_Footprint] | None:
    compiled = operators(problem.domain)
    for operator in compiled.values():
        compound = [atom for part in operator.other_conditions for atom, _ in literals(part)]
        if operator.other_effects or any(atom.predicate in problem.domain.fluents for atom in compound):
            return None
    negated = {predicate for operator in compiled.values() for predicate, _ in operator.forbids}
    negated |= {str(fact[0]) for fact in goal if len(fact) == 3}
    found = []
    for step in steps:
        if not budget.remaining:
            return None
        operator = compiled[step.name]
        row = step.args + operator.constants
        needs: set[Fact] = {(predicate, pick(row)) for predicate, pick in operator.needs}
        adds: set[Fact] = {(predicate, pick(row)) for predicate, pick in operator.adds}
        deletes: set[Fact] = {(predicate, pick(row)) for predicate, pick in operator.deletes}
        deletes -= adds
        if negated:
            needs.update((predicate, pick(row), False) for predicate, pick in operator.forbids)
            made_false = {(*fact, False) for fact in deletes if fact[0] in negated}
            deletes.update([(*fact, False) for fact in adds if fact[0] in negated])
            adds |= made_false
        found.append(_Footprint(needs, adds - needs, deletes))
    return found
