"""Checks a trace's facts and steps against the signature."""

from __future__ import annotations

from collections.abc import Sequence

from nsplan.errors import InputError
from nsplan.pddl import Atom, Domain, Step
from nsplan.pddl.model.formulas import Parameter, type_text
from nsplan.pddl.model.names import Names


class Vocabulary:
    """A trace declares no objects, so each use of a name narrows the types that it may have."""

    def __init__(self, domain: Domain) -> None:
        self.domain = domain
        self._predicates, self._actions = (
            Names("predicate", domain.predicates),
            Names("action", domain.actions),
        )
        self._constants = {name.lower(): name for name in domain.constants}
        self._types = {name: {kind} for name, kind in domain.constants.items()}
        self._facts: dict[tuple[str, ...], Atom] = {}

    def fact(self, words: Sequence[str], place: str) -> Atom:
        if (key := tuple(words)) not in self._facts:
            name = _find(self._predicates, words[0], place)
            self._facts[key] = Atom(name, self._arguments(words, self.domain.predicates[name], place))
        return self._facts[key]

    def step(self, words: Sequence[str], place: str) -> Step:
        name = _find(self._actions, words[0], place)
        return Step(name, self._arguments(words, self.domain.actions[name].parameters, place))

    def _arguments(
        self, words: Sequence[str], parameters: Sequence[Parameter], place: str
    ) -> tuple[str, ...]:
        where = f"{place}: in ({' '.join(words)})"
        if len(words) - 1 != len(parameters):
            raise InputError(f"{where}, the signature has ({' '.join([words[0], *map(str, parameters)])})")
        names = tuple(self._constants.get(word.lower(), word.lower()) for word in words[1:])
        for name, parameter in zip(names, parameters, strict=True):
            possible = self._types.get(name, self.domain.ancestors)
            self._types[name] = {kind for kind in possible if self.domain.fits(kind, parameter.types)}
            if not self._types[name]:
                raise InputError(
                    f"{where}, '{name}' must be of type {type_text(parameter.types)}, "
                    f"but elsewhere it is of type {' or '.join(sorted(possible))}"
                )
        return names


def _find(names: Names, word: str, place: str) -> str:
    if (name := names.find(word)) is None:
        raise InputError(f"{place}: {names.unknown(word)}")
    return name
