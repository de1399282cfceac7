"""Who acts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator

from nsplan.errors import InputError
from nsplan.pddl import Problem
from nsplan.pddl.model.formulas import required_atoms
from nsplan.pddl.model.names import Names


def agents_of(problem: Problem, agents: str | Iterable[str]) -> list[str]:
    """The objects that these words stand for. Each is a type, a property such as `truck`, or an object."""
    domain, found = problem.domain, dict[str, None]()
    traits = [name for name, parameters in domain.predicates.items() if len(parameters) == 1]
    names = Names("type or object", [*traits, *problem.objects, *domain.types])
    for word in [agents] if isinstance(agents, str) else agents:
        if (name := names.find(str(word))) is None:
            raise InputError(f"agents: {names.unknown(str(word))}")
        if name in domain.types:
            found |= problem.objects_of((name,))
        elif name in problem.objects:
            found[name] = None
        else:
            found |= {atom.args[0]: None for atom in problem.sorted_init if atom.predicate == name}
    if not found:
        raise InputError("the problem has no such agents")
    return list(found)


def likely_agents(problem: Problem) -> list[str]:
    """The objects of the sort of which most actions take exactly one; of two such, the one named first.

    It is a guess, which may steer a search or lay out a chart, but decides nothing about a plan's validity.
    """
    return next(likely_teams(problem), [])


def likely_teams(problem: Problem) -> Iterator[list[str]]:
    """The objects of each sort that may be the agents, the likeliest first."""
    domain, votes = problem.domain, Counter[tuple[tuple[str, ...], frozenset[str]]]()
    for action in domain.actions.values():
        static = [a for a in required_atoms(action.precondition) if a.predicate not in domain.fluents]
        sorts = Counter(
            (types, frozenset(a.predicate for a in static if a.args == (name,) and not domain.types))
            for name, types in action.parameters
        )
        votes.update(sort for sort, count in sorts.items() if count == 1)
    for (types, traits), _ in votes.most_common():
        yield [
            name for name in problem.objects_of(types) if all((t, (name,)) in problem.init for t in traits)
        ]
