import os
import socket
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # some tests import the runtime before `Local` does

TOOLS = Path(__file__).parents[2] / ".tools"

MODELFILE = '''FROM {weights}
TEMPLATE """{{{{ range .Messages }}}}<|im_start|>{{{{ .Role }}}}
{{{{ .Content }}}}<|im_end|>
{{{{ end }}}}<|im_start|>assistant
"""
PARAMETER stop <|im_end|>
PARAMETER num_thread 1
'''


@pytest.fixture(autouse=True)
def no_ambient_settings(monkeypatch):
    """A developer's own keys, servers and proxies stay out of the tests."""
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "OLLAMA_", "ANTHROPIC_", "GEMINI_", "GOOGLE_", "NSPLAN_MODEL")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(scope="module")
def local_settings():
    """Converted models go to a folder that is then deleted, and transformers is in float32 on any CPU."""
    with TemporaryDirectory() as cache, pytest.MonkeyPatch.context() as patch:
        patch.setenv("NSPLAN_CACHE", cache)
        patch.setattr("nsplan.models.local.loading._has_bfloat16", lambda: False)
        yield


@pytest.fixture(scope="module")
def ollama_url(tmp_path_factory):
    """The address of a real Ollama server that has the model 'tiny'."""
    binary, weights = TOOLS / "ollama/bin/ollama", TOOLS / "ollama-weights"
    if not (binary.exists() and (weights / "model.safetensors").exists()):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(
            "Ollama is missing: run .ci/install-ollama"
        )
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    url = f"http://127.0.0.1:{address[1]}"
    log = tmp_path_factory.mktemp("ollama") / "server.log"
    # Not under pytest's folder, which would keep the weights of the last three runs.
    with TemporaryDirectory() as home, log.open("w") as output:
        env = {
            "PATH": os.environ["PATH"],
            "HOME": home,
            "OLLAMA_MODELS": f"{home}/models",
            "OLLAMA_HOST": url,
        }
        env |= {"OLLAMA_NO_CLOUD": "1", "OLLAMA_CONTEXT_LENGTH": "256"}
        server = subprocess.Popen([binary, "serve"], env=env, stdout=output, stderr=output)
        try:
            deadline = time.monotonic() + 30
            while "Listening on" not in log.read_text():
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.1)
            Path(home, "Modelfile").write_text(MODELFILE.format(weights=weights))
            subprocess.run([binary, "create", "tiny"], cwd=home, env=env, check=True, timeout=120)
            yield url
        finally:
            server.terminate()
            try:
                server.wait(15)
            finally:
                server.kill()
