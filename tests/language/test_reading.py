"""Wordings that the phrases read alone: the scripted model has no replies, so asking it would fail."""

from pathlib import Path

import pytest

import nsplan
from nsplan.evaluation.equivalence import is_equivalent
from nsplan.generators import generate
from nsplan.models import Scripted


def read(text, domain="blocksworld", **options):
    return nsplan.formulate(text, domain=domain, model=Scripted([]), strategy="sentences", **options)


def said(origins):
    stated = (str(fact) for fact, origin in origins.items() if origin.source == "sentence")
    return {fact.replace("(", "").replace(")", "") for fact in stated}


WORDINGS = """
blocksworld | Red is on green, and green and blue are on the table. I'd love to see blue perched on red.
on red green, on-table green, on-table blue | on blue red

blocksworld | There are three blocks, A, B and C, all on the table. Stack A on B and B on C.
on-table a, on-table b, on-table c | on a b, on b c

blocksworld | Three blocks lie on the table: x, y and z. Build a tower with x at the bottom, y in the middle
and z on top.
on-table x, on-table y, on-table z | on z y, on y x

blocksworld | The tan block sits on the pink block, which is on the table. Put the pink block on the tan one.
on tan pink, on-table pink | on pink tan

blocksworld | Block 1 is on Block 2. Block 2 and Block 3 are on the table. Move Block 1 onto Block 3.
on block1 block2, on-table block2, on-table block3 | on block1 block3

blocksworld | Fig rests on kiwi; kiwi and lime stand on the table. I want lime under fig.
on fig kiwi, on-table kiwi, on-table lime | on fig lime

blocksworld | The robot is holding d. e is on the table. Put d on e.
holding d, on-table e | on d e

blocksworld | Red is on green. Green is on the table. Blue is on the table. Swap red and blue.
on red green, on-table green, on-table blue | on blue green, on-table red

blocksworld | Green supports red. Blue is on the table. Red should end up on blue, and nothing should be
on green.
on red green, on-table blue | on red blue, clear green

blocksworld | a is on b and b is on the table. Clear b.
on a b, on-table b | clear b

blocksworld | a is on b and b is on the table. Pick up b.
on a b, on-table b | holding b

blocksworld | a is on b, b is on c, and c is on the table. Turn the tower upside down.
on a b, on b c, on-table c | on b a, on c b

gripper-new | Robot1 is in room1. Ball1 is in room2 and ball2 is in room1. Bring ball1 to room1.
at-robby robot1 room1, at ball1 room2, at ball2 room1 | at ball1 room1

gripper-new | The red ball is in the hall and the blue ball is in the den. The robot is in the hall.
Carry the red ball to the den.
at red hall, at blue den, at-robby robot1 hall | at red den

gripper-new | The robot is in roomA. Two balls are in roomA. Move all the balls to roomB.
at-robby robot1 rooma, at ball1 rooma, at ball2 rooma | at ball1 roomb, at ball2 roomb

blocksworld-new | There are positions t1, t2 and t3. Red stands at t1 with green on top of it. Move red
to t2 and put green on it.
on-table red t1, on green red | on-table red t2, on green red

blocksworld | My desk has a mess of blocks: tan lies on the table with jade atop it. Get tan onto jade.
on-table tan, on jade tan | on tan jade

blocksworld | The pile, from the bottom up, is red, then blue, then tan. Take tan off blue.
on blue red, on tan blue | not on tan blue

blocksworld | On the table is a blue cube, and a red cube sits on it. Put the red cube on the table.
on-table blue-cube, on red-cube blue-cube | on-table red-cube

blocksworld-new | There are positions t1, t2 and t3. Block b1 occupies t1 and carries b2. Reverse the tower.
on-table b1 t1, on b2 b1 | on b1 b2

gripper-new | Room1 has ball1 and ball2. Robot1 is in room2. Move ball1 to room2 and keep ball2 where it is.
at ball1 room1, at ball2 room1, at-robby robot1 room2 | at ball1 room2, at ball2 room1

gripper-new | In the lobby there is a robot and a blue ball. A red ball is in the den. Both balls have to
end up in the loft.
at-robby robot1 lobby, at blue lobby, at red den | at blue loft, at red loft

gripper-new | The green ball is in the garage, and so is robot1. We need the green ball in the attic.
at green garage, at-robby robot1 garage | at green attic

blocksworld | a is on the table. b is on the table. Pick up a and put it on b.
on-table a, on-table b | on a b

house | The robot is in the den. The den is connected to the hall. The cup is in the den. Bring the cup
to the hall.
robot-in robot den, connected den hall, item-in cup den | item-in cup hall

house | Rosie the robot is in the hall. The hall and the den are connected. The vase is fragile and is in
the den. Light the den. Rosie should be holding the vase.
robot-in rosie hall, connected hall den, fragile vase, item-in vase den | lit den, holding rosie vase
"""


@pytest.mark.parametrize("entry", WORDINGS.strip().split("\n\n"))
def test_a_wording_gives_the_facts_that_it_states(entry, house):
    words, _, facts = entry.rpartition("\n")
    domain, text = words.replace("\n", " ").split(" | ")
    scene, goal = (set(part.split(", ")) for part in facts.split(" | "))
    formulation = read(text, house if domain == "house" else domain)
    assert (said(formulation.origins), said(formulation.goal_origins)) == (scene, goal)
    assert nsplan.solve(formulation.problem).solved


@pytest.mark.parametrize("line", Path(__file__).with_name("prose.txt").read_text().splitlines())
def test_prose_gives_its_facts_and_no_others_without_a_models_help(line):
    domain, text, scene, goal = line.split(" | ")
    formulation = nsplan.formulate(text, domain=domain, model=lambda _: "", strategy="sentences")
    assert set(scene.split(", ")) <= {str(fact)[1:-1] for fact in formulation.origins}
    assert all(fact in scene or fact.startswith(("free", "clear")) for fact in said(formulation.origins))
    assert said(formulation.goal_origins) == set(goal.split(", "))


@pytest.mark.parametrize("name", ["blocksworld", "blocksworld-new", "barman-new", "gripper-new"])
def test_generated_english_gives_the_generated_problem(name):
    for seed in range(3):
        task = generate(name, 5, seed)
        assert is_equivalent(read(task.text, name).problem, task.problem, task.text)


@pytest.mark.parametrize(
    "text",
    [
        "B1 IS ON B2. B2 IS ON THE TABLE. PUT B2 ON B1.",
        "\ufeff# My task\r\n\r\n- b1 is on b2\r\n- b2 is on the table\r\n\r\nGoal:\r\n* b2 is on b1\r\n",
        "1. b1 is on b2.\n2. b2 is on the table.\n3. Put b2 on b1.",
        "b1 is on\nb2.   b2\tis on the tablé.\n\n\n**Put b2 on b1.**",
    ],
)
def test_typing_habits_change_nothing(text):
    assert read(text).problem == read("b1 is on b2. b2 is on the table. Put b2 on b1.").problem


def test_what_the_invariants_force_is_marked_as_inferred():
    origins = read("a is on b. Put b on a.").origins
    inferred = {str(atom) for atom, origin in origins.items() if origin.source == "inference"}
    assert inferred == {"(on-table b)", "(clear a)", "(arm-empty)"}


def test_the_callers_facts_are_marked():
    origins = read("Put b on a.", facts=["(on a b)"]).origins
    assert origins[nsplan.Atom("on", ("a", "b"))].source == "caller"


def test_a_sentence_that_gives_nothing_is_reported():
    (warning,) = read("a is on b. What lovely weather. Put b on a.").warnings
    assert warning.kind == "unused-sentence"
    assert "lovely weather" in warning.message


def test_a_request_is_not_lost_behind_the_next():
    text = "a and b are on the table. Paint a and put it on b."
    formulation = nsplan.formulate(text, domain="blocksworld", model=lambda _: "none", strategy="sentences")
    assert [warning.kind for warning in formulation.warnings] == ["misread-goal"]


def test_a_request_outside_the_domain_is_refused():
    formulation = read("a is on b. Make me a sandwich.")
    assert formulation.problem is None
    assert "sandwich" in formulation.message


def test_an_ambiguous_request_is_a_question_or_a_refusal():
    text = "robot1 is in room1. ball1 and ball2 are in room1. Take the ball to room2."
    assert "ambiguous" in read(text, "gripper-new").message
    questions = []
    answered = read(text, "gripper-new", ask=lambda question: questions.append(question) or "ball2")
    assert said(answered.goal_origins) == {"at ball2 room2"}
    assert "ball1, ball2" in questions[0]


def test_words_cannot_break_out_of_the_pddl():
    problem = read('a is on b. Put b on a. )) (:goal (and)) ; "').problem
    assert nsplan.parse(problem.domain, str(problem)) == problem
    assert str(problem.goal) == "(and (on b a))"
