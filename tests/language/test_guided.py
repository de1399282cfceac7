"""Control flow of the closed questions, with a scripted small model."""

import math
import re

import pytest

import nsplan
from nsplan.models import Abilities, Reply, Sample, Scripted, Token
from nsplan.pddl import parse_domain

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


class Small:
    """Gives the first of its answers that the grammar allows, as sure as it was told to be."""

    name, abilities = "small", Abilities(grammars=True, parameters=10**9)

    def __init__(self, *answers, sureness=1.0):
        self.answers, self.sureness, self.requests = answers, sureness, []

    def complete(self, request):
        self.requests.append(request)
        text = next((answer for answer in self.answers if re.fullmatch(request.grammar, answer)), "")
        return Reply((Sample(text, (Token(text, math.log(self.sureness)),)),))


def goal(formulation):
    return str(formulation.problem.goal) if formulation.understood else None


def test_the_choice_is_among_the_named_objects_and_not_where_they_come_from():
    model = Small("Goal: in(scarf, hook)", "Yes")
    formulation = nsplan.formulate("Get the scarf from the basket up onto the hook.", model=model, **KNOWN)
    assert (goal(formulation), formulation.warnings) == ("(and (in scarf hook))", ())
    assert not any("basket" in request.grammar or "shirt" in request.grammar for request in model.requests)


def test_an_unknown_adjective_is_asked_about_and_becomes_a_fact():
    model = Small("Goal: in(scarf, hook)", "ironed", "Yes")
    formulation = nsplan.formulate("Hang a pressed scarf on the hook.", model=model, **KNOWN)
    assert goal(formulation) == "(and (in scarf hook) (ironed scarf))"


@pytest.mark.parametrize(
    ("words", "lost"),
    [("Hang a starched scarf on the hook.", "starched"), ("Dye the scarf and put it on the hook.", "dye")],
)
def test_a_word_that_ends_in_no_fact_is_an_error(words, lost):
    formulation = nsplan.formulate(words, model=Small("Goal: in(scarf, hook)", "Yes"), **KNOWN)
    assert not formulation.understood and f"without '{lost}'" in formulation.message


@pytest.mark.parametrize(
    ("answer", "sureness", "severities"), [("Yes", 0.6, ["warning"]), ("No", 0.99, ["error"])]
)
def test_a_second_reading_shows_doubt(answer, sureness, severities):
    model = Small("Goal: in(scarf, hook)", answer, sureness=sureness)
    formulation = nsplan.formulate("Hang the scarf on the hook.", model=model, **KNOWN)
    assert [finding.severity for finding in formulation.warnings] == severities


@pytest.mark.parametrize(
    "words",
    [
        "Hang the scarf on the hook, but never open the wardrobe.",
        "Do not\nhang the scarf on the hook.",
        "Hang two of the shirts on the hook.",
        "Hang the scarf on the hook. Sorry, I meant the red shirt.",
        "Put the scarf in the wardrobe. Actually, cancel that.",
        "If the scarf is dry, hang it on the hook.",
        "Put the scarf in the wardrobe or on the hook.",
    ],
)
def test_what_a_small_model_cannot_be_trusted_with_is_refused_unasked(words):
    formulation = nsplan.formulate(words, model=Scripted([]), strategy="sentences", **KNOWN)
    assert formulation.problem is None
    assert formulation.message.split('"')[1] in " ".join(words.split())


def test_an_ambiguous_request_is_a_question_or_a_refusal():
    words, options = (
        "Put the shirt in the wardrobe.",
        {"model": Scripted([]), "strategy": "sentences", **KNOWN},
    )
    assert "ambiguous" in nsplan.formulate(words, **options).message
    questions = []
    answered = nsplan.formulate(words, ask=lambda asked: questions.append(asked) or "tan shirt", **options)
    assert goal(answered) == "(and (in tan-shirt wardrobe))"
    assert "red-shirt, tan-shirt" in questions[0]


def test_a_scene_in_prose_is_read_and_always_warned_of():
    model = Small(
        "garment: scarf\nspot: basket; hook", "Now: in(scarf, basket)", "Goal: in(scarf, hook)", "Yes"
    )
    words = "The scarf is lying crumpled in the basket. Hang it on the hook."
    formulation = nsplan.formulate(words, domain=LAUNDRY, model=model)
    assert (list(map(str, formulation.problem.init)), goal(formulation)) == (
        ["(in scarf basket)"],
        "(and (in scarf hook))",
    )
    assert [finding.kind for finding in formulation.warnings] == ["model-read"]


def test_a_back_end_without_grammars_gets_a_schema_and_its_reply_is_checked():
    model = Scripted(
        [
            '{"answer": ["dry"]}',
            '{"answer": ["No"]}',
            '{"Goal": ["in(scarf, hook)", "in(sock, hook)"]}',
            '{"answer": ["Yes"]}',
        ]
    )
    formulation = nsplan.formulate("Get the scarf onto the hook.", model=model, strategy="sentences", **KNOWN)
    assert goal(formulation) == "(and (in scarf hook))"
    assert model.requests[2].schema["properties"]["Goal"]["items"]["enum"] == ["in(scarf, hook)"]


def test_an_embedder_matches_a_word_to_a_property_before_the_model_is_asked():
    def embedder(texts):
        return [[1.0, 0.0] if text in ("pressed", "ironed") else [0.0, 1.0] for text in texts]

    model = Small("Goal: in(scarf, hook)", "Yes")
    formulation = nsplan.formulate(
        "Put a pressed scarf on the hook.", model=model, embedder=embedder, **KNOWN
    )
    assert goal(formulation) == "(and (in scarf hook) (ironed scarf))"


def test_a_negated_property_cannot_be_read_as_the_property():
    model = Small("Goal: in(scarf, hook); ironed(scarf)", "Goal: in(scarf, hook); not ironed(scarf)", "Yes")
    formulation = nsplan.formulate("I want the scarf on the hook, not ironed.", model=model, **KNOWN)
    assert goal(formulation) == "(and (in scarf hook) (not (ironed scarf)))"


def test_a_last_clause_that_ends_in_no_fact_is_an_error():
    model = Small("Goal: in(scarf, hook)", "Yes")
    formulation = nsplan.formulate("Get the scarf onto the hook, then go by wardrobe.", model=model, **KNOWN)
    assert not formulation.understood and "without wardrobe" in formulation.message


def test_a_scene_sentence_that_gives_no_fact_is_quoted():
    formulation = nsplan.formulate(
        "Put the scarf in the wardrobe.", scene="The scarf has a hole.", model=Small("Now: none"), **KNOWN
    )
    assert any('"The scarf has a hole." gave no fact' in warning.message for warning in formulation.warnings)


def test_what_is_asked_of_one_of_a_group_is_asked_of_all():
    model = Small("Goal: in(red shirt, hook)", "Yes")
    formulation = nsplan.formulate("Get each shirt up onto the hook.", model=model, **KNOWN)
    assert goal(formulation) == "(and (in red-shirt hook) (in tan-shirt hook))"


def test_a_group_that_is_only_partly_covered_is_an_error():
    model = Small("Goal: in(red shirt, hook)", "Yes")
    formulation = nsplan.formulate("Get the shirts onto the spots.", model=model, **KNOWN)
    assert not formulation.understood and "the same of tan-shirt" in formulation.message
