"""Turns what the phrases and an example's conventions read into a draft."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from typing import NamedTuple

from nsplan.analysis.structure.completion import Occupancy, complete
from nsplan.errors import InputError
from nsplan.language.drafts import Draft, Refusal, blank_draft, said_in
from nsplan.language.exact.conventions import Conventions
from nsplan.language.exact.grammar import Grammar
from nsplan.language.exact.means import carried_there
from nsplan.language.exact.objects import Objects
from nsplan.language.exact.passage import Passage, Segment
from nsplan.language.exact.steps import Undetermined, can_be_undone, goal_of
from nsplan.language.formulation import Origin
from nsplan.language.sentences import Sentence
from nsplan.language.task import MAX_OBJECTS, TaskText
from nsplan.language.words import CONVEYING, indexes, stem
from nsplan.pddl.model.constraints import Constraint
from nsplan.pddl.model.formulas import (
    And,
    Exists,
    Formula,
    Not,
    Parameter,
    literals,
    objects_in,
    required_atoms,
)
from nsplan.pddl.model.frozen import FrozenDict
from nsplan.pddl.state.simulator import Simulator

_BY_CONVENTION = Origin("inference", "in the worked example")
_MISSPELT = 0.75  # The least similarity, by difflib's ratio.


class ExactReading(NamedTuple):
    """The draft is the task's meaning only if `is_whole`: an unread sentence may take any of it back.

    `undetermined` has the unread sentences that follow an action's phrase, each with why it gave no goal.
    """

    draft: Draft
    unread: list[Sentence]
    is_whole: bool
    undetermined: Mapping[Sentence, str] = FrozenDict()


def read_exactly(task: TaskText) -> ExactReading:
    examples = [Conventions(task.vocabulary, example) for example in task.folder.examples]
    learned = [form for c in examples if c.is_sound for form in c.forms]
    reading = _read(task, examples, Grammar(task.vocabulary, learned))
    verbs = {stem(verb) for name in task.folder.action_phrases for verb in task.vocabulary.verbs[name]}
    if any(stem(word) in verbs for sentence in reading.unread for word in sentence.words):
        return _read(task, examples, Grammar(task.vocabulary, learned, reads_steps=True))
    return reading


def _read(task: TaskText, examples: Sequence[Conventions], grammar: Grammar) -> ExactReading:
    passage_of = partial(Passage, task.sentences, grammar, time_unit=task.folder.time_unit)
    for conventions in (c for c in examples if c.is_sound and not task.facts):
        passage = passage_of(_known_objects(task), conventions.idioms)
        if conventions.fits(passage):
            conventions.add_objects(passage)
            passage.read()
            if conventions.counts.hold(passage):
                reading = _reading(task, passage, conventions)
                if reading.is_whole:
                    return reading
    passage = passage_of(_known_objects(task))
    passage.read()
    _refuse_misspelt_names(passage)
    reading = _reading(task, passage)
    if common_nouns := _common_nouns(reading.draft, passage):
        passage = passage_of(_known_objects(task, common_nouns))
        passage.read()
        reading = _reading(task, passage)
    lacks_defaults = task.request and not task.facts and any(c.leaves_facts_unsaid for c in examples)
    return reading._replace(is_whole=False) if lacks_defaults else reading


def _known_objects(task: TaskText, no_names: Collection[str] = ()) -> Objects:
    return Objects(task.vocabulary, task.known.objects, no_names)


def _common_nouns(draft: Draft, passage: Passage) -> set[str]:
    """Words such as "the floor", which were taken for objects though nothing says that they are.

    They come only after "the", with no type beside them. Nothing is asked of them, and a part of their
    state would have to be inferred.
    """
    suspects = {name for name in draft.objects.keys() - draft.task.known.objects.keys() if not indexes(name)}
    suspects.difference_update(*map(objects_in, draft.goal))
    for words in (segment.words for segment in passage.segments):
        for place, word in enumerate(words):
            if words[place - 1 : place] != ("the",) or passage.objects.noun(words, place + 1):
                suspects.discard(word)
    suspects &= {word for segment in passage.segments for word in segment.words}
    if not suspects:
        return suspects
    inferred = complete(draft.problem(), draft.task.vocabulary.regularities)
    changing = (atom for atom in inferred if atom.predicate in draft.task.domain.fluents)
    return suspects & {name for atom in changing for name in atom.args}


def _reading(task: TaskText, passage: Passage, conventions: Conventions | None = None) -> ExactReading:
    if len(passage.objects.types) > MAX_OBJECTS:
        raise InputError(f"the task has more than the limit of {MAX_OBJECTS} objects")
    draft = blank_draft(task)
    draft.objects |= {name: min(types) for name, types in passage.objects.types.items() if len(types) == 1}
    unread = [segment.sentence for segment in passage.unread]
    results, undetermined = _results_of_steps(draft, passage)
    for place, segment in enumerate(passage.segments):
        if segment.sentence in undetermined or not _is_typed(segment, draft):
            unread.append(segment.sentence)
            continue
        origin = said_in(segment.sentence, "phrase")
        if segment.forbids and segment.steps:
            draft.rules[Constraint("at-most-steps", (), steps=segment.steps)] = origin
        for result in results.get(place, ()):
            draft.goal[result] = origin
            if segment.deadline is not None:
                draft.rules[Constraint("within", (result,), (segment.deadline,))] = origin
        variables = [variable for clause in segment.clauses for variable in clause.variables]
        for atom, is_goal in segment.facts():
            if segment.forbids:
                on_the_way = carried_there(task.vocabulary.regularities, atom)
                for banned in (atom, *(on_the_way if segment.rest[0] in (*CONVEYING, "move") else ())):
                    draft.rules[Constraint("always", (Not(_for_some(variables, banned)),))] = origin
            elif is_goal:
                draft.goal[goal := _for_some(variables, atom)] = origin
                if segment.deadline is not None:
                    draft.rules[Constraint("within", (goal,), (segment.deadline,))] = origin
            elif atom.predicate in task.domain.derived:
                unread.append(segment.sentence)
            else:
                draft.init.setdefault(atom, origin)
    if conventions:
        _add_patterns(draft, conventions)
    unread += _take_back_the_doubtful(draft, passage, is_all_read=not unread)
    is_whole = not unread and bool(draft.goal or draft.rules) == bool(task.request)
    return ExactReading(draft, list(dict.fromkeys(unread)), is_whole, undetermined)


def _is_typed(segment: Segment, draft: Draft) -> bool:
    return all(name in draft.objects for clause in segment.clauses for name in clause.types)


def _results_of_steps(draft: Draft, passage: Passage) -> tuple[dict[int, list[Formula]], dict[Sentence, str]]:
    """The goals of the commands in actions' phrases, by the place of each segment; and why some have none."""
    results: dict[int, list[Formula]] = {}
    undetermined: dict[Sentence, str] = {}
    typed = {at: s for at, s in enumerate(passage.segments) if not s.forbids and _is_typed(s, draft)}
    if not (stepping := [segment.sentence for segment in typed.values() if segment.steps]):
        return results, undetermined
    said = (atom for segment in typed.values() for atom, is_goal in segment.facts() if not is_goal)
    scene = replace(draft.problem(), init=frozenset([*draft.init, *said]))
    # What each command asks for, in order. An unread sentence may be a command too.
    asked: list[list[Formula]] = []
    for place, segment in typed.items():
        asked += [[]] * (not segment.is_read)
        try:
            for clause in segment.clauses:
                goals = [goal_of(step, scene, draft.task.is_partial) for step in clause.steps]
                results.setdefault(place, []).extend(part for goal in goals for part in goal)
                asked += [*goals, [*clause.facts]] if clause.facts and segment.asks(clause) else goals
        except Undetermined as reason:
            undetermined[segment.sentence] = str(reason)
            asked.append([])
    if any(can_be_undone(scene.domain, part) for goal in asked[:-1] for part in goal):
        undetermined = (
            dict.fromkeys(stepping, "is one of several steps, and one may undo another") | undetermined
        )
    return results, undetermined


def _for_some(variables: Sequence[Parameter], formula: Formula) -> Formula:
    used = {arg for atom, _ in literals(formula) for arg in atom.args}
    own = tuple(variable for variable in variables if variable.name in used)
    return Exists(own, formula) if own else formula


def _take_back_the_doubtful(draft: Draft, passage: Passage, is_all_read: bool) -> list[Sentence]:
    """A goal about "a mug": an unread sentence may say which, and if one is there, another may be meant."""
    if not (some := [part for part in draft.goal if isinstance(part, Exists)]):
        return []
    state = Simulator(draft.problem())
    doubtful = {draft.goal[part].text for part in some if not is_all_read or state.holds(part)}
    draft.goal = {part: origin for part, origin in draft.goal.items() if origin.text not in doubtful}
    draft.rules = {rule: origin for rule, origin in draft.rules.items() if origin.text not in doubtful}
    return [segment.sentence for segment in passage.segments if segment.sentence.text in doubtful]


def _add_patterns(draft: Draft, conventions: Conventions) -> None:
    regularities = draft.task.vocabulary.regularities
    in_scene = Occupancy(regularities, draft.init)
    in_goal = Occupancy(regularities, required_atoms(And(tuple(draft.goal))))
    for atom, is_goal in conventions.facts(draft.objects):
        if is_goal and in_goal.admits(atom):
            draft.goal.setdefault(atom, _BY_CONVENTION)
        elif not is_goal and in_scene.admits(atom):
            draft.init.setdefault(atom, _BY_CONVENTION)
    draft.goal |= dict.fromkeys(conventions.negative_goals, _BY_CONVENTION)


def _refuse_misspelt_names(passage: Passage) -> None:
    """In a text that is regular throughout, a request for "bleu" beside "blue" is a slip, not a synonym."""
    known, unread = passage.objects.types, passage.unread
    if len(unread) != 1 or not any(segment.clauses for segment in passage.segments):
        return
    segment = unread[0]
    parses = passage.grammar.parses(segment.rest, passage.objects)
    asked = [name for clause in parses[0] if segment.asks(clause) for name in clause.types] if parses else []
    for name in asked:
        if name not in known and (close := get_close_matches(name, known, n=1, cutoff=_MISSPELT)):
            text = segment.sentence.text
            raise Refusal(f"\"{text}\" names '{name}', which the scene lacks; did you mean '{close[0]}'?")
