"""Conversion, templates, the prefix store and other architectures, on tiny random weights."""

import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import onnx_ir as ir
import onnxruntime
import psutil
import pytest
import torch
import transformers

from nsplan import errors
from nsplan.models.local import Local, conversion, export, hub, int8, loading, network
from nsplan.models.local.prefixes import Prefixes
from nsplan.models.local.prompt import Prompter
from nsplan.models.protocol import Message, Request

pytestmark = pytest.mark.usefixtures("local_settings")

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SIZES = {"hidden_size": 64, "intermediate_size": 96, "num_attention_heads": 4, "num_key_value_heads": 2}
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 1e4,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}
ARCHITECTURES = [
    ("llama", {"attention_bias": True, "mlp_bias": True, "tie_word_embeddings": True}),
    ("llama", {"rope_parameters": LLAMA3_ROPE}),
    ("mistral", {"sliding_window": None}),
    ("qwen2", {}),
    ("qwen3", {"head_dim": 32}),
    (
        "granite",
        {
            "embedding_multiplier": 3.0,
            "attention_multiplier": 0.1,
            "residual_multiplier": 0.2,
            "logits_scaling": 2.0,
        },
    ),
    ("smollm3", {"no_rope_layers": [1, 0], "pad_token_id": 0}),
]


@pytest.fixture(scope="module")
def tokenizer():
    return transformers.AutoTokenizer.from_pretrained(hub.locate(SMALL))


def checkpoint(folder, tokenizer, kind="llama", **settings):
    torch.manual_seed(0)
    limits = {"vocab_size": 50, "num_hidden_layers": 2, "max_position_embeddings": 200}
    config = transformers.AutoConfig.for_model(
        kind, bos_token_id=1, eos_token_id=2, **limits, **SIZES, **settings
    )
    model = transformers.AutoModelForCausalLM.from_config(config).eval().requires_grad_(False)
    for parameter in model.parameters():  # biases and norms start at values that would hide a fault
        parameter += 0.15 * torch.randn_like(parameter)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return model


@pytest.mark.parametrize(("kind", "settings"), ARCHITECTURES)
def test_converted_networks_match_transformers(kind, settings, tokenizer, tmp_path):
    source, target = tmp_path / "source", tmp_path / "target"
    theirs = checkpoint(source, tokenizer, kind, **settings)
    assert conversion.fits(source)
    target.mkdir()
    export.export(source, target, quantize=False)
    assert {file.name for file in target.iterdir()} == {
        conversion.GRAPH,
        conversion.WEIGHTS,
        conversion.DESCRIPTION,
    }
    ours = network.Network(target / conversion.GRAPH, source)
    long = torch.randint(50, [200]).tolist()
    # A new sequence, a fork, the first one again to the end of the context, and a part of it.
    for tokens, wanted in [(long[:30], 1), ([*long[:9], 4, 5], 2), (long, 150), (long[:5], 5)]:
        expected = theirs(torch.tensor([tokens])).logits[0, -wanted:]
        assert np.allclose(ours.logits(tokens, wanted, lambda: None), expected, atol=2e-3)


def test_every_architecture_of_the_fast_path_is_compared():
    assert {name.lower() for name in conversion.BUILDERS} == {f"{k}forcausallm" for k, _ in ARCHITECTURES}


@pytest.mark.parametrize("settings", [{"sliding_window": 8}, {"sliding_window": None, "hidden_act": "relu"}])
def test_variants_that_are_not_compared_take_the_plain_path(settings, tokenizer, tmp_path):
    checkpoint(tmp_path, tokenizer, "mistral", **settings)
    assert not conversion.fits(tmp_path)


@pytest.mark.parametrize("rows", [1, 40])
def test_integer_products_survive_an_outlier_channel(rows):
    random = np.random.default_rng(0)
    weight, x = random.standard_normal((576, 300), "f"), random.standard_normal((1, rows, 576), "f")
    x[..., 7], weight[7] = 60, 0
    source, stored = ir.val("x", ir.DataType.FLOAT, x.shape), ir.val("w", const_value=ir.tensor(weight))
    result = ir.val("y", ir.DataType.FLOAT, [1, rows, 300])
    product = ir.node("MatMul", [source, stored], outputs=[result])
    opsets = {"": 21, "com.microsoft": 1}
    graph = ir.Graph(
        [source], [result], nodes=[product], initializers=[stored], opset_imports=opsets, name="g"
    )
    int8.quantize(graph)
    session = onnxruntime.InferenceSession(ir.to_proto(ir.Model(graph, ir_version=10)).SerializeToString())
    (y,) = session.run(["y"], {"x": x})
    assert 0.001 < np.linalg.norm(y - x @ weight) / np.linalg.norm(x @ weight) < 0.07


def test_prefixes_are_stored_once_and_the_stalest_go_first():
    store, stored = Prefixes(capacity=8), []
    for tokens in ([1, 2, 3, 4], [1, 2, 5], [6, 7, 8], [1, 2, 9]):
        store.add(tokens, lambda position, tokens=tokens: stored.append(tokens[position]) or stored[-1])
    assert stored == [1, 2, 3, 4, 5, 6, 7, 8, 9]
    assert [store.find(tokens) for tokens in ([1, 2, 3, 4], [6, 7, 1], [2])] == [[1, 2, 3], [6, 7], []]


def test_a_conversion_is_kept_until_the_checkpoint_changes(tokenizer, tmp_path, monkeypatch):
    made = []
    monkeypatch.setattr(conversion, "_export", lambda *arguments: made.append(arguments))
    checkpoint(tmp_path, tokenizer)
    first = conversion.converted(str(tmp_path), tmp_path, quantize=True)
    (tmp_path / "README.md").write_text("A tiny model.")
    assert (conversion.converted(str(tmp_path), tmp_path, quantize=True), len(made)) == (first, 1)
    checkpoint(tmp_path, tokenizer, mlp_bias=True)
    assert conversion.converted(str(tmp_path), tmp_path, quantize=True) != first


@pytest.mark.parametrize(
    ("status", "output", "message"),
    [(-9, "", "ran out of memory"), (1, "Traceback\nOSError: No space left", "No space left.*tuned=False")],
)
def test_a_failed_conversion_is_explained_and_leaves_nothing(
    status, output, message, tokenizer, tmp_path, monkeypatch
):
    checkpoint(tmp_path, tokenizer)
    monkeypatch.setenv("NSPLAN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(
        subprocess, "run", lambda *_, **__: subprocess.CompletedProcess([], status, "", output)
    )
    with pytest.raises(errors.ModelError, match=message):
        Local(str(tmp_path), "cpu").load()
    assert {path.suffix for path in (tmp_path / "cache/models").iterdir()} <= {".lock"}


@pytest.mark.parametrize("allocate", [np.empty, torch.empty])
def test_running_out_of_memory_at_load(allocate, tokenizer, tmp_path, monkeypatch):
    checkpoint(tmp_path, tokenizer)
    monkeypatch.setattr(loading, "load", lambda *_: allocate(2**58))
    with pytest.raises(errors.ModelError, match="ran out of memory"):
        Local(str(tmp_path), "cpu", tuned=False).load()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse an allocation or grow their swap")
def test_weights_larger_than_the_free_memory_are_refused(tokenizer, tmp_path, monkeypatch):
    checkpoint(tmp_path, tokenizer)
    monkeypatch.setattr(conversion, "converted", lambda name, folder, quantize: folder)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=1000))
    monkeypatch.setattr(psutil, "swap_memory", lambda: SimpleNamespace(free=0))
    with pytest.raises(errors.ModelError, match="ran out of memory"):
        Local(str(tmp_path), "cpu").load()


def test_templates_get_no_thinking_and_a_fixed_date(tokenizer):
    template = (
        "{{ strftime_now('%d %B %Y') }}{% if enable_thinking is not false %} think{% endif %}\n"
        "{% for message in messages %}\n"
        "  {% if message.role == 'system' %}{{ raise_exception('no system turn') }}{% endif %}\n"
        "  {% generation %} {{ message.content | tojson }}{{ eos_token }}{% endgeneration %}\n"
        "{% endfor %}"
    )
    prompter = Prompter("tiny", replace(loading.describe(hub.locate(SMALL)), template=template), None)
    tokens = prompter.encode([Message("user", "é<")]).tokens
    assert tokenizer.decode(tokens) == '01 January 2026 "é<"<|im_end|>'
    with pytest.raises(errors.InputError, match="no system turn"):
        prompter.encode([Message("system", "Be brief.")])


def test_a_vision_model_whose_processor_lacks_a_package_still_reads_text(monkeypatch):
    def refuse(*_, **__):
        raise ImportError("requires the Torchvision library")

    monkeypatch.setattr(transformers.AutoProcessor, "from_pretrained", refuse)
    model = Local("HuggingFaceTB/SmolVLM-256M-Instruct", "cpu", tuned=False)
    short, long = (Request((Message("user", text),), grammar="yes|no") for text in ("Go", "Go " * 20))
    assert model.complete(long).prompt_tokens > model.complete(short).prompt_tokens + 15
    with pytest.raises(errors.ImageNotSupportedError, match="torchvision"):
        model.complete(Request((Message("user", "Look.", (b"picture",)),)))


def test_a_folder_with_another_architecture_and_no_chat_template(tmp_path):
    tokenizer = transformers.AutoTokenizer.from_pretrained(hub.locate("HuggingFaceTB/SmolLM2-135M-Instruct"))
    tokenizer.chat_template = None
    tokenizer.save_pretrained(tmp_path)
    config = transformers.GPT2Config(vocab_size=len(tokenizer), n_embd=8, n_layer=1, n_head=1, eos_token_id=2)
    transformers.GPT2LMHeadModel(config).save_pretrained(tmp_path)
    request = Request((Message("system", "one"), Message("user", "two")), grammar="[0-9]{3}")
    reply = Local(str(tmp_path)).complete(request)
    assert reply.text.isdigit()
    assert reply.prompt_tokens == len(tokenizer.encode("one\n\ntwo"))
