"""Control flow of the closed questions, with a scripted small model."""

import json
import math

import pytest

import nsplan
from nsplan.models import Abilities, Reply, Sample, Token
from nsplan.pddl import parse_domain
from nsplan.worlds import SymbolicWorld

LAUNDRY = parse_domain("""
(define (domain laundry) (:types garment spot)
  (:predicates (in ?g - garment ?s - spot) ; the garment is in the spot
               (ironed ?g - garment) (dry ?g - garment))
  (:action shift :parameters (?g - garment ?a ?b - spot) :precondition (in ?g ?a)
    :effect (and (not (in ?g ?a)) (in ?g ?b)))
  (:action iron :parameters (?g - garment) :effect (ironed ?g))
  (:action air :parameters (?g - garment) :effect (dry ?g)))""")
FACTS = [f"(in {name} basket)" for name in ("scarf", "red-shirt", "tan-shirt")]
KNOWN = {"domain": LAUNDRY, "facts": FACTS, "objects": {"wardrobe": "spot", "hook": "spot"}}

PARK = parse_domain("""
(define (domain park) (:types spot gate)
  (:predicates (at ?s - spot) ; the robot is at the spot
               (path ?a ?b - spot) (gateway ?g - gate ?a ?b - spot))
  (:action walk :parameters (?a ?b - spot) :precondition (and (at ?a) (path ?a ?b))
    :effect (and (not (at ?a)) (at ?b)))
  (:action enter :parameters (?g - gate ?a ?b - spot) :precondition (and (at ?a) (gateway ?g ?a ?b))
    :effect (and (not (at ?a)) (at ?b))))""")
# The short way from the lodge to the pond is through the wicket and over the lawn.
PATHS = [("lawn", "pond"), ("lodge", "grove"), ("grove", "maze"), ("maze", "pond"), ("grove", "lawn")]
MAP = ["(at lodge)", "(gateway wicket lodge lawn)"]
MAP += [f"(path {a} {b})" for path in PATHS for a, b in (path, path[::-1])]

USUAL = ("plain", "request", "instruction", "Yes", "handled")


class Small:
    """Gives each label its role, and any other blank the first allowed of `answers`.

    A role may be a dict of probabilities, from which the likeliest that is allowed is taken.
    """

    name, abilities = "small", Abilities(grammars=False, parameters=10**9)

    def __init__(self, *answers, **roles):
        self.answers, self.requests = [*answers, *USUAL], []
        self.roles = {label.replace("_", " "): role for label, role in roles.items()}

    def complete(self, request):
        self.requests.append(request)
        tokens = []
        for label, field in request.schema["properties"].items():
            options, role = field["items"]["enum"], self.roles.get(label, ())
            chances = role if isinstance(role, dict) else dict.fromkeys([role, *self.answers], 1.0)
            chosen = [option for option in chances if option in options][:1]
            tokens.append(Token(f'"{label}": ', 0.0))
            tokens.append(Token(json.dumps(chosen), math.log(chances[chosen[0]]) if chosen else 0.0))
        return Reply((Sample("".join(token.text for token in tokens), tuple(tokens)),))


def read(words, *answers, **roles):
    ends = {"hook": "destination", "wardrobe": "destination"}
    return nsplan.formulate(words, model=Small(*answers, **ends | roles), **KNOWN)


def goal(formulation):
    return " ".join(map(str, formulation.goal_origins)) if formulation.understood else None


def way(words, *answers, **roles):
    result = nsplan.plan(
        words, domain=PARK, facts=MAP, model=Small(*answers, **{"pond": "destination"} | roles)
    )
    return result.plan and [step.args[-1] for step in result.plan]


@pytest.mark.parametrize(
    ("words", "answers", "roles", "expected"),
    [
        ("Get the scarf from the basket up onto the hook.", (), {"basket": "source"}, "(in scarf hook)"),
        ("Hang the scarf up on the hook.", (), {"hook": "other"}, "(in scarf hook)"),
        ("Hang a pressed scarf on the hook.", ("moved", "ironed"), {}, "(in scarf hook) (ironed scarf)"),
        ("I want the scarf on the hook, not ironed.", (), {}, "(in scarf hook) (not (ironed scarf))"),
        ("Hang the muffler on the hook.", ("moved", "scarf"), {}, "(in scarf hook)"),
        ("Get each shirt up onto the hook.", (), {}, "(in red-shirt hook) (in tan-shirt hook)"),
        ("Get every garment onto the hook.", (), {}, "(forall (?garment - garment) (in ?garment hook))"),
        (
            "Get the garments onto the hook, except the scarf.",
            (),
            {"scarf": "other"},
            "(in red-shirt hook) (in tan-shirt hook)",
        ),
        (
            "Get the scarf onto the hook and the tan shirt into the wardrobe.",
            (),
            {},
            "(in scarf hook) (in tan-shirt wardrobe)",
        ),
        (
            "Get a dry garment onto the hook.",
            (),
            {},
            "(exists (?garment - garment) (and (in ?garment hook) (dry ?garment)))",
        ),
        ("Get the scarf onto the hook. Lovely weather!", ("remark",), {}, "(in scarf hook)"),
    ],
)
def test_the_roles_give_the_goal(words, answers, roles, expected):
    assert goal(read(words, "moved", *answers, **roles)) == expected


def test_some_spot_is_any_spot_so_the_one_it_is_in_is_a_question():
    reading = read("Get the scarf onto a spot.", "moved", spot="destination")
    assert "holds already" in reading.question
    assert goal(reading.answers["yes"]) == "(exists (?spot - spot) (in scarf ?spot))"


@pytest.mark.parametrize(
    ("words", "lost"),
    [
        ("Hang a starched scarf on the hook.", "starched"),
        ("Dye the scarf and put it on the hook.", "dye"),
        ("Do not\nhang the scarf on the hook.", "not"),
        ("Hang two of the shirts on the hook.", "two"),
        ("Hang the scarf on the hook if you like.", "if"),
        ("Hang the scarf or the red shirt on the hook.", "or"),
        ("Hang the scarf beneath the hook.", "beneath"),
        ("Hang the woolly shirts on the hook.", "woolly"),
        ("Hang the scarf on the hook, avoid wet paint.", "avoid wet paint"),
    ],
)
def test_a_word_that_ends_in_no_fact_is_an_error(words, lost):
    formulation = read(words, "No")
    assert not formulation.understood and f"without '{lost}'" in formulation.message


@pytest.mark.parametrize("kind", ["condition", "limit", "correction"])
def test_what_closed_questions_cannot_hold_is_refused(kind):
    formulation = read("Hang the scarf on the hook.", kind)
    assert not formulation.understood and f"has a {kind}" in formulation.message


def test_an_object_that_nothing_fits_is_asked_about():
    assert "which object is the anvil" in read("Hang the anvil on the hook.", "scarf", "No").question


def test_an_answer_takes_the_place_of_an_ambiguous_word():
    words, questions = "Put the shirt in the wardrobe.", []
    assert "red-shirt, tan-shirt" in read(words).question
    answered = nsplan.formulate(
        words,
        model=Small(wardrobe="destination"),
        ask=lambda asked: questions.append(asked) or "the tan shirt",
        **KNOWN,
    )
    assert (goal(answered), len(questions)) == ("(in tan-shirt wardrobe)", 1)


def test_an_embedder_matches_a_word_to_a_property_before_the_model_is_asked():
    def embedder(texts):
        return [[1.0, 0.0] if text in ("pressed", "ironed") else [0.0, 1.0] for text in texts]

    formulation = nsplan.formulate(
        "Put a pressed scarf on the hook.", model=Small(hook="destination"), embedder=embedder, **KNOWN
    )
    assert goal(formulation) == "(in scarf hook) (ironed scarf)"


def test_an_order_between_goals_is_kept():
    words = "Get the scarf onto the hook after the tan shirt goes into the wardrobe."
    model = Small("moved", "tan shirt is in wardrobe", hook="destination", wardrobe="destination")
    result = nsplan.plan(words, model=model, **KNOWN)
    assert [step.args[0] for step in result.plan] == ["tan-shirt", "scarf"]
    assert [rule.kind for rule in result.problem.constraints] == ["sometime-before"]


@pytest.mark.parametrize(
    ("words", "answers", "roles", "expected"),
    [
        ("Head for the pond.", (), {}, ["lawn", "pond"]),
        ("Head for the pond, shunning the lawn.", (), {"lawn": "avoid"}, ["grove", "maze", "pond"]),
        ("Zum Pond, aber nicht durch den Maze und Lawn.", (), {"lawn": "avoid", "maze": "avoid"}, None),
        ("Head for the pond by the maze.", (), {"maze": "visit"}, ["grove", "maze", "pond"]),
        ("Reach the pond by the maze or the lawn.", (), {"maze": "visit", "lawn": "visit"}, ["lawn", "pond"]),
        ("Shun the wicket to the lawn.", (), {"wicket": "avoid", "lawn": "destination"}, ["grove", "lawn"]),
        (
            "Shun the lawn until the pond.",
            ("until",),
            {"lawn": "avoid", "pond": "visit"},
            ["grove", "maze", "pond"],
        ),
        ("Reach the lawn, then the grove.", (), {"lawn": "destination", "grove": "visit"}, ["lawn", "grove"]),
    ],
)
def test_bans_and_waypoints_shape_the_way(words, answers, roles, expected):
    assert way(words, *answers, **roles) == expected


def test_a_ban_may_last_only_until_something_has_happened():
    model = Small("until", pond="destination", lawn="avoid", grove="visit")
    reading = nsplan.formulate("To the pond; no lawn until the grove.", domain=PARK, facts=MAP, model=model)
    assert list(map(str, reading.rule_origins)) == ["(sometime-before (at lawn) (at grove))"]


def test_a_place_that_is_set_aside_is_a_question():
    assert way("Head for the pond by the maze.", maze="other") is None
    assert way("Head from the lodge to the pond.", lodge="source") == ["lawn", "pond"]


UNSURE = {"pond": "destination", "lawn": {"visit": 0.5, "avoid": 0.4}}


def test_a_close_second_answer_is_a_question_with_both_readings():
    reading = nsplan.formulate("Pond, mind the lawn.", domain=PARK, facts=MAP, model=Small(**UNSURE))
    assert not reading.understood and "never, the robot is at lawn" in reading.question
    rules = [str(rule) for candidate in reading.candidates for rule in candidate.rule_origins]
    assert rules == ["(sometime (at lawn))", "(always (not (at lawn)))"]


@pytest.mark.parametrize(("answer", "first"), [("yes", "lawn"), ("2", "grove"), ("no", None), ("7", None)])
def test_the_next_turn_chooses_among_the_readings(answer, first):
    world = SymbolicWorld(nsplan.formulate("Pond.", domain=PARK, facts=MAP, model=Small(**UNSURE)).problem)
    talk = nsplan.Conversation(world, model=(model := Small(**UNSURE)))
    assert talk.say("Pond, mind the lawn.").steps == ()
    calls, episode = len(model.requests), talk.say(answer)
    assert (episode.steps[0].args[-1] if episode.steps else None) == first
    assert (len(model.requests), len(talk.turns)) == (calls, 1)


def test_readings_that_give_the_same_plan_need_no_question():
    assert way("Pond, mind the maze.", maze={"avoid": 0.5, "source": 0.4}) == ["lawn", "pond"]


def test_a_second_answer_serves_where_the_first_makes_no_sense():
    assert way("By the maze to the pond.", maze={"destination": 0.7, "visit": 0.2}) == [
        "grove",
        "maze",
        "pond",
    ]


def test_a_scene_in_prose_is_shown_before_it_is_believed():
    model = Small("moved", "in(scarf, basket)", garment="scarf", spot="hook", hook="destination")
    model.roles["spot"] = "basket"
    words = "The scarf is lying crumpled in the basket. Air the scarf."
    reading = nsplan.formulate(words, domain=LAUNDRY, model=model)
    assert not reading.understood and "read the scene as: scarf is in basket" in reading.question
    assert goal(nsplan.formulate(words, domain=LAUNDRY, model=model, ask=lambda _: "yes")) == "(dry scarf)"


def test_the_question_is_about_the_sentence_that_failed():
    options = {"scene": "The scarf has a hole.", "model": Small(), **KNOWN}
    assert 'say "The scarf has a hole." another way' in nsplan.formulate("Air the scarf.", **options).question
    again = nsplan.formulate("Air the scarf.", ask=lambda _: "The scarf is ironed.", **options)
    assert again.understood and nsplan.Atom("ironed", ("scarf",)) in again.problem.init
