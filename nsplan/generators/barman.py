"""A bar with one shaker, three ingredients, a shot for each cocktail and one shot to spare."""

from __future__ import annotations

from random import Random

from nsplan.generators.instance import Instance, fact, numbered
from nsplan.pddl import Atom


def cocktails(size: int, random: Random) -> Instance:
    shots, drinks = numbered("shot", size + 1), numbered("cocktail", size)
    ingredients, dispensers = numbered("ingredient", 3), numbered("dispenser", 3)
    objects = {
        "hand": ["left", "right"],
        "shaker": ["shaker1"],
        "level": ["l0", "l1", "l2"],
        "shot": shots,
        "ingredient": ingredients,
        "dispenser": dispensers,
        "cocktail": drinks,
    }
    scene = [
        [fact("hand-empty", hand) for hand in objects["hand"]],
        _ready("shaker1"),
        [fact("shaker-level", "shaker1", "l0"), fact("shaker-empty-level", "shaker1", "l0")],
        [fact("next", "l0", "l1"), fact("next", "l1", "l2")],
        *map(_ready, shots),
        [fact("dispenses", *pair) for pair in zip(dispensers, ingredients, strict=True)],
    ]
    for drink in drinks:
        first, second = random.sample(ingredients, 2)
        scene.append([fact("cocktail-part1", drink, first), fact("cocktail-part2", drink, second)])
    goal = [fact("contains", *pair) for pair in zip(shots, drinks, strict=False)]
    return Instance(objects, scene, "serve the cocktails", goal)


def _ready(container: str) -> list[Atom]:
    return [fact(predicate, container) for predicate in ("on-table", "empty", "clean")]
