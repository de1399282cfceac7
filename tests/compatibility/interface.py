"""Records a release's public names, arguments and flags: `python interface.py FOLDER`, in its checkout."""

import dis
import enum
import inspect
import json
import pkgutil
import re
import sys
from pathlib import Path

import click

import nsplan.cli

POSITIONAL = ("positional_only", "positional_or_keyword")


def public_names(reference):
    """The import paths of what the reference's table of packages lists, and of each `__all__` there."""
    rows = re.findall(r"^\| `(nsplan[\w.]*)` \|(.*)$", reference, re.MULTILINE)
    listed = {"nsplan": [], **{package: re.findall(r"`(\w+)`", row) for package, row in rows}}
    for package, names in listed.items():
        yield from (f"{package}.{name}" for name in {*names, *pkgutil.resolve_name(package).__all__})
    for name, value in vars(nsplan.errors).items():
        if inspect.isclass(value) and value.__module__ == "nsplan.errors" and not name.startswith("_"):
            yield f"nsplan.errors.{name}"


def describe_name(path):
    """An entry for the name, and one for each of its members."""
    package, _, name = path.rpartition(".")
    value = getattr(pkgutil.resolve_name(package), name)
    if not inspect.isclass(value):
        return {path: _callable(value)}
    bases = [base for base in value.__mro__ if base.__module__.startswith("nsplan")]
    entries = {path: _class(value)}
    for base in reversed(bases):
        entries |= {f"{path}.{name}": {} for name in _fields(base) if not name.startswith("_")}
    for name in {name for base in bases for name in vars(base)}:
        if not name.startswith("_") or name in ("__bool__", "__call__", "__iter__", "__len__", "__enter__"):
            entries[f"{path}.{name}"] = _callable(inspect.getattr_static(value, name))
    if issubclass(value, enum.Enum):
        entries |= {f"{path}.{member.name}": {"value": member.value} for member in value}
    return entries


def describe_commands():
    """An entry for each command, flag and choice, named as it is typed."""
    (group,) = {value for value in vars(nsplan.cli).values() if isinstance(value, click.Group)}
    commands = {"nsplan": group, **{f"nsplan {name}": command for name, command in group.commands.items()}}
    entries = {}
    for typed, command in commands.items():
        parameters = command.get_params(click.Context(command, **group.context_settings))
        arguments = [p for p in parameters if isinstance(p, click.Argument)]
        needed = [p.opts[0] for p in parameters if isinstance(p, click.Option) and p.required]
        entries[typed] = {
            "arguments": [[p.name, "positional_only", not p.required] for p in arguments],
            "required_flags": needed,
        }
        for parameter in parameters:
            starts = [typed]
            if isinstance(parameter, click.Option):
                starts = [f"{typed} {flag}" for flag in (*parameter.opts, *parameter.secondary_opts)]
                entries |= {
                    start: {"values": 0 if parameter.is_flag else parameter.nargs} for start in starts
                }
            choices = getattr(parameter.type, "choices", ())
            entries |= {f"{start} {choice}": {} for start in starts for choice in choices}
    return entries


def _class(value):
    entry = {}
    if issubclass(value, BaseException):
        entry["caught_as"] = [base.__name__ for base in value.__mro__[1:-2]]
    if hasattr(value, "_fields"):
        entry["unpacks_to"] = list(value._fields)
    if not issubclass(value, enum.Enum) and not getattr(value, "_is_protocol", False):
        constructor = value.__init__ if inspect.isfunction(value.__init__) else value.__new__
        if inspect.isfunction(constructor):
            entry["arguments"] = arguments_of(constructor)[1:]
    return entry


def _fields(value):
    """The attributes that a class declares, and those that its constructor sets."""
    yield from inspect.get_annotations(value)
    if inspect.isfunction(constructor := vars(value).get("__init__")):
        yield from (op.argval for op in dis.get_instructions(constructor) if op.opname == "STORE_ATTR")


def _callable(value):
    function = inspect.unwrap(getattr(value, "__func__", value))
    return {"arguments": arguments_of(function)} if inspect.isfunction(function) else {}


def arguments_of(function):
    """Each one's name, its kind, and whether it may be left out. Typed `**options` are spelled out."""
    found = []
    for name, parameter in inspect.signature(function).parameters.items():
        kind = parameter.kind.name.lower()
        if options := re.fullmatch(r"Unpack\[(\w+)\]", str(parameter.annotation)):
            keys = function.__globals__[options[1]].__annotations__
            found += [[key, "keyword_only", True] for key in keys]
        else:
            found.append([name, kind, kind.startswith("var_") or parameter.default is not parameter.empty])
    return found


def breaks(old, new):
    """What a program that relies on the entry `old` would miss in `new`."""
    if new is None:
        return ["it is gone"]
    faults = []
    for key, promised in old.items():
        if key == "arguments" and key in new:
            faults += _broken_calls(promised, new[key])
        elif key == "caught_as" and set(promised) <= set(new.get(key, ())):
            continue
        elif new.get(key) != promised:
            faults.append(f"{key} was {promised}, and is {new.get(key)}")
    return faults


def _broken_calls(old, new):
    filled = set()
    for position, (name, kind, is_optional) in enumerate(old):
        if kind in POSITIONAL:
            candidates = [a for a in new[position : position + 1] if a[1] in (kind, "positional_or_keyword")]
        else:
            allowed = (kind, "positional_or_keyword") if kind == "keyword_only" else (kind,)
            candidates = [a for a in new if a[1] in allowed]
        if "or_keyword" in kind or kind == "keyword_only":
            candidates = [a for a in candidates if a[0] == name]
        if not candidates:
            yield f"'{name}' cannot be passed as before"
        elif not is_optional:
            filled.add(candidates[0][0])
    yield from (f"'{name}' is required" for name, _, optional in new if not optional and name not in filled)


if __name__ == "__main__":
    names = sorted(public_names(Path("docs/api.md").read_text(encoding="utf-8")))
    members = {path: entry for name in names for path, entry in sorted(describe_name(name).items())}
    for file, entries in (("names.jsonl", members), ("commands.jsonl", describe_commands())):
        lines = [json.dumps([path, entry]) + "\n" for path, entry in entries.items()]
        Path(sys.argv[1], file).write_text("".join(lines), encoding="utf-8")
