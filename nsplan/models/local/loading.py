"""Load a checkpoint with transformers, quietly, on a suitable device and in a suitable precision."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers

from nsplan.errors import InputError
from nsplan.models.local.description import Description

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
    native = stored == torch.bfloat16 and _has_bfloat16()
    return stored if device.type != "cpu" or native else torch.float32


def _has_bfloat16() -> bool:
    capabilities: Any = getattr(torch.cpu, "get_capabilities", dict)()  # older releases cannot tell
    return bool(capabilities.get("avx512_bf16"))


def load(folder: Path, device: torch.device) -> tuple[Any, Any]:
    """The network, and its image processor (None for a text model)."""
    with quiet():
        config = _hf.AutoConfig.from_pretrained(folder, trust_remote_code=False)
        sees = hasattr(config, "vision_config")
        processor = _processor(folder) if sees else None
        loader = _hf.AutoModelForImageTextToText if sees else _hf.AutoModelForCausalLM
        # Casting after the load would also round the frequencies of the position encoding.
        dtype = working_dtype(device, config.dtype or torch.float32)
        network = loader.from_pretrained(folder, dtype=dtype, trust_remote_code=False)
    return network.to(device).eval().requires_grad_(False), processor


def _processor(folder: Path) -> Any:
    try:
        return _hf.AutoProcessor.from_pretrained(folder, trust_remote_code=False)
    except ImportError:  # many need torchvision, which text does not
        return None


def describe(folder: Path) -> Description:
    """The checkpoint's tokenizer, chat template and limits."""
    with quiet():
        config = _hf.AutoConfig.from_pretrained(folder, trust_remote_code=False).get_text_config()
        tokenizer = _hf.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        has_settings = (folder / "generation_config.json").is_file()
        settings = _hf.GenerationConfig.from_pretrained(folder) if has_settings else config
    ends = getattr(settings, "eos_token_id", None)
    ends = [tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])]
    tokenizer.backend_tokenizer.no_padding()
    tokenizer.backend_tokenizer.no_truncation()
    return Description(
        tokenizer.backend_tokenizer.to_str(),
        tokenizer.get_chat_template() if tokenizer.chat_template else None,
        tokenizer.special_tokens_map,
        [end for end in dict.fromkeys(ends) if end is not None],
        max(config.vocab_size, len(tokenizer)),
        getattr(config, "max_position_embeddings", None) or tokenizer.model_max_length,
    )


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
