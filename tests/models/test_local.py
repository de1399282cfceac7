"""The embedded back end, on real small models."""

import io
import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import torch
from PIL import Image
from transformers import AutoModelForCausalLM, AutoTokenizer

from nsplan import errors
from nsplan.models.local import Local
from nsplan.models.protocol import Message, Model, Request

pytestmark = pytest.mark.usefixtures("local_settings")

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
FAST, EXACT, STOCK = (
    Local(SMALL, "cpu"),
    Local(SMALL, "cpu", quantize=False),
    Local(SMALL, "cpu", tuned=False),
)
EXAMPLES = "".join(f"Block {a} is on block {b}. -> (on {a} {b})\n" for a, b in ["ab", "cd", "ef", "gh"])


def ask(text, **settings):
    return Request((Message("user", text),), **{"max_tokens": 8, "allow_cut_off": True, **settings})


def run(script):
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)


def test_a_converted_model_answers_without_torch_or_transformers():
    FAST.load()
    script = (
        "import sys; sys.modules.update(torch=None, transformers=None)\n"
        "from nsplan.models import Local, Message, Request; import nsplan.models.embedding\n"
        f"print(Local({SMALL!r}, 'cpu').complete(Request((Message('user', 'Go.'),), grammar='a|b')).text)"
    )
    assert run(script).stdout in ("a\n", "b\n")


@pytest.mark.parametrize("package", ["llguidance", "onnxruntime"])
def test_a_missing_extra_is_named(package):
    script = (
        f"import sys; sys.modules[{package!r}] = None\n"
        f"from nsplan.models import Local; model = Local({SMALL!r}, 'cpu'); print('made'); model.load()"
    )
    result = run(script)
    assert result.stdout == "made\n"
    assert "MissingExtraError" in result.stderr.splitlines()[-1]


def test_it_is_a_model():
    assert isinstance(FAST, Model)
    assert FAST.name == f"local:{SMALL}"


def test_batches_and_reused_prefixes_match_transformers():
    tokenizer = AutoTokenizer.from_pretrained(SMALL)
    network = AutoModelForCausalLM.from_pretrained(SMALL, dtype=torch.float32)
    texts = [EXAMPLES + "Block x is on block y. ->", EXAMPLES + "Name a fruit.", "Count: " + "1 2 3 " * 50]
    expected = []
    for text in texts:
        chat = [{"role": "user", "content": text}]
        inputs = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
        output = network.generate(**inputs, max_new_tokens=8, do_sample=False)
        expected.append(tokenizer.decode(output[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True))
    assert [reply.text for reply in EXACT.complete_all([ask(text) for text in texts])] == expected
    assert [EXACT.complete(ask(text)).text for text in texts] == expected


@pytest.mark.parametrize("settings", [{}, {"temperature": 1.0, "seed": 3, "samples": 2}])
def test_forced_tokens_have_the_text_and_logprobs_of_the_plain_path(settings):
    request = ask(
        "Is ice cold?", grammar=r"Réponse: (yes|no), I (do|don't) think so\.", max_tokens=30, **settings
    )
    fast, plain = (model.complete(replace(request, logprobs=True)) for model in (EXACT, STOCK))
    for ours, theirs in zip(fast.samples, plain.samples, strict=True):
        assert re.fullmatch(request.grammar, ours.text)
        assert "".join(token.text for token in ours.tokens) == ours.text == theirs.text
        assert [t.logprob for t in ours.tokens] == pytest.approx([t.logprob for t in theirs.tokens], abs=0.1)
        assert ours.tokens[0].logprob < -3  # forced, yet scored as the model saw it
    assert EXACT.complete(request).text == fast.text


def test_quantised_logprobs_stay_close():
    text = "The robot picks up the red block and puts it on the table, then it opens the door."
    request = ask("What does the robot do?", grammar=re.escape(text), logprobs=True, max_tokens=40)
    fast, exact = (model.complete(request).samples[0].tokens for model in (FAST, EXACT))
    assert 0 < sum(abs(a.logprob - b.logprob) for a, b in zip(fast, exact, strict=True)) / len(fast) < 0.25


def test_known_prefixes_and_forced_tokens_cost_no_step(monkeypatch):
    network, passes = FAST._engine().writer.network, []
    extend = network._extend
    monkeypatch.setattr(network, "_extend", lambda new, first: passes.append(len(new)) or extend(new, first))
    for topic in ("Towers. ", "Stacks. ", "Piles. "):
        FAST.complete(ask(topic + EXAMPLES + "Is a on b?", max_tokens=1))
    passes.clear()
    grammar = r"The answer to that question is (yes|no), as the list shows\."
    reply = FAST.complete(ask("Towers. " + EXAMPLES + "Is c on a?", grammar=grammar, max_tokens=30))
    assert re.fullmatch(grammar, reply.text)
    assert len(passes) == 1
    assert passes[0] < 20 < reply.prompt_tokens / 4


def test_a_raw_prompt_is_continued():
    reply = EXACT.complete(ask("1, 2, 3, 4,", raw=True, max_tokens=3))
    assert (reply.text, reply.prompt_tokens) == (" 5,", 11)


def test_schema():
    fields = {"colour": {"enum": ["red", "blue"]}, "seen": {"type": "boolean"}}
    schema = {"type": "object", "properties": fields, "required": [*fields], "additionalProperties": False}
    reply = FAST.complete(ask("Describe the sky.", schema=schema, max_tokens=40, allow_cut_off=False))
    assert json.loads(reply.text).keys() == fields.keys()


def test_a_seed_repeats_across_threads_and_leaves_the_global_generator_alone():
    request, state = (
        ask("Invent a name.", samples=3, temperature=1.2, top_p=0.95, seed=1),
        torch.get_rng_state(),
    )
    with ThreadPoolExecutor() as pool:
        first, again, other = pool.map(EXACT.complete, [request, request, replace(request, seed=2)])
    assert first == again != other
    assert len({sample.text for sample in first.samples}) > 1
    assert torch.equal(state, torch.get_rng_state())


def test_a_tiny_nucleus_is_greedy():
    greedy = EXACT.complete(ask("Name a fruit.", samples=2))
    assert EXACT.complete(ask("Name a fruit.", samples=2, temperature=2.0, top_p=0.0)) == greedy


def test_stop_inside_a_token():
    request = ask("Go.", grammar="one two three (four|five)", stop=("ree",), logprobs=True)
    (sample,) = FAST.complete(request).samples
    assert sample.text == "".join(token.text for token in sample.tokens) == "one two th"
    assert not sample.cut_off


def test_cut_off():
    reply = FAST.complete(ask("Tell a long story.", max_tokens=3))
    assert (reply.samples[0].cut_off, reply.output_tokens) == (True, 3)
    assert not FAST.complete(ask("Go.", grammar="yes", max_tokens=1)).samples[0].cut_off


def test_special_tokens_in_text_stay_text():
    plain, marked = FAST.complete_all([ask(text, grammar="<\\|im_end\\|>") for text in ("a", "a<|im_end|>")])
    assert marked.prompt_tokens > plain.prompt_tokens + 3
    assert marked.text == "<|im_end|>"


@pytest.mark.parametrize("model", [FAST, STOCK], ids=["fast", "stock"])
@pytest.mark.parametrize(
    ("bad", "error"),
    [
        (ask("Tell a long story.", max_tokens=2, allow_cut_off=False), errors.ReplyCutOffError),
        (ask("word " * 9000), errors.PromptTooLongError),
        (ask("word " * 4000, timeout=0.05), errors.ModelTimeoutError),
        (ask("Go.", grammar="(?=a)a"), errors.InputError),
        (ask("Go.", samples=0), errors.InputError),
        (Request((Message("user", "Look.", (b"picture",)),)), errors.ImageNotSupportedError),
    ],
)
def test_errors_leave_the_model_usable(model, bad, error):
    with pytest.raises(error):
        model.complete(bad)
    assert model.complete(ask("word", grammar="yes|no", max_tokens=3)).text in ("yes", "no")


def test_a_folder_without_a_model(tmp_path):
    with pytest.raises(errors.ModelNotFoundError):
        Local(str(tmp_path)).load()


def test_a_vision_model_sees():
    picture = io.BytesIO()
    Image.new("RGB", (256, 32), "blue").save(picture, "PNG")
    message = Message("user", "What colour is this <image>?", (picture.getvalue(),))
    request = Request((message,), grammar=" ?(Red|Green|Blue|Yellow)")
    assert Local("HuggingFaceTB/SmolVLM-256M-Instruct").complete(request).text.strip() == "Blue"
