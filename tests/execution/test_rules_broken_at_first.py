"""Rules that do not hold when they are given. The scripted model tests control flow only."""

import json

import pytest

import nsplan
from tests.execution.vineyard import Sprayer, options

RESERVE = "(always (>= (charge) 20))"


@pytest.fixture
def world():
    return Sprayer()


@pytest.fixture
def talk(tmp_path, world):
    return nsplan.Conversation(world, **options(tmp_path))


def test_a_ban_on_what_is_done_already_blocks_no_other_work(talk):
    talk.say("Spray east.")
    assert talk.say("Spray top. Never spray east.").success
    assert talk.say("Go to shed.").success
    assert repr(talk.rules) == "[<Constraint (always (not (sprayed east)))>]"


def test_it_is_not_done_again(talk, world):
    talk.say("Spray east.")
    talk.say("Never spray east.")
    episode = talk.say("(< (charge) 77)")
    assert episode.success and "(spray east)" not in map(str, episode.steps)
    world.facts.clear()  # It has rained.
    world.row = "east"
    assert talk.say("Spray east.").status == "unreachable" and not world.facts


def test_a_ban_on_all_of_a_kind_binds_the_rest(talk):
    talk.say("Spray east.")
    assert talk.say("Go to top. Never spray a row.").success
    assert talk.say("Spray top.").status == "unreachable"


def test_a_banned_place_is_left_and_not_entered_again(talk, world):
    talk.say("Go to east.")
    assert talk.say("Go to top. Never enter east.").success
    assert talk.say("Go to shed.").success and world.visited == ["east", "top", "ridge", "west", "shed"]
    refused = talk.say("Go to east.")
    assert refused.status == "unreachable" and "talk.rules" in refused.reason


def test_nor_within_one_request(talk, world):
    talk.say("Go to east.")
    talk.say("Never enter east.")
    assert talk.say("(and (sprayed top) (at shed))").success and world.visited.count("east") == 1


def test_no_work_is_done_in_a_banned_place(talk, world):
    talk.say("Go to east.")
    for words in ("Spray east. Never enter east.", "Spray east."):
        episode = talk.say(words)
        assert (episode.status, episode.steps) == ("gave-up", ())
        assert "(always (not (at east)))" in episode.reason and "talk.rules" in episode.reason
    talk.rules.clear()
    assert talk.say("Spray east.").success


def test_a_robot_that_was_carried_out_does_not_go_back(talk, world):
    talk.say("Go to east.")
    talk.say("Never enter east.")
    world.row = "shed"
    assert talk.say("Go to top.").success and world.visited == ["east", "west", "ridge", "top"]


def test_to_be_found_there_again_stops_the_robot(talk, world):
    talk.say("Go to east.")
    talk.say("Go to top. Never enter east.")
    world.row = "east"
    episode = talk.say("Go to shed.")
    assert (episode.status, episode.steps) == ("violated", ()) and "talk.rules" in episode.reason


def test_a_rule_in_pddl_is_not_eased_by_saying_it_too(tmp_path, world):
    given = options(tmp_path, constraints=["(always (not (at shed)))"])
    assert nsplan.run("Go to top. Never enter shed.", world, **given).status == "violated"


def test_a_refused_requests_rule_does_not_stand(talk):
    rule = {"sentence": 2, "kind": "constraint", "facts": ["(always (>= (charge) 90))"]}
    reply = json.dumps({"entries": [{"sentence": 1, "kind": "goal", "facts": ["(at top)"]}, rule]})
    episode = talk.say("Go to top. Keep the charge at 90 or more.", model=lambda _: reply)
    assert episode.status == "violated" and "does not bind later requests" in episode.reason
    assert not talk.rules and talk.say("Go to top.").success


def test_the_reason_gives_the_value_that_was_too_low(tmp_path):
    episode = nsplan.run("Go to top.", Sprayer(charge=12), **options(tmp_path, constraints=[RESERVE]))
    assert (episode.status, episode.steps) == ("violated", ())
    assert (
        episode.reason == f"{RESERVE} did not hold at the start, where (charge) is 12, so no step was taken"
    )


def test_a_rule_that_exempts_the_charger_lets_the_robot_charge_first(tmp_path):
    given = options(tmp_path, constraints=["(always (or (at shed) (>= (charge) 20)))"])
    episode = nsplan.run("Go to top.", Sprayer(charge=12), **given)
    assert episode.success and str(episode.steps[0]) == "(plug shed)"
