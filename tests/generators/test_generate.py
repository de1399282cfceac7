import os
import re
import subprocess
import sys
from collections import Counter

import pytest

from nsplan.domains import open_domain
from nsplan.errors import InputError
from nsplan.generators import NAMES, generate
from nsplan.pddl import parse, validate

SIZES = [2, 3, 4, 7, 10, 13, 40]


def rows(atoms, predicate):
    return sorted(atom.args for atom in atoms if atom.predicate == predicate)


def stacks(atoms):
    """Each stack from the bottom up, by its position (or its bottom block, on an open table)."""
    above = {under: top for top, under in rows(atoms, "on")}
    found = {args[-1]: [args[0]] for args in rows(atoms, "on-table")}
    for stack in found.values():
        while stack[-1] in above:
            stack.append(above[stack[-1]])
    return found


def blocks_plan(problem):
    for top, under in (
        p for s in stacks(problem.init).values() for p in zip(s[:0:-1], s[-2::-1], strict=True)
    ):
        yield from (f"unstack {top} {under}", f"put-down {top}")
    for top, under in rows_in_order(problem.goal.parts):
        yield from (f"pick-up {top}", f"stack {top} {under}")


def rows_in_order(goal):
    return [atom.args for atom in goal if atom.predicate == "on"]


def positions_plan(problem):
    piles = stacks(problem.init) | {position: [] for (position,) in rows(problem.init, "clear-table")}
    first, second = [position for position, pile in piles.items() if not pile][:2]

    def move(source, target):
        block = piles[source].pop()
        yield f"unstack {block} {piles[source][-1]}" if piles[source] else f"pickup {block} {source}"
        yield f"stack {block} {piles[target][-1]}" if piles[target] else f"putdown {block} {target}"
        piles[target].append(block)

    for position, wanted in stacks(problem.goal.parts).items():
        while piles[position]:
            yield from move(position, first)
        for block in wanted:
            source, other = (first, second) if block in piles[first] else (second, first)
            while piles[source][-1] != block:
                yield from move(source, other)
            yield from move(source, position)


def gripper_plan(problem):
    here, start = dict(rows(problem.init, "at-robby"))["robot1"], dict(rows(problem.init, "at"))
    for ball, room in rows(problem.goal.parts, "at"):
        yield from (f"move robot1 {here} {start[ball]}", f"pick robot1 {ball} {start[ball]} left1")
        yield from (f"move robot1 {start[ball]} {room}", f"drop robot1 {ball} {room} left1")
        here = room


def barman_plan(problem):
    spare = f"shot{len(problem.goal.parts) + 1}"
    for shot, drink in rows(problem.goal.parts, "contains"):
        parts = [dict(rows(problem.init, f"cocktail-part{n}"))[drink] for n in (1, 2)]
        yield f"grasp left {spare}"
        for level, (part, shaker) in enumerate(zip(parts, ("clean", "used"), strict=True)):
            yield f"fill-shot {spare} {part} left right dispenser{part[-1]}"
            yield f"pour-shot-to-{shaker}-shaker {spare} {part} shaker1 left l{level} l{level + 1}"
            yield f"clean-shot {spare} {part} left right"
        yield from (f"leave left {spare}", "grasp left shaker1")
        yield f"shake {drink} {' '.join(parts)} shaker1 left right"
        yield f"pour-shaker-to-shot {drink} {shot} left shaker1 l2 l1"
        yield f"empty-shaker left shaker1 {drink} l1 l0"
        yield from ("clean-shaker left right shaker1", "leave left shaker1")


STRATEGIES = {
    "blocksworld": blocks_plan,
    "blocksworld-new": positions_plan,
    "gripper-new": gripper_plan,
    "barman-new": barman_plan,
}


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("size", SIZES)
def test_tasks_are_well_formed_unsolved_and_solvable(name, size):
    for seed in range(3):
        problem = generate(name, size, seed).problem
        assert parse(problem.domain, str(problem)) == problem
        assert not validate(problem, [])
        assert validate(problem, STRATEGIES[name](problem))


@pytest.mark.parametrize("name", NAMES)
def test_the_text_has_a_sentence_for_every_fact_and_names_every_object(name):
    task = generate(name, 5, 1)
    scene, goal = task.text.split("Your goal is")
    assert scene.count(".") == len(task.problem.init) + len(set(task.problem.objects.values()))
    assert goal.count("should") == len(task.problem.goal.parts)
    assert set(task.problem.objects) <= set(re.findall(r"\w+", scene))


@pytest.mark.parametrize("size", range(3, 11))
def test_blocksworld_new_follows_its_definition(size):
    for seed in range(5):
        problem = generate("blocksworld-new", size, seed).problem
        start, goal = stacks(problem.init), stacks(problem.goal.parts)
        assert Counter(problem.objects.values()) == {"block": size, "position": 6}
        assert 1 <= len(start) <= 3
        for position, stack in start.items():
            assert 2 <= len(stack) <= 4
            assert sorted(goal[position]) == sorted(stack) and goal[position] != stack


def test_every_ball_changes_room():
    problem = generate("gripper-new", 3000).problem
    assert Counter(problem.objects.values()) == {"robot": 4, "gripper": 8, "room": 4, "ball": 3000}
    assert problem.init.isdisjoint(problem.goal.parts)


def test_each_cocktail_has_two_different_ingredients():
    init = generate("barman-new", 50).problem.init
    assert set(rows(init, "cocktail-part1")).isdisjoint(rows(init, "cocktail-part2"))


@pytest.mark.parametrize(("name", "size"), [("barman-new", 2), ("blocksworld-new", 3)])
def test_the_worked_example_is_never_drawn(name, size):
    shown = open_domain(name).examples[0].problem
    problems = [generate(name, size, seed).problem for seed in range(120)]
    assert (shown.init, shown.goal) not in {(problem.init, problem.goal) for problem in problems}
    assert len({(problem.init, problem.goal) for problem in problems}) > 20


def test_every_process_draws_the_same_tasks():
    code = "from nsplan.generators import *\nfor n in NAMES: t = generate(n, 9, 4); print(t.text, t.problem)"
    environment = {**os.environ, "PYTHONHASHSEED": "7"}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert printed == "".join(f"{t.text} {t.problem}\n" for t in (generate(n, 9, 4) for n in NAMES))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("blockworld", 3), "did you mean 'blocksworld'"),
        ((None, 3), "unknown generator"),
        (("blocksworld", 1), "from 2 to"),
        (("gripper-new", 10**9), "from 1 to"),
        (("gripper-new", 2.5), "whole number"),
        (("gripper-new", 2, "x"), "a seed"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        generate(*arguments)
