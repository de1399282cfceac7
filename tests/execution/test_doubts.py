"""Nothing moves on a reading that is in doubt. The scripted model tests control flow only."""

import json

import pytest

import nsplan
from nsplan.domains import open_domain
from nsplan.models import Scripted
from nsplan.worlds import SymbolicWorld

PROBLEM = nsplan.parse(
    open_domain("blocksworld").domain,
    """(define (problem p) (:objects a b c - block)
      (:init (on a b) (on-table b) (on-table c) (clear a) (clear c) (arm-empty)) (:goal (and)))""",
)


def unsure(goal="(on a c)"):
    """It reads the first sentence, and leaves the second unused."""
    return Scripted([f"(define (problem p) (:domain blocksworld) (:init) (:goal {goal}))"])


REQUEST = "Could a end up on c? Mind the cat."


def test_an_unsure_reading_moves_nothing():
    episode = nsplan.run(REQUEST, SymbolicWorld(PROBLEM), model=unsure())
    assert (episode.status, episode.steps) == ("not-understood", ())
    assert "Mind the cat" in episode.reason


@pytest.mark.parametrize(("answer", "status"), [("yes", "success"), ("no", "declined")])
def test_a_doubt_is_put_to_confirm(answer, status):
    shown = []
    episode = nsplan.run(
        REQUEST, SymbolicWorld(PROBLEM), model=unsure(), confirm=lambda text: shown.append(text) or answer
    )
    assert episode.status == status and bool(episode.steps) == (answer == "yes")
    assert "Mind the cat" in shown[0]


def test_a_scene_that_cannot_be_moves_nothing():
    scene = "a is on b. a is on c. b is on the table. c is on the table."
    robot = nsplan.Skills(dict.fromkeys(PROBLEM.domain.actions, lambda *args: True))
    options = {"scene": scene, "domain": "blocksworld", "model": Scripted([json.dumps({})])}
    assert nsplan.plan("Put b on c.", **options).status == "not-understood"
    episode = nsplan.run("Put b on c.", robot, **options)
    assert (episode.status, episode.steps) == ("not-understood", ())
