"""Who acts."""

from __future__ import annotations

from collections.abc import Iterable

from nsplan.errors import InputError
from nsplan.pddl import Problem
from nsplan.pddl.names import Names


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
