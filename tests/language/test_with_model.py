"""Control flow around the model, with scripted replies."""

import io

import pytest
from PIL import Image

import nsplan
from nsplan.errors import ImageNotSupportedError
from nsplan.language.asking import Rejected
from nsplan.language.compact import expand
from nsplan.models import Scripted

TASK = "a is on b. b is on the table. Put b on a."


def written(init="(on a b) (on-table b)", goal="(on b a)", objects="a b - block"):
    body = f"(:objects {objects}) (:init {init}) (:goal (and {goal}))"
    return f"Here it is:\n```pddl\n(define (problem p) (:domain blocksworld) {body})\n```"


def formulate(replies, text=TASK, **options):
    model = Scripted(replies)
    return nsplan.formulate(text, domain="blocksworld", model=model, **options), model.requests


def test_a_whole_problem_is_traced_to_its_sentences():
    formulation, requests = formulate([written()])
    assert formulation.origins[nsplan.Atom("on", ("a", "b"))].text == "a is on b."
    assert (len(requests), formulation.warnings) == (1, ())


def test_every_checker_error_goes_back_at_once():
    formulation, requests = formulate([written("(onn a b) (on-table c)"), written()])
    assert formulation.understood
    assert all(name in requests[1].messages[-1].text for name in ("'onn'", "'c'"))


def test_a_solvable_problem_that_contradicts_the_words_is_repaired_in_the_open():
    formulation, _ = formulate([written("(on-table a) (on-table b)"), written()])
    (repair,) = formulation.repairs
    assert "(on a b)" in map(str, repair.added)
    assert "(on-table a)" in map(str, repair.removed)


def test_a_repair_that_drops_a_goal_is_warned_of():
    replies = [written(goal="(on b a) (on a b)"), written(goal="(on b a)")]
    formulation, _ = formulate(replies)
    assert any("dropped (on a b)" in warning.message for warning in formulation.warnings)


@pytest.mark.parametrize("repairs", [0, 2])
def test_repairs_are_bounded(repairs):
    formulation, requests = formulate(["no idea"] * 9, repairs=repairs)
    assert (formulation.problem, len(requests)) == (None, repairs + 1)


def test_the_model_may_refuse_or_ask():
    assert "no paint" in formulate(["CANNOT: there is no paint"])[0].message
    assert "ambiguous" in formulate(["QUESTION: which?"])[0].message
    formulation, requests = formulate(["QUESTION: which?", written()], ask=lambda question: "the first")
    assert formulation.understood
    assert requests[1].messages[-1].text == "the first"


def test_an_unsure_sentence_goes_to_the_model_with_only_its_possible_facts():
    text = "a is on b. b and c are on the table. Crown c with a."
    formulation, requests = formulate(
        ['{"answer": ["a is on c.", "z is on a."]}'], text, strategy="sentences"
    )
    assert str(formulation.problem.goal) == "(and (on a c))"
    assert "a is on b." not in requests[0].schema["properties"]["answer"]["items"]["enum"]
    assert [warning.kind for warning in formulation.warnings] == ["model-read"]


def png():
    Image.new("RGB", (8, 8)).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def test_a_picture_is_described_and_shown_again_in_a_repair():
    replies = ["a is on b. b is on the table.", written("(onn a b)"), written()]
    formulation, requests = formulate(replies, "Put b on a.", image=png())
    assert all(any(message.images for message in request.messages) for request in requests)
    assert formulation.origins[nsplan.Atom("on", ("a", "b"))].source == "image"


def test_a_picture_is_never_dropped():
    with pytest.raises(ImageNotSupportedError):
        nsplan.formulate("Put b on a.", domain="blocksworld", model=lambda prompt: written(), image=png())
    with pytest.raises(nsplan.InputError, match="not a PNG"):
        formulate([], image=b"words")


def test_short_forms_expand(house):
    text = "(:objects r1..r3 - room) (lit *room) (@chain connected r1 r2 r3) (@grid connected (a b) (c d))"
    expanded = expand(house, text)
    assert "r1 r2 r3 - room) (lit r1) (lit r2) (lit r3) (connected r1 r2) (connected r2 r3)" in expanded
    assert "(connected c a)" in expanded
    assert "(connected a d)" not in expanded
    with pytest.raises(Rejected, match="more than"):
        expand(house, "r1..r999999")
