"""Seeded problems for the bundled domains, each with its task in English."""

from __future__ import annotations

from collections.abc import Callable
from random import Random

from nsplan.domains import Example, open_domain
from nsplan.errors import InputError
from nsplan.generators import barman, blocks, delivery, gripper
from nsplan.generators.instance import Instance
from nsplan.pddl.model.names import Names

__all__ = ["MAX_SIZE", "NAMES", "TEMPORAL_NAMES", "generate"]

MAX_SIZE = 100_000

# Each domain's generator, and the smallest size that has a task.
_GENERATORS: dict[str, tuple[Callable[[int, Random], Instance], int]] = {
    "barman-new": (barman.cocktails, 1),
    "blocksworld": (blocks.open_table, 2),
    "blocksworld-new": (blocks.fixed_positions, 2),
    "gripper-new": (gripper.deliveries, 1),
}
NAMES = tuple(_GENERATORS)
# These have durations and numbers, which not every planner takes.
_TEMPORAL_GENERATORS = {"delivery": (delivery.parcels, 1)}
TEMPORAL_NAMES = tuple(_TEMPORAL_GENERATORS)


def generate(name: str, size: int, seed: int = 0) -> Example:
    """A solvable task with `size` blocks, cocktails, balls or parcels; the same for the same arguments.

    `size` is at least 2 for blocks, and otherwise at least 1.
    """
    names = Names("generator", (*NAMES, *TEMPORAL_NAMES))
    if (domain := names.find(str(name))) is None:
        raise InputError(names.unknown(str(name)))
    draw, smallest = (_GENERATORS | _TEMPORAL_GENERATORS)[domain]
    if type(size) is not int or not smallest <= size <= MAX_SIZE:
        raise InputError(f"a {domain} size is a whole number from {smallest} to {MAX_SIZE}, not {size!r}")
    if type(seed) is not int:
        raise InputError(f"a seed is a whole number, not {seed!r}")
    folder = open_domain(domain)
    shown = {(example.problem.init, example.problem.goal) for example in folder.examples}
    random = Random(f"{domain} {size} {seed}")
    while True:
        task = draw(size, random).example(f"{domain}-{size}-{seed}", folder)
        # A model sees the worked example with its answer, so that task would measure nothing.
        if (task.problem.init, task.problem.goal) not in shown:
            return task
