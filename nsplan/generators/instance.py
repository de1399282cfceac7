"""Turns one list of facts into both a problem and its English, so that the two cannot disagree."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from nsplan.domains import DomainFolder, Example
from nsplan.pddl import And, Atom, Problem


@dataclass(frozen=True)
class Instance:
    """`objects` are by type, and `nouns` renames a type in the text. Each list in `scene` is one line."""

    objects: Mapping[str, Sequence[str]]
    scene: Sequence[Sequence[Atom]]
    aim: str
    goal: Sequence[Atom]
    nouns: Mapping[str, str] = field(default_factory=dict)
    values: Mapping[Atom, float] = field(default_factory=dict)

    def example(self, name: str, folder: DomainFolder) -> Example:
        phrases = {predicate: wordings[0] for predicate, wordings in folder.predicate_phrases.items()}
        wishes = {
            predicate: phrase.replace(" is ", " should be ").replace(" contains ", " should contain ")
            for predicate, phrase in phrases.items()
        }
        lines = [
            *(_introduction(self.nouns.get(kind, kind), names) for kind, names in self.objects.items()),
            *(_sentences(atoms, phrases) for atoms in self.scene),
            *(
                f"The {t.predicate} of {' and '.join(t.args)} is {value:g}."
                for t, value in self.values.items()
            ),
            f"Your goal is to {self.aim}. {_sentences(self.goal, wishes)}",
        ]
        objects = {item: kind for kind, names in self.objects.items() for item in names}
        init = frozenset(atom for atoms in self.scene for atom in atoms)
        problem = Problem(name, folder.domain, objects, init, And(tuple(self.goal)), self.values)
        return Example("\n".join(lines) + "\n", problem)


def fact(predicate: str, *args: str) -> Atom:
    return Atom(predicate, args)


def numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{number}" for number in range(1, count + 1)]


def _introduction(noun: str, names: Sequence[str]) -> str:
    if len(names) == 1:
        return f"There is 1 {noun}: {names[0]}."
    return f"There are {len(names)} {noun}s: {', '.join(names[:-1])} and {names[-1]}."


def _sentences(atoms: Sequence[Atom], phrases: Mapping[str, str]) -> str:
    return " ".join(_sentence(atom, phrases[atom.predicate]) for atom in atoms)


def _sentence(atom: Atom, phrase: str) -> str:
    # Capitalising first keeps the spelling of a name that opens the sentence.
    return re.sub(r"\?(\d+)", lambda match: atom.args[int(match[1]) - 1], phrase.capitalize()) + "."
