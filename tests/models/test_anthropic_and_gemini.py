"""What is particular to the two services. test_remote.py has what they share with the other back ends."""

import json
import sys
import threading

import pytest

import nsplan
from nsplan import errors
from nsplan.doctor import examine
from nsplan.evaluation import sweep
from nsplan.language.guided.interview import Blank, _schema
from nsplan.models import Anthropic, Cached, Gemini, Message, Request, Sample, resolve
from nsplan.planners import MCTS
from tests.models.stub import PNG, Stub, ask, fails, says

anthropic = pytest.importorskip("anthropic")
genai = pytest.importorskip("google.genai")

KEY = "s3cr3t-0123456789"
ADDRESS = {Anthropic: "ANTHROPIC_BASE_URL", Gemini: "GOOGLE_GEMINI_BASE_URL"}
CHOICE = _schema({"colour": Blank(["red", "blue"], 1, may_be_empty=False)})
PROSE = "a lies atop b. Swap them."
ACCOUNT = json.dumps(
    {
        "objects": [{"name": name, "type": "block"} for name in "ab"],
        "entries": [
            {"sentence": 1, "kind": "scene", "words": "", "facts": ["(on a b)"], "note": ""},
            {"sentence": 2, "kind": "goal", "words": "", "facts": ["(on b a)"], "note": ""},
        ],
        "unsaid": [],
    }
)
SWAP = ["(unstack a b)", "(put-down a)", "(pick-up b)", "(stack b a)"]


@pytest.fixture(params=[Anthropic, Gemini])
def back_end(request):
    return request.param


@pytest.fixture
def model(back_end, stub):
    return back_end("m", stub.url)


def claude(*blocks, reason="end_turn", details=None, **usage):
    """Checked against the client's own description of a reply."""
    body = {"id": "1", "type": "message", "role": "assistant", "model": "m", "content": list(blocks)}
    body |= {"stop_reason": reason, "stop_details": details}
    body["usage"] = {"input_tokens": 7, "output_tokens": 3, **usage}
    anthropic.types.Message.model_validate(body)
    return 200, body


def gemini(*parts, reason="STOP", **usage):
    """Checked in the same way."""
    candidate = {"content": {"role": "model", "parts": list(parts)}, "finishReason": reason}
    body = {"candidates": [candidate], "usageMetadata": {"promptTokenCount": 7, **usage}}
    genai.types.GenerateContentResponse.model_validate(body)
    return 200, body


def text(words):
    return {"type": "text", "text": words}


def schema_in(body):
    form = body.get("output_config", {}).get("format", {})
    return form.get("schema") or body.get("generationConfig", {}).get("responseJsonSchema")


CHAT = Request(
    (
        Message("system", "Be brief."),
        Message("user", "", (PNG,)),
        Message("assistant", "A dot."),
        Message("user", "Colour?"),
    ),
    temperature=0.5,
    top_p=0.9,
    seed=2**31 + 4,
    stop=("\n", "END"),
    max_tokens=300,
    logprobs=True,
)


def test_anthropic_gets_only_what_its_api_has(stub):
    stub.answers = [says("red\nand more")]
    assert Anthropic("m", stub.url).complete(CHAT).samples == (Sample("red"),)
    body = stub.bodies[0]
    first, *rest = body.pop("messages")
    assert stub.calls[0].path == "/v1/messages"
    assert body == {"model": "m", "system": "Be brief.", "max_tokens": 300, "stop_sequences": ["END"]}
    assert [block["source"]["media_type"] for block in first["content"]] == ["image/png"]
    assert rest == [
        {"role": "assistant", "content": [text("A dot.")]},
        {"role": "user", "content": [text("Colour?")]},
    ]


def test_gemini_gets_every_setting(stub):
    Gemini("m", stub.url).complete(CHAT)
    body = stub.bodies[0]
    assert stub.calls[0].path.endswith("/models/m:generateContent")
    assert body["systemInstruction"]["parts"] == [{"text": "Be brief."}]
    assert [turn["role"] for turn in body["contents"]] == ["user", "model", "user"]
    assert len(body["contents"][0]["parts"]) == 1 and "image/png" in str(body["contents"][0])
    assert body["generationConfig"] == {
        "temperature": 0.5,
        "topP": 0.9,
        "seed": 4,
        "stopSequences": ["\n", "END"],
        "maxOutputTokens": 300,
        "responseLogprobs": True,
    }


def test_a_lone_system_message_is_a_turn(model, stub):
    model.complete(Request((Message("system", "Go."),)))
    body = stub.bodies[0]
    assert [turn["role"] for turn in body.get("messages") or body["contents"]] == ["user"]


def test_raw_text_is_refused(model, stub):
    with pytest.raises(errors.InputError, match="only chats"):
        model.complete(ask(raw=True))
    assert not stub.calls


def test_anthropic_samples_one_at_a_time_within_its_limit(stub):
    stub.answers = [says("a"), says("b")]
    reply = Anthropic("m", stub.url, max_tokens=64000).complete(ask(samples=2))
    assert [sample.text for sample in reply.samples] == ["a", "b"] and reply.prompt_tokens == 14
    assert [body["max_tokens"] for body in stub.bodies] == [64000, 64000]
    with pytest.raises(errors.InputError, match="max_tokens"):
        Anthropic("m", stub.url, max_tokens=0)


def test_gemini_samples_eight_at_a_time(stub):
    stub.answers = [lambda call: says(*"x" * call.body["generationConfig"]["candidateCount"])]
    assert len(Gemini("m", stub.url).complete(ask(samples=10)).samples) == 10
    assert [body["generationConfig"]["candidateCount"] for body in stub.bodies] == [8, 2]


def test_gemini_stops_sending_what_a_model_refuses(stub):
    def answer(call):
        if "responseLogprobs" in call.body["generationConfig"]:
            return fails(400, "Logprobs is not enabled for models/m")
        if "candidateCount" in call.body["generationConfig"]:
            return fails(400, "Multiple candidates is not enabled for this model")
        return says("ok")

    stub.answers = [answer]
    assert len(Gemini("m", stub.url).complete(ask(samples=3, logprobs=True, seed=1)).samples) == 3
    assert len(stub.calls) == 5 and "seed" in stub.bodies[-1]["generationConfig"]


def test_a_refused_schema_gives_way_alone(model, stub):
    stub.answers = [fails(400, "Schema is too complex for compilation."), says("ok")]
    for schema in (CHOICE, CHOICE, CHOICE | {"title": "other"}):
        assert model.complete(ask(schema=schema)).text == "ok"
    assert [bool(schema_in(body)) for body in stub.bodies] == [True, False, False, True]
    assert schema_in(stub.bodies[0])["properties"]["colour"]["items"]["enum"] == ["red", "blue"]


@pytest.mark.parametrize(
    "value", [{}, {"type": "object"}, {"type": "object", "properties": {}, "additionalProperties": True}]
)
def test_anthropic_gets_no_schema_that_it_would_narrow(stub, value):
    Anthropic("m", stub.url).complete(ask(schema={"type": "object", "properties": {"a": value}}))
    assert "output_config" not in stub.bodies[0]


def test_anthropic_is_asked_again_when_it_fails_its_schema(stub):
    stub.answers = [claude(text("{"), reason="schema_enforcement_failed"), claude(text("{}"))]
    reply = Anthropic("m", stub.url).complete(ask(schema=CHOICE))
    assert (reply.text, reply.prompt_tokens, reply.output_tokens) == ("{}", 14, 6)


def test_cached_and_thinking_tokens_count_once(back_end, model, stub):
    thought = {"type": "thinking", "thinking": "Hm.", "signature": "s"}
    stub.answers = [
        claude(
            *(thought, text("y"), text("es")),
            input_tokens=1,
            cache_read_input_tokens=4,
            cache_creation_input_tokens=2,
            output_tokens=23,
            output_tokens_details={"thinking_tokens": 20},
        )
        if back_end is Anthropic
        else gemini(
            *({"text": "Hm.", "thought": True}, {"text": "y"}, {"text": "es"}),
            cachedContentTokenCount=4,
            candidatesTokenCount=3,
            thoughtsTokenCount=20,
        )
    ]
    reply = model.complete(ask())
    assert (reply.text, reply.prompt_tokens, reply.output_tokens) == ("yes", 7, 23)


def test_a_short_answer_gets_room_to_think(back_end, model, stub):
    spent = claude(reason="max_tokens") if back_end is Anthropic else gemini(reason="MAX_TOKENS")
    stub.answers = [spent, says("\nWalk\nRun")]
    assert model.complete(ask(max_tokens=16, stop=("\n",), allow_cut_off=True)).text == "Walk"
    assert "4112" in str(stub.bodies[1])


DECLINED = {"type": "refusal", "category": "bio"}


@pytest.mark.parametrize(
    ("back_end", "answer", "error", "words"),
    [
        (
            Anthropic,
            claude(text("So"), reason="refusal", details=DECLINED),
            errors.ModelError,
            "declined.*bio",
        ),
        (
            Anthropic,
            claude(text("a"), reason="model_context_window_exceeded"),
            errors.ReplyCutOffError,
            "cut",
        ),
        (Anthropic, fails(404, "model: m", type="not_found_error"), errors.ModelNotFoundError, "the name"),
        (Anthropic, fails(529, "Overloaded"), errors.ServerUnavailableError, "Overloaded"),
        (Anthropic, fails(400, "Your credit balance is too low"), errors.ModelError, "billing"),
        (Anthropic, fails(400, "prompt is too long: 9 tokens > 8"), errors.PromptTooLongError, "Shorten"),
        (Anthropic, fails(400, "image exceeds 5 MB maximum"), errors.InputError, "smaller PNG"),
        (Gemini, gemini({"text": "So"}, reason="SAFETY"), errors.ModelError, "declined.*SAFETY"),
        (Gemini, (200, {"promptFeedback": {"blockReason": "OTHER"}}), errors.ModelError, "declined.*OTHER"),
        (Gemini, gemini({"text": "a"}, reason="CONTINUATION"), errors.ReplyCutOffError, "cut"),
        (Gemini, gemini(reason="MALFORMED_RESPONSE"), errors.ServerUnavailableError, "MALFORMED"),
        (Gemini, fails(400, "API key not valid.", code=400), errors.AuthenticationError, "GEMINI_API_KEY"),
        (Gemini, fails(400, "Unsupported MIME type: image/gif"), errors.InputError, "smaller PNG"),
    ],
)
def test_each_ending_has_its_error_after_one_call(back_end, stub, answer, error, words):
    stub.answers = [answer]
    with pytest.raises(error, match=words) as raised:
        back_end("m", stub.url, retries=0).complete(ask(images=(PNG,), temperature=0))
    assert type(raised.value) is error and len(stub.calls) == 1


def test_a_name_that_gemini_cannot_send_is_bad_input(stub):
    with pytest.raises(errors.InputError, match="Check the name"):
        Gemini("m?x", stub.url).complete(ask())


def test_a_redirect_is_not_followed(back_end, stub):
    other = Stub()
    threading.Thread(target=other.serve_forever, args=(0.01,), daemon=True).start()
    stub.answers = [(307, "", {"Location": other.url})]
    try:
        with pytest.raises(errors.ModelError, match="redirects"):
            back_end("m", stub.url, KEY).complete(ask())
    finally:
        other.stop()
    assert not other.calls


def test_the_maker_is_not_asked_without_a_key(back_end, stub, monkeypatch):
    monkeypatch.setattr(back_end, "_official", stub.url)
    with pytest.raises(errors.AuthenticationError, match="no key"):
        back_end("m", stub.url).complete(ask())
    assert not stub.calls


def test_googles_key_goes_first_as_in_its_client(stub, monkeypatch):
    monkeypatch.setattr(Gemini, "_official", stub.url)
    monkeypatch.setenv("GOOGLE_API_KEY", KEY)
    monkeypatch.setenv("GEMINI_API_KEY", "another")
    Gemini("m", stub.url).complete(ask())
    assert stub.calls[0].headers["X-Goog-Api-Key"] == KEY


def test_no_credentials_are_looked_for(model, stub, monkeypatch, tmp_path):
    for search in ("google.auth.default", "anthropic._client.default_credentials"):
        monkeypatch.setattr(search, lambda *_, **__: pytest.fail("credentials were looked for"))
    for name, value in {
        "GOOGLE_GENAI_USE_VERTEXAI": "true",
        "GOOGLE_GENAI_USE_ENTERPRISE": "true",
        "GOOGLE_CLOUD_PROJECT": "private-project",
        "GOOGLE_GENAI_CLIENT_MODE": "record",
        "GOOGLE_GENAI_REPLAYS_DIRECTORY": str(tmp_path),
        "ANTHROPIC_PROFILE": "private-project",
        "ANTHROPIC_CONFIG_DIR": str(tmp_path),
    }.items():
        monkeypatch.setenv(name, value)
    assert model.complete(ask()).text == "ok"
    call = stub.calls[0]
    assert call.path in ("/v1/messages", "/v1/models/m:generateContent")
    assert "private-project" not in str(call.headers) and not list(tmp_path.iterdir())


def test_a_cache_tells_settings_apart_but_not_keys(back_end, stub, tmp_path):
    other = {"max_tokens": 99} if back_end is Anthropic else {"temperature": 1}
    for settings, calls in (({"api_key": KEY}, 1), ({}, 1), (other, 2)):
        Cached(back_end("m", stub.url, **settings), tmp_path).complete(ask())
        assert len(stub.calls) == calls


def test_without_the_extra(back_end, stub, monkeypatch):
    monkeypatch.setitem(sys.modules, "anthropic", None)
    monkeypatch.setitem(sys.modules, "google", None)
    with pytest.raises(errors.MissingExtraError, match=f"'{back_end.__name__.lower()}' extra"):
        back_end("m", stub.url).complete(ask(schema=CHOICE))


def test_the_doctor_lists_and_asks_it(back_end, stub, monkeypatch):
    monkeypatch.setenv(ADDRESS[back_end], stub.url)
    prefix = back_end.__name__.lower()
    found = {check.name: check for check in examine(f"{prefix}:m")}
    assert found[f"extra {prefix}"].ok and found["model"].detail == f"{prefix}:m answered"
    assert type(resolve(f"{prefix}:m")) is back_end


def test_a_plan_from_words(back_end, model, stub):
    stub.answers = [says(ACCOUNT)]
    result = nsplan.plan(PROSE, domain="blocksworld", model=model)
    assert list(map(str, result.plan)) == SWAP
    schema = schema_in(stub.bodies[0])
    assert list(schema["properties"]) == ["objects", "entries", "unsaid"]
    # Anthropic cannot enforce a pattern, and is told of it in words.
    assert ("description" if back_end is Anthropic else "pattern") in schema["properties"]["unsaid"]["items"]


def test_a_plan_from_a_picture(model, stub):
    problem = """(define (problem p) (:domain blocksworld) (:objects a b - block)
        (:init (on a b) (on-table b) (clear a) (arm-empty)) (:goal (on b a)))"""
    stub.answers = [says("a is on b. b is on the table."), says(problem)]
    result = nsplan.plan("Swap them.", domain="blocksworld", image=PNG, model=model)
    assert list(map(str, result.plan)) == SWAP
    assert len(stub.calls) == 2 and all("image/png" in str(body) for body in stub.bodies)


def test_a_search_among_sampled_plans(model, stub):
    stub.answers = [says(ACCOUNT), says("\n".join(SWAP))]
    result = nsplan.plan(PROSE, domain="blocksworld", model=model, planner=MCTS(model, samples=2))
    assert list(map(str, result.plan)) == SWAP and len(stub.calls) == 3


def test_a_sweep_takes_it_to_a_worker_and_stores_no_key(back_end, stub, tmp_path):
    def method(task, model):
        return nsplan.plan(task, domain="blocksworld", model=model)

    stub.answers = [says(ACCOUNT)]
    model = back_end("m", stub.url, KEY)
    model.complete(ask())
    report = sweep([PROSE], {"words": method}, [model], workers=1, out=tmp_path / "rows.jsonl")
    assert [row["success"] for row in report.rows] == [True] and KEY in str(stub.calls[1].headers)
    assert not any(KEY in path.read_text() for path in tmp_path.iterdir())


def test_the_budget_ends_a_plan_whose_model_never_finishes(model, stub):
    model.complete(ask())
    stub.answers = ["trickle"]
    result = nsplan.plan(PROSE, domain="blocksworld", model=model, timeout=2)
    assert result.status == "timeout" and result.plan is None
