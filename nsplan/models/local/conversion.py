"""Which checkpoints ONNX Runtime runs, and the cache of their converted forms."""

from __future__ import annotations

import json
import logging
import os
import shutil
import signal
import subprocess
import sys
from hashlib import sha256
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

logger = logging.getLogger("nsplan")

_FORMAT = 1
GRAPH, DESCRIPTION = "model.onnx", "description.json"
_READ = (".bin", ".jinja", ".json", ".model", ".safetensors", ".txt")
# The class of onnxruntime-genai that builds each architecture. The tests compare each with transformers.
BUILDERS = {
    "GraniteForCausalLM": "GraniteModel",
    "LlamaForCausalLM": "LlamaModel",
    "MistralForCausalLM": "MistralModel",
    "Qwen2ForCausalLM": "QwenModel",
    "Qwen3ForCausalLM": "Qwen3Model",
    "SmolLM3ForCausalLM": "SmolLM3Model",
}


def fits(checkpoint: Path) -> bool:
    """Whether the converted graph computes the same function as the checkpoint's own class."""
    config = json.loads((checkpoint / "config.json").read_bytes())
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    return (
        (config.get("architectures") or [None])[0] in BUILDERS
        and not (config.get("sliding_window") and config.get("use_sliding_window", True))
        and config.get("hidden_act") == "silu"
        and not config.get("quantization_config")
        and rope.get("rope_type", rope.get("type", "default")) in ("default", "llama3")
    )


def converted(checkpoint: Path, quantize: bool) -> Path:
    """The folder of the converted model. It appears whole or not at all."""
    precision = "int8" if quantize else "float32"
    root = Path(os.environ.get("NSPLAN_CACHE") or user_cache_path("nsplan")) / "models"
    target = root / f"onnx-{_FORMAT}-{precision}-{_fingerprint(checkpoint)}"
    if target.is_dir():
        return target
    root.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_suffix(".lock")):
        if not target.is_dir():
            logger.info("converting %s to %s, once", checkpoint, target)
            partial = target.with_suffix(".partial")
            partial.mkdir(exist_ok=True)
            try:
                _export(checkpoint, partial, precision)
                partial.rename(target)
            finally:
                shutil.rmtree(partial, ignore_errors=True)
    return target


def _fingerprint(checkpoint: Path) -> str:
    """Changes with any of the checkpoint's files, without reading them."""
    files = [(file, file.stat()) for file in sorted(checkpoint.resolve().iterdir()) if file.suffix in _READ]
    facts = [(str(file), status.st_size, status.st_mtime_ns) for file, status in files]
    return sha256(json.dumps(facts).encode()).hexdigest()[:16]


def _export(checkpoint: Path, target: Path, precision: str) -> None:
    run = subprocess.run(
        [sys.executable, "-P", "-m", "nsplan.models.local.export", checkpoint, target, precision],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        errors="replace",
    )
    if sys.platform != "win32" and run.returncode == -signal.SIGKILL:
        raise MemoryError("the system ended the conversion")
    if run.returncode:
        logger.debug("%s", run.stderr)
        reason = run.stderr.strip().rpartition("\n")[2] or f"exit status {run.returncode}"
        raise RuntimeError(f"its conversion failed ({reason}). tuned=False runs it unconverted.")
