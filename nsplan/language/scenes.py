"""Takes a scene that is given as data apart: into objects, facts, and text for whatever else it holds."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from nsplan.errors import InputError
from nsplan.language.tables.table import Table

SceneLike = str | Table | Mapping[str, Any] | list[Any]

_FACT = re.compile(r"\s*+\((?:\s*+=\s*+\([^(),]*+\))?[^(),]*+\)\s*+")


@dataclass
class Scene:
    """`objects` has None for a type that was not given."""

    text: str = ""
    objects: dict[str, str | None] = field(default_factory=dict)
    facts: list[str] = field(default_factory=list)
    is_data: bool = False
    tables: list[Table] = field(default_factory=list)


def read_scene(scene: SceneLike | None) -> Scene:
    if isinstance(scene, str) and re.match(r'[\s\ufeff]*+(?:\{|\[\s*+[{"\[])', scene):
        try:
            scene = json.loads(scene.lstrip("\ufeff"))
        except (ValueError, RecursionError) as error:
            raise InputError(f"the scene starts as JSON, but is not valid JSON: {error}") from None
    if scene is None or isinstance(scene, str):
        return Scene(scene or "")
    if isinstance(scene, Table):
        return Scene(is_data=True, tables=[scene])
    if isinstance(scene, list | tuple) and any(isinstance(part, Table) for part in scene):
        return _together([read_scene([part] if _is_fact(part) else part) for part in scene])
    if not isinstance(scene, Mapping | list):
        hint = "use nsplan.read_table" if hasattr(scene, "columns") else "read a file first"
        raise InputError(f"the scene is words, a dict or JSON, not {type(scene).__name__}; {hint}")
    found = Scene(is_data=True)
    entries = scene.items() if isinstance(scene, Mapping) else [("scene", scene)]
    try:
        found.text = "\n\n".join(line for key, value in entries for line in _absorb(found, str(key), value))
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"the scene cannot be written as JSON: {error}") from None
    return found


def _is_fact(item: object) -> bool:
    return not isinstance(item, Table) and _FACT.fullmatch(str(item)) is not None


def _together(parts: list[Scene]) -> Scene:
    return Scene(
        "\n\n".join(part.text for part in parts if part.text),
        {name: kind for part in parts for name, kind in part.objects.items()},
        [fact for part in parts for fact in part.facts],
        is_data=True,
        tables=[table for part in parts for table in part.tables],
    )


def _absorb(scene: Scene, key: str, value: object) -> Iterator[str]:
    """Note the entry's objects and facts in the scene, and give the rest as lines of text."""
    if isinstance(value, Table):
        scene.tables.append(value)
    elif key.lower() == "objects" and isinstance(value, Mapping):
        for name, about in value.items():
            record = about if isinstance(about, Mapping) else {"type": about}
            yield from _absorb_object(scene, {**record, "name": name})
    elif isinstance(value, list | tuple | set | frozenset):
        for item in sorted(value, key=str) if isinstance(value, set | frozenset) else value:
            if isinstance(item, Table):
                scene.tables.append(item)
            elif _is_fact(item):
                scene.facts.append(str(item))
            elif key.lower() == "objects":
                yield from _absorb_object(scene, item if isinstance(item, Mapping) else {"name": item})
            else:
                yield _line(key, item)
    else:
        yield _line(key, value)


def _absorb_object(scene: Scene, record: Mapping[str, Any]) -> Iterator[str]:
    if "name" not in record:
        yield _line("object", record)
        return
    name = "_".join(str(record["name"]).split())
    scene.objects[name] = record.get("type")
    if rest := {key: value for key, value in record.items() if key not in ("name", "type")}:
        yield _line(name, rest)


def _line(key: str, value: object) -> str:
    return f"{key}: {json.dumps(value, ensure_ascii=False, default=str)}"
