"""Both server back ends against a real Ollama server."""

import json

import pytest

from nsplan import errors
from nsplan.models import Message, Ollama, OpenAI, Request
from tests.models.stub import PNG, ask


@pytest.fixture(params=["ollama", "openai"])
def connect(request, ollama_url):
    if request.param == "ollama":
        return lambda name="tiny": Ollama(name, ollama_url, context=256)
    return lambda name="tiny": OpenAI(name, f"{ollama_url}/v1")


def test_answers_with_scores_and_counts(connect):
    question = ask("What is the capital of France?", temperature=0, max_tokens=20, stop=(".",), logprobs=True)
    reply = connect().complete(question)
    assert "Paris" in reply.text and "." not in reply.text
    assert "".join(token.text for token in reply.samples[0].tokens) == reply.text
    assert all(token.logprob <= 0 for token in reply.samples[0].tokens)
    assert reply.prompt_tokens > 7 and 0 < reply.output_tokens <= 20


def test_seeded_samples_differ_and_repeat(connect):
    request = ask("Invent a name.", samples=3, temperature=1.5, seed=1, max_tokens=5, allow_cut_off=True)
    # The server rounds differently once it has the prompt in its cache, so the very first run is left out.
    _, first, second = (connect().complete(request).samples for _ in range(3))
    assert len(first) == 3 and len(set(first)) > 1
    assert first == second


def test_raw_text_is_continued(ollama_url):
    request = ask("1, 2, 3, 4, 5,", raw=True, temperature=0, max_tokens=30, allow_cut_off=True)
    assert Ollama("tiny", ollama_url, context=256).complete(request).text.split()[0] == "6,"


def test_the_completions_route_answers(ollama_url):
    # On this route Ollama applies the chat template all the same, so it answers rather than continues.
    request = ask("What is the capital of France?", raw=True, temperature=0, max_tokens=20, stop=(".",))
    assert "Paris" in OpenAI("tiny", f"{ollama_url}/v1").complete(request).text


def test_schema_is_enforced(connect):
    schema = {"type": "object", "properties": {"c": {"enum": ["red", "blue"]}}, "required": ["c"]}
    reply = connect().complete(ask("Pick a colour.", schema=schema, temperature=0, max_tokens=30))
    assert json.loads(reply.text)["c"] in ("red", "blue")


def test_cut_off(connect):
    with pytest.raises(errors.ReplyCutOffError, match="max_tokens=2"):
        connect().complete(ask("Tell a long story.", max_tokens=2, temperature=0))


def test_missing_model(connect):
    with pytest.raises(errors.ModelNotFoundError, match="absent"):
        connect("absent").complete(ask())


def test_image_is_not_silently_dropped(connect):
    with pytest.raises(errors.ImageNotSupportedError):
        connect().complete(ask(images=(PNG,), max_tokens=1))


def test_long_prompt_is_not_silently_shortened(connect):
    with pytest.raises(errors.PromptTooLongError):
        connect().complete(ask("(a,b)" * 200, max_tokens=1))


def test_early_messages_are_not_silently_dropped(connect):
    chat = (Message("user", "red " * 300), Message("assistant", "Yes."), Message("user", "Go on."))
    with pytest.raises(errors.PromptTooLongError):
        connect().complete(Request(chat, max_tokens=1))
