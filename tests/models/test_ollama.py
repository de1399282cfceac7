import pytest

from nsplan import errors
from nsplan.models import Ollama
from nsplan.models.ollama_host import full_url
from tests.models.stub import PNG, ask


def test_sets_the_context_and_forbids_forgetting(stub):
    Ollama("m", stub.url, context=99).complete(ask(temperature=0, max_tokens=5, schema={"type": "object"}))
    (body,) = stub.bodies
    assert body["options"] == {"num_ctx": 99, "num_predict": 5, "temperature": 0}
    assert body["format"] == {"type": "object"}
    assert body["truncate"] is body["shift"] is body["think"] is False


def test_old_server_that_shortens_the_prompt_is_caught(stub):
    with pytest.raises(errors.PromptTooLongError, match="context=7"):
        Ollama("m", stub.url, context=7).complete(ask())


def test_image_never_reaches_a_text_model(stub):
    stub.capabilities = ["completion"]
    with pytest.raises(errors.ImageNotSupportedError):
        Ollama("m", stub.url).complete(ask(images=(PNG,)))
    assert not stub.calls


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://127.0.0.1:11434"),
        (":99", "http://127.0.0.1:99"),
        ("localhost/ai", "http://localhost:11434/ai"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        ('"0.0.0.0:99"', "http://127.0.0.1:99"),
        ("http://0.0.0.0:99/ai", "http://127.0.0.1:99/ai"),
        ("::", "http://[::1]:11434"),
        ("[::]:99", "http://[::1]:99"),
        ("::1", "http://[::1]:11434"),
        ("ollama.com", "https://ollama.com"),
        ("gpu.example:443", "https://gpu.example:443"),
        ("https://gpu.example", "https://gpu.example"),
        ("me:word@gpu.example?a=b", "http://me:word@gpu.example:11434?a=b"),
        ("[::1]", "http://[::1]:11434"),
        ("127.0.0.1:99", "http://127.0.0.1:99"),
    ],
)
def test_short_forms_of_the_host(host, url):
    assert full_url(host) == url
