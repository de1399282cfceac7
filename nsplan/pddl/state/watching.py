"""Which facts and numbers a condition reads, and which conditions a change concerns."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Generic, NamedTuple, TypeVar

from nsplan.atom import Atom
from nsplan.pddl.model.domain import Domain
from nsplan.pddl.model.formulas import And, Comparison, Exists, Forall, Formula, Not, Or, Parameter, terms
from nsplan.pddl.model.problem import Problem
from nsplan.pddl.state.simulator import NUMBER, Change

T = TypeVar("T")


class ReadPattern(NamedTuple):
    """A predicate or function with arguments, of which a `Parameter` stands for any object of its type.

    `needed` is the truth that favours the condition, and None for a function.
    """

    name: str
    args: tuple[str | Parameter, ...]
    needed: bool | None

    def bind(self, binding: Mapping[str, str | Parameter]) -> ReadPattern:
        args = [binding.get(arg, arg) if isinstance(arg, str) else arg for arg in self.args]
        return ReadPattern(self.name, tuple(args), self.needed)


def patterns(domain: Domain, formula: Formula, variables: tuple[Parameter, ...] = ()) -> list[ReadPattern]:
    """What the formula reads, through derived predicates too. Only `variables` keep their names."""
    found = dict.fromkeys(_read(formula, {variable.name: variable for variable in variables}, True))
    waiting = list(found)
    for name, args, needed in waiting:
        if name not in domain.derived or needed is None:
            continue
        for rule in (rule for stratum in domain.strata for rule in stratum if rule.predicate == name):
            binding = {parameter.name: arg for parameter, arg in zip(rule.parameters, args, strict=True)}
            for pattern in _read(rule.body, binding, needed):
                if pattern not in found:
                    found[pattern] = None
                    waiting.append(pattern)
    return list(found)


def _read(formula: Formula, binding: Mapping[str, str | Parameter], needed: bool) -> Iterator[ReadPattern]:
    match formula:
        case Atom(predicate, args) if predicate != "=":
            yield ReadPattern(predicate, args, needed).bind(binding)
        case Comparison(_, left, right):
            for term in (*terms(left), *terms(right)):
                yield ReadPattern(*term, None).bind(binding)
        case Not(part):
            yield from _read(part, binding, not needed)
        case And(parts) | Or(parts):
            for part in parts:
                yield from _read(part, binding, needed)
        case Exists(variables, body) | Forall(variables, body):
            yield from _read(body, {**binding, **{name: Parameter("", t) for name, t in variables}}, needed)


def changed(change: Change) -> tuple[Atom, bool | None]:
    """The fact with its new truth, or the function term with None."""
    predicate, args, truth = change
    return (Atom(args[0], args[1:]), None) if predicate == NUMBER else (Atom(predicate, args), truth)


class Watchers(Generic[T]):
    """Readers by the patterns that they read. A look-up costs nothing for those that it does not concern."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        # By name, then by the places that hold objects, then by those objects.
        self._index: dict[
            str, dict[tuple[int, ...], dict[tuple[object, ...], dict[tuple[T, ReadPattern], None]]]
        ]
        self._index = {}

    def add(self, reader: T, pattern: ReadPattern) -> None:
        self._bucket(pattern)[reader, pattern] = None

    def remove(self, reader: T, pattern: ReadPattern) -> None:
        self._bucket(pattern).pop((reader, pattern), None)

    def of(self, atom: Atom, is_number: bool) -> Iterator[tuple[T, ReadPattern]]:
        """Each reader of this fact or function term, with its pattern."""
        for places, buckets in self._index.get(atom.predicate, {}).items():
            for reader, pattern in buckets.get(tuple(atom.args[i : i + 1] for i in places), ()):
                if (pattern.needed is None) == is_number and self._fits(pattern, atom):
                    yield reader, pattern

    def _fits(self, pattern: ReadPattern, atom: Atom) -> bool:
        return all(
            isinstance(wanted, str) or arg in self._problem.objects_of(wanted.types)
            for wanted, arg in zip(pattern.args, atom.args, strict=False)
        )

    def _bucket(self, pattern: ReadPattern) -> dict[tuple[T, ReadPattern], None]:
        places = tuple(i for i, arg in enumerate(pattern.args) if isinstance(arg, str))
        buckets = self._index.setdefault(pattern.name, {}).setdefault(places, {})
        return buckets.setdefault(tuple(pattern.args[i : i + 1] for i in places), {})
