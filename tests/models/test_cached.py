import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from nsplan import errors
from nsplan.models import Cached, Local, Ollama, OpenAI, Recorded, Reply, Sample, Scripted, Token, cache_entry
from tests.models.stub import PNG, ask, says

# Users keep recordings. Never edit this name or text: add another for a new format.
FORMAT_1_NAME = "7b4e66dabb87ffadedeac54f37c21e3e-0.json"
FORMAT_1_TEXT = """{
  "format": 1,
  "model": "scripted",
  "request": {
    "messages": [{"role": "user", "text": "Café?", "images": [
      "sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"]}],
    "grammar": ".*", "logprobs": true, "max_tokens": 9, "samples": 2, "schema": {"type": "string"},
    "seed": 0, "stop": [";"], "temperature": 1.0, "top_p": 0.5
  },
  "reply": {
    "samples": [
      {"text": "Oui", "cut_off": false, "tokens": [["Oui", -0.25]]},
      {"text": "N", "cut_off": true}
    ],
    "prompt_tokens": 4,
    "output_tokens": 2
  }
}"""


def texts(model, *requests):
    return [model.complete(request).text for request in requests]


def test_format_1_stays_readable(tmp_path):
    (tmp_path / FORMAT_1_NAME).write_text(FORMAT_1_TEXT, encoding="utf-8")
    settings = {"samples": 2, "temperature": 1, "top_p": 0.5, "max_tokens": 9, "stop": (";",), "seed": 0}
    settings |= {"logprobs": True, "schema": {"type": "string"}, "grammar": ".*", "allow_cut_off": True}
    reply = Cached(Scripted([]), tmp_path, "replay").complete(ask("Café?", (b"abc",), **settings))
    assert reply == Reply((Sample("Oui", (Token("Oui", -0.25),)), Sample("N", cut_off=True)), 4, 2)


def test_entries_of_format_1_go_to_the_first_model_that_records_among_them(tmp_path):
    first, second = (lambda prompt: "first"), (lambda prompt: "second")
    call = cache_entry.describe(Cached(first, tmp_path).name, ask())
    entry = {"format": 1, **call, "reply": {"samples": [{"text": "old", "cut_off": False}]}}
    entry["reply"] |= {"prompt_tokens": 0, "output_tokens": 0}
    (tmp_path / f"{cache_entry.key(call)}-0.json").write_text(json.dumps(entry))
    assert texts(Cached(second, tmp_path, "replay"), ask()) == ["old"] and len(list(tmp_path.iterdir())) == 1
    replies = [Cached(model, tmp_path).complete(ask()).text for model in (first, second, first)]
    assert replies == ["old", "second", "old"]


def test_functions_of_one_name_keep_their_own_replies(tmp_path):
    first, second = (lambda prompt: "first"), (lambda prompt: "second")
    name = Cached(first, tmp_path).name
    assert texts(Cached(first, tmp_path), ask()) == texts(Recorded(name, tmp_path), ask()) == ["first"]
    with pytest.raises(errors.ModelError, match="other code"):
        Cached(second, tmp_path, "replay").complete(ask())
    assert texts(Cached(second, tmp_path), ask()) == ["second"]
    assert texts(Cached(first, tmp_path, "replay"), ask()) == ["first"]
    with pytest.raises(errors.InputError, match="Several models"):
        Recorded(name, tmp_path).complete(ask())


@pytest.mark.parametrize("back_end", [Ollama, OpenAI])
def test_another_server_or_setting_is_asked_and_another_key_is_not(back_end, stub, tmp_path):
    stub.answers = [says(text) for text in "abcd"]
    models = [
        back_end("m", stub.url, api_key="one"),
        back_end("m", f"{stub.url}?key=secret", api_key="two", timeout=5),
        back_end("m", f"{stub.url}/other"),
        back_end("m", f"{stub.url}?deployment=2"),
        back_end("m", stub.url, temperature=1),
    ]
    assert [Cached(model, tmp_path).complete(ask()).text for model in models] == list("aabcd")


def test_settings_that_the_name_lacks_tell_models_apart(stub, tmp_path):
    (tmp_path / "config.json").write_text("{}")
    models = [Ollama("m", stub.url, context=size) for size in (99, 999)]
    models += [Local(), Local(quantize=False), Local(max_tokens=9), Local(str(tmp_path))]
    marks = {Cached(model, tmp_path).fingerprint for model in models}
    (tmp_path / "model.safetensors").write_text("retrained")
    assert len({*marks, Cached(models[-1], tmp_path).fingerprint}) == 7


def test_a_model_with_a_temperature_is_asked_each_time(stub, tmp_path):
    stub.answers, model, greedy = (
        [says("a"), says("b")],
        OpenAI("m", stub.url, temperature=1),
        ask(temperature=0),
    )
    assert texts(Cached(model, tmp_path), greedy, greedy) == ["a", "b"]
    assert texts(Recorded(model.name, tmp_path), greedy, greedy) == ["a", "b"]


def test_repeats_differ_and_a_rerun_replays_them(tmp_path):
    assert texts(Cached(Scripted(["a", "b"]), tmp_path), ask(), ask()) == ["a", "b"]
    assert texts(Cached(Scripted(["c"]), tmp_path), ask(timeout=5), ask(), ask()) == ["a", "b", "c"]


def test_greedy_request_is_asked_once(tmp_path):
    assert texts(Cached(Scripted(["a"]), tmp_path), ask(temperature=0), ask(temperature=0.0)) == ["a", "a"]


def test_odd_text_and_scores_survive(tmp_path):
    sample = Sample("é\ud83d", (Token("\ud83d", float("-inf")),))
    Cached(Scripted([sample]), tmp_path).complete(ask())
    assert Cached(Scripted([]), tmp_path, "replay").complete(ask()).samples == (sample,)


@pytest.mark.parametrize("other", [ask("Ho"), ask(seed=0), ask(images=(PNG,)), ask(grammar="a")])
def test_replay_mode_never_asks(tmp_path, other):
    Cached(Scripted(["a"]), tmp_path).complete(ask())
    cached = Cached(Scripted(["b"]), tmp_path, "replay")
    with pytest.raises(errors.ModelError, match="mode='record'"):
        cached.complete(other)
    assert cached.model.requests == []


def test_failure_leaves_no_gap(tmp_path):
    cached = Cached(Scripted(["a", errors.ModelTimeoutError(), "b"]), tmp_path)
    with pytest.raises(errors.ModelTimeoutError):
        cached.complete_all([ask(), ask()])
    assert texts(cached, ask(), ask()) == texts(Cached(Scripted([]), tmp_path), ask(), ask()) == ["a", "b"]


def test_cut_off_is_replayed(tmp_path):
    for replies in ([Sample("a", cut_off=True)], []):
        with pytest.raises(errors.ReplyCutOffError):
            Cached(Scripted(replies), tmp_path).complete(ask())


def test_misses_go_as_one_batch(tmp_path):
    class Batching(Scripted):
        def complete_all(self, requests):
            return [Reply((Sample(f"{r.messages[0].text} of {len(requests)}"),)) for r in requests]

    Cached(Scripted(["old"]), tmp_path).complete(ask("b"))
    replies = Cached(Batching([]), tmp_path).complete_all([ask("a"), ask("b"), ask("c")])
    assert [reply.text for reply in replies] == ["a of 2", "old", "c of 2"]


@pytest.mark.parametrize(
    "damage", [b"", b'{"format": 1', b"[]", b'{"format": 1}', b"\xff", FORMAT_1_TEXT.encode()]
)
def test_damaged_entry(tmp_path, damage, caplog):
    Cached(Scripted(["a"]), tmp_path).complete(ask())
    (path,) = tmp_path.glob("*.json")
    path.write_bytes(damage)
    with pytest.raises(errors.InputError, match=f"{path.name} is damaged"):
        Cached(Scripted([]), tmp_path, "replay").complete(ask())
    assert texts(Cached(Scripted(["b"]), tmp_path), ask()) == ["b"]
    assert path.name in caplog.text
    assert json.loads(path.read_text())["reply"]["samples"][0]["text"] == "b"


def test_newer_format_is_left_alone(tmp_path):
    Cached(Scripted(["a"]), tmp_path).complete(ask())
    (path,) = tmp_path.glob("*.json")
    path.write_text('{"format": 3}')
    with pytest.raises(errors.InputError, match="Upgrade nsplan"):
        Cached(Scripted(["b"]), tmp_path).complete(ask())
    assert path.read_text() == '{"format": 3}'


def test_bad_folder_and_mode(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(errors.InputError, match="as a cache"):
        Cached(Scripted([]), tmp_path / "file").complete(ask())
    with pytest.raises(errors.InputError, match="'replay'"):
        Cached(Scripted([]), tmp_path, "read")


def test_threads_take_separate_turns(tmp_path):
    cached = Cached(Scripted(map(str, range(20))), tmp_path)
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(cached.complete, [ask()] * 20))) == 20


def test_racing_processes_agree(tmp_path):
    code = """import os, sys, time
from nsplan.models import Cached, Message, Request
model = Cached(lambda prompt: time.sleep(0.01) or os.urandom(8).hex(), sys.argv[1])
print(*(model.complete(Request((Message("user", "Hi"),))).text for _ in range(20)))"""
    with ThreadPoolExecutor(3) as pool:
        (output,) = set(pool.map(subprocess.check_output, [[sys.executable, "-c", code, tmp_path]] * 3))
    assert len(set(output.split())) == len(list(tmp_path.glob("*.json"))) == 20
