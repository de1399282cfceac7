"""What the user sets on a server's model reaches that server, and no other."""

import threading

import pytest

import nsplan
from nsplan import errors
from nsplan.models import Ollama, OpenAI
from tests.models.stub import Stub, ask, fails, says

both = pytest.mark.parametrize("back_end", [Ollama, OpenAI])


def temperatures(stub):
    return [body.get("options", body).get("temperature") for body in stub.bodies]


@both
@pytest.mark.parametrize(("chosen", "sent"), [(None, 0), (0.6, 0.6)])
def test_the_users_temperature_wins_over_the_readers(back_end, stub, chosen, sent):
    model = back_end("m", stub.url, temperature=chosen)
    nsplan.formulate("Could you tidy those blocks somehow?", domain="blocksworld", model=model)
    assert set(temperatures(stub)) == {sent}


@both
def test_a_method_that_samples_keeps_its_temperature(back_end, stub):
    model = back_end("m", stub.url, temperature=0)
    model.complete(ask())
    model.complete(ask(temperature=0.7))
    assert temperatures(stub) == [0, 0.7]


@both
@pytest.mark.parametrize("temperature", [-1, float("nan"), "warm"])
def test_a_bad_temperature(back_end, stub, temperature):
    with pytest.raises(errors.InputError, match="temperature"):
        back_end("m", stub.url, temperature=temperature)


@pytest.mark.parametrize("message", ["temperature is not supported", "bad request"])
def test_a_refusal_of_the_users_temperature_is_an_error(stub, message):
    stub.answers = [lambda call: fails(400, message) if "temperature" in call.body else says("ok")]
    with pytest.raises(errors.ModelError, match=message):
        OpenAI("m", stub.url, temperature=0.6).complete(ask())


def test_a_model_that_has_to_think_may_do_so_under_a_schema(stub):
    def answer(call):
        if call.body.get("think") is False:
            return says("")
        return 200, says("{}")[1] | {"message": {"role": "assistant", "content": "{}", "thinking": "Hm."}}

    stub.answers, model = [answer], Ollama("m", stub.url)
    replies = [model.complete(ask(schema={"type": "object"})) for _ in range(2)]
    assert [(reply.text, reply.prompt_tokens) for reply in replies] == [("{}", 14), ("{}", 7)]


@pytest.mark.parametrize(("back_end", "variable"), [(Ollama, "OLLAMA_HOST"), (OpenAI, "OPENAI_BASE_URL")])
def test_a_key_does_not_follow_a_redirect(back_end, variable, stub, monkeypatch):
    other = Stub()
    threading.Thread(target=other.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv(variable, f"{stub.url}?key=made-up-in-query")
    for name in (f"{variable}_API_KEY", "OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OLLAMA_API_KEY"):
        monkeypatch.setenv(name, f"made-up-{name}")
    stub.answers = [(307, {}, {"Location": f"{other.url}/moved"})]
    try:
        assert back_end("m").complete(ask()).text == "ok"
    finally:
        other.stop()
    assert str(stub.calls[0].headers).count("made-up") == 1
    assert "made-up" not in f"{other.calls[0].path} {other.calls[0].headers}"
