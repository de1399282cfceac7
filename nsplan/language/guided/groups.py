"""What is asked of "each block" is asked of them all, though a small model tends to stop at the first."""

from __future__ import annotations

from nsplan.language.guided.clauses import Outline
from nsplan.language.words import stem
from nsplan.pddl import Atom, Formula
from nsplan.pddl.model.formulas import literals


def for_whole_groups(facts: list[Formula], outline: Outline) -> list[Formula]:
    """If the facts say one thing of some of the sentence's only group, they say it of every member."""
    groups = _groups(outline)
    if len(groups) != 1:
        return facts
    members = groups[0]
    about = [f for f in facts if isinstance(f, Atom) and f.args and f.args[0] in members]
    said = {(fact.predicate, fact.args[1:]) for fact in about}
    named = {name for mention in outline.mentions if mention.is_whole for name in mention.names}
    if len(said) != 1 or not named.issuperset(about[0].args[1:]):
        return facts
    predicate, others = said.pop()
    return list(dict.fromkeys([*facts, *(Atom(predicate, (m, *others)) for m in members if m not in others)]))


def left_out_of_groups(facts: list[Formula], outline: Outline) -> list[str]:
    """The members of the first group that its best-covering predicate leaves out."""
    atoms = [atom for fact in facts for atom, _ in literals(fact)]
    covered = [
        {name for atom in atoms if atom.predicate == predicate for name in atom.args}
        for predicate in dict.fromkeys(atom.predicate for atom in atoms)
    ]
    if not all(atom.args for atom in atoms):  # A fact with no argument may speak of them all.
        return []
    missed = [
        [name for name in group if name not in names] for group in _groups(outline)[:1] for names in covered
    ]
    return min(missed, key=len, default=[])


def _groups(outline: Outline) -> list[tuple[str, ...]]:
    """The mentions of several objects that nothing narrows, as in "the blocks" and "every cup"."""
    words, found = outline.sentence.words, []
    for mention in outline.mentions:
        before, noun = words[mention.start - 1] if mention.start else "", words[mention.end - 1]
        is_plural = noun.endswith("s") and stem(noun) != noun and before in ("the", "all", "both")
        is_group = len(mention.names) > 1 and (is_plural or before in ("each", "every"))
        if is_group and not outline.is_narrowed(mention):
            found.append(mention.names)
    return found
