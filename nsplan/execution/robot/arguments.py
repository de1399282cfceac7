"""Checks the arguments that a model wrote against a primitive's annotations."""

from __future__ import annotations

import functools
import inspect
import json
import reprlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, get_type_hints

from nsplan.language.asking import Rejected

if TYPE_CHECKING:
    from pydantic import TypeAdapter

# Stands for an argument whose value is not known until the code runs.
UNKNOWN: Any = object()


class Parameters:
    """A parameter with no annotation, or one that cannot be looked up or checked, takes any value."""

    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        self._name, self._signature = name, inspect.signature(function)
        self._types: dict[str, tuple[Any, TypeAdapter[Any]]] = {}
        for parameter in self._signature.parameters.values():
            if parameter.annotation is not parameter.empty:
                with suppress(Exception):  # Such as a name that is imported only for type checkers.
                    if (kind := _resolved(parameter.annotation, function)) not in (Any, object):
                        self._types[parameter.name] = kind, _adapter(kind)

    def bind(self, values: list[Any], named: dict[str, Any]) -> inspect.BoundArguments:
        """The arguments as the primitive should get them. Raises `Rejected` if they do not fit."""
        try:
            bound = self._signature.bind(*values, **named)
        except TypeError as error:
            raise Rejected(f"{self._name}{self._signature}: {error}") from None
        for name, value in bound.arguments.items():
            match self._signature.parameters[name].kind:
                case inspect.Parameter.VAR_POSITIONAL:
                    bound.arguments[name] = tuple(self._checked(name, each) for each in value)
                case inspect.Parameter.VAR_KEYWORD:
                    bound.arguments[name] = {key: self._checked(name, each) for key, each in value.items()}
                case _:
                    bound.arguments[name] = self._checked(name, value)
        return bound

    def vouches_for(self, bound: inspect.BoundArguments) -> bool:
        """Whether each of these arguments was checked."""
        return bound.arguments.keys() <= self._types.keys()

    def _checked(self, name: str, value: Any) -> Any:
        if value is UNKNOWN or name not in self._types:
            return value
        kind, adapter = self._types[name]
        if type(value) is kind and kind is not float:
            return value
        try:
            fitted = adapter.validate_python(value, strict=True)
            if isinstance(fitted, Iterator) and not isinstance(value, Iterator):
                return list(fitted)  # An `Iterable` is checked only as it is read.
            return value if isinstance(value, type(fitted)) else fitted
        except ValueError as error:
            # Code has only literals. As in JSON, a list may stand for a tuple, and a text for an enum.
            with suppress(ValueError, TypeError, NotImplementedError):
                fitted = adapter.validate_json(json.dumps(value), strict=True)
                return list(fitted) if isinstance(fitted, Iterator) else fitted
            why = error.errors()[0]["msg"] if hasattr(error, "errors") else error
            raise Rejected(
                f"{self._name}{self._signature}: {name} cannot be {reprlib.repr(value)}. {why}"
            ) from None


def _resolved(annotation: object, function: Callable[..., Any]) -> Any:
    """One at a time, so that an annotation that cannot be looked up does not cost the others."""
    while isinstance(function, functools.partial):
        function = function.func
    function = inspect.unwrap(function)
    names = getattr(function, "__globals__", None) or vars(inspect.getmodule(function) or inspect)
    holder = SimpleNamespace(__annotations__={"kind": annotation})
    return get_type_hints(holder, names, include_extras=True)["kind"]


def _adapter(kind: Any) -> TypeAdapter[Any]:
    from pydantic import ConfigDict, PydanticUserError, TypeAdapter  # It is slow to import.

    try:
        adapter = TypeAdapter(kind, config=ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False))
    except PydanticUserError:  # A dataclass or a model brings its own settings.
        adapter = TypeAdapter(kind)
    with suppress(ValueError):
        adapter.validate_python(UNKNOWN)  # An adapter that could not be completed says so only now.
    return adapter
