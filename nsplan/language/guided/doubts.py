"""Readings that a person would hardly have meant, however sure a small model is of them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from nsplan.language.drafts import Draft, first_few
from nsplan.language.guided.clauses import Outline
from nsplan.language.guided.cues import alike
from nsplan.language.guided.unread import is_negation
from nsplan.language.sentences import Sentence
from nsplan.language.words import CAUSATIVES
from nsplan.pddl import Action, And, Atom, Effect
from nsplan.pddl.model.formulas import literals
from nsplan.pddl.state.simulator import Simulator

_DETERMINERS = ("the", "a", "an", "all", "every", "each", "any")


def doubts(draft: Draft, outlines: Sequence[Outline], undetermined: Mapping[Sentence, str]) -> Iterator[str]:
    """`undetermined` says, of a sentence in an action's phrase, why that gave no goal."""
    for outline in outlines:
        if reason := undetermined.get(outline.sentence):
            yield f'"{outline.sentence.text}" {reason}'
        yield from _opposites(draft, outline)
        yield from _idle_verbs(draft, outline)
    read = [origin.text for origin in draft.goal.values() if origin.reader == "model"]
    is_more_asked = any(rule.meaning.is_owed for rule in draft.rules)
    if read and not is_more_asked and Simulator(draft.problem()).holds(And(tuple(draft.goal))):
        yield f'"{read[0]}" was read as {first_few([*draft.goal])}, which holds already'


def _opposites(draft: Draft, outline: Outline) -> Iterator[str]:
    """What the sentence was read to ask for, though the actions that it names only undo that."""
    text, vocabulary = outline.sentence.text, draft.task.vocabulary
    effects = _named_effects(draft, outline)
    made = {(atom.predicate, True) for effect in effects for atom in effect.adds}
    made |= {(atom.predicate, False) for effect in effects for atom in effect.deletes}
    possible = {atom.predicate for atoms in vocabulary.adds.values() for atom in atoms}

    def may_be_a_destination(atom: Atom) -> bool:
        """To grab a cup ends its being in one room, and may be for the sake of another."""
        return len(atom.args) > 1 and atom.predicate in possible and atom not in draft.init

    for part in (part for part, origin in draft.goal.items() if origin.text == text):
        for atom, is_true in literals(part):
            is_opposite = (atom.predicate, not is_true) in made and (atom.predicate, is_true) not in made
            if is_opposite and not (is_true and may_be_a_destination(atom)):
                yield f'"{text}" was read as {part}, the opposite of what its verb does'


def _idle_verbs(draft: Draft, outline: Outline) -> Iterator[str]:
    """As in "recharge over at the dock": a small model has no way to ask for a number."""
    text, domain, verbs = outline.sentence.text, draft.task.domain, draft.task.vocabulary.verbs
    asked = {atom.predicate for atom, _ in literals(And(tuple(draft.goal)))}

    def is_left_out(action: Action) -> bool:
        changes = {change.operator for effect in action.effects for change in effect.assignments}
        adds = {atom.predicate for effect in action.effects for atom in effect.adds}
        return ("assign" in changes or not adds) and bool(changes) and asked.isdisjoint(adds)

    for word in (outline.other_words[at] for at in outline.verbs):
        actions = [domain.actions[name] for name in verbs if word in verbs[name]]
        if actions and word not in CAUSATIVES and all(map(is_left_out, actions)):
            yield f"\"{text}\" was read without what '{word}' does"


def _named_effects(draft: Draft, outline: Outline) -> list[Effect]:
    """Not of a word that is denied, or that describes a thing, as in "the open drawer"."""
    words, verbs = outline.sentence.words, draft.task.vocabulary.verbs
    said = [
        word
        for at, word in outline.other_words.items()
        if not at or not (words[at - 1] in _DETERMINERS or any(map(is_negation, words[max(at - 2, 0) : at])))
    ]
    named = (name for name in verbs if any(alike(word, verb) for word in said for verb in verbs[name]))
    return [effect for name in named for effect in draft.task.domain.actions[name].effects]
