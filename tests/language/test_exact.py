"""The exact reader answers only when every word is accounted for."""

from dataclasses import replace

import pytest

import nsplan
from nsplan.domains import open_domain
from nsplan.evaluation.equivalence import is_equivalent
from nsplan.generators import generate
from nsplan.language.exact.reader import read_exactly
from nsplan.language.task import make_task
from nsplan.models import Scripted

BLOCKS = "a is on b. b and c are on the table."


def read(text, domain="blocksworld", **options):
    """The scripted model has no replies, so asking it would fail."""
    return nsplan.formulate(text, domain=domain, model=Scripted([]), **options)


def is_exact(text, domain="blocksworld", objects=(), facts=()):
    return read_exactly(make_task(text, None, open_domain(domain), objects, facts)).is_whole


def said(origins):
    return {str(fact)[1:-1] for fact, origin in origins.items() if origin.source == "sentence"}


WORDINGS = """
blocksworld | Red is on green, and green and blue are on the table. Blue must be on red.
on red green, on-table green, on-table blue | on blue red

blocksworld | There are three blocks: A, B and C. All the blocks are on the table. Stack A on B and B on C.
on-table a, on-table b, on-table c | on a b, on b c

blocksworld | Block 1 is on Block 2. Block 2 and Block 3 are on the table. Move Block 1 onto Block 3.
on block1 block2, on-table block2, on-table block3 | on block1 block3

blocksworld | Blocks b1 through b3 are on the table. b1 has to end up on b3.
on-table b1, on-table b2, on-table b3 | on b1 b3

blocksworld | The tan block is under the pink block. Please put every block on the table.
on pink tan | on-table pink, on-table tan

house | The robot is in the den. The den and the hall are connected. The cup is in the den. Bring the cup
to the hall.
robot-in robot den, connected den hall, item-in cup den | item-in cup hall

house | The robot is in the den. The den is connected to the hall. The cup is in the den. Light the hall.
robot-in robot den, connected den hall, item-in cup den | lit hall
"""


@pytest.mark.parametrize("entry", WORDINGS.strip().split("\n\n"))
def test_a_regular_text_gives_its_facts_with_no_model(entry, house):
    words, _, facts = entry.rpartition("\n")
    domain, text = words.replace("\n", " ").split(" | ")
    scene, goal = (set(part.split(", ")) for part in facts.split(" | "))
    objects = {"cup": "item"} if domain == "house" else {}
    formulation = read(text, house if domain == "house" else domain, objects=objects)
    assert (said(formulation.origins), said(formulation.goal_origins)) == (scene, goal)
    assert nsplan.solve(formulation.problem).solved


@pytest.mark.parametrize(
    "request_",
    [
        "Do not put b on a.",
        "Put b on a, unless it rains.",
        "Put b on a or on c.",
        "First put b on a, then put c on b.",
        "Put two of the blocks on the table.",
        "Put a chilled b on a.",
        "Put b on a within 5 minutes.",
        "Put b on a. Actually, cancel that.",
        "Put it on c.",
        "Put the block on c.",
        "Put b on d.",
        "Is b on a?",
        "b was on a.",
        "Put b on c and do not\nput a on b.",
    ],
)
def test_one_word_unaccounted_for_passes_the_text_on(request_):
    assert is_exact(f"{BLOCKS} Put c on a.")
    assert not is_exact(f"{BLOCKS} Put c on a. {request_}")


def test_a_count_that_the_names_do_not_match_passes_the_text_on():
    assert not is_exact(f"There are 4 blocks. {BLOCKS} Put c on a.")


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
        "b1 is on b2\nb2 is on the table\nput b2\non b1",
    ],
)
def test_typing_habits_change_nothing(text):
    assert read(text).problem == read("b1 is on b2. b2 is on the table. Put b2 on b1.").problem


def test_a_line_break_inside_a_sentence_drops_nothing():
    assert str(read(f"{BLOCKS} Put b on c\nand a on b.").problem.goal) == "(and (on b c) (on a b))"


def test_inferred_and_given_facts_are_marked():
    origins = read("a is on b. Put b on a.").origins
    inferred = {str(atom) for atom, origin in origins.items() if origin.source == "inference"}
    assert inferred == {"(on-table b)", "(clear a)", "(arm-empty)"}
    assert read("Put b on a.", facts=["(on a b)"]).origins[nsplan.Atom("on", ("a", "b"))].source == "caller"


def test_known_objects_go_by_their_words_and_are_never_added_to():
    objects = ["red_block", "blue_block"]
    formulation = read("Put the red block on the blue block.", objects=objects)
    assert str(formulation.problem.goal) == "(and (on red_block blue_block))"
    assert not is_exact("Put red on blue.", objects=objects)


def test_a_misspelt_name_is_refused_with_the_nearest():
    formulation = read("Red and blue are on the table. Put red on bleu.")
    assert formulation.problem is None
    assert "did you mean 'blue'" in formulation.message


def test_limits_and_the_timeout_hold_while_reading():
    with pytest.raises(nsplan.InputError, match="limit of 20000 objects"):
        read("Blocks b1 through b30000 are on the table. Put b1 on b2.")
    assert "in time" in read(generate("blocksworld", 50, 1).text, timeout=0).message


CORRIDOR = """(define (problem p) (:domain house) (:objects bot - robot r1 r2 r3 - room i1 - item)
  (:init (robot-in bot r2) (hand-empty bot) (item-in i1 r3)
    (connected r1 r2) (connected r2 r1) (connected r2 r3) (connected r3 r2))
  (:goal (and (item-in i1 r1))))"""
CORRIDOR_TEXT = "A row has {} rooms. Bot waits in r2. i1 is in r3. Bring i1 to r1."


def test_an_examples_conventions_carry_over_to_a_text_with_its_idioms(house):
    folder = open_domain(house, [(CORRIDOR_TEXT.format(3), CORRIDOR)])
    problem = read(CORRIDOR_TEXT.format(5).replace("waits in r2", "waits in r4"), folder).problem
    links = {atom.args for atom in problem.init if atom.predicate == "connected"}
    assert links == {(f"r{a}", f"r{b}") for a in range(1, 6) for b in range(1, 6) if abs(a - b) == 1}
    assert nsplan.Atom("robot-in", ("bot", "r4")) in problem.init


@pytest.mark.parametrize("change", [("A row", "A ring"), ("A row has 3 rooms. ", ""), ("in r3", "in r9")])
def test_conventions_are_not_lent_to_another_text(house, change):
    folder = open_domain(house, [(CORRIDOR_TEXT.format(3), CORRIDOR)])
    assert not is_exact(CORRIDOR_TEXT.format(3).replace(*change), folder)


def test_an_example_that_the_phrases_contradict_stops_exact_reading():
    folder = open_domain("blocksworld")
    wrong = replace(folder.examples[0], text=folder.examples[0].text.replace("b2 is on b1", "b1 is on b2"))
    assert not is_exact(f"{BLOCKS} Put c on a.", replace(folder, examples=(wrong,)))


def test_a_command_after_never_is_a_rule_that_the_plan_keeps():
    scene = "a is on b. b is on the table. c is on the table."
    result = nsplan.plan("Put b on a. Never put a on the table.", scene, domain="blocksworld")
    assert "(stack a c)" in str(result.plan)
