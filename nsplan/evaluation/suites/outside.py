"""The outside data sets of tasks in words, each with its true problem."""

from __future__ import annotations

import contextlib
import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from nsplan.domains import DomainFolder, Example, open_domain
from nsplan.errors import PDDLError
from nsplan.evaluation.settings import Settings
from nsplan.files import read_text
from nsplan.pddl import Problem, load


class Sample(NamedTuple):
    name: str
    root: Path
    text_file: Path
    problem_file: Path
    image: Path | None = None

    @property
    def folder(self) -> DomainFolder:
        return _folder(self.root)

    @property
    def text(self) -> str:
        return read_text(self.text_file)

    @property
    def truth(self) -> Problem:
        return load(self.folder.domain, self.problem_file)


def samples(data_set: str, settings: Settings, with_example: bool = False) -> Iterator[Sample]:
    """The scored tasks; a domain's worked example is not one of them."""
    for root in sorted(path for path in settings.folder(data_set).iterdir() if path.is_dir()):
        example, *rest = _files(root)
        yield from ([example, *rest] if with_example else rest)[: settings.episodes]


def example_texts(root: Path) -> tuple[str, str]:
    """A domain's worked example and its problem, as they were published."""
    example = _files(root)[0]
    return example.text, read_text(example.problem_file)


def _files(root: Path) -> list[Sample]:
    """The example, which is the first task where there is none of its own, and then the others."""
    if (root / "problems").is_dir():
        files = sorted((root / "problems").glob("*.pddl"), key=lambda file: (len(file.name), file.name))
        return [
            Sample(
                f"{root.name}/{f.stem}",
                root,
                root / "instructions" / f"{f.stem}.txt",
                f,
                root / "observations" / f"{f.stem}.jpg",
            )
            for f in files
        ]
    files = sorted(root.glob("p*.nl"), key=lambda file: (file.stem != "p_example", file.name))
    return [Sample(f"{root.name}/{file.stem}", root, file, file.with_suffix(".pddl")) for file in files]


@cache
def _folder(root: Path) -> DomainFolder:
    phrases = tomllib.loads(read_text(Path(__file__).with_name("phrases.toml")))
    folder = open_domain(root / "domain.pddl", phrases=phrases.get(f"{root.parent.name}/{root.name}"))
    first = _files(root)[0]
    # One published example is not valid PDDL; its domain goes without.
    with contextlib.suppress(PDDLError):
        example = Example(read_text(first.text_file), load(folder.domain, first.problem_file))
        return open_domain(folder, [example])
    return folder
