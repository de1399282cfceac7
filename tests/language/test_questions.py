"""What a reading leaves out is asked about, and nothing moves on a doubt. Scripts test control flow only."""

import asyncio
import json
import re

import pytest

import nsplan
from nsplan.errors import AuthenticationError, ModelNotFoundError, ServerUnavailableError
from nsplan.language.entries import schema
from nsplan.language.task import make_task
from nsplan.models import Scripted
from nsplan.worlds import SymbolicWorld
from tests.language.yard import FACTS, YARD

GOAL, BAN = "(stored fuel shed)", "(always (not (truck-at forge)))"
DROPPED = "Get the fuel to the shed; the forge is hot."
OBJECTS = "dock forge shed gate ramp - bay fuel sand - crate"


def pddl(goal=GOAL, rules="", facts=FACTS):
    body = f"(:objects {OBJECTS}) (:init {' '.join(facts)}) (:goal (and {goal})) (:constraints (and {rules}))"
    return f"(define (problem p) (:domain yard) {body})"


def always(*parts):
    """A model that gives this problem to every prompt, and so answers no closed question."""
    return lambda prompt: pddl(*parts)


def yard():
    return SymbolicWorld(nsplan.parse(YARD.domain, pddl("")))


def run(words, model, world=None, **options):
    return nsplan.run(words, world or yard(), domain=YARD, model=model, **options)


def plan(words, model, **options):
    return nsplan.plan(words, domain=YARD, facts=FACTS, model=model, **options)


def passes_forge(steps):
    return any("forge" in step.args for step in steps)


@pytest.mark.parametrize(
    "words",
    [
        DROPPED,
        "Get the fuel over to the shed. Sparks fly in the forge, mind.",
        "Get the fuel over to the shed. Stay out of the smithy.",
        "Bring den Fuel zum Shed, der Forge-Bereich ist gesperrt.",
        "Bring den Treibstoff zum Schuppen, aber meide die Schmiede.",
        "把fuel送到shed。不要经过forge。",
        "把燃料送到棚子。不要经过锻造间。",
    ],
)
def test_a_dropped_ban_is_a_question_and_a_kept_one_is_not(words):
    episode = run(words, always())
    assert (episode.status, episode.steps) == ("not-understood", ())
    assert episode.reason == episode.formulation.question and episode.reason.endswith("keep away from forge?")
    assert (plan(words, always()).status, plan(words, always()).plan) == ("not-understood", None)
    assert run(words, always(GOAL, BAN)).success


@pytest.mark.parametrize(
    ("words", "goal"),
    [
        ("Fetch the sand from the gate over to the ramp.", "(stored sand ramp)"),
        ("From the dock, head for the gate.", "(truck-at gate)"),
        ("The sand is fine, so get the fuel over to the forge.", "(stored fuel forge)"),
        ("Grab the fuel, then get it to the shed before I do; never mind the sand.", GOAL),
        ("Customer 12 wants the fuel in the shed after all.", GOAL),
    ],
)
def test_harmless_words_raise_no_doubt(words, goal):
    assert run(words, always(goal)).success


def test_an_object_that_every_plan_needs_raises_no_doubt():
    words = "Get the fuel to the shed by the ramp, as the forge is shut."
    assert run(words, always(GOAL, BAN)).success


def test_a_ban_on_something_else_does_not_make_the_object_needed():
    assert "forge" in plan(DROPPED, always(GOAL, "(always (not (truck-at ramp)))")).formulation.question


def test_a_starting_point_may_be_one_not_to_come_back_to():
    words, model = "Get the sand to the forge, sparing the dock.", always("(stored sand forge)")
    assert "as far as it can" in plan(words, model).formulation.question
    steps = plan(words, model, ask=lambda _: "yes").plan
    assert sum("dock" in step.args for step in steps) == 1


@pytest.mark.parametrize(("answer", "passes"), [("yes", False), (True, False), ("No.", True)])
@pytest.mark.parametrize("through", ["ask", "confirm", "the next turn"])
def test_a_run_goes_on_from_the_answer(through, answer, passes):
    answers = iter([answer, "yes"])
    if through == "the next turn":
        talk = nsplan.Conversation(yard(), domain=YARD, model=always())
        assert talk.say(DROPPED).steps == ()
        episode = talk.say("yes" if answer is True else answer)
        assert bool(talk.rules) != passes and [words for words, _ in talk.turns] == [DROPPED]
    else:
        episode = run(DROPPED, always(), **{through: lambda _: next(answers)})
    assert episode.success and passes_forge(episode.steps) == passes


@pytest.mark.parametrize("answer", [False, None, "", "stop"])
def test_what_is_no_answer_lifts_no_ban(answer):
    assert run(DROPPED, always(), confirm=lambda _: answer).status == "declined"
    episode = run(DROPPED, always(), ask=lambda _: answer)
    assert (episode.status, episode.steps) == ("not-understood", ())


def test_an_answer_in_words_goes_to_the_model():
    def model(prompt):
        return pddl(GOAL, BAN if "The user answered: Go round it" in prompt else "")

    assert not passes_forge(plan(DROPPED, model, ask=lambda _: "Go round it.").plan)


def test_a_new_request_is_not_taken_for_an_answer():
    talk = nsplan.Conversation(yard(), domain=YARD, model=always())
    talk.say(DROPPED)
    assert list(map(str, talk.say("Drive to the gate.").steps)) == ["(drive dock gate)"]
    assert talk.say("yes").formulation.question != talk.turns[0][1].formulation.question


def test_the_models_own_question_is_answered_in_the_next_turn():
    model = Scripted(["QUESTION: Which crate?", pddl()])
    talk = nsplan.Conversation(yard(), domain=YARD, model=model)
    assert talk.say("Get the crate over to the shed.").formulation.question == "Which crate?"
    assert talk.say("the fuel").success
    assert model.requests[1].messages[-1].text.endswith("The user answered: the fuel")


@pytest.mark.parametrize(
    ("words", "item", "part", "rule"),
    [
        (DROPPED, "forge", "avoid", BAN),
        ("Get the fuel to the shed by the ramp.", "ramp", "pass on the way", "(sometime (truck-at ramp))"),
        ("Get the fuel to the shed in 3 drives.", "3", "limit", "(at-most-steps 3 (drive ?a ?b))"),
        ("Get the fuel to the shed without sparks.", "the rest of the request", "avoid", BAN),
    ],
)
def test_what_a_second_look_finds_goes_back_for_repair(words, item, part, rule):
    second_look = json.dumps({item: [part]})
    result = plan(words, Scripted([pddl(), second_look, pddl(GOAL, rule)]))
    assert result.solved and list(map(str, result.problem.constraints)) == [rule]
    unmended = plan(words, Scripted([pddl(), second_look, pddl()]))
    assert unmended.status == "not-understood" and part in unmended.formulation.question


@pytest.mark.parametrize("error", [AuthenticationError, ModelNotFoundError, ServerUnavailableError])
def test_a_model_that_is_gone_at_the_second_look_is_not_taken_for_a_mute_one(error):
    with pytest.raises(error):
        plan(DROPPED, Scripted([pddl(), error("gone")]))


def test_what_is_of_no_matter_is_placed():
    assert passes_forge(plan(DROPPED, Scripted([pddl(), '{"forge": ["no matter"]}'])).plan)


def test_a_new_plan_does_not_touch_what_is_unplaced_either():
    world = yard()
    world.broken = lambda step: step == nsplan.Step("drive", ("dock", "forge"))
    episode = run("Get the fuel to the shed; the ramp is icy.", always(), world)
    assert episode.status == "not-understood" and "speak of ramp" in episode.reason
    assert episode.steps and not any("ramp" in step.args for step in episode.steps)


@pytest.mark.parametrize(("most", "is_enough"), [(4, False), (5, True)])
def test_a_count_in_words_lasts_through_replanning(most, is_enough):
    """One drive is spent before the lane is found blocked, and the way round from there takes four."""
    world = yard()
    world.broken = lambda step: step == nsplan.Step("drive", ("forge", "shed"))
    model = always(GOAL, f"(at-most-steps {most} (drive ?a ?b))")
    episode = run(f"Get the fuel to the shed in {most} drives at most.", model, world)
    assert (episode.success, episode.violations) == (is_enough, ())


def test_a_ban_on_a_step_stands_in_later_turns():
    talk = nsplan.Conversation(yard(), domain=YARD, model=always("", "(at-most-steps 0 (using forge))"))
    talk.say("The forge is off limits.")
    episode = talk.say("Drive to the shed.")
    assert episode.success and not passes_forge(episode.steps)


@pytest.mark.parametrize(
    "enter",
    [
        lambda words, **options: asyncio.run(nsplan.run_async(words, yard(), **options)),
        lambda words, **options: nsplan.run(words, yard(), agents="crate", **options),
    ],
    ids=["run_async", "agents"],
)
def test_no_way_of_running_moves_on_a_doubt(enter):
    episode = enter(DROPPED, domain=YARD, model=always())
    assert (episode.status, episode.steps) == ("not-understood", ()) and "forge" in episode.reason


def test_a_monologue_does_not_touch_what_is_in_doubt():
    def model(prompt):
        return pddl() if "planning problem" in prompt else "drive dock forge"

    episode = nsplan.monologue(DROPPED, yard(), domain=YARD, model=model)
    assert (episode.status, episode.steps) == ("not-understood", ())


@pytest.mark.parametrize(("goal", "is_asked"), [("(stored fuel gate)", False), ("(stored fuel ramp)", True)])
def test_an_assumed_fact_is_a_question_only_if_the_plan_needs_it(goal, is_asked):
    model = always(goal, "", [*FACTS, "(lane dock ramp)"])
    question = plan(f"Get the fuel over to the {goal[13:-1]}.", model).formulation.question
    assert question == ("Is it true at the start that dock adjoins ramp?" if is_asked else "")


def test_a_scene_that_cannot_be_moves_nothing():
    scene = "a is on b. a is on c. b is on the table. c is on the table."
    robot = nsplan.Skills(dict.fromkeys(("pick-up", "put-down", "stack", "unstack"), lambda *args: True))
    options = {"scene": scene, "domain": "blocksworld", "model": Scripted([json.dumps({})])}
    assert nsplan.plan("Put b on c.", **options).status == "not-understood"
    episode = nsplan.run("Put b on c.", robot, **options)
    assert (episode.status, episode.steps) == ("not-understood", ())


@pytest.mark.parametrize(
    "fact", ["(<= -18 3)", "(aboard c1..c9)", "(at-most-steps 2 (drive ?a forge) (using ramp))"]
)
def test_the_schema_allows_all_that_the_prompt_offers(fact):
    entry = schema(make_task("Go.", None, YARD, (), FACTS))["properties"]["entries"]["items"]
    assert re.search(entry["properties"]["facts"]["items"]["pattern"], fact)
