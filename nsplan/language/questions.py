"""Small questions to a model, whose answers are held to the domain's predicates and well-typed objects."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from itertools import islice, permutations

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
_MAX_SHOTS = 10
_MAX_TUPLES = 20_000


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

    def facts(
        self, questions: Sequence[tuple[str, Sequence[Atom]]], images: tuple[bytes, ...] = ()
    ) -> list[list[Atom]]:
        """For each sentence and its possible facts, those that the model reads in it."""
        system, shots = self._lesson()
        requests = [
            self._request(
                dialogue(system, shots, text, images),
                list(map(str, options)),
                most=len(text.split()) // 3 + 2,
            )
            for text, options in questions
        ]
        answers = []
        for (_, options), reply in zip(questions, call_all(self.model, requests, self.budget), strict=True):
            by_text = {str(atom).lower(): atom for atom in options}
            written = re.findall(r"\([^()]*\)", reply.text.rpartition("</think>")[2].lower())
            answers.append(list(dict.fromkeys(by_text[text] for text in written if text in by_text)))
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

    def _lesson(self) -> tuple[str, list[tuple[str, str]]]:
        """Instructions, and sentences made from the phrases with their facts."""
        vocabulary, domain = self.vocabulary, self.vocabulary.domain
        objects = {f"{kind[-1].lower()}{number}": kind for kind in vocabulary.kinds for number in (7, 8, 9)}
        samples = {atom.predicate: atom for atom in reversed(possible_facts(vocabulary, objects))}
        atoms = [
            samples[name]
            for name in vocabulary.phrases
            if name in samples and (domain.types or name not in vocabulary.roles.traits)
        ]
        shots = [(f"{vocabulary.say(atom, -1)}.", [atom]) for atom in atoms[:_MAX_SHOTS]]
        if linked := [atom for atom in atoms if len(atom.args) == 2 and atom.predicate in domain.fluents]:
            first, second = linked[0].args
            other = linked[0]._replace(args=(f"{first[:-1]}9", second))
            shots.append((f"Sing to {first} about {second}.", []))
            shots.append((f"Make sure that {vocabulary.say(other)}.", [other]))
        shots.append(("Bake me a cake.", []))
        rest = "".join(f"\n{atom}: {vocabulary.say(atom)}" for atom in atoms[_MAX_SHOTS:])
        return prompt("sentence", meanings=rest), [(text, self._written(facts)) for text, facts in shots]

    def _written(self, facts: list[Atom]) -> str:
        texts = list(map(str, facts))
        return " ".join(texts) or "none" if self._by_grammar else json.dumps({"answer": texts})
