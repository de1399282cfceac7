"""A last check, whoever read the words: demands that a goal alone cannot hold must not vanish.

English marks a prohibition, an order or a deadline with a few closed-class words. They never produce a fact
here. They only stop a problem that has no trace of them.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from nsplan.language.drafts import Draft
from nsplan.language.mentions import Mentions
from nsplan.language.sentences import Sentence
from nsplan.language.words import number
from nsplan.pddl import Atom, Formula, Not
from nsplan.pddl.model.constraints import Meaning
from nsplan.pddl.model.formulas import objects_in

_OPENS_CLAUSE = r"(?:^|(?<=[,;:(] )|(?<=\band )|(?<=\bbut )|(?<=\bplease )|(?<=\bso ))"
_NUMBER = r"(?:\d+|an?|one|two|three|four|five|six|seven|eight|nine|ten|\w+teen|\w+ty|half an?)"
_BAN = (
    r"never(?! mind)|avoid\w*|at no (?:point|time)|under no circumstances|off[- ]limits|forbidden|not allowed"
    r"|(?:stay\w*|keep\w*|steer\w*)(?: \w+){0,3}? (?:out of|away|clear of)|without \w+ing|at all times"
)
_DO_NOT = rf"{_OPENS_CLAUSE}(?:do not|don'?t)(?! forget)|(?:must not|mustn't|may not)(?! (?:end|finish))"
_CUES = {
    "prohibition": re.compile(rf"\b(?:{_BAN}|(?P<do_not>{_DO_NOT}))\b"),
    "limit": re.compile(
        rf"\b(?:(?:keep|stay|remain|drop|fall|dip)\w*(?: \w+){{0,4}}? (?:above|below|over|under) {_NUMBER}"
        r"|(?:not|never)(?: \w+){0,8}? (?:together|at once|at the same time)|one at a time)\b"
    ),
    "order": re.compile(r"\b(?:before|after(?:wards?)?|until|(?<!the )(?<!at )first|(?P<then>then))\b"),
    "deadline": re.compile(
        rf"\b(?:(?:within|in|under|than|at most) {_NUMBER} (?:sec|min|hour|step|move)\w*|deadline"
        r"|(?:by|before|than) (?:noon|midnight|\d+(?: : \d+| ?[ap]m| o'clock)))\b"
    ),
    "count": re.compile(r"\b(?P<size>two|three|four|five|six|one|\d+) of (?:the|them|these|those)\b"),
    "cancellation": re.compile(r"\b(?:(?:cancel|scratch|forget|ignore) (?:all )?(?:that|it)|never mind)\W*$"),
    "correction": re.compile(r"\bi meant?\b"),
}
# Whether a rule with this meaning can hold each kind of demand.
_HELD_BY: dict[str, Callable[[Meaning], object]] = {
    "prohibition": lambda rule: rule.forbids or rule.is_response or rule.times,
    "limit": lambda rule: rule.forbids and not rule.is_precedence,
    "order": lambda rule: rule.is_kept or rule.is_precedence or rule.is_response or rule.times,
    "deadline": lambda rule: rule.times,
}
# What only a capable model can be trusted to resolve.
_SUBTLE = {
    "condition": re.compile(r"\b(?:if|unless|otherwise|provided|in case|depending)\b(?! (?:you|possible))"),
    "choice": re.compile(r"\b(?:or|any one|at least|at most|half of|some of|whichever)\b"),
    "correction": re.compile(
        r"\b(?:actually|no \W* ?(?:wait|sorry)|sorry , (?:not|no|i)|rather|correction)\b"
    ),
}


class Demand(NamedTuple):
    kind: str
    sentence: Sentence

    def __str__(self) -> str:
        article = "an" if self.kind == "order" else "a"
        return f'"{self.sentence.text}" has {article} {self.kind} that the problem does not capture'


def unmet_demands(draft: Draft) -> Iterator[Demand]:
    """For each sentence, the first demand of which the draft shows no trace."""
    context, asking = _Context(draft), draft.asking
    earlier: tuple[str, ...] = ()
    for sentence in draft.task.sentences:
        text, asks = " ".join(sentence.words), sentence.text in asking
        for kind, cue in _CUES.items():
            if not context.has_rule(kind, sentence) and any(
                context.misses(kind, sentence, match, asks, earlier) for match in cue.finditer(text)
            ):
                yield Demand(kind, sentence)
                break
        if asks:
            earlier = sentence.words


def demands_beyond_a_small_model(draft: Draft) -> Iterator[Demand]:
    """Those in sentences that speak of the draft's objects, whatever the goal turns out to be."""
    context = _Context(draft)
    certain = {kind: _CUES[kind] for kind in ("prohibition", "limit", "count", "cancellation", "correction")}
    for sentence in draft.task.sentences:
        text = " ".join(sentence.words)
        is_relevant = sentence.source == "request" or any(context.mentions.find(sentence.words))
        for kind, cue in (*certain.items(), *_SUBTLE.items()):
            is_unmet = cue.search(text) and not context.has_rule(kind, sentence)
            if is_unmet and (is_relevant or kind == "cancellation"):
                yield Demand(kind, sentence)
                break


class _Context:
    def __init__(self, draft: Draft) -> None:
        self.draft, self.mentions = draft, Mentions(draft.objects)
        actions = draft.task.domain.actions.values()
        self._undoable = {atom.predicate for a in actions for e in a.effects for atom in e.deletes}
        self._describing = draft.describing

    def has_rule(self, kind: str, sentence: Sentence) -> bool:
        """Whether the sentence gave a constraint of a sort that can hold such a demand."""
        rules = [rule for rule, origin in self.draft.rules.items() if origin.text == sentence.text]
        return kind in _HELD_BY and any(_HELD_BY[kind](rule.meaning) for rule in rules)

    def misses(
        self, kind: str, sentence: Sentence, cue: re.Match[str], asks: bool, earlier: tuple[str, ...]
    ) -> bool:
        left, right = cue.string[: cue.start()].split(), cue.string[cue.end() :].split()
        describes = not asks and sentence.text in self._describing
        match kind:
            case "prohibition":
                is_relevant = not left or asks or bool(self.mentions.named(right or left))
                return is_relevant and not (
                    cue["do_not"] and any(map(self._holds_throughout, self._about(right)))
                )
            case "order" if cue["then"]:
                first, second = self._about(left or earlier), self._about(right)
                has_two_sides = bool(self.mentions.named(left or earlier) and second)
                return asks and "if" not in left and has_two_sides and first.isdisjoint(second)
            case "order":
                is_lone_first = cue[0] == "first" and len(self.draft.goal) < 2
                return not describes and not is_lone_first and bool(self._about(sentence.words))
            case "limit":
                return not describes
            case "deadline":
                return asks or cue[0].startswith("within") or sentence.source == "request"
            case "count":
                parts = [part for part, origin in self.draft.goal.items() if origin.text == sentence.text]
                subjects = {part.args[:1] for part in parts if isinstance(part, Atom)}
                return asks and len(subjects) > (number(cue["size"]) or 0)
            case "cancellation":
                return asks or bool(earlier)
            case _:
                names_anew = bool(earlier and self.mentions.named(right))
                return names_anew and not describes and not self._about(right)

    def _about(self, words: Sequence[str]) -> set[Formula]:
        """The parts of the goal that have an object of these words."""
        names = set(self.mentions.named(words))
        return {part for part in self.draft.goal if not names.isdisjoint(objects_in(part))}

    def _holds_throughout(self, part: Formula) -> bool:
        """Whether the goal says "leave it as it is", or forbids what could never be taken back."""
        if isinstance(part, Not) and isinstance(part.part, Atom):
            return part.part.predicate not in self._undoable
        return part in self.draft.init
