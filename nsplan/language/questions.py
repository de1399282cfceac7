"""Small questions to a model, whose answers are held to the domain's predicates and well-typed objects."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from itertools import islice, permutations
from typing import NamedTuple

from nsplan.analysis.kinds import Kind
from nsplan.budget import Budget
from nsplan.language.asking import call_all, dialogue, prompt
from nsplan.language.grammars import one_of
from nsplan.language.reading.vocabulary import Vocabulary
from nsplan.models import Message, Model, Request
from nsplan.models.resolution import is_local
from nsplan.pddl import Atom

# Strict schemas allow 1,000 enum values in all.
_MAX_OPTIONS = 900
_MAX_TUPLES = 20_000


class Question(NamedTuple):
    text: str
    options: Sequence[Atom]


def possible_facts(vocabulary: Vocabulary, objects: Mapping[str, Kind | None]) -> list[Atom]:
    """The facts that make sense over these objects; the simplest first, if there are too many."""
    signatures = sorted(vocabulary.phrases, key=lambda name: len(vocabulary.domain.predicates[name]))
    atoms = (
        Atom(predicate, args)
        for predicate in signatures
        for args in islice(permutations(objects, len(vocabulary.domain.predicates[predicate])), _MAX_TUPLES)
        if vocabulary.roles.fits(predicate, [objects[arg] for arg in args])
    )
    return list(islice(atoms, _MAX_OPTIONS))


class Questions:
    """The local back end enforces a grammar, and servers a schema."""

    def __init__(self, vocabulary: Vocabulary, model: Model, budget: Budget) -> None:
        self.vocabulary, self.model, self.budget = vocabulary, model, budget
        self._by_grammar = is_local(model)

    def facts(self, questions: Sequence[Question], images: tuple[bytes, ...] = ()) -> list[list[Atom]]:
        """For each sentence, those of its possible facts that the model reads in it.

        The model answers in the domain's English, which small models write far better than PDDL.
        """
        system, *lesson = prompt("sentence").split("\n\n")
        shots = [(asked, self._written(facts)) for asked, *facts in map(str.splitlines, lesson)]
        choices = [{f"{self.vocabulary.say(atom)}.": atom for atom in q.options} for q in questions]
        requests = [
            self._request(dialogue(system, shots, text, images), list(wordings), len(text.split()) // 3 + 2)
            for (text, _), wordings in zip(questions, choices, strict=True)
        ]
        answers = []
        for wordings, reply in zip(choices, call_all(self.model, requests, self.budget), strict=True):
            written = re.findall(r'[^."\n]+\.', reply.text.rpartition("</think>")[2])
            answers.append(
                list({wordings[text]: None for text in map(str.strip, written) if text in wordings})
            )
        return answers

    def kinds(self, text: str, unknown: Mapping[str, Sequence[Kind]]) -> dict[str, Kind]:
        """For each name, which of its possible kinds the model takes it for."""
        labels = {name: {kind[-1]: kind for kind in options} for name, options in unknown.items()}
        requests = [
            self._request(
                (Message("user", prompt("kind", text=text, name=name, kinds=", ".join(options))),),
                list(options),
                0,
            )
            for name, options in labels.items()
        ]
        chosen = {}
        for (name, options), reply in zip(
            labels.items(), call_all(self.model, requests, self.budget), strict=True
        ):
            said = [
                word
                for word in re.findall(r"[\w-]+", reply.text.rpartition("</think>")[2])
                if word in options
            ]
            if said:
                chosen[name] = options[said[0]]
        return chosen

    def _request(self, messages: tuple[Message, ...], options: list[str], most: int) -> Request:
        """A request for up to `most` of the options, or for exactly one if that is 0."""
        if self._by_grammar:
            option = one_of(options)
            grammar = rf"none|{option}(?: {option}){{0,{most - 1}}}" if most else option
            return Request(messages, temperature=0, grammar=grammar, allow_cut_off=True)
        choice = {"type": "string", "enum": options}
        answer = {"type": "array", "items": choice} if most else choice
        schema = {
            "type": "object",
            "properties": {"answer": answer},
            "required": ["answer"],
            "additionalProperties": False,
        }
        return Request(messages, temperature=0, schema=schema, allow_cut_off=True)

    def _written(self, facts: list[str]) -> str:
        return " ".join(facts) or "none" if self._by_grammar else json.dumps({"answer": facts})
