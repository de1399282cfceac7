"""Downloads from a loopback hub, and what is kept of them."""

import json
import shutil
import threading
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from huggingface_hub import constants, hf_api, hf_hub_download
from safetensors.numpy import save_file

from nsplan import errors
from nsplan.models import EMBEDDED, Local
from nsplan.models.embedding import SentenceEmbedder
from nsplan.models.local import checkpoint, conversion, hub
from nsplan.models.local.revisions import REVISIONS
from nsplan.perception.detection import OwlViT

NEEDED = ["chat_template.jinja", "config.json", "model.safetensors", "tokenizer.json"]
LISTED = [*NEEDED, "README.md", "pytorch_model.bin", "onnx/model.onnx", "2_Dense/model.safetensors"]


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.calls.append((self.path, self.headers.get("Authorization")))
        revision, _, file = self.path.partition("/resolve/")[2].partition("/")
        commit = self.server.main if revision == "main" else revision
        tree = [{"type": "file", "path": path, "size": 1, "oid": "0"} for path in LISTED]
        self.content = json.dumps({file: commit} if file else tree).encode()
        self.send_response(403 if self.server.is_closed else 200 if file or "/tree/" in self.path else 404)
        self.send_header("X-Repo-Commit", commit)
        self.send_header("ETag", sha1(self.content).hexdigest())
        self.send_header("Content-Length", str(len(self.content)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.content)

    def log_message(self, *args):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.calls, server.main, server.is_closed = [], "a" * 40, False
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(hf_api.api, "endpoint", url)
        for name, value in {
            "ENDPOINT": url,
            "HUGGINGFACE_CO_URL_TEMPLATE": url + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_HUB_OFFLINE": False,
            # Or the client asks this hub for a list of its own, and keeps the reply in the real cache.
            "HF_HUB_DISABLE_TELEMETRY": True,
        }.items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setattr("huggingface_hub.utils._cache_assets.HF_ASSETS_CACHE", tmp_path / "assets")
        monkeypatch.setenv("HF_TOKEN", "hf_made_up")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def files(folder):
    return sorted(str(file.relative_to(folder)) for file in folder.rglob("*") if file.is_file())


def test_one_set_of_weights_is_downloaded_once(server):
    assert files(hub.locate("some/model")) == NEEDED
    assert files(hub.locate("some/model", subfolders=True)) == ["2_Dense/model.safetensors", *NEEDED]
    server.calls.clear()
    assert hub.locate("some/model").is_dir() and not server.calls


def test_another_programs_download_is_completed_at_its_commit(server):
    for file in ("config.json", "model.safetensors", "tokenizer.json"):
        hf_hub_download("some/model", file)
    server.main = "b" * 40
    folder = hub.locate("some/model")
    assert (folder.name, files(folder)) == ("a" * 40, NEEDED)


def test_without_the_hub_a_copy_serves_if_it_has_a_tokenizer(server, tmp_path):
    folder = hub.locate("some/model")
    shutil.rmtree(tmp_path / "assets")
    server.is_closed = True
    assert hub.locate("some/model") == folder and hub.is_on_disk("some/model")
    (folder / "tokenizer.json").unlink()
    assert not hub.is_on_disk("some/model")
    with pytest.raises(errors.ModelNotFoundError):
        hub.locate("some/model")


@pytest.mark.parametrize(
    "name", [EMBEDDED.removeprefix("local:"), Local().source, SentenceEmbedder().name, OwlViT().name]
)
def test_a_default_model_is_pinned_whatever_the_cache_holds(server, name):
    for file in NEEDED:
        hf_hub_download(name, file)
    folder = hub.locate(name)
    assert json.loads((folder / "model.safetensors").read_bytes()) == {"model.safetensors": REVISIONS[name]}


@pytest.mark.parametrize("own", [None, "mirrors-own"])
def test_a_mirror_gets_only_its_own_key(server, monkeypatch, own):
    monkeypatch.setenv("HF_ENDPOINT_API_KEY", own or "")
    hub.locate("some/model")
    assert {key for path, key in server.calls if "some/model" in path} == {own and f"Bearer {own}"}
    assert not any("made_up" in str(key) for _, key in server.calls)


@pytest.mark.parametrize(
    ("config", "width"),
    [
        ({"text_config": {"dtype": "bfloat16", "state_dtype": "float32"}}, 2),
        ({"torch_dtype": "float32"}, 4),
        ({"dtype": "float16", "vision_config": {"dtype": "float32"}}, 2),
    ],
)
def test_size_from_the_bytes_of_the_weights_alone(tmp_path, config, width):
    (tmp_path / "config.json").write_text(json.dumps(config))
    for name in ("pytorch_model.bin", "optimizer.bin"):
        (tmp_path / name).write_bytes(bytes(1000 * width))
    assert Local(str(tmp_path)).abilities.parameters == 1000


def test_size_from_the_shapes_of_mixed_and_packed_weights(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"quantization_config": {"bits": 4}}))
    tensors = {"a": np.zeros((2, 5), "f4"), "b": np.zeros(100, "f2"), "c": np.zeros(125, "i4")}
    for name in ("model.safetensors", "consolidated.safetensors"):
        save_file(tensors, tmp_path / name)
    assert Local(str(tmp_path)).abilities.parameters == 1110


@pytest.fixture
def convert(tmp_path, monkeypatch):
    monkeypatch.setenv("NSPLAN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(conversion, "_export", lambda _, target, __: (target / conversion.GRAPH).touch())

    def convert(folder, name=None, quantize=True):
        """Converts a new state of the checkpoint."""
        config = tmp_path / folder / "config.json"
        config.parent.mkdir(parents=True, exist_ok=True)
        with config.open("a") as file:
            file.write(" ")
        return conversion.converted(name or str(config.parent), config.parent, quantize)

    return convert


def test_a_conversion_replaces_only_the_older_one_of_its_model(convert):
    old, other, exact = convert("mine"), convert("other"), convert("mine", quantize=False)
    annotated = convert("mine")
    (annotated / "notes.txt").write_text("The user's.")
    new = convert("mine")
    assert {path for path in new.parent.iterdir() if path.is_dir()} == {other, exact, annotated, new}
    assert not old.exists() and (annotated / conversion.GRAPH).exists()


def test_a_conversion_that_names_no_origin_is_known_by_its_snapshot(convert, tmp_path):
    old, other = convert("snapshots/a", "some/model"), convert("elsewhere")
    for folder in (old, other):
        (folder / "origin.txt").unlink()
    assert old.name.endswith(checkpoint.stamp(tmp_path / "snapshots/a"))
    convert("snapshots/b", "some/model")
    assert not old.exists() and other.exists() and files(tmp_path / "snapshots/a") == ["config.json"]
