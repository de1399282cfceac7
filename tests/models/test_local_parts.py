"""Kernels, the prefix store and other architectures, on tiny random weights."""

import pytest
import torch
import transformers

from nsplan.models.local import Local, attention, hub, linear, llama
from nsplan.models.local.prefixes import Prefixes
from nsplan.models.protocol import Message, Request


@pytest.mark.parametrize("convert", [linear.quantized, linear.Int8Weights])
@pytest.mark.parametrize("rows", [1, 40])
def test_products_survive_an_outlier_channel(convert, rows):
    torch.manual_seed(0)
    weight, bias, x = torch.randn(300, 576), torch.randn(300), torch.randn(rows, 576)
    x[:, 7], weight[:, 7] = 60, 0
    expected = x @ weight.T + bias
    assert (convert(weight.split(200), bias)(x) - expected).norm() / expected.norm() < 0.07


@pytest.mark.parametrize("kind", ["llama", "mistral", "qwen2"])
@pytest.mark.parametrize("kernel", [attention._partial, attention._portable])
@torch.inference_mode()
def test_packed_rows_match_transformers(kind, kernel, monkeypatch):
    monkeypatch.setattr(attention, "_partial", kernel)
    sizes = {"hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 4, "num_key_value_heads": 2}
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=20, num_hidden_layers=2, sliding_window=None, initializer_range=0.3, **sizes
    )
    network = transformers.AutoModelForCausalLM.from_config(config).eval()
    assert llama.fits(config)
    ours = llama.Llama(network, torch.device("cpu"), quantize=False)
    prefix, rows = ours.memory(), [[4, 5, 6], [7]]
    ours.forward(ours.memory(), [llama.Feed(prefix, [1, 2, 3])], lambda: None)
    results = ours.forward(prefix, [llama.Feed(ours.memory(), row, len(row)) for row in rows], lambda: None)
    for row, logits in zip(rows, results, strict=True):
        assert torch.allclose(logits, network(torch.tensor([[1, 2, 3, *row]])).logits[0, 3:], atol=1e-3)


def test_prefixes_survive_new_questions_and_stay_within_budget():
    store = Prefixes(lambda: attention.Memory(torch.empty(1, 2, 1, 0, 1)), budget=4000)  # holds two

    def known(tokens):
        memory = store.claim(tokens)
        count, memory.tokens = len(memory), tokens
        return count

    assert [known([name] * 100) for name in (1, 2)] == [0, 0]
    assert [known([1] * 100 + [question] * 10) for question in (5, 6, 7)] == [100, 100, 100]
    assert [known([name] * 100) for name in (2, 3, 2, 1)] == [100, 0, 100, 0]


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


def test_one_set_of_weights_is_downloaded_after_the_settings(tmp_path, monkeypatch):
    listed = ["model.safetensors", "pytorch_model.bin", "onnx/model.onnx", "2_Dense/model.safetensors"]
    asked = []
    monkeypatch.setattr(hub, "list_repo_files", lambda name: [*listed, "config.json", "README.md"])
    monkeypatch.setattr(hub, "hf_hub_download", lambda name, file: asked.append(file) or tmp_path / file)
    assert hub.locate("someone/model", subfolders=True) == tmp_path
    assert asked[:3] == ["config.json", "2_Dense/model.safetensors", "model.safetensors"]
    assert len(set(asked)) == 3
