"""All that is needed of a model besides its weights, in a form that loads without transformers."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Description:
    """`tokenizer` is the JSON of the tokenizers library. Any token in `ends` closes a reply."""

    tokenizer: str = field(repr=False)
    template: str | None
    special_tokens: dict[str, str]
    ends: list[int]
    vocabulary_size: int
    context: int

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self)), encoding="utf-8")

    @classmethod
    def read(cls, path: Path) -> Description:
        return cls(**json.loads(path.read_bytes()))
