"""Facts and steps in English, by a domain's phrases."""

from __future__ import annotations

import re
from collections.abc import Sequence

from nsplan.domains import DomainFolder
from nsplan.pddl import Atom, Step


def filled(phrase: str, args: Sequence[str]) -> str:
    return re.sub(r"\?(\d+)", lambda slot: args[int(slot[1]) - 1], phrase)


def say_fact(folder: DomainFolder, atom: Atom) -> str:
    phrases = folder.predicate_phrases.get(atom.predicate)
    return filled(phrases[0], atom.args) if phrases else str(atom)


def say_step(folder: DomainFolder, step: Step) -> str:
    phrases = folder.action_phrases.get(step.name)
    return filled(phrases[0], step.args) if phrases else " ".join([step.name, *step.args])
