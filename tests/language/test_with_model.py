"""Control flow around the model, with scripted replies."""

import io
import json

import pytest
from PIL import Image

import nsplan
from nsplan.domains import open_domain
from nsplan.errors import ImageNotSupportedError
from nsplan.language.asking import Rejected
from nsplan.language.compact import expand
from nsplan.language.vocabulary import Vocabulary
from nsplan.models import Abilities, Cached, Scripted

TASK = "a is on b. b is on the table. Put b on a."


def written(init="(on a b) (on-table b)", goal="(on b a)", objects="a b - block"):
    body = f"(:objects {objects}) (:init {init}) (:goal (and {goal}))"
    return f"Here it is:\n```pddl\n(define (problem p) (:domain blocksworld) {body})\n```"


def formulate(replies, text=TASK, **options):
    model = Scripted(replies)
    return nsplan.formulate(
        text, domain="blocksworld", model=model, **{"strategy": "whole"} | options
    ), model.requests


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
    assert requests[1].messages[-1].text.endswith("The user answered: the first")


def account(*entries, objects=("a", "b")):
    rows = [
        {"sentence": n, "kind": kind, "words": "", "facts": facts, "note": "why"}
        for n, kind, facts in entries
    ]
    return json.dumps(
        {"objects": [{"name": name, "type": "block"} for name in objects], "entries": rows, "unsaid": []}
    )


PROSE = "a lies atop b. Lovely weather. Swap them."
ENTRIES = [(1, "scene", ["(on a b)"]), (2, "remark", []), (3, "goal", ["(on b a)"])]


def test_an_account_cites_a_sentence_for_each_fact():
    formulation, requests = formulate([account(*ENTRIES)], PROSE, strategy=None)
    assert [origin.text for origin in formulation.goal_origins.values()] == ["Swap them."]
    assert (len(requests), formulation.warnings) == (1, ())


def test_a_sentence_with_no_entry_is_sent_back():
    formulation, requests = formulate([account(*ENTRIES[::2]), account(*ENTRIES)], PROSE)
    assert formulation.understood and "sentence 2 has no entry" in requests[1].messages[-1].text


@pytest.mark.parametrize("kind", ["constraint", "inexpressible", "ambiguous"])
def test_what_a_problem_cannot_hold_is_refused_in_the_users_words(kind):
    formulation, requests = formulate([account(ENTRIES[0], (2, kind, []), ENTRIES[2])], PROSE)
    assert not formulation.understood and '"Lovely weather."' in formulation.message
    assert len(requests) == 1


def test_a_rule_in_words_becomes_a_constraint_with_its_origin():
    rule = "(always (not (on-table a)))"
    formulation, _ = formulate([account(ENTRIES[0], (2, "constraint", [rule]), ENTRIES[2])], PROSE)
    assert [str(constraint) for constraint in formulation.problem.constraints] == [rule]
    assert f'rule: {rule} <- "Lovely weather."' in str(formulation)


def test_a_deadline_needs_durations():
    entries = ENTRIES[0], (2, "constraint", ["(within 5 (on b a))"]), ENTRIES[2]
    formulation, _ = formulate([account(*entries)], PROSE)
    assert not formulation.understood and "no durations" in formulation.message


FOUR = {"init": "(on-table a) (on-table b) (on-table c) (on-table d)", "objects": "a b c d - block"}


@pytest.mark.parametrize(
    ("words", "part"),
    [
        ("Put a on b and c on d. Never lift d.", "avoid"),
        ("Put a on b and c on d, but don't touch b.", "avoid"),
        ("Put a on b and c on d. Avoid the window.", "avoid"),
        ("First put a on b, then put c on d.", "order"),
        ("Put a on b. Then put c on d.", "order"),
        ("Put c on d after a is on b.", "order"),
        ("Put a on b and c on d within 5 minutes.", "limit"),
        ("Put a on b and c on d. Actually, cancel that.", "limit"),
    ],
)
def test_a_demand_that_the_model_drops_gets_a_second_look(words, part):
    reply = written(goal="(on a b) (on c d)", **FOUR)
    model = Scripted([reply, json.dumps([part]), reply])
    result = nsplan.plan(words, "a, b, c and d are on the table.", domain="blocksworld", model=model)
    assert (result.status, result.plan) == ("not-understood", None)
    assert part in result.message and result.message.split('"')[1] in words


@pytest.mark.parametrize(
    "words",
    [
        "Pick up a, then put it on b.",
        "I never liked Mondays. Get a onto b.",
        "If c is clear, then a goes on b.",
        "I was here before you. Get a onto b.",
    ],
)
def test_the_same_small_words_do_no_harm_elsewhere(words):
    formulation, _ = formulate([written(goal="(on a b)", **FOUR)], f"a, b, c and d are on the table. {words}")
    assert formulation.understood


def test_a_warning_costs_no_repair():
    formulation, requests = formulate([written(goal="(on a b)")], "a rests on b; keep it so.")
    assert [warning.kind for warning in formulation.warnings] == ["goal-already-true"]
    assert len(requests) == 1


KNOWN = {"objects": {"red_block": "block", "blue_block": "block"}}


@pytest.mark.parametrize(
    "known", [KNOWN, {"facts": ["(on blue_block red_block)"]}, {"scene": KNOWN}, {"scene": json.dumps(KNOWN)}]
)
def test_a_request_never_creates_an_object(known):
    invented = written("(on-table red) (on-table bleu)", "(on red bleu)", "red bleu - block")
    formulation, _ = formulate([invented] * 2, "Put red on bleu.", **known)
    assert not formulation.understood and "no bleu, red" in formulation.message
    formulation, _ = formulate([written("", "(on RED_block blue_block)", "")], "Put red on bleu.", **known)
    assert formulation.understood and str(formulation.problem.goal) == "(and (on red_block blue_block))"


def test_a_known_link_that_the_model_leaves_out_is_an_error(house):
    facts = ["(robot-in r hall)", "(connected hall den)", "(connected hall vault)"]
    reply = f"(define (problem p) (:domain house) (:init {facts[0]} {facts[1]}) (:goal (lit den)))"
    formulation = nsplan.formulate(
        "Light the den.", domain=house, facts=facts, model=lambda _: reply, strategy="whole"
    )
    assert not formulation.understood and facts[2] in formulation.message


def test_a_scene_as_data_gives_facts_and_shows_the_rest_to_the_model():
    scene = {"objects": [{"name": "a", "type": "block", "colour": "red"}], "facts": ["(on a b)"]}
    formulation, requests = formulate([written()], "Put b on the red one.", scene=scene)
    assert formulation.origins[nsplan.Atom("on", ("a", "b"))].source == "caller"
    assert 'a: {"colour": "red"}' in requests[0].messages[-1].text
    with pytest.raises(nsplan.InputError, match="not valid JSON"):
        formulate([], scene='{"objects": [')


def test_a_predicate_means_its_phrase_or_else_its_comment():
    domain = nsplan.pddl.parse_domain(
        "(define (domain d) (:predicates (p ?x) ; it is wet\r\n (q ?x)\n (r ?x)) ; it is dry\n)"
    )
    vocabulary = Vocabulary(open_domain(domain, phrases={"r": "?x is parched"}))
    assert [vocabulary.meaning(name) for name in "pqr"] == ["it is wet", "", "?x is parched"]
    assert vocabulary.comments["r"] == "it is dry"


@pytest.mark.parametrize(("parameters", "is_whole"), [(10**9, False), (10**11, True)])
def test_how_a_model_is_asked_follows_from_its_abilities_also_in_a_replay(tmp_path, parameters, is_whole):
    model = Scripted(["?"] * 50)
    model.abilities = Abilities(grammars=True, parameters=parameters)
    nsplan.formulate(PROSE, domain="blocksworld", model=Cached(model, tmp_path), repairs=0)
    assert (model.requests[0].grammar is None) == is_whole
    assert Cached(Scripted([]), tmp_path, "replay").abilities == model.abilities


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
