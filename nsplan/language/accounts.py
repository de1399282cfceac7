"""Every object and number that a request names must have a part in its reading, however it is worded."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

from nsplan.language.drafts import Draft
from nsplan.language.formulation import Formulation, Origin
from nsplan.language.mentions import Mentions
from nsplan.language.sentences import Sentence
from nsplan.language.task import TaskText
from nsplan.language.words import FUNCTION_WORDS, QUALIFIERS, name_words, number, stem
from nsplan.pddl import And, Atom, Constraint, Exists, Forall, Formula, Not, Or, Parameter
from nsplan.pddl.model.formulas import objects_in

# In English, at least this share of the words beside the names are function words. A terse text has fewer.
_ENGLISH_SHARE, _SPARE_WORDS = 0.3, 2


def unplaced(draft: Draft) -> dict[str, str]:
    """The known objects that the words name and the reading leaves out, each with its sentence.

    Words may name where a thing or the robot is at the start, so those places count as accounted for.
    """
    task = draft.task
    placed = {name for part in draft.goal for name in objects_in(part)}.union(
        *(r.objects for r in draft.rules), *(aim.objects for aim in draft.objectives)
    )
    placed |= _whereabouts(draft, placed)
    mentions, found = Mentions(draft.objects), dict[str, str]()
    stated: defaultdict[str, set[str]] = defaultdict(set)
    for atom, origin in (*draft.init.items(), *draft.number_origins.items()):
        stated[origin.text].update(atom.args)
    for sentence in (s for s in task.sentences if s.source in ("request", "text")):
        # A sentence may repeat a known fact, which then keeps its own origin.
        named = _named(mentions, sentence) - _named_as_a_kind(draft, mentions, sentence)
        repeated = (atom.args for atom in task.facts if len(atom.args) > 1 and named.issuperset(atom.args))
        told = stated[sentence.text].union(*(() if sentence.text in draft.asking else repeated))
        if told and named - placed - told:
            told |= _whereabouts(draft, told)
        for name in sorted(named - placed - told):
            found.setdefault(name, sentence.text)
    return found


def side_mentions(task: TaskText, reading: Formulation) -> dict[str, str]:
    """What a request names as where something starts, or only by its kind; each with its sentence."""
    assert reading.problem
    mentions, stated = Mentions(reading.problem.objects), {origin.text for origin in _stated(reading)}
    placed = {*objects_in(reading.problem.goal), *reading.unplaced}.union(
        *(r.objects for r in reading.qualifications)
    )
    sentences = (s for s in task.sentences if _is_request(task, s) and s.text not in stated)
    conditions = (reading.problem.goal, *(c for rule in reading.qualifications for c in rule.conditions))
    variables = [
        *_variables(And(conditions)),
        *(v for rule in reading.qualifications for v in rule.variables),
    ]
    covered = placed.union(*(reading.problem.objects_of(variable.types) for variable in variables))
    found: dict[str, str] = {}
    for sentence in sentences:
        kinds = (m.names for m in mentions.find(sentence.words) if covered.isdisjoint(m.names))
        found |= dict.fromkeys(sorted(_named(mentions, sentence).union(*kinds) - placed), sentence.text)
    return found


def unfounded_rules(task: TaskText, reading: Formulation) -> list[Constraint]:
    """Those about objects of which the words name none."""
    assert reading.problem
    mentions = Mentions(reading.problem.objects)
    named = {name for sentence in task.sentences for name in _named(mentions, sentence)}
    return [
        r
        for r, o in reading.rule_origins.items()
        if o.source != "caller" and r.objects and not r.objects & named
    ]


def unplaced_numbers(task: TaskText, reading: Formulation) -> dict[str, str]:
    """The numbers, each with its sentence, in a sentence of the request that gave nothing that counts."""
    assert reading.problem
    counting = {origin.text for part, origin in reading.goal_origins.items() if not _is_plain(part)}
    counting |= {o.text for o in (*reading.qualifications.values(), *_stated(reading))}
    asking, mentions = {o.text for o in reading.goal_origins.values()}, Mentions(reading.problem.objects)
    found: dict[str, str] = {}
    for sentence in task.sentences:
        if (_is_request(task, sentence) or sentence.text in asking) and sentence.text not in counting:
            words = list(sentence.words)
            for mention in mentions.find(words[:]):
                words[mention.start : mention.end] = [""] * (mention.end - mention.start)
            numbers = (w for w in words if w[:1].isdigit() or (w != "one" and number(w) is not None))
            found |= dict.fromkeys(numbers, sentence.text)
    return found


def unchecked_sentence(task: TaskText, reading: Formulation) -> str:
    """A sentence of which names tell nothing: it is not in English, or it gave and names nothing."""
    assert reading.problem
    mentions = Mentions(reading.problem.objects)
    ruled = {origin.text for origin in (*reading.qualifications.values(), *_stated(reading))}
    asking = {origin.text for origin in reading.goal_origins.values()}
    sentences = [s for s in task.sentences if _is_request(task, s) and s.text not in ruled]
    idle = (s for s in sentences if s.text not in asking and _named(mentions, s).isdisjoint(reading.unplaced))
    foreign = (s for s in sentences if _is_foreign(mentions, s))
    return next((sentence.text for sentence in chain(idle, foreign)), "")


def qualified_sentence(task: TaskText, reading: Formulation) -> str:
    """A sentence of the request that gave no rule, though it has a negation or a subordinate clause."""
    ruled = {origin.text for origin in reading.qualifications.values()}
    asking = {origin.text for origin in reading.goal_origins.values()}
    sentences = (
        s for s in task.sentences if (_is_request(task, s) or s.text in asking) and s.text not in ruled
    )
    return next((s.text for s in sentences if any(w in QUALIFIERS or w.endswith("n't") for w in s.words)), "")


def _variables(formula: Formula) -> Iterator[Parameter]:
    match formula:
        case Exists(variables, body) | Forall(variables, body):
            yield from (*variables, *_variables(body))
        case And(parts) | Or(parts):
            yield from chain.from_iterable(map(_variables, parts))
        case Not(part):
            yield from _variables(part)


def _is_request(task: TaskText, sentence: Sentence) -> bool:
    return sentence.source == "request" or (sentence.source == "text" and bool(task.facts))


def _stated(reading: Formulation) -> list[Origin]:
    return [*reading.origins.values(), *reading.number_origins.values()]


def _is_plain(part: Formula) -> bool:
    return isinstance(part.part if isinstance(part, Not) else part, Atom)


def _named(mentions: Mentions, sentence: Sentence) -> set[str]:
    """Also as a part of a compound, such as "ICU-Bereich"."""
    words = sentence.words
    in_parts = [part for word in words for part in re.split("[-']", word) if part]
    return {*mentions.named(words), *(m.names[0] for m in mentions.find(in_parts) if m.is_whole)}


def _named_as_a_kind(draft: Draft, mentions: Mentions, sentence: Sentence) -> set[str]:
    """Where the goal asks for some drawer, the word "drawer" is accounted for, even if only one is known."""
    kinds = set[str]()
    for part in draft.goal:
        while isinstance(part, Exists):
            kinds.update(kind for variable in part.variables for kind in variable.types)
            part = part.body
    by_kind, otherwise = set[str](), set[str]()
    for start, _, (name, *others), is_whole in mentions.find(sentence.words):
        kind = draft.objects[name]
        is_kind = kind in kinds and stem(sentence.words[start]) in map(stem, name_words(kind))
        if not others:
            (by_kind if is_kind and not is_whole else otherwise).add(name)
    return by_kind - otherwise


def _is_foreign(mentions: Mentions, sentence: Sentence) -> bool:
    words = [word for word in sentence.words if word[0].isalpha()]
    in_names = sum(mention.end - mention.start for mention in mentions.find(words))
    return sum(word in FUNCTION_WORDS for word in words) < _ENGLISH_SHARE * (
        len(words) - in_names - _SPARE_WORDS
    )


def _whereabouts(draft: Draft, things: set[str]) -> set[str]:
    """What holds these things, or the robot, and what holds that in turn."""
    domain, invariants = draft.task.domain, draft.task.vocabulary.regularities.invariants
    holders: defaultdict[str, set[str]] = defaultdict(set)
    found: list[str] = []
    for atom in draft.init:
        if any(atom.predicate in group.positions and not group.key(atom) for group in invariants):
            found += atom.args
        elif atom.args and (atom.predicate in domain.fluents or not _links_peers(draft, atom)):
            holders[atom.args[0]].update(atom.args[1:])
    waiting = [*things]
    while waiting:
        found += (more := holders.pop(waiting.pop(), set()))
        waiting += more
    return set(found)


def _links_peers(draft: Draft, atom: Atom) -> bool:
    """As a door links two rooms."""
    return len({draft.objects[name] for name in atom.args}) < len(atom.args)
