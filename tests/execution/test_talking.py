"""Confirmation and conversations. The scripted model tests control flow only."""

import json

import pytest

import nsplan
from nsplan.domains import open_domain
from nsplan.models import Scripted
from nsplan.worlds import SymbolicWorld


@pytest.fixture
def world():
    text = """(define (problem p) (:objects a b c - block)
      (:init (on a b) (on-table b) (on-table c) (clear a) (clear c) (arm-empty)) (:goal (and)))"""
    return SymbolicWorld(nsplan.parse(open_domain("blocksworld").domain, text))


def goal_reply(fact):
    return json.dumps({"entries": [{"sentence": 1, "kind": "goal", "facts": [fact]}]})


@pytest.mark.parametrize("answer", [False, None, "", "No.", 1])
def test_nothing_moves_without_a_plain_yes(world, answer):
    episode = nsplan.run("Put a on c.", world, confirm=lambda _: answer)
    assert (episode.status, episode.steps) == ("declined", ())


def test_a_correction_is_read_and_shown_again(world):
    shown, answers = [], iter(["Put c on a.", "yes"])
    episode = nsplan.run(
        "Put a on c.", world, model=lambda _: "", confirm=lambda text: shown.append(text) or next(answers)
    )
    assert "a is on c" in shown[0] and "c is on a" in shown[1] and "1. " in shown[1]
    assert episode.success and nsplan.Atom("on", ("c", "a")) in world.truth.init


def test_a_rule_stands_for_later_requests(world):
    talk = nsplan.Conversation(world)
    assert talk.say("Never put a on the table.").success
    assert "(stack a c)" in str(talk.say("Put b on a.").steps)
    assert talk.say("Put a on the table.").status == "unreachable"
    talk.rules.clear()
    assert talk.say("Put a on the table.").success


def test_the_model_is_told_what_was_said_and_done(world):
    model = Scripted([goal_reply("(on a b)")])
    talk = nsplan.Conversation(world, model=model)
    talk.say("Put a on c.")
    assert talk.say("Now put it back.").success
    assert "The robot did: (unstack a b) (stack a c) (success)" in model.requests[0].messages[-1].text
