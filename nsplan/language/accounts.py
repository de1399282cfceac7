"""Every object that a request names must have a part in its reading, whatever the language or the wording."""

from __future__ import annotations

from collections import defaultdict

from nsplan.language.drafts import Draft
from nsplan.language.mentions import Mentions
from nsplan.pddl import Atom
from nsplan.pddl.model.formulas import objects_in


def unplaced(draft: Draft) -> dict[str, str]:
    """The known objects that the words name and the reading leaves out, each with its sentence.

    Words may name where a thing or the robot is at the start, so those places count as accounted for.
    """
    task = draft.task
    asked = [*draft.goal, *(condition for rule in draft.rules for condition in rule.conditions)]
    placed = {name for part in asked for name in objects_in(part)}
    placed |= _whereabouts(draft, placed)
    mentions, found = Mentions(draft.objects), dict[str, str]()
    stated: defaultdict[str, set[str]] = defaultdict(set)
    for atom, origin in (*draft.init.items(), *draft.number_origins.items()):
        stated[origin.text].update(atom.args)
    for sentence in (s for s in task.sentences if s.source in ("request", "text")):
        # A sentence may repeat a known fact, which then keeps its own origin.
        named = set(mentions.named(sentence.words))
        repeated = (atom.args for atom in task.facts if len(atom.args) > 1 and named.issuperset(atom.args))
        told = stated[sentence.text].union(*(() if sentence.text in draft.asking else repeated))
        for name in sorted(named - placed - told):
            found.setdefault(name, sentence.text)
    return found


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
