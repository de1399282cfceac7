"""Requests whose goal follows from the scene: to reverse a tower, swap two things, or slip one between."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from nsplan.language.reading.cast import Item, Mention
from nsplan.language.reading.english import REVERSALS, SWAPS, stem
from nsplan.language.reading.vocabulary import Vocabulary
from nsplan.pddl import Atom


def rearranged(
    vocabulary: Vocabulary,
    words: Sequence[str],
    items: Sequence[Item],
    scene: list[Atom],
    stated: Collection[Atom],
) -> list[Atom]:
    """The facts that the sentence asks for, if it is such a request."""
    mentions, stems = [item for item in items if isinstance(item, Mention)], set(map(stem, words))
    names = list(dict.fromkeys(name for m in mentions if m.sort == "name" for name in m.names))
    links = [atom for atom in scene if atom.predicate in vocabulary.stacks]
    if stems & REVERSALS and not names:
        towers = {atom.args[0] for atom in links} - {atom.args[1] for atom in links}
        is_clear = len(towers) == 1 or {"towers", "stacks", "piles", "each", "every"} & set(words)
        return [Atom(atom.predicate, atom.args[::-1]) for atom in links if is_clear]
    if stated:
        return []
    if "between" in words and len(names) == 3:
        pairs = [atom for atom in links if set(atom.args) == set(names[1:])]
        return [atom.bind({name: names[0]}) for atom in pairs for name in atom.args]
    if stems & SWAPS:
        movable = [atom for atom in scene if atom.predicate in vocabulary.domain.fluents and atom.args]
        subjects = list(dict.fromkeys(atom.args[0] for atom in movable))
        grouped = [name for mention in mentions for name in mention.names if name in subjects]
        return _swapped(names or grouped or subjects, movable)
    return []


def _swapped(names: list[str], scene: list[Atom]) -> list[Atom]:
    if len(names) != 2:
        return []
    other = dict(zip(names, names[::-1], strict=True))
    moved = [atom.bind(other) for atom in scene if other.keys() & atom.args]
    return [] if set(moved) <= set(scene) else moved
