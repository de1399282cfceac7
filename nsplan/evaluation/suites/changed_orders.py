"""Whether a model tells words that add to the work under way from words that drop some of it."""

from __future__ import annotations

import tomllib
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from nsplan.budget import Budget
from nsplan.evaluation.runner import Case
from nsplan.evaluation.settings import HELD_OUT_EVERY, Settings
from nsplan.evaluation.store import Row
from nsplan.evaluation.suites.formulate_tasks import split_name
from nsplan.evaluation.tables import grouped, table
from nsplan.language.orders import Dropped, dropped_work
from nsplan.models import Model, resolve

PARTS = ("orders",)

_OUTCOMES = ("right", "asked", "wrong")


def cases(part: str, settings: Settings) -> Iterator[Case]:
    """Whole settings are held out."""
    written = tomllib.loads(Path(__file__).with_name("orders.toml").read_text(encoding="utf-8"))["cases"]
    names, model = list(dict.fromkeys(case["setting"] for case in written)), resolve(settings.model)
    for number, case in enumerate(written[: settings.episodes], 1):
        held_out = (names.index(case["setting"]) + 1) % HELD_OUT_EVERY == 0
        if settings.split in (None, split_name(held_out)):
            key = {
                "part": part,
                "task": f"{case['setting']}/{number}",
                "method": "nsplan",
                "model": model.name,
            }
            yield Case({**key, "held_out": held_out}, partial(_run, case, model))


def report(part: str, rows: list[Row]) -> str:
    lines = [
        [
            model,
            split_name(held_out),
            *map(Counter(row.get("outcome") for row in group).__getitem__, _OUTCOMES),
        ]
        for (model, held_out), group in sorted(grouped(rows, "model", "held_out").items())
    ]
    return table(["model", "split", *_OUTCOMES], lines)


def _run(case: dict[str, Any], model: Model) -> Row:
    spellings = {name.lower(): name for name in case["objects"]}
    answer = _as_label(dropped_work(model, case["words"], case["orders"], spellings, Budget()))
    is_right = sorted(answer.replace(",", "").split()) == sorted(case["label"].replace(",", "").split())
    outcome = "right" if is_right else "asked" if answer == "unclear" else "wrong"
    return {"success": is_right, "outcome": outcome, "answer": answer, "label": case["label"]}


def _as_label(dropped: Dropped | None) -> str:
    if dropped is None or dropped.is_unclear:
        return "unclear"
    if dropped.objects:
        return f"without {', '.join(dropped.objects)}"
    return ", ".join(str(position + 1) for position in dropped.orders) or "none"
