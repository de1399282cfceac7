"""Requests about known scenes, in `rules/`. A model wrote them without sight of nsplan's code or prompts."""

from __future__ import annotations

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nsplan.domains import DomainFolder, open_domain
from nsplan.evaluation.settings import HELD_OUT_EVERY
from nsplan.files import read_text
from nsplan.pddl import Problem, load
from nsplan.pddl.model.formulas import value_text


@dataclass(frozen=True)
class Written:
    name: str
    held_out: bool
    folder: DomainFolder
    scene: Problem
    fields: dict[str, Any]

    @property
    def given(self) -> dict[str, Any]:
        """The scene, as the arguments of `formulate`."""
        numbers = (value_text(term, value) for term, value in self.scene.values.items())
        return {"objects": self.scene.objects, "facts": [*self.scene.sorted_init, *numbers]}


def written(file_name: str, most: int | None) -> Iterator[Written]:
    """The requests of each file of this name. A folder without a domain is named for a bundled one."""
    for file in sorted(Path(__file__).with_name("rules").glob(f"*/{file_name}.toml")):
        root, own = file.parent, file.with_name("domain.pddl")
        folder = open_domain(own if own.exists() else root.name)
        scene = load(folder.domain, root / "scene.pddl")
        for number, fields in enumerate(tomllib.loads(read_text(file))["request"][:most], 1):
            name = f"{root.name}/{number:02}-{fields.get('kind') or fields['language']}"
            yield Written(name, fields.get("held_out", number % HELD_OUT_EVERY == 0), folder, scene, fields)
