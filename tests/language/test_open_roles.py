"""Words whose part in a request is open are passed on or questioned, and never guessed."""

import asyncio
import json

import pytest

import nsplan
from nsplan.domains import open_domain
from nsplan.pddl import parse_domain
from nsplan.worlds import SymbolicWorld

YARD = open_domain(
    parse_domain("""(define (domain yard) (:types bay crate)
      (:predicates (truck-at ?b - bay) (lane ?a ?b - bay) (stored ?c - crate ?b - bay) (aboard ?c - crate))
      (:action drive :parameters (?a ?b - bay) :precondition (and (truck-at ?a) (lane ?a ?b))
       :effect (and (not (truck-at ?a)) (truck-at ?b)))
      (:action lift :parameters (?c - crate ?b - bay) :precondition (and (truck-at ?b) (stored ?c ?b))
       :effect (and (not (stored ?c ?b)) (aboard ?c)))
      (:action lower :parameters (?c - crate ?b - bay) :precondition (and (truck-at ?b) (aboard ?c))
       :effect (and (not (aboard ?c)) (stored ?c ?b))))"""),
    phrases={
        "truck-at": ["the truck is in ?b", "drive to ?b"],
        "stored": "?c is in ?b",
        "lane": "?a adjoins ?b",
    },
)
# From the dock to the shed, the short way leads through the forge.
LANES = [("dock", "forge"), ("forge", "shed"), ("dock", "gate"), ("gate", "ramp"), ("ramp", "shed")]
FACTS = ["(truck-at dock)", "(stored fuel dock)", "(stored sand gate)"]
FACTS += [f"(lane {a} {b})" for lane in LANES for a, b in (lane, lane[::-1])]


class PassedOn(Exception):
    pass


def exactly(request, scene=None, domain=YARD, **options):
    """The reading, or None if it was left to the model."""

    def model(prompt):
        raise PassedOn

    try:
        return nsplan.formulate(request, scene, domain=domain, model=model, **options)
    except (PassedOn, nsplan.errors.ModelError):
        return None


@pytest.mark.parametrize(
    ("words", "goal"),
    [
        ("Drive to the gate and bring the sand to the shed.", None),
        ("Bring the fuel to the gate. Bring the fuel to the shed.", None),
        ("Take the sand in the gate.", None),
        ("Bring the fuel to the shed and drive to the gate.", "(and (stored fuel shed) (truck-at gate))"),
        ("Drive to the shed and bring the fuel to the shed.", "(and (truck-at shed) (stored fuel shed))"),
        ("Put the sand in the dock.", "(and (stored sand dock))"),
    ],
)
def test_a_command_that_may_be_a_step_or_a_description_is_passed_on(words, goal):
    reading = exactly(words, facts=FACTS)
    assert (reading and str(reading.problem.goal)) == goal


@pytest.mark.parametrize(
    ("words", "is_read"),
    [
        ("The truck is in the dock. Bring the fuel to the shed.", False),
        ("The fuel is in the shed.", True),
        ("Drive to the shed. Goal: the fuel is in the shed.", True),
    ],
)
def test_a_statement_beside_a_command_is_no_goal(words, is_read):
    scene = "The truck is in the dock. The fuel is in the dock. The dock adjoins the shed."
    assert (exactly(words, scene) is not None) == is_read


@pytest.mark.parametrize(("verb", "may_pass"), [("carry the fuel into", False), ("put the fuel in", True)])
def test_never_carrying_a_thing_somewhere_covers_the_way(verb, may_pass):
    reading = exactly(f"Bring the fuel to the shed. Never {verb} the forge.", facts=FACTS)
    through = "(lift fuel dock) (drive dock forge) (drive forge shed) (lower fuel shed)"
    assert nsplan.validate(reading.problem, through).valid == may_pass
    around = "(lift fuel dock) (drive dock gate) (drive gate ramp) (drive ramp shed) (lower fuel shed)"
    assert nsplan.validate(reading.problem, f"{around} (drive shed forge)")


def test_a_thing_whose_place_is_not_said_is_not_taken_to_be_carried():
    scene = "The truck is in the dock. The dock adjoins the shed. There is a crate: fuel."
    reading = exactly("Bring the fuel to the shed.", scene)
    assert not reading.understood and "(aboard fuel)" not in map(str, reading.problem.init)


@pytest.mark.parametrize(("support", "is_read"), [("the carpet", False), ("c", True), ("the block c", True)])
def test_a_common_noun_is_no_object(support, is_read):
    reading = exactly("Put a on b.", f"a is on the table. b is on {support}.", "blocksworld")
    assert (reading is not None) == is_read


def reply(goal, sentences=1, **more):
    entries = [{"sentence": 1, "kind": "goal", "facts": [goal]}]
    entries += [{"sentence": number, "kind": "remark"} for number in range(2, sentences + 1)]
    return lambda prompt: json.dumps({"objects": [], "entries": entries, **more})


def test_a_short_form_keeps_its_leading_zeros():
    objects = [{"name": "c08..c10", "type": "crate"}, {"name": "dock", "type": "bay"}]
    model = reply("(aboard *crate)", objects=objects, unsaid=["(stored *crate dock)", "(truck-at dock)"])
    reading = nsplan.formulate("Get c08 up to c10 onto the truck.", domain=YARD, model=model)
    assert set(reading.problem.objects) == {"c08", "c09", "c10", "dock"}


def yard():
    return SymbolicWorld(exactly("Drive to the dock.", facts=FACTS).problem)


@pytest.mark.parametrize(
    ("words", "sentences"),
    [
        ("Get the fuel over to the shed. Sparks fly in the forge, mind.", 2),
        ("Le fuel va au shed, en contournant la forge.", 1),
    ],
)
def test_a_robot_does_not_touch_what_the_reading_leaves_out(words, sentences):
    model, shown = reply("(stored fuel shed)", sentences), []
    episode = nsplan.run(words, yard(), domain=YARD, model=model)
    assert (episode.status, episode.steps) == ("not-understood", ()) and "names forge" in episode.reason
    assert nsplan.run(
        words, yard(), domain=YARD, model=model, confirm=lambda text: not shown.append(text)
    ).success
    assert "names forge" in shown[0]
    assert nsplan.plan(words, facts=FACTS, domain=YARD, model=model).formulation.doubts


@pytest.mark.parametrize(
    ("words", "goal"),
    [
        ("Fetch the sand from the gate over to the ramp.", "(stored sand ramp)"),
        ("From the dock, head for the gate.", "(truck-at gate)"),
        ("The sand is fine, so get the fuel over to the forge.", "(stored fuel forge)"),
    ],
)
def test_a_start_or_an_untouched_object_raises_no_doubt(words, goal):
    assert nsplan.run(words, yard(), domain=YARD, model=reply(goal)).success


def test_a_new_plan_does_not_touch_it_either():
    world = yard()
    world.broken = lambda step: step == nsplan.Step("drive", ("dock", "forge"))
    model = reply("(stored fuel shed)")
    episode = nsplan.run("Get the fuel to the shed; the ramp is icy.", world, domain=YARD, model=model)
    assert episode.status == "not-understood" and "names ramp" in episode.reason
    assert episode.steps and not any("ramp" in step.args for step in episode.steps)


@pytest.mark.parametrize(
    "enter",
    [
        lambda words, **options: asyncio.run(nsplan.run_async(words, yard(), **options)),
        lambda words, **options: nsplan.Conversation(yard(), **options).say(words),
        lambda words, **options: nsplan.run(words, yard(), agents="crate", **options),
    ],
    ids=["run_async", "Conversation", "agents"],
)
def test_no_way_of_running_touches_it(enter):
    episode = enter(
        "Get the fuel to the shed; the forge is hot.", domain=YARD, model=reply("(stored fuel shed)")
    )
    assert (episode.status, episode.steps) == ("not-understood", ()) and "names forge" in episode.reason
