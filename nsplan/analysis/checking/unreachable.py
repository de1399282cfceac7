"""Explains why a goal cannot be reached, and which added facts would help."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, product

from nsplan.analysis.checking.causes import Cause, CauseTracer
from nsplan.analysis.checking.symptoms import Symptom, listed
from nsplan.analysis.checking.unvalued_costs import unvalued_costs
from nsplan.analysis.checking.unvalued_functions import unvalued_in_steps
from nsplan.analysis.structure.landmarks import ANY
from nsplan.analysis.structure.plausibility import Plausibility
from nsplan.analysis.structure.reachability import TooLarge, reach
from nsplan.analysis.structure.regularities import Regularities
from nsplan.analysis.structure.shortages import find_shortage
from nsplan.budget import Budget, OutOfTime
from nsplan.errors import FindingKind
from nsplan.pddl import Atom, Problem
from nsplan.pddl.model.formulas import required_atoms

# A task with more ground actions is not analysed.
_MAX_ACTIONS = 100_000
_MAX_EXPLAINED = 3
# Each trial of a fix repeats the whole analysis: so many with one fact, and so many with several.
_MAX_TRIALS, _MAX_COMBINATIONS = 12, 3
# How many facts, and links of a chain, one message names.
_MAX_SHOWN = 4
_MAX_LINKS = 6


def explain(problem: Problem, regularities: Regularities, budget: Budget) -> Iterator[Symptom]:
    """For goal atoms that are provably out of reach, a short chain of reasons. May raise `TooLarge`."""
    reachable, steps = reach(problem, _MAX_ACTIONS, budget)
    lost = [atom for atom in required_atoms(problem.goal) if atom not in reachable]
    if not lost:
        yield from unvalued_in_steps(problem, steps, budget)
        yield from unvalued_costs(problem, steps, _MAX_ACTIONS, budget)
        if shortage := find_shortage(problem, steps):
            yield Symptom("error", FindingKind.UNREACHABLE, str(shortage), ":init", atoms=shortage.terms)
        return
    plausible = Plausibility(problem, regularities)
    tracer = CauseTracer(problem, reachable, plausible, budget)
    explained: set[tuple[Atom, ...]] = set()
    for goal in lost[:_MAX_EXPLAINED]:
        text = f"the goal {goal} cannot be reached"
        try:
            cause = tracer.cause(goal)
        except OutOfTime:
            # That the goal is out of reach is proved already, and must not be lost with the reasons.
            if not explained:
                yield Symptom("error", FindingKind.UNREACHABLE, text, ":goal", goal, (goal,))
            return
        lacks_relation = any(atom.predicate in tracer.absent for atom in cause.missing)
        absent = tuple(tracer.absent.values()) if lacks_relation else ()
        if (absent or cause.missing) in explained:
            continue
        if (more := len(lost) - 1) and not explained:
            text += f" (nor can {more} more goal {'facts' if more > 1 else 'fact'})"
        explained.add(absent or cause.missing)
        chain, atoms = _chain(problem, goal, cause)
        text += f": {chain}"
        # Where a whole relation is left out, a fact that serves one goal of many is a false short cut.
        fix = _addition(problem, plausible, lost if absent else [goal], cause, budget)
        if absent:
            text += f". The initial state has no {' or '.join(map(str, absent))} fact at all"
            atoms += absent
            if len(fix) > 1 or any(_is_a_map(problem, atom.predicate) for atom in fix):
                fix = ()
        elif not fix and cause.links and len(cause.missing) > 1:
            possible = [_shown(problem, atom) for atom in cause.missing if plausible.instances(atom)]
            if possible:
                text += f". The initial state may lack {listed(possible[:_MAX_SHOWN])}"
                atoms += possible[:_MAX_SHOWN]
        yield Symptom(
            "error", FindingKind.UNREACHABLE, text, ":goal", goal, tuple(dict.fromkeys([*atoms, *fix])), fix
        )


def _chain(problem: Problem, goal: Atom, cause: Cause) -> tuple[str, list[Atom]]:
    """The way from the goal to the gap, in words, and the atoms that those words quote."""
    links = [(action, _shown(problem, need)) for action, need in cause.links]
    parts = [f"{action} needs {need}" for action, need in links]
    if (skipped := len(links) - _MAX_LINKS) > 1:
        middle = slice(_MAX_LINKS // 2, _MAX_LINKS // 2 + skipped)
        parts[middle], links[middle] = [f"and so on for {skipped} steps"], []
    last = links[-1][1] if links else goal
    rivals = [_shown(problem, atom) for atom in cause.rivals[:_MAX_SHOWN]]
    others = ["the like"] if len(cause.rivals) > _MAX_SHOWN else []
    parts.append(f"nothing provides {listed([last, *rivals, *others], 'or')}")
    return "; ".join(parts), [goal, *(need for _, need in links), *rivals]


def _shown(problem: Problem, pattern: Atom) -> Atom:
    names = [parameter.name for parameter in problem.domain.predicates[pattern.predicate]]
    return Atom(
        pattern.predicate, tuple(n if a == ANY else a for a, n in zip(pattern.args, names, strict=True))
    )


def _is_a_map(problem: Problem, predicate: str) -> bool:
    """Whether the predicate relates objects of one type to each other."""
    types = [parameter.types for parameter in problem.domain.predicates[predicate]]
    return len(set(types)) < len(types)


def _addition(
    problem: Problem, plausible: Plausibility, goals: list[Atom], cause: Cause, budget: Budget
) -> tuple[Atom, ...]:
    """The fewest of the missing facts that bring these goals in reach and make sense there, if found."""
    if not cause.links or cause.rivals:
        return ()
    instances = [plausible.instances(pattern) for pattern in cause.missing]
    singles = [(atom,) for options in instances for atom in options]
    with contextlib.suppress(TooLarge, OutOfTime):
        for addition in dict.fromkeys(
            [*singles[:_MAX_TRIALS], *islice(product(*instances), _MAX_COMBINATIONS)]
        ):
            is_possible = plausible.admits(*addition) and not plausible.closes_a_cycle(*addition)
            if is_possible and set(addition).isdisjoint(goals):
                mended = replace(problem, init=problem.init | set(addition))
                reachable, _ = reach(mended, _MAX_ACTIONS, budget)
                if all(goal in reachable for goal in goals):
                    return addition
    return ()
