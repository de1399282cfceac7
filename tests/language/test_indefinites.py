"""The phrases read "a mug" in a command, and leave it to a model wherever it could mean something else."""

import pytest

from nsplan.evaluation.suites.search import House
from nsplan.language.exact.reader import read_exactly
from nsplan.language.task import make_task

OBJECTS = {"place1": "place", "place2": "place", "mug1": "mug", "mug2": "mug", "book1": "book"}
FACTS = ["(at place1)", "(hand-empty)", "(in mug1 place2)", "(in mug2 place2)", "(in book1 place2)"]
SOME_MUG = "(exists (?mug - mug) (in ?mug place1))"


def read(words):
    return read_exactly(make_task(words, None, House.domain, OBJECTS, FACTS))


@pytest.mark.parametrize(
    ("words", "goal"),
    [
        ("Put a mug in place1.", [SOME_MUG]),
        ("Move any mug to place1.", [SOME_MUG]),
        ("Put an item in place1.", ["(exists (?item - item) (in ?item place1))"]),
        ("Put a mug in place1 and put book1 in place1.", [SOME_MUG, "(in book1 place1)"]),
    ],
)
def test_a_command_about_a_kind_is_for_any_one_of_it(words, goal):
    reading = read(words)
    assert reading.is_whole and list(map(str, reading.draft.goal)) == goal
    assert reading.draft.objects == OBJECTS


def test_a_ban_on_a_kind_is_for_every_one_of_it():
    assert f"(always (not {SOME_MUG}))" in map(str, read("Never put a mug in place1.").draft.rules)


@pytest.mark.parametrize(
    "words",
    [
        "A mug should be in place1.",
        "Put a mug in place2.",
        "Put a mug in every place.",
        "Put all the mugs in a place.",
        "Put a place in place1.",
        "Put a mug in place1. Put a mug in place1.",
        "Put mug1 in place1. Put a mug in place1.",
        "Put a mug in place1. It must be the clean one.",
    ],
)
def test_what_could_mean_something_else_is_left_unread(words):
    reading = read(words)
    assert not reading.is_whole and "exists" not in str(reading.draft.problem().goal)
    assert any("a mug" in s.text.lower() or "a place" in s.text for s in reading.unread)
