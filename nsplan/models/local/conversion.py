"""Which checkpoints ONNX Runtime runs, and the cache of their converted forms."""

from __future__ import annotations

import json
import logging
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from nsplan.models.local.checkpoint import as_folder, stamp

logger = logging.getLogger("nsplan")

_FORMAT = 1
GRAPH, WEIGHTS, DESCRIPTION = "model.onnx", "weights", "description.json"
# Names the model that a folder was converted from.
_ORIGIN = "origin.txt"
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


def converted(name: str, checkpoint: Path, quantize: bool) -> Path:
    """The folder of the converted model. It appears whole or not at all, and replaces older ones."""
    precision = "int8" if quantize else "float32"
    root = Path(os.environ.get("NSPLAN_CACHE") or user_cache_path("nsplan")) / "models"
    target = root / f"onnx-{_FORMAT}-{precision}-{stamp(checkpoint)}"
    if not target.is_dir():
        _convert(checkpoint, target, precision)
    origin = bytes(checkpoint.resolve()) if as_folder(name) else name.encode()
    with suppress(OSError):  # The cache may be read-only.
        if not (target / _ORIGIN).exists():
            (target / _ORIGIN).write_bytes(origin)
            snapshots = [] if as_folder(name) else filter(Path.is_dir, checkpoint.parent.iterdir())
            _remove_superseded(target, precision, origin, set(map(stamp, snapshots)))
    return target


def _convert(checkpoint: Path, target: Path, precision: str) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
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


def _remove_superseded(current: Path, precision: str, origin: bytes, stamps: set[str]) -> None:
    """A folder that names no origin is known by the stamp of another snapshot of the same hub model."""
    for folder in current.parent.glob(f"onnx-*-{precision}-{'[0-9a-f]' * 16}"):
        if folder == current or folder.is_symlink() or not folder.is_dir():
            continue
        files = {file.name for file in folder.iterdir()}
        is_older = (
            (folder / _ORIGIN).read_bytes() == origin if _ORIGIN in files else folder.name[-16:] in stamps
        )
        if is_older and files <= {GRAPH, WEIGHTS, DESCRIPTION, _ORIGIN}:
            logger.info("removing %s, which %s replaces", folder, current)
            # Renamed first, so that no process finds half a model.
            shutil.rmtree(folder.rename(folder.with_suffix(".removed")))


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
