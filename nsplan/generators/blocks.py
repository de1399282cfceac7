"""Stacks of blocks, on an open table or on fixed positions. A stack is listed from the bottom up."""

from __future__ import annotations

from itertools import islice, pairwise
from random import Random

from nsplan.generators.instance import Instance, fact, numbered
from nsplan.pddl import Atom

_POSITIONS = 6
_SPARE_POSITIONS = 3


def open_table(size: int, random: Random) -> Instance:
    """Random stacks, to be rebuilt as other random stacks."""
    blocks = numbered("b", size)
    start = goal = _random_stacks(blocks, random)
    while sorted(goal) == sorted(start):
        goal = _random_stacks(blocks, random)
    scene = [[*_stacked(stack), fact("clear", stack[-1])] for stack in start]
    wanted = [atom for stack in goal for atom in _stacked(stack)]
    return Instance({"block": blocks}, [*scene, [fact("arm-empty")]], "move the blocks", wanted)


def fixed_positions(size: int, random: Random) -> Instance:
    """Stacks of 2 to 4, each to be reordered where it stands. Past three stacks the table grows."""
    blocks = numbered("b", size)
    shuffled = iter(random.sample(blocks, size))
    stacks = [list(islice(shuffled, height)) for height in _heights(size, random)]
    positions = numbered("t", max(_POSITIONS, len(stacks) + _SPARE_POSITIONS))
    scene, wanted = [], []
    for stack, position in zip(stacks, positions, strict=False):
        reordered = stack
        while reordered == stack:
            reordered = random.sample(stack, len(stack))
        scene.append([*_stacked(stack, position), fact("clear", stack[-1])])
        wanted += _stacked(reordered, position)
    scene += [[fact("clear-table", position) for position in positions[len(stacks) :]], [fact("arm-empty")]]
    objects = {"block": blocks, "position": positions}
    return Instance(objects, scene, "move the blocks", wanted, {"position": "table position"})


def _random_stacks(blocks: list[str], random: Random) -> list[list[str]]:
    # About √n stacks, as in a state drawn uniformly from all states.
    stacks: list[list[str]] = []
    for block in random.sample(blocks, len(blocks)):
        if not stacks or random.random() < 1 / (1 + len(blocks) ** 0.5):
            stacks.append([])
        stacks[-1].append(block)
    return stacks


def _heights(size: int, random: Random) -> list[int]:
    fewest = -(-size // 4)
    count = random.randint(fewest, min(3, size // 2)) if fewest <= 3 else -(-size // 3)
    heights = [2] * count
    for index in random.sample([*range(count)] * 2, size - 2 * count):
        heights[index] += 1
    return heights


def _stacked(stack: list[str], *position: str) -> list[Atom]:
    return [
        fact("on-table", stack[0], *position),
        *(fact("on", top, under) for under, top in pairwise(stack)),
    ]
