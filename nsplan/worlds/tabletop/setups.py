"""Where things start: at random, or as a Blocksworld-new problem says."""

from __future__ import annotations

from collections.abc import Sequence
from random import Random

from nsplan.domains import open_domain
from nsplan.errors import InputError
from nsplan.pddl import Problem
from nsplan.pddl.model.names import Names
from nsplan.worlds.tabletop.layout import CELLS, COLOURS
from nsplan.worlds.tabletop.robot import Setup

_PLAIN_COLOURS = list(COLOURS)[:7]


def scattered(blocks: int | Sequence[str], bowls: int | Sequence[str], random: Random) -> Setup:
    """Bowls that are only counted take the blocks' colours first."""
    spare = random.sample(_PLAIN_COLOURS, len(_PLAIN_COLOURS))
    block_colours = _colours(blocks, spare)
    bowl_colours = _colours(bowls, list(dict.fromkeys([*block_colours, *spare])))
    if not block_colours or len(block_colours) + len(bowl_colours) > len(CELLS):
        raise InputError(f"the table takes at least one block, and {len(CELLS)} blocks and bowls in all")
    cells = random.sample(CELLS, len(CELLS))
    placed = {f"{colour}_bowl": cells.pop() for colour in bowl_colours}
    towers = {
        (x + random.uniform(-0.025, 0.025), y + random.uniform(-0.025, 0.025)): [f"{colour}_block"]
        for colour, (x, y) in zip(block_colours, cells, strict=False)
    }
    names = [*placed, *(tower[0] for tower in towers.values())]
    return Setup(towers, placed, {}, {name: name.partition("_")[0] for name in names})


def _colours(wanted: int | Sequence[str], spare: list[str]) -> list[str]:
    if isinstance(wanted, int):
        if not 0 <= wanted <= len(spare):
            raise InputError(f"there can be 0 to {len(spare)} blocks or bowls, not {wanted}")
        return spare[:wanted]
    names, found = Names("colour", COLOURS), []
    for word in [wanted] if isinstance(wanted, str) else wanted:
        if (colour := names.find(word)) is None or colour in found:
            raise InputError(
                f"two objects of a kind cannot both be {word}" if colour else names.unknown(word)
            )
        found.append(colour)
    return found


def from_problem(problem: Problem) -> Setup:
    """A block that is named after a colour has it."""
    if problem.domain.predicates.keys() != open_domain("blocksworld-new").domain.predicates.keys():
        raise InputError(f"the tabletop runs blocksworld-new problems, not {problem.domain.name}")
    blocks, positions = (list(problem.objects_of((kind,))) for kind in ("block", "position"))
    if len(blocks) > len(COLOURS) or len(positions) > len(CELLS):
        raise InputError(f"the table takes at most {len(COLOURS)} blocks and {len(CELLS)} positions")
    points = dict(zip(positions, CELLS, strict=False))
    above = {atom.args[1]: atom.args[0] for atom in problem.init if atom.predicate in ("on", "on-table")}
    towers: dict[tuple[float, float], list[str]] = {}
    for name, point in points.items():
        while name in above:
            towers.setdefault(point, []).append(name := above.pop(name))
    if sorted(name for tower in towers.values() for name in tower) != sorted(blocks):
        raise InputError("every block must start in one tower, at a position of its own")
    own = {colour: name for name in blocks if (colour := name.lower().partition("_")[0]) in COLOURS}
    spare = [colour for colour in COLOURS if colour not in own]
    colours = dict(zip((name for name in blocks if name not in own.values()), spare, strict=False))
    return Setup(towers, {}, points, colours | {name: colour for colour, name in own.items()})
