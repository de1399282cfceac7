"""What a domain's predicates mean in English: by its phrases, else its comments, else their names."""

from __future__ import annotations

import re
from functools import cached_property

from nsplan.analysis.structure.regularities import Regularities
from nsplan.domains import DomainFolder
from nsplan.language.phrasing import filled
from nsplan.language.words import FUNCTION_WORDS, name_words, stem, tokens
from nsplan.pddl import Atom

_PREPOSITIONS = ("in", "at", "on", "to")
_PARTICIPLES = ("ed", "ent")
_COMMENTED = re.compile(r"\(\s*+([^\s()]++)(?:[^();]|\(either[^()]*+\))*+\)[ \t)]*+;++[ \t]*+([^\r\n]++)")


class Vocabulary:
    """`phrases` has `?1`, `?2`, … for the arguments of each predicate that words may speak of."""

    def __init__(self, folder: DomainFolder) -> None:
        self.folder, self.domain = folder, folder.domain
        self.phrases = {
            name: folder.predicate_phrases.get(name) or (self._phrase_from_name(name),)
            for name in self.domain.predicates
            if name not in self.domain.derived or name in folder.predicate_phrases
        }
        # For each action, the atoms that it may add.
        self.adds = {
            name: [atom for effect in action.effects for atom in effect.adds]
            for name, action in self.domain.actions.items()
        }
        parents = {parent for above in self.domain.types.values() for parent in above}
        self.leaf_types = [kind for kind in self.domain.types if kind not in parents]

    @cached_property
    def regularities(self) -> Regularities:
        return Regularities(self.domain, [example.problem for example in self.folder.examples])

    @cached_property
    def verbs(self) -> dict[str, set[str]]:
        """For each action, the first word of its name and of each of its phrases."""
        verbs = {name: set(name_words(name)[:1]) for name in self.domain.actions}
        for name, phrases in self.folder.action_phrases.items():
            for phrase in phrases:
                verbs[name].update([w for w in tokens(phrase) if w.isalpha() and w not in FUNCTION_WORDS][:1])
        return verbs

    @cached_property
    def comments(self) -> dict[str, str]:
        """For each predicate, the comment on the line of its declaration."""
        section = re.search(r"\(\s*+:predicates\b(.*?)(?:\(\s*+:|\Z)", self.domain.source.text, re.I | re.S)
        found = {
            name.lower(): text.strip() for name, text in _COMMENTED.findall(section[1] if section else "")
        }
        return {name: found[name.lower()] for name in self.domain.predicates if name.lower() in found}

    def declaration(self, predicate: str) -> Atom:
        return Atom(predicate, tuple(parameter.name for parameter in self.domain.predicates[predicate]))

    def meaning(self, predicate: str) -> str:
        """What the domain's author said of the predicate, if anything."""
        if predicate in self.folder.predicate_phrases:
            return self.say(self.declaration(predicate))
        return self.comments.get(predicate, "")

    def say(self, atom: Atom) -> str:
        """The fact in the words that the exact reader reads."""
        return filled(self.phrases[atom.predicate][0], atom.args)

    def _phrase_from_name(self, predicate: str) -> str:
        words = [word for word in name_words(predicate) if word != "is"] or [predicate]
        parameters = self.domain.predicates[predicate]
        if not parameters:
            return f"the {words[0]} is {' '.join(words[1:])}" if len(words) > 1 else words[0]
        if len(parameters) == 1 and len(words) > 1 and words[-1] in _PREPOSITIONS:
            return f"the {' '.join(words[:-1])} is {words[-1]} ?1"
        is_mutual = len(parameters) == 2 and parameters[0].types == parameters[1].types
        is_noun = len(words) == 1 and not words[0].endswith((*_PARTICIPLES, "s"))
        if is_noun and [parameter.name.lower() for parameter in parameters] == ["?from", "?to"]:
            return f"there is a {words[0]} from ?1 to ?2"
        # In `robot-at`, the first word only repeats what the argument is.
        if len(words) > 1 and stem(words[0]) in (stem(kind.lower()) for kind in parameters[0].types):
            del words[0]
        if len(words) == 2 and words[0] in _PREPOSITIONS and len(parameters) == 1:
            words.insert(1, "the")
        if len(words) == 2 and words[0] == "has" and len(parameters) == 1:
            words.insert(1, "a")
        if len(words) == 1 and is_mutual and words[0].endswith(_PARTICIPLES):
            words.append("to")
        if not words[0].endswith("s"):
            words.insert(0, "is")
        others = " with ".join(f"?{number}" for number in range(2, len(parameters) + 1))
        return f"?1 {' '.join(words)} {others}".strip()
