"""Sorts objects into kinds, also in domains that say with predicates what others say with types."""

from __future__ import annotations

from nsplan.pddl import Problem

# A type, followed by the static one-place predicates that hold of the object.
Kind = tuple[str, ...]


def kinds(problem: Problem) -> dict[str, Kind]:
    found: dict[str, Kind] = {name: (kind,) for name, kind in problem.objects.items()}
    fluents = problem.domain.fluents
    for predicate, args in problem.sorted_init:
        if len(args) == 1 and predicate not in fluents:
            found[args[0]] += (predicate,)
    return found
