"""A domain that was drafted, learned or refined, with what is still in doubt."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from nsplan.domains import DomainFolder, Example
from nsplan.errors import Finding, InputError
from nsplan.events import Usage
from nsplan.explaining.actions import read_back
from nsplan.files import PathLike, write_bytes
from nsplan.pddl import Domain, validate
from nsplan.views.rendering import render, title_of


@dataclass(frozen=True, repr=False)
class DomainResult:
    """`folder` can be passed as `domain=`. `changes` tells what was done, and `doubts` what to check."""

    folder: DomainFolder
    changes: tuple[str, ...] = ()
    doubts: tuple[Finding, ...] = ()
    usage: Usage = field(default=Usage(), compare=False, kw_only=True)

    @property
    def domain(self) -> Domain:
        return self.folder.domain

    def english(self) -> dict[str, str]:
        """Each action, read back from its PDDL for a person to confirm."""
        return {name: read_back(self.folder, action) for name, action in self.domain.actions.items()}

    def save(self, folder: PathLike, *, overwrite: bool = False) -> None:
        """Write a domain folder."""
        root = Path(folder)
        files: dict[str, str | None] = {
            "domain.pddl": str(self.domain),
            "phrases.toml": _phrases(self.folder),
        }
        for number, example in enumerate(self.folder.examples, 1):
            texts = _texts(example, self.domain)
            files |= {f"examples/example{number}.{kind}": text for kind, text in texts.items()}
        if not overwrite and (taken := [name for name in files if (root / name).exists()]):
            raise InputError(f"{root} already has {', '.join(taken)}; pass overwrite=True to replace them")
        for name, text in files.items():
            if text is None:
                # One that is left from a replaced example would be read as this one's.
                (root / name).unlink(missing_ok=True)
                continue
            try:
                (root / name).parent.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise InputError(f"cannot make the folder {root}: {error.strerror}") from None
            write_bytes(root / name, text.encode())

    def __repr__(self) -> str:
        counts = f"{len(self.domain.actions)} actions, {len(self.doubts)} doubts"
        return f"<DomainResult {self.domain.name}: {counts}>"

    def __str__(self) -> str:
        return "\n".join([*self.english().values(), *self.changes, *map(str, self.doubts)])

    def _repr_html_(self) -> str:
        return render("domain.html", result=self, title=title_of(self))


def _texts(example: Example, domain: Domain) -> dict[str, str | None]:
    # A folder with a plan that the changed domain refuses would not open.
    has_plan = example.plan is not None and validate(replace(example.problem, domain=domain), example.plan)
    return {
        "txt": example.text,
        "pddl": str(example.problem),
        "subgoals": "".join(" ".join(str(goal).split()) + "\n" for goal in example.subgoals) or None,
        "plan": str(example.plan) if has_plan else None,
    }


def _phrases(folder: DomainFolder) -> str:
    tables = {"predicates": folder.predicate_phrases, "actions": folder.action_phrases}
    head = "format = 1\n" + (f'time_unit = "{folder.time_unit}"\n' if folder.time_unit else "")
    return head + "".join(f"\n[{title}]\n{_entries(table)}" for title, table in tables.items())


def _entries(table: Mapping[str, tuple[str, ...]]) -> str:
    # JSON's strings and lists are TOML's too.
    return "".join(
        f"{json.dumps(name, ensure_ascii=False)} = {json.dumps(phrases, ensure_ascii=False)}\n"
        for name, phrases in table.items()
    )
