import json
import time

import pytest

import nsplan
from nsplan.models import Scripted

SCENE = "Red is on green, green is on blue, and blue is on the table."
TRUTH = """(define (problem p) (:domain blocksworld) (:objects red green blue - block)
  (:init (on red green) (on green blue) (on-table blue) (clear red) (arm-empty))
  (:goal (and (on blue green) (on green red))))"""


def plan(request="Reverse the tower.", scene=SCENE, model=None, **options):
    return nsplan.plan(request, scene, domain="blocksworld", model=model or Scripted([]), **options)


def test_words_give_a_plan_for_the_true_problem():
    result = plan("Put blue on green and green on red.")
    assert nsplan.validate(nsplan.parse(result.problem.domain, TRUTH), result.plan)
    assert {"formulate", "solve", "validate"} <= {event.stage for event in result.events}
    assert json.loads(result.to_json())["plan"][0] == "(unstack red green)"


def test_a_goal_that_cannot_hold_is_unsolvable_with_the_reason():
    result = plan("Put red on blue and green on blue.", strategy="sentences", repairs=0)
    assert (result.status, result.plan) == ("unsolvable", None)
    assert "(on red blue)" in result.message


def test_words_that_give_no_problem_are_a_status():
    assert plan(model=Scripted(["CANNOT: no"])).status == "not-understood"


def test_one_deadline_covers_the_model():
    result = plan(model=lambda prompt: time.sleep(0.1) or "nothing", timeout=0.05)
    assert result.status == "timeout"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"request": " "}, "empty"),
        ({"request": TRUTH}, "swapped"),
        ({"request": "a " * 200_000, "strategy": "sentences"}, "limit"),
        ({"strategy": "guess"}, "strategy"),
        ({"repairs": -1}, "repairs"),
        ({"objects": ["a) (b"]}, "valid object name"),
        ({"facts": ["(onn a b)"]}, "onn"),
    ],
)
def test_bad_input_names_its_cause(options, cause):
    with pytest.raises(nsplan.InputError, match=cause):
        plan(**options)
