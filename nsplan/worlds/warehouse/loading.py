"""Reads a warehouse from YAML or JSON."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from nsplan.domains import locate
from nsplan.errors import InputError
from nsplan.files import PathLike, read_text
from nsplan.pddl.model.names import Names
from nsplan.worlds.warehouse.site import Route, Warehouse

STAGES = ("S1", "S2", "S3", "S4")

_FORMAT = "1"
_MAX_CHARACTERS = 2**20
_MAX_DEPTH = 6
_KEYS = ("format", "name", "title", "robots", "docks", "slots", "reach", "shared", "routes", "rules", "first")


def load(source: Warehouse | PathLike) -> Warehouse:
    """A stage from "S1" to "S4", or the warehouse in a YAML or JSON file."""
    if isinstance(source, Warehouse):
        return source
    if (stage := str(source).strip().upper()) in STAGES:
        return _stage(stage)
    if isinstance(source, str) and not Path(source).suffix and not Path(source).exists():
        raise InputError(f"no such file, and {Names('stage', STAGES).unknown(source)}")
    text = read_text(source)
    try:
        if len(text) > _MAX_CHARACTERS:
            raise InputError(f"it is longer than the limit of {_MAX_CHARACTERS} characters")
        return _warehouse(_document(text.replace("\t", "  ").replace("\xa0", " ")))
    except (yaml.YAMLError, InputError) as error:
        raise InputError(f"{source}: {error}") from None


@cache
def _stage(name: str) -> Warehouse:
    return load(locate("warehouse") / "stages" / f"{name}.yaml")


def _document(text: str) -> Any:
    """Built from the parser's events, so that `no` and `007` stay names and a repeated key is noticed."""
    events = yaml.parse(text, yaml.BaseLoader)
    documents = [_value(event, events, 0) for event in events if isinstance(event, yaml.NodeEvent)]
    if len(found := [document for document in documents if document]) != 1:
        raise InputError(f"expected one warehouse, found {len(found)} documents")
    return found[0]


def _value(event: Any, events: Iterator[Any], depth: int) -> Any:
    line = f"line {event.start_mark.line + 1}"
    if isinstance(event, yaml.ScalarEvent):
        return "" if event.value in ("null", "~") and not event.style else event.value.strip()
    if isinstance(event, yaml.AliasEvent) or depth > _MAX_DEPTH:
        raise InputError(f"{line}: aliases, and nesting deeper than {_MAX_DEPTH}, are not supported")
    items = []
    while not isinstance(inner := next(events), yaml.CollectionEndEvent):
        items.append(_value(inner, events, depth + 1))
    if isinstance(event, yaml.SequenceStartEvent):
        return items
    table: dict[str, Any] = {}
    for key, value in zip(items[::2], items[1::2], strict=True):
        if not isinstance(key, str) or key in table:
            raise InputError(f"{line}: the key {str(key)[:80]!r} is repeated, or is not a name")
        table[key] = value
    return table


def _warehouse(document: Any) -> Warehouse:
    table = _fields(document, _KEYS, "a warehouse")
    if table.get("format", _FORMAT) != _FORMAT:
        raise InputError(f"it has format {table['format']!r}; this release reads format {_FORMAT}")
    reach, routes = _table(table.get("reach"), "'reach'"), _table(table.get("routes"), "'routes'")
    lists = {
        key: _names(table.get(key), key) for key in ("robots", "docks", "slots", "shared", "rules", "first")
    }
    for slot in (slot for slot in (*lists["slots"], *reach) if len(_names(reach.get(slot), slot)) != 1):
        raise InputError(f"'reach' must give the slot {slot} one dock")
    if len(lists["first"]) > 1:
        raise InputError("'first' names one robot")
    # A name may be typed in another letter case than where it is declared.
    known = Names("name", [*lists["docks"], *lists["robots"], *reach])
    docks = {slot: known.declare(_names(dock, slot)[0]) for slot, dock in reach.items()}

    def spelt(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(known.find(name) or name for name in names)

    return Warehouse(
        lists["robots"],
        docks,
        {box: Route(*map(spelt, _route(box, route))) for box, route in routes.items()},
        lists["docks"],
        spelt(lists["shared"]),
        tuple(rule.lower() for rule in lists["rules"]),
        next(iter(spelt(lists["first"])), None),
    )


def _route(box: str, route: Any) -> Route:
    table = (
        _fields(route, ("slots", "robots"), f"the route of {box}")
        if isinstance(route, dict)
        else {"slots": route}
    )
    return Route(_names(table.get("slots"), box), _names(table.get("robots"), box))


def _table(value: Any, what: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"{what} must be a table of `name: value` entries")
    return value


def _fields(value: Any, keys: tuple[str, ...], what: str) -> dict[str, Any]:
    table = {key.lower(): item for key, item in _table(value, what).items()}
    for key in (key for key in table if key not in keys):
        raise InputError(f"in {what}: {Names('key', keys).unknown(key)}")
    if len(table) < len(value):
        raise InputError(f"in {what}: a key is repeated in another letter case")
    return table


def _names(value: Any, what: str) -> tuple[str, ...]:
    names = value.split(",") if isinstance(value, str) else value or []
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise InputError(f"'{what}' must be a list of names")
    return tuple(filter(None, map(str.strip, names)))
