"""The tabletop tasks. Each is judged from the blocks' true poses, by none of the code that makes facts."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from random import Random
from typing import Any, NamedTuple

from nsplan.domains import open_domain
from nsplan.generators import generate
from nsplan.pddl import Atom, Problem, parse
from nsplan.pddl.model.formulas import conjuncts
from nsplan.worlds.tabletop.layout import AREAS, BLOCK, BOWL_RIM
from nsplan.worlds.tabletop.world import Tabletop

# Each task's goal, and the wordings of its request. A wording is chosen by the episode's number.
_INNER_MONOLOGUE = {
    "pick and place": (
        "{single}",
        "Pick up the {block} and place it {target}.",
        "Put the {block} {target}.",
        "Could you set the {block} down {target}?",
    ),
    "stack all": (
        "(all-stacked)",
        "Stack all the blocks.",
        "Pile the blocks up.",
        "Make one tower of the blocks.",
    ),
    "all on an area": (
        "(forall (?x - block) (at ?x {area}))",
        "Put all the blocks on the {area}.",
        "Move every block to the {area}.",
        "I want the blocks at the {area}.",
    ),
    "all in a bowl": (
        "(forall (?x - block) (at ?x {bowl}))",
        "Put all the blocks in the {bowl}.",
        "Drop each block into the {bowl}.",
        "Collect the blocks in the {bowl}.",
    ),
    "different corners": (
        "(forall (?x - block) (in-own-corner ?x))",
        "Put all the blocks in different corners.",
        "Move each block to a separate corner.",
        "Every block should have a corner of its own.",
    ),
    "matching bowls": (
        "(forall (?x - block) (in-matching-bowl ?x))",
        "Put the blocks in their matching bowls.",
        "Place each block in the bowl of the same colour.",
        "Sort the blocks into the bowls by colour.",
    ),
    "mismatched bowls": (
        "(forall (?x - block) (in-mismatched-bowl ?x))",
        "Put the blocks in mismatched bowls.",
        "Place every block in a bowl of a different colour.",
        "Each block should go into a non-matching bowl.",
    ),
    "stack on an area": (
        "(forall (?x - block) (stacked-at ?x {area}))",
        "Stack all the blocks on the {area}.",
        "Pile the blocks up at the {area}.",
        "Build a tower of all the blocks at the {area}.",
    ),
}
TASKS = (*_INNER_MONOLOGUE, "block stacking", "rearrangement")

_TOLERANCE = 0.06


class Trial(NamedTuple):
    world: Tabletop
    goal: str
    request: str
    is_done: Callable[[], bool]


def trial(task: str, seed: int, **options: Any) -> Trial:
    random = Random(f"{task} {seed}")
    if task not in _INNER_MONOLOGUE:
        problem = (
            _stacking(random) if task == "block stacking" else generate("blocksworld-new", 5, seed).problem
        )
        world = Tabletop(problem=problem, seed=seed, **options)
        goals = [atom for atom in conjuncts(problem.goal) if isinstance(atom, Atom)]
        form = ("{} should be on {}.", "Put {} on {}.", "I need {} on {}.")[seed % 3]
        words = " ".join(form.format(*map(_spoken, atom.args)) for atom in goals)
        judge = _Judge(world)
        return Trial(world, str(problem.goal), words, lambda: all(judge.rests(*a.args) for a in goals))
    world = Tabletop(seed=random.randrange(2**32), **options)
    (block, other, *_), bowl = list(world.robot.blocks), random.choice(list(world.robot.bowls))
    area = random.choice(list(AREAS))
    target = random.choice([other, bowl, area])
    names = {
        "block": block,
        "bowl": bowl,
        "area": area,
        "target": f"{'in' if target == bowl else 'on'} the {target}",
    }
    goal, *wordings = _INNER_MONOLOGUE[task]
    return Trial(
        world,
        goal.format(**names, single=Atom("on" if target == other else "at", (block, target))),
        wordings[seed % len(wordings)].format(**names).replace("_", " "),
        lambda: _Judge(world).verdict(task, block, target, bowl, area),
    )


def _spoken(name: str) -> str:
    return f"the {name.replace('_', ' ')}" if "_" in name else name


def _stacking(random: Random) -> Problem:
    """Four blocks, two of them in a stack, go into one tower in a given order."""
    a, b, c, d = blocks = [f"{colour}_block" for colour in ("red", "green", "blue", "yellow")]
    while (order := random.sample(blocks, 4)) == blocks:
        pass
    facts = f"(on {a} {b}) (on-table {b} t1) (on-table {c} t3) (on-table {d} t6) (arm-empty)"
    facts += f" (clear {a}) (clear {c}) (clear {d}) (clear-table t2) (clear-table t4) (clear-table t5)"
    goal = " ".join(f"(on {upper} {lower})" for upper, lower in pairwise(order))
    objects = f"{' '.join(blocks)} - block t1 t2 t3 t4 t5 t6 - position"
    body = f"(:objects {objects}) (:init {facts}) (:goal (and {goal}))"
    return parse(
        open_domain("blocksworld-new").domain, f"(define (problem p) (:domain blocksworld-new) {body})"
    )


class _Judge:
    def __init__(self, world: Tabletop) -> None:
        self.robot, self.blocks = world.robot, list(world.robot.blocks)

    def verdict(self, task: str, block: str, target: str, bowl: str, area: str) -> bool:
        if task in ("stack all", "stack on an area"):
            tower = sorted(self.blocks, key=lambda name: self._centre(name)[2])
            is_placed = task == "stack all" or self.rests(tower[0], area)
            return is_placed and all(self.rests(upper, lower) for lower, upper in pairwise(tower))
        if task == "different corners":
            corners = (name for name in AREAS if name.endswith("corner"))
            return sum(any(self.rests(b, corner) for b in self.blocks) for corner in corners) == len(
                self.blocks
            )
        if task.endswith("bowls"):
            return all(
                any(
                    self.rests(name, some)
                    for some in self.robot.bowls
                    if (some == name.replace("block", "bowl")) == (task == "matching bowls")
                )
                for name in self.blocks
            )
        if task == "pick and place":
            return self.rests(block, target)
        return all(self.rests(name, bowl if task == "all in a bowl" else area) for name in self.blocks)

    def rests(self, block: str, target: str) -> bool:
        """Whether the block lies flat on a block, or touches the table at a place."""
        centre, where = self._centre(block), self._centre(target)
        distance = math.dist(centre[:2], where[:2])
        if target in self.blocks:
            return distance < 0.7 * BLOCK and abs(centre[2] - where[2] - BLOCK) < 0.2 * BLOCK
        return centre[2] < BLOCK and distance < (BOWL_RIM if target in self.robot.bowls else _TOLERANCE)

    def _centre(self, name: str) -> Sequence[float]:
        if (body := (self.robot.blocks | self.robot.bowls).get(name)) is None:
            return (AREAS | self.robot.positions)[name]
        return tuple(self.robot.sim.getBasePositionAndOrientation(body)[0])
