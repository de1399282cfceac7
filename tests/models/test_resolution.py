import subprocess
import sys
from functools import partial

import pytest

from nsplan import errors, models
from nsplan.models import EMBEDDED, Message, Request, Scripted, resolve
from tests.models.stub import PNG, ask


@pytest.mark.parametrize("name", ["openai:org/m", "ollama:qwen3:8b"])
def test_server_model_from_the_environment(name, stub, monkeypatch):
    for variable, value in {
        "OPENAI_BASE_URL": stub.url,
        "OLLAMA_HOST": stub.url,
        "NSPLAN_MODEL": name,
    }.items():
        monkeypatch.setenv(variable, value)
    assert resolve(None).name == resolve(name).name == name
    assert resolve(None).complete(ask()).text == "ok"
    assert stub.bodies[0]["model"] == name.partition(":")[2]


def test_default_is_the_embedded_model():
    assert resolve(None).name == models.Local().name == EMBEDDED


def test_model_is_passed_through():
    model = Scripted([])
    assert resolve(model) is model


async def awaited(prompt):
    return prompt


@pytest.mark.parametrize("bad", ["", "gpt-4o", "openai:", "qwen3:8b", 3, Scripted, awaited, lambda: ""])
def test_anything_else_is_bad_input(bad):
    with pytest.raises(errors.InputError):
        resolve(bad)


@pytest.mark.parametrize("text", ["sk-secret", "AIzasecret", "openai:http://me:secret@127.0.0.1"])
def test_misplaced_key_is_not_repeated(text, monkeypatch):
    monkeypatch.setenv("NSPLAN_MODEL", text)
    with pytest.raises(errors.InputError, match="NSPLAN_MODEL") as raised:
        resolve(None)
    assert "secret" not in str(raised.value)


def test_function_gets_one_text_for_each_sample():
    echo = resolve(lambda prompt: prompt)
    assert [sample.text for sample in echo.complete(ask("a;b", samples=2, stop=(";",))).samples] == ["a", "a"]
    chat = (Message("user", "a"), Message("assistant", "b"), Message("user", "c"))
    assert echo.complete(Request(chat)).text == "User: a\n\nAssistant: b\n\nUser: c"


def test_function_gets_images_only_if_it_asks():
    assert resolve(lambda prompt, images: str(images == [PNG])).complete(ask(images=(PNG,))).text == "True"
    with pytest.raises(errors.ImageNotSupportedError, match="`images` parameter"):
        resolve(lambda prompt, **rest: "").complete(ask(images=(PNG,)))


@pytest.mark.parametrize(("function", "words"), [(lambda _: None, "NoneType"), (lambda _: 1 / 0, "ZeroDiv")])
def test_broken_function(function, words):
    with pytest.raises(errors.ModelError, match=words):
        resolve(function).complete(ask())


def test_partial_does_not_show_its_arguments():
    model = resolve(partial(lambda prompt, key: prompt, key="secret"))
    assert "secret" not in f"{model.name} {model!r}"


def test_exports_load_no_heavy_package():
    heavy = "{'openai', 'ollama', 'anthropic', 'google.genai', 'httpx', 'torch', 'filelock'}"
    code = f"import sys; from nsplan.models import *; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
