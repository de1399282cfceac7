"""Words whose part in a request is open are passed on or questioned, and never guessed."""

import json

import pytest

import nsplan
from nsplan.pddl import parse_domain
from tests.language.yard import FACTS, YARD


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


def test_a_kind_of_the_models_own_stands_for_its_objects_in_a_domain_without_types():
    domain = parse_domain(
        "(define (domain d) (:predicates (lit ?x)) (:action light :parameters (?x) :effect (lit ?x)))"
    )
    model = reply("(lit *lamp)", objects=[{"name": "l1..l2", "type": "lamp"}, {"name": "rug", "type": "rug"}])
    reading = nsplan.formulate("Brighten up l1 and l2.", domain=domain, model=model)
    assert str(reading.problem.goal) == "(and (lit l1) (lit l2))"
