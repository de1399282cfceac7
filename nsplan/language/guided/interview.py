"""Closed questions to a model: each answer is one of the given options, with the model's confidence."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Mapping, Sequence
from string import Template
from typing import Any, NamedTuple

from nsplan.budget import Budget
from nsplan.language.asking import call_all, dialogue, prompt_table
from nsplan.language.grammars import array, one_of, record
from nsplan.models import Model, Request, Sample
from nsplan.models.abilities import abilities_of

# For each label of a form, the options that were chosen.
Filled = Mapping[str, Sequence[str]]

_NONE = "none"
_PIECE = re.compile(r'([^\s:;"\[\]{},][^:;"\n\[\]{}]*+)("?[ ]*+:)?')


class Blank(NamedTuple):
    """A line of a form, to be filled with up to `most` of the options."""

    options: Sequence[str]
    most: int
    may_be_empty: bool = True


class Answer(NamedTuple):
    """`option` is empty if the reply held none. The probability is 1 if the back end reports none."""

    option: str
    probability: float


class Choice(NamedTuple):
    """An answer that a reading rests on, with all that is needed to ask again."""

    name: str
    values: tuple[tuple[str, str], ...]
    form: Mapping[str, Blank]
    label: str
    answer: Answer


class Interview:
    """Options are enforced by a grammar where the back end has them, and otherwise by a schema.

    No question is put twice. `choices` has the answers to the questions that are marked as `weighed`.
    """

    def __init__(self, model: Model, budget: Budget) -> None:
        self.model, self.budget = model, budget
        self.choices: list[Choice] = []
        self._samples: dict[object, Sample] = {}
        self._ruled_out: Choice | None = None

    def without(self, choice: Choice) -> tuple[Interview, Answer]:
        """The same interview with that answer ruled out, and the answer that takes its place."""
        other = Interview(self.model, self.budget)
        other._samples, other._ruled_out = self._samples, choice
        second = other.fill(choice.name, choice.form, **dict(choice.values))[choice.label]
        return other, second[0] if second else Answer("", 0.0)

    def choose(
        self, name: str, among: Sequence[str], cases: Sequence[tuple[str, str]] = (), /, **values: str
    ) -> Answer:
        """Ask the question of this name, after its own worked cases and these."""
        if len(among) == 1:
            return Answer(among[0], 1.0)
        shots = [(asked, {"": [answer]}) for asked, answer in cases]
        answers = self.fill(name, {"": Blank(among, 1, may_be_empty=False)}, shots, **values)[""]
        return answers[0] if answers else Answer("", 0.0)

    def fill(
        self, name: str, form: Mapping[str, Blank], shots: Sequence[tuple[str, Filled]] = (), /, **values: str
    ) -> dict[str, list[Answer]]:
        """For each label of the form, the options that the model chooses."""
        entry = prompt_table("guided")[name]
        system, text = (Template(entry[part]).substitute(values) for part in ("system", "question"))
        shots = [*((asked, _filled(answer)) for asked, answer in entry["cases"]), *shots]
        asked = tuple(values.items())
        if (out := self._ruled_out) and (out.name, out.values) == (name, asked) and out.label in form:
            rest = [option for option in form[out.label].options if option != out.answer.option]
            form = {**form, out.label: form[out.label]._replace(options=rest)}
        by_grammar = abilities_of(self.model).grammars
        write = _as_lines if by_grammar else _as_json
        request = Request(
            dialogue(system, [(asked, write(answer)) for asked, answer in shots], text),
            temperature=0,
            logprobs=entry.get("logprobs", True),
            grammar=_grammar(form) if by_grammar else None,
            schema=None if by_grammar else _schema(form),
            allow_cut_off=True,
        )
        if (key := (request.messages, repr(form))) not in self._samples:
            self._samples[key] = call_all(self.model, [request], self.budget)[0].samples[0]
        found = _chosen(self._samples[key], form)
        if entry.get("weighed"):
            open_labels = (label for label in form if found[label] and len(form[label].options) > 1)
            self.choices += (Choice(name, asked, form, label, found[label][0]) for label in open_labels)
        return found

    def pick(self, name: str, form: Mapping[str, Sequence[str]], /, **values: str) -> dict[str, str]:
        """One option for each label; an empty one if the reply held none."""
        blanks = {label: Blank(options, 1, may_be_empty=False) for label, options in form.items()}
        found = self.fill(name, blanks, **values)
        return {label: answers[0].option if answers else "" for label, answers in found.items()}

    def believes(self, name: str, /, **values: str) -> float:
        """The probability of yes; 0 if there is no answer."""
        option, probability = self.choose(name, ("Yes", "No"), **values)
        if not option:
            return 0.0
        return probability if option == "Yes" else 1 - probability


def can_be_option(text: str) -> bool:
    """Whether an answer could be told from the punctuation around it."""
    return (piece := _PIECE.match(text)) is not None and piece[1].rstrip(". ") == text


def _filled(answer: str | list[str] | Mapping[str, str]) -> Filled:
    if isinstance(answer, Mapping):
        return {label: [one] for label, one in answer.items()}
    return {"": [answer] if isinstance(answer, str) else answer}


def _as_lines(answer: Filled) -> str:
    return "\n".join(f"{_lead(label)}{'; '.join(chosen) or _NONE}" for label, chosen in answer.items())


def _as_json(answer: Filled) -> str:
    return json.dumps({label or "answer": list(chosen) for label, chosen in answer.items()})


def _lead(label: str) -> str:
    return f"{label}: " if label else ""


def _grammar(form: Mapping[str, Blank]) -> str:
    lines = []
    for label, (options, most, may_be_empty) in form.items():
        further = min(most, len(options)) - 1
        ways = [f"{one_of(options)}(?:; {one_of(options)}){{0,{further}}}"] if options else []
        if may_be_empty or not options:
            ways.append(_NONE)
        lines.append(f"{re.escape(_lead(label))}(?:{'|'.join(ways)})")
    return "\n".join(lines)


def _schema(form: Mapping[str, Blank]) -> dict[str, Any]:
    options = {label or "answer": [*blank.options] or [_NONE] for label, blank in form.items()}
    return record(**{label: array({"type": "string", "enum": enum}) for label, enum in options.items()})


def _chosen(sample: Sample, form: Mapping[str, Blank]) -> dict[str, list[Answer]]:
    """Reads either layout: a label is followed by a colon, and an option by a separator."""
    found: dict[str, dict[str, float]] = {label: {} for label in form}
    label = next(iter(form))
    for piece in _PIECE.finditer(sample.text):
        if piece[2]:
            label = piece[1] if piece[1] in form else label
        elif (text := piece[1].rstrip(". ")) in form[label].options:
            found[label].setdefault(text, _probability(sample, *piece.span(1)))
    return {label: [Answer(*pair) for pair in chosen.items()] for label, chosen in found.items()}


def _probability(sample: Sample, start: int, end: int) -> float:
    total, position = 0.0, 0
    for token in sample.tokens or ():
        if position < end and position + len(token.text) > start:
            total += token.logprob
        position += len(token.text)
    return math.exp(total)
