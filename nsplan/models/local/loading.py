"""Load a checkpoint with transformers, quietly, on a suitable device and in a suitable precision."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers

from nsplan.errors import InputError

# transformers is only partly typed, and which parts are varies from release to release.
_hf: Any = transformers


def choose_device(name: str | None) -> torch.device:
    best = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        return torch.empty(0, device=name or best).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"torch cannot use the device {name!r}. Leave it out, or use {best!r}.") from error


def working_dtype(device: torch.device, stored: torch.dtype) -> torch.dtype:
    """The checkpoint's own type where the hardware has it; emulated on a CPU, it is slower than float32."""
    native = stored == torch.bfloat16 and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
    return stored if device.type != "cpu" or native else torch.float32


def load(folder: Path) -> tuple[Any, Any, Any]:
    """The network as stored, its tokenizer, and its image processor (None for a text model)."""
    with quiet():
        config = _hf.AutoConfig.from_pretrained(folder, trust_remote_code=False)
        sees = hasattr(config, "vision_config")
        processor = _hf.AutoProcessor.from_pretrained(folder, trust_remote_code=False) if sees else None
        tokenizer = processor.tokenizer if processor else _hf.AutoTokenizer.from_pretrained(folder)
        loader = _hf.AutoModelForImageTextToText if sees else _hf.AutoModelForCausalLM
        network = loader.from_pretrained(folder, dtype="auto", trust_remote_code=False)
    return network.eval().requires_grad_(False), tokenizer, processor


@contextmanager
def quiet() -> Iterator[None]:
    """Hold back the warnings and bars of transformers, then restore the user's settings."""
    logging = _hf.utils.logging
    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    if bars:
        logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()
