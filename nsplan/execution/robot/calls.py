"""The well-typed calls of a robot's primitives, for a small model to choose among."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice, product
from typing import Any

MAX_CALLS = 60

# An expression, and the name of its type.
_Value = tuple[str, str]


def possible_calls(primitives: Mapping[str, Callable[..., Any]], variables: Iterable[str]) -> list[str]:
    """Each command, on the variables and on what queries give for them. None if there are too many."""
    signatures = {name: inspect.signature(function) for name, function in primitives.items()}
    queries = {name: s for name, s in signatures.items() if _type_names(s.return_annotation) - {"None"}}
    names = [(variable, "str") for variable in variables]
    values = list(names)
    for name, signature in queries.items():
        calls = islice(_calls(name, signature, names), MAX_CALLS)
        values += [(call, kind) for call in calls for kind in _type_names(signature.return_annotation)]
    commands = (
        call
        for name, signature in signatures.items()
        if name not in queries
        for call in _calls(name, signature, values)
    )
    found = list(islice(commands, MAX_CALLS + 1))
    return list(dict.fromkeys(found)) if len(found) <= MAX_CALLS else []


def _calls(name: str, signature: inspect.Signature, values: list[_Value]) -> Iterator[str]:
    required = [_type_names(p.annotation) for p in signature.parameters.values() if p.default is p.empty]
    choices = [[text for text, kind in values if not kinds or kind in kinds] for kinds in required]
    return (f"{name}({', '.join(arguments)})" for arguments in product(*choices))


def _type_names(annotation: object) -> set[str]:
    if annotation is inspect.Signature.empty:
        return set()
    text = annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)
    return set(re.findall(r"(\w+)\b(?!\.)", text))
