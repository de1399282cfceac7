"""Tells words that might be a step from words that only talk about the plan."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from nsplan.pddl.model.actions import Step
from nsplan.pddl.model.caching import per_domain
from nsplan.pddl.model.domain import Domain
from nsplan.pddl.model.names import MAX_NAME_LENGTH
from nsplan.pddl.model.problem import Problem

CONNECTIVE = r"(?:and|then|next|finally|first(?:ly)?|second|third|last(?:ly)?|now|also|after(?:wards?| that))"

_WORD = re.compile(r"\w[\w\-]*+")
_GROUP = re.compile(r"\(\s*+([^\s()]++)([^()]*+)")
_ORDERED = re.compile(rf"\W*+{CONNECTIVE}\b", re.I)
_DESCRIBES = re.compile(r"\b(?:(?:is|are|was|were|has|have)(?! to\b)|holds?|holding|state|goal|plan)\b", re.I)
_SENTENCE = re.compile(
    r"(?<![\w-])(?:the|it|its|on|onto|off|from|to|in|into|at|with|up|down|of)(?![\w-])", re.I
)
_REPEATS = re.compile(
    r"^\W*+(?:repeat|undo|redo|again|twice|[x\u00d7] ?\d|\d++ ?(?:[x\u00d7]|times)\b)", re.I
)
# An object may be called "a", but so is the article.
_ARTICLE = re.compile(r"\ban? (?!(?:on|onto|off|from|to|in|into|at|and|with|up|down|back)\b)(?=\w{3})")
# Every doubtful word is compared with the actions' names, so their number needs a bound.
_MAX_COMPARED = 200
# A misspelling is this like its action; an ordinary word seldom is.
_MIN_SIMILARITY = 0.7


@dataclass(frozen=True)
class UnreadWords:
    """Words that were not read and might be a step, with the actions and objects that they name."""

    actions: frozenset[str] = frozenset()
    objects: frozenset[str] = frozenset()
    is_prose: bool = False
    is_command: bool = False
    is_remark: bool = False

    def describes(self, steps: Sequence[Step]) -> bool:
        """Whether the words only say again what these steps say."""
        return (
            self.is_prose
            and bool(steps)
            and self.actions <= {step.name.lower() for step in steps}
            and self.objects <= {arg.lower() for step in steps for arg in step.args}
        )


class PlanVocabulary:
    """A problem's names, as a plan may write them."""

    def __init__(self, problem: Problem) -> None:
        self.actions, self.objects = problem.domain.definitions, problem.spellings
        self._domain = problem.domain

    def is_action(self, word: str) -> bool:
        return word.lower() in self.actions

    def are_objects(self, words: Sequence[str]) -> bool:
        return bool(words) and all(word.lower() in self.objects for word in words)

    def resembles_action(self, word: str) -> bool:
        from difflib import get_close_matches

        actions = islice(self.actions, _MAX_COMPARED)
        return bool(get_close_matches(word[:MAX_NAME_LENGTH].lower(), actions, n=1, cutoff=_MIN_SIMILARITY))

    def looks_like_step(self, name: str, args: Sequence[str]) -> bool:
        """Whether `(name args…)` is a step, perhaps misspelt, and neither a fact nor a remark."""
        if self.is_action(name):
            return True
        if name.lower() in ("not", "and", *map(str.lower, self._domain.predicates)):
            return False
        return self.are_objects(args) or self.resembles_action(name)

    def doubt(self, text: str, in_plan: bool, is_item: bool = False) -> UnreadWords | None:
        """What in the text might be a step.

        `in_plan` says that it stands where a step could, and `is_item` that it continues a list of steps.
        """
        if _REPEATS.match(text) or any(self.looks_like_step(n, a.split()) for n, a in _GROUP.findall(text)):
            return UnreadWords()
        ordered = _ORDERED.match(text)
        words = _WORD.findall(_ARTICLE.sub("", text[ordered.end() if ordered else 0 :]).lower())
        if not words:
            return None
        actions = self._actions_in(words)
        objects = frozenset(word for word in words if word in self.objects)
        is_command = 0 in actions
        if (
            self.is_action(words[0]) and not _SENTENCE.search(text) and not _DESCRIBES.search(text)
        ) or self._spells_step(words, actions):
            return UnreadWords()
        if actions:
            alone = any(not self.actions[name][0].parameters for name in actions.values())
            is_doubtful = bool(objects) or is_command or alone or (in_plan and not _DESCRIBES.search(text))
        else:
            is_doubtful = (in_plan or bool(ordered)) and not _DESCRIBES.search(text)
            is_doubtful = is_doubtful and (is_item or bool(objects) or self.resembles_action(words[0]))
        if not is_doubtful:
            return None
        is_remark = bool(_DESCRIBES.search(text)) or words[0] in ("this", "that", "these")
        named = frozenset(actions.values())
        return UnreadWords(
            named, objects, is_prose=True, is_command=is_command, is_remark=is_remark and not is_command
        )

    def _spells_step(self, words: list[str], actions: dict[int, str]) -> bool:
        """No sentence puts two objects straight after a verb."""
        pairs = (words[place + 1 : place + 3] for place in actions)
        return any(len(pair) == 2 and self.are_objects(pair) for pair in pairs)

    def _actions_in(self, words: list[str]) -> dict[int, str]:
        """Actions by their places among the words; `pick up` and `pick_up` count as `pick-up`."""
        spellings = _squeezed_actions(self._domain)
        found = {}
        for place, word in enumerate(words):
            pair = _squeezed("".join(words[place : place + 2]))
            name = word if word in self.actions else spellings.get(pair)
            if name := name or spellings.get(_squeezed(word)):
                found[place] = name
        return found


@per_domain
def _squeezed_actions(domain: Domain) -> dict[str, str]:
    return {_squeezed(name) + end: name for end in ("s", "") for name in domain.definitions}


def _squeezed(name: str) -> str:
    return re.sub(r"[\W_]", "", name)
