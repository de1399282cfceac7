"""What rests on or in what."""

from __future__ import annotations

import math
from collections.abc import Mapping

from nsplan.pddl import Atom
from nsplan.perception.sighting import Sighting

_SENTENCES = {
    "on": "The {} is on the {}.",
    "in": "The {} is in the {}.",
    "on-table": "The {} is on the table.",
    "clear": "Nothing is on the {}.",
}


def spatial_facts(found: Mapping[str, Sighting]) -> list[Atom]:
    """`(on a b)`, `(in a b)` or `(on-table a)` for each object, and `(clear a)` if its top is bare.

    An object that rests on something which was not found gets none of the first three.
    """
    facts = []
    for name, seen in found.items():
        beneath = [other for other in found if other != name and _bears(found[other], seen)]
        solid = [other for other in beneath if not found[other].is_container]
        lower = max(solid, key=lambda other: found[other].grasp.z, default=None)
        # Its foot may be out of sight, but then it is no taller than it is wide, or the points go down.
        foot = min(float(seen.points[:, 2].min()), seen.grasp.z - seen.width)
        if foot > (found[lower].grasp.z if lower else 0) + seen.width / 2:
            continue
        if lower:
            facts.append(Atom("on", (name, lower)))
        else:
            facts.append(Atom("in", (name, beneath[0])) if beneath else Atom("on-table", (name,)))
    covered = {fact.args[1] for fact in facts if fact.predicate == "on"}
    free = (name for name, seen in found.items() if name not in covered and seen.is_bare)
    return [*facts, *(Atom("clear", (name,)) for name in free)]


def describe(found: Mapping[str, Sighting]) -> str:
    """The spatial facts in English, as a scene for `nsplan.plan`."""
    sentences = (_SENTENCES[fact.predicate].format(*fact.args) for fact in spatial_facts(found))
    return " ".join(sentences).replace("_", " ")


def _bears(lower: Sighting, upper: Sighting) -> bool:
    distance = math.dist(lower.grasp[:2], upper.grasp[:2])
    if lower.is_container:
        return upper.width < lower.width and distance < lower.width / 2
    is_higher = upper.grasp.z - lower.grasp.z > 0.4 * min(upper.width, lower.width)
    return is_higher and distance < 0.45 * (lower.width + upper.width)
