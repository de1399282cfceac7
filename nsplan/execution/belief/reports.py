"""Reads the facts, numbers and objects that a world reports, in the problem's spelling."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from nsplan.errors import InputError
from nsplan.pddl import Atom, Parameter
from nsplan.pddl.model.names import Names
from nsplan.pddl.reading.parser import parse_value
from nsplan.pddl.state.state import State

_FACT = re.compile(r"\s*+\(?([^()]++)\)?\s*+")


class ReportReader:
    """An object that it meets is declared in the state."""

    def __init__(self, state: State) -> None:
        self._state, self.domain = state, state.problem.domain
        self._predicates = Names("predicate", self.domain.predicates)
        self._parsed: dict[Atom | str, Atom] = {}
        self._last_numbers: dict[str, tuple[Atom, float]] = {}
        # Objects met in facts, by name in lower case. Declaring each alone would copy all the others.
        self._inferred: dict[str, tuple[str, str]] = {}

    def is_number(self, fact: object) -> bool:
        return bool(self.domain.functions) and isinstance(fact, str) and "=" in fact

    def numbers(self, texts: Iterable[str]) -> dict[Atom, float]:
        # Most numbers, such as distances, are the same each time, and are not parsed again.
        self._last_numbers = {text: self._last_numbers.get(text) or self._number(text) for text in texts}
        return dict(self._last_numbers.values())

    def _number(self, text: str) -> tuple[Atom, float]:
        # A number may be all that a world says of an object.
        name, *words = re.findall(r"[^\s()]+", text.partition(")")[0].partition("=")[2]) or [""]
        function = Names("function", self.domain.functions).find(name) if words else None
        if function and len(words) == len(self.domain.functions[function]):
            list(self._arguments(Atom(function, tuple(words)), self.domain.functions[function]))
            self._declare_inferred()
        if (reading := parse_value(self._state.problem, text)) is None:
            raise InputError(f"an observed number is written as '(= (battery r1) 40)', not {text!r}")
        return reading

    def declare(self, objects: Mapping[str, str]) -> None:
        """Add objects, or correct their types."""
        problem = self._state.problem
        if fresh := {name: kind for name, kind in objects.items() if problem.objects.get(name) != kind}:
            types, known = Names("type", self.domain.ancestors), dict(problem.objects)
            for name, kind in fresh.items():
                if not re.fullmatch(r"\w[\w.-]*", str(name)):
                    raise InputError(f"the world names an object {name!r}; use letters, digits, '-' and '_'")
                if (found := types.find(str(kind))) is None:
                    raise InputError(f"the world's object '{name}': {types.unknown(str(kind))}")
                known[problem.spellings.get(name.lower(), name)] = found
            if known != problem.objects:
                self._state.declare(known)

    def names(self, words: Iterable[str], field: str) -> list[str]:
        """Objects that something lists. Each must be known, or a slip would pass unseen."""
        spellings, found = self._state.problem.spellings, []
        for word in words:
            if (name := spellings.get(str(word).lower())) is None:
                unknown = Names("object", self._state.problem.objects).unknown(str(word))
                raise InputError(f"in the {field}: {unknown}; the world must declare it in objects")
            found.append(name)
        return found

    def predicate(self, name: str) -> str:
        if (found := self._predicates.find(name)) is None:
            raise InputError(f"in the world's observation: {self._predicates.unknown(name)}")
        return found

    def atoms(self, facts: Iterable[Atom | str]) -> list[Atom]:
        """Read facts, and declare the objects that they bring."""
        atoms = [self._atom(fact) for fact in facts]
        self._declare_inferred()
        return atoms

    def _declare_inferred(self) -> None:
        self.declare(dict(self._inferred.values()))
        self._inferred.clear()

    def _atom(self, fact: Atom | str) -> Atom:
        if not isinstance(fact, str | Atom):
            raise InputError(f"an observed fact is a string such as '(on a b)', not {fact!r}")
        if fact not in self._parsed:
            match = _FACT.fullmatch(str(fact))
            if not match or not (words := match[1].split()):
                raise InputError(f"an observed fact is one true atom, such as '(on a b)', not {fact!r}")
            written = Atom(self.predicate(words[0]), tuple(words[1:]))
            arguments = self._arguments(written, self.domain.predicates[written.predicate])
            self._parsed[fact] = Atom(written.predicate, tuple(arguments))
        return self._parsed[fact]

    def _arguments(self, fact: Atom, parameters: tuple[Parameter, ...]) -> Iterable[str]:
        predicate, words = fact
        if len(words) != len(parameters):
            raise InputError(f"the world reports {fact}, but '{predicate}' takes {len(parameters)} arguments")
        for word, (_, types) in zip(words, parameters, strict=True):
            name = self._state.problem.spellings.get(word.lower(), word)
            name, kind = self._inferred.get(
                name.lower(), (name, self._state.problem.objects.get(name, "object"))
            )
            is_known = name in self._state.problem.objects or name.lower() in self._inferred
            if not is_known or not self.domain.fits(kind, types):
                # Each fact about a new object may narrow its type.
                if not (narrower := [wanted for wanted in types if self.domain.fits(wanted, [kind])]):
                    raise InputError(f"the world reports {fact}, but '{name}' is of type {kind}")
                self._inferred[name.lower()] = name, narrower[0]
            yield name
