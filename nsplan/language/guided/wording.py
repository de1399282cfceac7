"""Facts as short English sentences, which small models read and write far better than PDDL."""

from __future__ import annotations

import re

from nsplan.language.phrasing import filled
from nsplan.language.vocabulary import Vocabulary
from nsplan.pddl import Atom, Parameter

_DETERMINER = r"\b(?:the|this|that|one|an?) "


def spoken(name: str) -> str:
    return re.sub(r"[-_]", " ", name).lower()


class Wording:
    """A predicate's phrase; else its comment, if that speaks of every argument; else its name."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.domain, self.phrases = vocabulary.domain, {}
        for name, phrases in vocabulary.phrases.items():
            comment = "" if name in vocabulary.folder.predicate_phrases else vocabulary.comments.get(name, "")
            self.phrases[name] = _with_slots(comment, self.domain.predicates[name]) or phrases[0]

    def say(self, atom: Atom) -> str:
        return filled(self.phrases[atom.predicate], [spoken(arg) for arg in atom.args])


def _with_slots(comment: str, parameters: tuple[Parameter, ...]) -> str:
    """Turns "the cup is at this place" into "?1 is at ?2"; or nothing, if an argument is not found."""
    text = re.split(r"[,;(]", comment.lower())[0].strip()
    for number, (variable, types) in enumerate(parameters, 1):
        nouns = "|".join(re.escape(spoken(word)) for word in (variable[1:], *types))
        ways = {
            rf"{re.escape(variable.lower())}\b": f"?{number}",
            rf"{_DETERMINER}(?:{nouns})\b": f"?{number}",
            r"\bthe other\b|(?<=from )here\b": f"?{number}",
            r"\bhere\b": f"at ?{number}",
        }
        for pattern, slot in ways.items():
            text, found = re.subn(pattern, slot, text, count=1)
            if found:
                break
        else:
            return ""
    is_clean = not text.startswith(("where", "whether")) and not re.search(r"\?\D", text)
    return text if is_clean else ""
