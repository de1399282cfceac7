"""What every server back end must do, against a stub."""

import logging
import pickle
import re
import time
import traceback
from base64 import b64encode, urlsafe_b64encode
from concurrent.futures import ThreadPoolExecutor

import pytest

from nsplan import errors
from nsplan.models import Anthropic, Cached, Gemini, Ollama, OpenAI, Sample, Token
from nsplan.models.endpoint import is_same_server
from tests.models.stub import PNG, ask, fails, says

KEY = "s3cr3t-0123456789"
# The variable with the issuer's key, the issuer's address, and the variable that names another server.
ISSUER = {
    OpenAI: ("OPENAI_API_KEY", "nsplan.models.OpenAI._official", "OPENAI_BASE_URL"),
    Anthropic: ("ANTHROPIC_API_KEY", "nsplan.models.Anthropic._official", "ANTHROPIC_BASE_URL"),
    Gemini: ("GEMINI_API_KEY", "nsplan.models.Gemini._official", "GOOGLE_GEMINI_BASE_URL"),
    Ollama: ("OLLAMA_API_KEY", "nsplan.models.ollama._CLOUD", "OLLAMA_HOST"),
}


def keys_of(call):
    return [*call.headers.get_all("Authorization", ()), *call.headers.get_all("X-Goog-Api-Key", ())]


def as_sent(back_end):
    return KEY if back_end is Gemini else f"Bearer {KEY}"


@pytest.fixture(params=[OpenAI, Ollama, Anthropic, Gemini])
def back_end(request):
    if client := {Anthropic: "anthropic", Gemini: "google.genai"}.get(request.param):
        pytest.importorskip(client)
    return request.param


@pytest.fixture
def model(back_end, stub):
    return back_end("m", stub.url)


@pytest.mark.parametrize("back_end", [OpenAI, Ollama, Gemini], indirect=True)
def test_samples_are_looped_with_their_own_seeds(model, stub):
    stub.answers = [says("a"), says("b"), says("c")]
    reply = model.complete(ask(samples=3, seed=0, logprobs=True, grammar="[a-c]"))
    assert reply.samples == tuple(Sample(text, (Token(text, -0.5),)) for text in "abc")
    assert (reply.prompt_tokens, reply.output_tokens) == (21, 9)
    model.complete(ask(samples=3, seed=1))
    seeds = [body.get("options", body.get("generationConfig", body))["seed"] for body in stub.bodies]
    assert seeds[0] == 0 and len(set(seeds)) == 6


def test_image_is_sent(model, stub):
    model.complete(ask(images=(PNG,)))
    assert any(encode(PNG).decode() in str(stub.bodies[0]) for encode in (b64encode, urlsafe_b64encode))


@pytest.mark.parametrize(
    ("answer", "error", "advice"),
    [
        (fails(401, "no"), errors.AuthenticationError, "_API_KEY"),
        (fails(403, "no"), errors.AuthenticationError, "_API_KEY"),
        (fails(404, "model 'm' not found"), errors.ModelNotFoundError, "Check the name"),
        (fails(400, "maximum context length is 8; lower max_tokens"), errors.PromptTooLongError, "Shorten"),
        (fails(400, "m is not a multimodal model"), errors.ImageNotSupportedError, "vision model"),
        (fails(500, "image input is not supported"), errors.ImageNotSupportedError, "vision model"),
        (fails(400, "You uploaded an unsupported image."), errors.InputError, "PNG"),
        (fails(429, "Pay up", code="insufficient_quota"), errors.ModelError, "billing"),
        (fails(400, "odd"), errors.ModelError, "odd"),
        (says("half", reason="length"), errors.ReplyCutOffError, "max_tokens=5"),
        ((200, "<html>Sign in</html>"), errors.ModelError, "not a chat reply"),
        ((200, {}), errors.ModelError, "not a chat reply"),
        ((200, []), errors.ModelError, "not a chat reply"),
        ((200, {"choices": []}), errors.ModelError, "not a chat reply"),
    ],
)
def test_each_lasting_fault_has_its_error_and_no_retry(model, stub, answer, error, advice):
    stub.answers = [answer]
    with pytest.raises(error, match=advice) as raised:
        model.complete(ask(images=(PNG,), max_tokens=5))
    assert type(raised.value) is error and len(stub.calls) == 1


def test_cut_off_can_be_allowed(model, stub):
    stub.answers = [says("half", reason="length")]
    assert model.complete(ask(allow_cut_off=True)).samples == (Sample("half", cut_off=True),)


@pytest.mark.parametrize("fault", [fails(429, "Try again in 10ms"), (502, "[1]"), "hang up"])
def test_passing_fault_is_retried(model, stub, fault):
    stub.answers = [fault, says("ok")]
    assert model.complete(ask()).text == "ok"


def test_retries_are_bounded(back_end, stub):
    stub.answers = [fails(503, "busy")]
    with pytest.raises(errors.ServerUnavailableError, match="busy"):
        back_end("m", stub.url, retries=1).complete(ask())
    assert len(stub.calls) == 2


def test_long_retry_after_is_not_waited_for(model, stub):
    stub.answers = [(*fails(429, "later"), {"Retry-After": "3600"})]
    with pytest.raises(errors.ServerUnavailableError):
        model.complete(ask())
    assert len(stub.calls) == 1


def test_stopped_server(model, stub):
    stub.stop()
    with pytest.raises(errors.ServerUnavailableError, match=f"Cannot reach .* at {stub.url}"):
        model.complete(ask(timeout=10))


@pytest.mark.parametrize("answer", ["trickle", fails(503, "busy")])
def test_timeout_bounds_the_whole_call(back_end, stub, answer):
    stub.answers, start = [answer], time.monotonic()
    with pytest.raises(errors.ModelTimeoutError, match=r"0\.5 s"):
        back_end("m", stub.url, retries=50).complete(ask(timeout=0.5))
    assert time.monotonic() - start < 2


def test_model_has_its_own_timeout(back_end, stub):
    stub.answers = ["trickle"]
    with pytest.raises(errors.ModelTimeoutError, match=r"0\.2 s"):
        back_end("m", stub.url, timeout=0.2).complete(ask())


@pytest.mark.parametrize("status", [200, 400, 401, 500])
@pytest.mark.parametrize("place", ["environment", "userinfo", "query"])
def test_key_is_sent_and_never_shown(back_end, stub, place, status, monkeypatch, caplog, tmp_path):
    basic = b64encode(f"me:{KEY}".encode()).decode()
    url = {"userinfo": stub.url.replace("//", f"//me:{KEY}@"), "query": f"{stub.url}?key={KEY}"}.get(place)
    if not url:
        monkeypatch.setenv(ISSUER[back_end][0], f"{KEY}\n")
        monkeypatch.setattr(ISSUER[back_end][1], stub.url)

    def echo(call):
        text = f"{call.path} {keys_of(call)} {KEY}"
        return *(says(text) if status == 200 else fails(status, text)), {
            "X-Request-Id": text,
            "Request-Id": text,
        }

    stub.answers = [echo]
    caplog.set_level(logging.DEBUG)
    model = back_end("m", url or stub.url, retries=0)
    try:
        reply = Cached(model, tmp_path).complete(ask(logprobs=True))
        shown = repr(reply)
        assert reply.samples[0].tokens is None
    except errors.ModelError as error:
        shown = "".join(traceback.format_exception(error))
        assert error.__context__ is None
    shown += f"{model!r} {vars(model)} {caplog.text} {[path.read_text() for path in tmp_path.iterdir()]}"
    assert KEY not in shown and basic not in shown
    if place == "query":
        assert KEY in stub.calls[0].path
    else:
        sent = [key for key in keys_of(stub.calls[0]) if key != "none"]
        assert sent == [f"Basic {basic}" if place == "userinfo" else as_sent(back_end)]


@pytest.mark.parametrize(
    "url", ["ftp://127.0.0.1", f"http://me:{KEY}/x@127.0.0.1", f"http://127.0.0.1:{KEY}"]
)
def test_bad_address_is_refused_unquoted(back_end, url):
    with pytest.raises(errors.InputError, match="not a valid address") as raised:
        back_end("m", url)
    assert KEY not in "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize("settings", [{"timeout": 0}, {"retries": -1}])
def test_bad_settings(back_end, stub, settings):
    with pytest.raises(errors.InputError):
        back_end("m", stub.url, **settings)


def test_threads_get_their_own_answers(model, stub):
    stub.answers = [lambda call: says(re.search(r"#\d+", str(call.body))[0])]
    prompts = [f"#{number}" for number in range(12)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda text: model.complete(ask(text)).text, prompts)) == prompts


def test_used_model_can_be_pickled(model):
    assert model.complete(ask()) == pickle.loads(pickle.dumps(model)).complete(ask())


@pytest.mark.parametrize("named_by", ["argument", "environment"])
def test_no_key_from_the_environment_goes_to_another_server(back_end, stub, named_by, monkeypatch):
    for name in (
        "OPENAI_API_KEY",
        "OLLAMA_API_KEY",
        "OPENAI_ADMIN_KEY",
        "OPENAI_ORG_ID",
        "OPENAI_PROJECT_ID",
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_AUTH_TOKEN",
        "GEMINI_API_KEY",
        "GOOGLE_API_KEY",
    ):
        monkeypatch.setenv(name, KEY)
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, f"X-Api-Key: {KEY}\nauthorization: Bearer {KEY}")
    address = ISSUER[back_end][2]
    monkeypatch.setenv(address, stub.url)
    if named_by == "argument":
        monkeypatch.setenv(f"{address}_API_KEY", KEY)
    stub.answers = [says("hi")]
    back_end("m", stub.url if named_by == "argument" else None).complete(ask())
    assert stub.calls and not any(KEY in str(call.headers) for call in stub.calls)


@pytest.mark.parametrize("way", ["argument", "environment"])
def test_another_server_gets_the_key_that_is_meant_for_it(back_end, stub, way, monkeypatch):
    address = ISSUER[back_end][2]
    monkeypatch.setenv(address, stub.url)
    monkeypatch.setenv(f"{address}_API_KEY", KEY if way == "environment" else "another")
    stub.answers = [says("hi")]
    back_end("m", api_key=KEY if way == "argument" else None).complete(ask())
    assert keys_of(stub.calls[0]) == [as_sent(back_end)]


@pytest.mark.parametrize(
    ("url", "is_issuer"),
    [
        ("https://API.example.org:443/v1/", True),
        ("http://api.example.org/v1", False),
        ("https://api.example.org:8443/v1", False),
        ("https://api.example.org.example.net/v1", False),
        ("https://api.example.org@example.net/v1", False),
    ],
)
def test_the_issuer_is_told_by_scheme_host_and_port(url, is_issuer):
    assert is_same_server(url, "https://api.example.org/v1") == is_issuer
