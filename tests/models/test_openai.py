import pytest

from nsplan import errors
from nsplan.models import OpenAI, Sample, Token
from tests.models.stub import ask, fails, says


@pytest.fixture
def model(stub):
    return OpenAI("m", stub.url)


def closed(values):
    properties = {"x": {"enum": list(range(values))}}
    return {"type": "object", "properties": properties, "required": ["x"], "additionalProperties": False}


def strictness(body):
    return body.get("response_format", {}).get("json_schema", {}).get("strict")


def test_sends_only_what_is_set(model, stub):
    model.complete(ask())
    assert stub.bodies == [{"model": "m", "messages": [{"role": "user", "content": "Hi"}]}]


def test_counts_the_choices(model, stub):
    stub.answers = [says("a", "b"), says("c", "surplus")]
    assert [sample.text for sample in model.complete(ask(samples=3)).samples] == ["a", "b", "c"]
    assert [body.get("n") for body in stub.bodies] == [3, None]


@pytest.mark.parametrize("in_words", [False, True])
def test_refused_parameters_are_dropped_and_remembered(model, stub, in_words):
    def reasoning_model(call):
        for name in ("n", "temperature", "top_p", "stop", "logprobs", "seed", "max_tokens"):
            if name in call.body:
                return (
                    fails(400, f"Unsupported parameter: '{name}'")
                    if in_words
                    else fails(400, "No", param=name)
                )
        return says("a;b")

    stub.answers = [reasoning_model]
    request = ask(samples=2, temperature=0, top_p=0.9, stop=(";",), logprobs=True, seed=1, max_tokens=9)
    assert model.complete(request).samples == (Sample("a", (Token("a", -0.5),)),) * 2
    stub.calls.clear()
    model.complete(request)
    assert [set(body) for body in stub.bodies] == [{"model", "messages", "max_completion_tokens"}] * 2


def test_value_out_of_range_is_not_hidden(model, stub):
    stub.answers = [fails(400, "Invalid 'temperature': decimal above maximum value.", param="temperature")]
    with pytest.raises(errors.ModelError, match="above maximum"):
        model.complete(ask(temperature=9))
    assert len(stub.calls) == 1


def test_drop_that_did_not_help_is_forgotten(model, stub):
    stub.answers = [fails(400, "bad seed"), fails(400, "bad seed"), says("ok")]
    with pytest.raises(errors.ModelError):
        model.complete(ask(seed=1))
    model.complete(ask(seed=1))
    assert [body.get("seed") for body in stub.bodies] == [1, None, 1]


@pytest.mark.parametrize(
    ("schema", "strict"), [(closed(1000), True), (closed(1001), False), ({"type": "object"}, False)]
)
def test_schema_is_strict_where_allowed(model, stub, schema, strict):
    model.complete(ask(schema=schema))
    assert strictness(stub.bodies[0]) is strict


def test_refused_schema_gives_way_alone(model, stub):
    stub.answers = [*[fails(400, "Invalid schema", param="response_format")] * 2, says("ok")]
    for values in (2, 2, 3):
        model.complete(ask(schema=closed(values)))
    assert [strictness(body) for body in stub.bodies] == [True, False, None, None, True]


def test_filtered_reply_is_an_error(model, stub):
    stub.answers = [says("", reason="content_filter")]
    with pytest.raises(errors.ModelError, match="declined"):
        model.complete(ask())


def test_missing_key_is_found_without_a_call(model, stub, monkeypatch):
    monkeypatch.setattr("nsplan.models.openai.OpenAI._official", stub.url)
    with pytest.raises(errors.AuthenticationError, match="OPENAI_API_KEY"):
        model.complete(ask())
    assert not stub.calls


def test_placeholder_key_leaves_replies_alone(stub):
    stub.answers = [says("the cup is EMPTY")]
    assert OpenAI("m", stub.url, "EMPTY").complete(ask()).text == "the cup is EMPTY"


def test_unknown_image_format(model):
    with pytest.raises(errors.InputError, match="PNG"):
        model.complete(ask(images=(b"words",)))
