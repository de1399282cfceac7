"""Regular expressions and JSON schemas that hold a model's reply to a form."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any

from nsplan.pddl import Parameter, Problem

_MAX_LENGTH = 50_000


def one_of(words: Iterable[str]) -> str:
    return f"(?:{'|'.join(map(re.escape, words))})"


def calls(problem: Problem, signatures: Mapping[str, tuple[Parameter, ...]]) -> str | None:
    """Any one well-typed `(name argument …)`; None if there is none, or too many to spell out."""
    forms = [
        " ".join([re.escape(name), *(one_of(problem.objects_of(types)) for _, types in parameters)])
        for name, parameters in signatures.items()
        if all(problem.objects_of(types) for _, types in parameters)
    ]
    pattern = rf"\((?:{'|'.join(forms)})\)"
    return pattern if forms and len(pattern) <= _MAX_LENGTH else None


def array(items: dict[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": items}


def record(**fields: dict[str, Any]) -> dict[str, Any]:
    """The schema of an object with exactly these fields, which is what strict servers require."""
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
