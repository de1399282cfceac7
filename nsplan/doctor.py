"""Says which planner, extras and models can be used here."""

from __future__ import annotations

import os
import platform
from collections.abc import Iterator
from importlib.util import find_spec
from typing import NamedTuple

import nsplan
from nsplan.domains import bundled, open_domain
from nsplan.errors import MissingExtraError, NsplanError, ReplyCutOffError
from nsplan.models import Local, Message, Request, resolve
from nsplan.planners import FastDownward, Kairos

_EXTRAS = {
    "local": (
        "the embedded model",
        "torch transformers sentence_transformers llguidance onnxruntime onnxruntime_genai onnx_ir psutil",
    ),
    "anthropic": ("anthropic:NAME", "anthropic"),
    "gemini": ("gemini:NAME", "google google.genai"),  # Looking for a module imports its parent.
    "sim": ("the tabletop", "pybullet scipy PIL"),
    "up": ("unified-planning", "unified_planning pddl"),
    "bench": ("a plot or a data frame", "matplotlib pandas"),
    "babyai": ("BabyAI", "minigrid"),
    "alfworld": ("ALFWorld", "alfworld textworld"),
    "cluster": ("Dask", "distributed"),
    "mcp": ("the Model Context Protocol server", "mcp"),
}
_SERVER_SECONDS = 60


class Diagnostic(NamedTuple):
    """`is_needed` marks what the user asked for by name."""

    name: str
    ok: bool
    detail: str
    is_needed: bool = False

    def __str__(self) -> str:
        return f"{'ok' if self.ok else 'no':<4}{self.name:<16}{self.detail}"


def examine(model: str | None = None) -> Iterator[Diagnostic]:
    """No server is contacted unless `model` or NSPLAN_MODEL names one, and nothing is downloaded."""
    yield Diagnostic("nsplan", True, f"{nsplan.__version__} on Python {platform.python_version()}")
    yield Diagnostic("domains", bool(bundled()), ", ".join(bundled()), True)
    for name, planner, without in (
        ("Fast Downward", FastDownward(), "the in-process search takes its place"),
        ("Kairos", Kairos(), "tasks whose steps must overlap need it"),
    ):
        try:
            result = nsplan.solve(open_domain("blocksworld").examples[0].problem, planner, timeout=30)
            yield Diagnostic(name, result.solved, result.message or "solved a small task")
        except NsplanError as error:
            yield Diagnostic(name, False, f"{without}: {error}")
    for extra, (purpose, modules) in _EXTRAS.items():
        is_there = all(map(find_spec, modules.split()))
        yield Diagnostic(
            f"extra {extra}", is_there, purpose if is_there else str(MissingExtraError(extra, purpose))
        )
    yield _model(model)._replace(is_needed=bool(model or os.environ.get("NSPLAN_MODEL", "").strip()))


def _model(name: str | None) -> Diagnostic:
    model = resolve(name)
    if isinstance(model, Local):
        if not all(map(find_spec, _EXTRAS["local"][1].split())):
            return Diagnostic("model", False, str(MissingExtraError("local", model.name)))
        from nsplan.models.local import hub

        try:
            is_here = hub.is_on_disk(model.source)
        except ValueError:
            return Diagnostic("model", False, f"{model.name} is neither a folder nor a name on the hub")
        return Diagnostic(
            "model", True, f"{model.name} {'is on disk' if is_here else 'downloads on first use'}"
        )
    question = (Message("user", "Say yes."),)
    try:
        model.complete(Request(question, max_tokens=16, timeout=_SERVER_SECONDS))
    except ReplyCutOffError:
        pass  # It works, and is wordy or still thinking.
    except NsplanError as error:
        return Diagnostic("model", False, str(error))
    return Diagnostic("model", True, f"{model.name} answered")
