"""Open-vocabulary detection: boxes for any words."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from nsplan.extras import needing
from nsplan.perception.image import Array


class Box(NamedTuple):
    """`corners` is left, top, right and bottom in pixels; `score` is from 0 to 1."""

    label: str
    corners: tuple[float, float, float, float]
    score: float


Detector = Callable[[Array, Sequence[str]], Sequence[Box]]


@dataclass(frozen=True)
class OwlViT:
    """Gives the best `keep` boxes for each label. The model is downloaded and loaded on first use."""

    name: str = "google/owlvit-base-patch32"
    keep: int = 30
    device: str | None = None

    def __call__(self, colour: Array, labels: Sequence[str]) -> list[Box]:
        network, processor = _load(self.name, self.device)
        texts = [[f"a {label}" for label in labels]]
        inputs = processor(text=texts, images=colour, return_tensors="pt", truncation=True, padding=True)
        output = network(**inputs.to(network.device, network.dtype))
        scores, indexes = output.logits[0].float().sigmoid().topk(self.keep, dim=0)
        height, width, _ = colour.shape
        corners = [
            ((x - w / 2) * width, (y - h / 2) * height, (x + w / 2) * width, (y + h / 2) * height)
            for x, y, w, h in output.pred_boxes[0].tolist()
        ]
        return [
            Box(label, corners[index], score)
            for label, found, best in zip(labels, indexes.T.tolist(), scores.T.tolist(), strict=True)
            for index, score in zip(found, best, strict=True)
        ]


@cache
def _load(name: str, device: str | None) -> tuple[Any, Any]:
    with needing("local", f"The detector {name}"):
        import torch
        import transformers

        from nsplan.models.local import hub, loading
    library: Any = transformers
    folder, where = hub.locate(name), loading.choose_device(device)
    dtype = loading.working_dtype(where, torch.bfloat16 if where.type == "cpu" else torch.float32)
    with loading.quiet():
        network = library.AutoModelForZeroShotObjectDetection.from_pretrained(folder, dtype=dtype)
        return network.to(where).eval().requires_grad_(False), library.AutoProcessor.from_pretrained(folder)
