"""Reasoning models, gateways and rate limits, against a stub."""

import math
import time
from email.utils import formatdate

import pytest

from nsplan import errors
from nsplan.doctor import examine
from nsplan.models import Cached, Message, Ollama, OpenAI, Request, Sample, Scripted, Token, resolve
from nsplan.models.protocol import answer_of, complete_all
from nsplan.models.waiting import asked_wait, backoff
from nsplan.zero_shot import zero_shot_plan
from tests.models.stub import ask, fails, says

ONE_LINE = ask(max_tokens=16, stop=("\n",), allow_cut_off=True)
NO_ROOM = fails(400, "Could not finish: max_tokens or model output limit was reached.")


@pytest.fixture(params=[OpenAI, Ollama])
def model(request, stub):
    return request.param("m", stub.url)


@pytest.fixture
def openai(stub):
    return OpenAI("m", stub.url)


def thinks_aside(text):
    status, body = says(text)
    body["choices"][0]["message"]["reasoning_content"] = body["message"]["thinking"] = "Let me see"
    return status, body


def limit(body):
    return body.get("max_tokens") or body["options"]["num_predict"]


@pytest.mark.parametrize("first", [says("", reason="length"), says("<think>"), thinks_aside("")])
@pytest.mark.parametrize("then", [says("<think>\nHm.\n</think>\n\nSit\nRise"), thinks_aside("\n\nSit\nRise")])
def test_a_model_that_thinks_gets_room(model, stub, first, then):
    stub.answers = [first, then]
    reply = model.complete(ONE_LINE)
    assert reply.samples == (Sample("Sit"),) and reply.output_tokens == 6
    assert model.complete(ONE_LINE).text == "Sit"
    assert [limit(body) for body in stub.bodies] == [16, 4112, 4112]
    assert "stop" not in stub.bodies[1].get("options", stub.bodies[1])


def test_a_cap_on_cost_is_kept(model, stub):
    stub.answers = [says("", reason="length")]
    assert model.complete(ask(max_tokens=1000, allow_cut_off=True)).samples[0].cut_off
    assert [limit(body) for body in stub.bodies] == [1000]


def test_no_room_as_an_error(openai, stub, monkeypatch):
    stub.answers = [NO_ROOM, says("Sit")]
    assert openai.complete(ONE_LINE).text == "Sit"
    stub.answers = [NO_ROOM]
    monkeypatch.setenv("OPENAI_BASE_URL", stub.url)
    assert list(examine("openai:m"))[-1].ok


def test_endless_thinking_is_not_blamed_on_the_actions(openai, stub):
    stub.answers = [says("<think>Hm", reason="length")]
    with pytest.raises(errors.ReplyCutOffError, match="thinking"):
        zero_shot_plan("Rest", ["sit"], model=openai, embedder=lambda texts: [[1.0]] * len(texts), samples=2)


@pytest.mark.parametrize(
    ("text", "pieces", "kept"),
    [
        ("go on", ["<think>", "go on", "</think>", "\ngo", " on"], [("go", -3), (" on", -4)]),
        ("<think>a</think> go", ["<think>a", "</think> g", "o"], [("g", -1), ("o", -2)]),
        ("go", ["<|analysis|>", "go?", "<|final|>", "go", "<|end|>"], [("go", -3), ("<|end|>", -4)]),
        ("\ngo", ["</think>", "\n", "go"], [("\n", -1), ("go", -2)]),
        ("é go", ["\ufffd", " go"], [("\ufffd", 0), (" go", -1)]),
        ("go", ["some", "thing else"], None),
        ("go", ["<think>", "go"], None),
    ],
)
def test_tokens_line_up_with_the_answer(text, pieces, kept):
    tokens = tuple(Token(piece, -place) for place, piece in enumerate(pieces))
    answer = answer_of(Sample(text, tokens))
    assert answer.tokens == (kept and tuple(Token(*pair) for pair in kept))
    assert answer_of(answer) == answer


def test_any_model_loses_its_thinking(tmp_path):
    text = "<think>(a)\n</think>\n(b)"
    Cached(Scripted([text]), tmp_path).complete(ask())
    for model in (Scripted([text]), Cached(Scripted([]), tmp_path, "replay")):
        assert complete_all(model, [ask()])[0].text == "(b)"
    assert resolve(lambda _: text).complete(ONE_LINE).text == "(b)"


@pytest.mark.parametrize(
    "culprit", ["n", "stop", "seed", "top_p", "response_format", "logprobs", "temperature"]
)
def test_unexplained_refusal_costs_only_its_cause(openai, stub, culprit):
    stub.answers = [lambda call: fails(400, "Nope") if culprit in call.body else says("a", "b")]
    request = ask(samples=2, stop=(";",), seed=1, top_p=0.5, schema={}, logprobs=True, temperature=1)
    assert len(openai.complete(request).samples) == 2
    everything = set(stub.bodies[0])
    stub.calls.clear()
    openai.complete(request)
    assert set(stub.bodies[0]) == everything - {culprit}


def test_schema_and_scores_give_way(model, stub):
    optional = {"format", "response_format", "logprobs"}
    stub.answers = [lambda call: fails(400, "Nope") if optional & set(call.body) else says("ok")]
    assert model.complete(ask(schema={"type": "object"}, logprobs=True)).text == "ok"


@pytest.mark.parametrize(
    "failure",
    [
        (200, {"error": {"code": 503, "message": "Upstream"}}),
        says("(half", reason="error"),
        (200, {"choices": [{"error": {"code": 502, "message": "Lost"}}]}),
    ],
)
def test_failure_inside_a_success_is_retried(openai, stub, failure):
    stub.answers = [failure, says("whole")]
    assert openai.complete(ask()).text == "whole"


@pytest.mark.parametrize(
    ("answer", "error", "words"),
    [
        (fails(400, "Upstream", metadata={"raw": "odd role"}), errors.ModelError, "odd role"),
        ((400, [fails(400, "Odd")[1]]), errors.ModelError, r"\(HTTP 400: Odd\)"),
        ((400, [fails(400, "API key expired.")[1]]), errors.AuthenticationError, "_API_KEY"),
        (fails(400, "The input token count (9) exceeds 8"), errors.PromptTooLongError, "Shorten"),
    ],
)
def test_shapes_of_errors(model, stub, answer, error, words):
    stub.answers = [answer]
    with pytest.raises(error, match=words):
        model.complete(ask())


@pytest.mark.parametrize(
    ("headers", "body", "seconds"),
    [
        ({"retry-after-ms": "1500", "retry-after": "2"}, "", 1.5),
        ({"retry-after": formatdate(0, usegmt=True)}, "", 0),
        ({}, "Please try again in 1m2.5s.", 62.5),
        ({}, "Retry after 7 seconds", 7),
        ({}, '{"retryDelay": "12s"}', 12),
        ({"retry-after": "soon"}, "Busy", None),
    ],
)
def test_asked_wait(headers, body, seconds):
    assert asked_wait(headers, body) == seconds


def test_rate_limit_is_waited_out(model, stub, monkeypatch):
    pauses = []
    monkeypatch.setattr(time, "sleep", pauses.append)
    stub.answers = [fails(429, "Slow down"), fails(429, "Slow down"), says("ok")]
    assert model.complete(ask()).text == "ok" and sum(pauses) > 25
    assert backoff(429, 0, seconds_left=2) <= 1 < backoff(429, 9, math.inf) <= 60


def test_odd_replies_can_be_sent_back(model, stub):
    stub.answers = [says("a\ud83d")]
    assert model.complete(ask()).text == "a\ufffd"
    model.complete(Request((Message("user", "b\udc00"), Message("assistant", ""), Message("user", "Well?"))))
    assert [turn["content"] for turn in stub.bodies[1]["messages"]] == ["b\ufffd", "(no answer)", "Well?"]


def test_a_miss_in_replay_says_why(tmp_path):
    def miss(model, *requests):
        with pytest.raises(errors.ModelError) as raised:
            Cached(model, tmp_path, "replay").complete_all(requests)
        return str(raised.value)

    assert "no recordings" in miss(Scripted([]), ask())
    Cached(Scripted(["a"]), tmp_path).complete(ask())
    (tmp_path / "not-ours.json").write_text("[")
    assert "prompts have changed" in miss(Scripted([]), ask("Reworded"))
    assert "other settings" in miss(Scripted([]), ask(seed=1))
    assert "more often" in miss(Scripted([]), ask(), ask())
    assert "other models: scripted" in miss(str.upper, ask())
