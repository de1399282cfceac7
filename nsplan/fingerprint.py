"""A digest of a function's or an object's code and settings, the same in every process.

Pickles cannot serve: they hold a function's name or its place in a file, and an object's passing state.
"""

from __future__ import annotations

import dis
import inspect
import logging
import os
import re
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import suppress
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cache, cached_property, partial
from hashlib import sha256
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

# A key does not change an answer, and a replay runs without one.
_SECRET = re.compile(r"api_?key$|secret$|password$|authorization$|(auth|access|api|hf)_token$", re.IGNORECASE)
_ENTRY_METHODS = ("__call__", "complete", "complete_all", "solve")
_SCALARS = (type(None), bool, int, float, complex, str, bytes, type(...))
_DEEPEST = 100


def fingerprint(*values: object) -> str:
    """Follows the user's own code into all that it names. Installed code counts by its name alone.

    Whatever has an attribute `fingerprint` counts as that attribute's value.
    """
    return _Walk().digest(values)[:16]


class _Walk:
    def __init__(self) -> None:
        # With the value, so that its id is not used again.
        self._known: dict[int, tuple[object, str]] = {}
        self._depth = 0

    def digest(self, value: object) -> str:
        if type(value) in _SCALARS:
            return _hash(repr(value))
        if id(value) not in self._known:
            if self._depth >= _DEEPEST:
                return "deep"
            self._known[id(value)] = value, "cycle"
            self._depth += 1
            self._known[id(value)] = value, _hash(" ".join(map(self.digest, self._parts(value))))
            self._depth -= 1
        return self._known[id(value)][1]

    def _parts(self, value: Any) -> Iterable[object]:
        if not isinstance(value, type | ModuleType) and inspect.getattr_static(value, "fingerprint", None):
            return [value.fingerprint]
        match value:
            case _ if value is os.environ or isinstance(value, logging.Logger):
                return [type(value)]  # Either would lead to the state of the whole process.
            case re.Pattern():
                return value.pattern, value.flags
            case Enum():
                return type(value), value.name, value.value
            case list() | tuple():
                return "sequence", *value
            case Set():
                return "set", *sorted(map(self.digest, value))
            case Mapping():
                return "mapping", *sorted(self.digest(item) for item in _without_secrets(value).items())
            case CodeType():
                return value.co_code, value.co_consts, value.co_names, value.co_varnames
            case FunctionType():
                return _function(value)
            case MethodType():
                return value.__func__, value.__self__
            case BuiltinFunctionType():
                return value.__qualname__, value.__self__
            case partial():
                return value.func, value.args, value.keywords
            case property():
                return [value.fget]
            case cached_property():
                return [value.func]
            case ModuleType():
                return [value.__name__]
            case type():
                return _class(value)
        return type(value), _state(value)


def _hash(text: str) -> str:
    return sha256(text.encode(errors="backslashreplace")).hexdigest()


def _without_secrets(named: Mapping[Any, object]) -> dict[object, object]:
    return {k: v for k, v in named.items() if not (isinstance(k, str) and _SECRET.search(k))}


def _function(function: FunctionType) -> Iterable[object]:
    code, enclosed = function.__code__, {}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # Not assigned yet.
            enclosed[name] = cell.cell_contents
    if _is_installed(function.__globals__.get("__name__")):
        # A decorator's wrapper has the user's function in its closure. Lambdas share their name.
        return function.__module__, function.__qualname__, enclosed, code.co_name == "<lambda>" and code
    steps = list(_instructions(code))
    used = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    named = {name: function.__globals__[name] for name in sorted(used & function.__globals__.keys())}
    named |= enclosed
    # Of the user's other modules, what this code may take from them.
    words = {step.argval for step in steps if step.opcode in dis.hasname}
    members = {
        name: dict(_members(module, words))
        for name, module in named.items()
        if isinstance(module, ModuleType)
    }
    tallies = _tallies(code)
    settings = {name: value for name, value in named.items() if name not in tallies}
    texts = {step.argval for step in steps if step.opname == "LOAD_CONST" and isinstance(step.argval, str)}
    reads_variables = bool(words & {"environ", "getenv"})
    variables = {text: os.environ[text] for text in texts & set(os.environ) if reads_variables}
    imported = [_own_source(step.argval) for step in steps if step.opname == "IMPORT_NAME"]
    return code, function.__defaults__, function.__kwdefaults__, settings, members, variables, imported


def _own_source(module: str) -> bytes | None:
    """The file of a module of the user's that a function imports, perhaps not before it is called."""
    with suppress(ImportError, ValueError, OSError):
        if not _is_installed(module.partition(".")[0]) and (spec := find_spec(module)) and spec.origin:
            return Path(spec.origin).read_bytes()
    return None


def _members(module: ModuleType, words: Set[str]) -> Iterator[tuple[str, object]]:
    if not _is_installed(module.__name__):
        for word in sorted(words & vars(module).keys()):
            member = vars(module)[word]
            is_inner = isinstance(member, ModuleType) and member.__name__.startswith(f"{module.__name__}.")
            yield word, dict(_members(member, words)) if is_inner else member


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from (step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG")
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _instructions(inner)


def _tallies(code: CodeType) -> set[str]:
    """The names that this code assigns, adds to or appends to. They record its calls, and are no settings."""
    names = set()
    for step, following in pairwise(_instructions(code)):
        is_attribute = following.opname in ("LOAD_ATTR", "LOAD_METHOD")
        if step.opname in ("STORE_GLOBAL", "STORE_DEREF"):
            names.add(step.argval)
        elif is_attribute and step.opname == "COPY":  # As `self.calls += 1` compiles.
            names.add(following.argval)
        elif is_attribute and following.argval in ("append", "extend") and isinstance(step.argval, str):
            names.add(step.argval)
    return names - {*code.co_varnames, *code.co_cellvars}


def _class(kind: type) -> Iterable[object]:
    if _is_installed(kind.__module__):
        return kind.__module__.partition(".")[0], kind.__qualname__
    members = {
        name: member
        for name, member in vars(kind).items()
        if isinstance(member, FunctionType) or not name.startswith(("__", "_abc_"))
    }
    return kind.__qualname__, kind.__bases__, members


def _state(value: Any) -> object:
    kind = type(value)
    if _is_installed(kind.__module__) and inspect.getattr_static(value, "__wrapped__", None):
        return value.__wrapped__  # As of `cache` or `staticmethod`.
    if is_dataclass(kind) and _is_installed(kind.__module__):
        return {field.name: getattr(value, field.name, None) for field in fields(kind) if field.compare}
    if hasattr(kind, "__array__"):
        with suppress(TypeError, ValueError, RuntimeError):  # A tensor may be on another device.
            array = value.__array__()
            return array.shape, array.tolist() if array.dtype.hasobject else sha256(array.tobytes()).digest()
    if not hasattr(value, "__dict__") or isinstance(value, _SCALARS):
        try:
            reduced = value.__reduce_ex__(4)
        except Exception:  # A lock or a socket, each of which refuses in its own way.
            return None
        return [list(part or ()) if index > 2 else part for index, part in enumerate(reduced)]
    if _is_installed(kind.__module__) and kind.__module__.partition(".")[0] != "nsplan":
        # The private parts of a library's object, such as a client's connections, change with use.
        public = {k: v for k, v in vars(value).items() if not k.startswith("_") and not _is_derived(kind, k)}
        address = getattr(value, "base_url", None) or getattr(vars(value).get("_client"), "base_url", None)
        return public, str(address)
    entries = (getattr(kind, name, None) for name in _ENTRY_METHODS)
    tallies = {name for f in entries if isinstance(f, FunctionType) for name in _tallies(f.__code__)}
    return {k: v for k, v in vars(value).items() if k not in tallies and not _is_derived(kind, k)}


def _is_derived(kind: type, name: str) -> bool:
    return isinstance(inspect.getattr_static(kind, name, None), cached_property)


@cache
def _is_installed(module: str | None) -> bool:
    """Whether the module belongs to Python, nsplan or another installed package."""
    package = (module or "").partition(".")[0]
    if package == "nsplan":
        return True
    file = getattr(sys.modules.get(module or ""), "__file__", None)
    if package not in sys.modules and package:
        file = getattr(find_spec(package), "origin", None)
    if not file or not Path(file).is_absolute():  # Built in, or typed in a notebook.
        return package in sys.stdlib_module_names
    homes = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())
    return any(Path(file).is_relative_to(home) for home in homes)
