"""The tasks of `nsplan bench formulate`: what nsplan is given, and how its reading is judged."""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import nsplan
from nsplan.domains import DomainFolder, open_domain
from nsplan.errors import InputError
from nsplan.evaluation.equivalence import (
    has_same_goal,
    is_equivalent,
    is_loosely_equivalent,
    leads_to_a_valid_plan,
)
from nsplan.evaluation.settings import Settings
from nsplan.evaluation.suites.outside import samples
from nsplan.files import read_text
from nsplan.language.formulation import Formulation
from nsplan.models import ModelLike
from nsplan.pddl import Problem, load, parse, parse_condition
from nsplan.pddl.model.formulas import value_text
from nsplan.pddl.model.frozen import FrozenDict
from nsplan.pddl.model.names import Names
from nsplan.solving import constrained

OUTCOMES = ("correct", "wrong with a warning", "wrong in silence", "refused")

_HELD_OUT_EVERY = 3


@dataclass(frozen=True)
class FormulationTask:
    """`truth` is None if no problem that nsplan can hold is right, so that the task must be refused."""

    name: str
    held_out: bool
    text: str = field(repr=False)
    folder: DomainFolder = field(repr=False)
    truth: Problem | None = field(repr=False)
    judge: Callable[[Problem, Problem], bool] = field(repr=False)
    given: Mapping[str, Any] = field(default_factory=FrozenDict, repr=False)

    def formulate(self, model: ModelLike, **options: Any) -> Formulation:
        return nsplan.formulate(self.text, domain=self.folder, model=model, **{**self.given, **options})

    def is_right(self, problem: Problem) -> bool:
        return self.truth is not None and self.judge(problem, self.truth)

    def outcome(self, formulation: Formulation) -> str:
        """One of `OUTCOMES`."""
        if formulation.problem is None or not formulation.understood:
            return "refused"
        if self.is_right(formulation.problem):
            return "correct"
        return "wrong with a warning" if formulation.warnings else "wrong in silence"

    def succeeds(self, outcome: str) -> bool:
        return outcome == ("refused" if self.truth is None else "correct")


def tasks(part: str, settings: Settings) -> Iterator[FormulationTask]:
    """The part's tasks; with `settings.split`, only the development or the held-out ones."""
    if part not in _PARTS:
        raise InputError(Names("part", _PARTS).unknown(part))
    for task in _PARTS[part](settings):
        if settings.split in (None, split_name(task.held_out)):
            yield task


def split_name(held_out: bool) -> str:
    return "held-out" if held_out else "development"


def _numbered(data_set: str, settings: Settings, with_phrases: bool = True) -> Iterator[FormulationTask]:
    for sample in samples(data_set, settings):
        number = int(re.sub(r"\D", "", sample.problem_file.stem))
        yield FormulationTask(
            sample.name,
            number % _HELD_OUT_EVERY == 0,
            sample.text,
            sample.folder if with_phrases else replace(sample.folder, predicate_phrases=FrozenDict()),
            sample.truth,
            partial(is_equivalent, text=sample.text),
            {"image": sample.image} if sample.image else {},
        )


def _alfred(settings: Settings) -> Iterator[FormulationTask]:
    root = settings.folder("alfred")
    folder = open_domain(root / "domain.pddl")
    lines = [line for line in read_text(root / "requests.jsonl").split("\n") if line.strip()]
    for number, row in enumerate(map(json.loads, lines[: settings.episodes]), 1):
        objects = " ".join(f"{name} - {kind}" for name, kind in row["objects"].items())
        facts, goal = " ".join(row["facts"]), " ".join(row["goal"])
        truth = f"(define (problem request) (:objects {objects}) (:init {facts}) (:goal (and {goal})))"
        yield FormulationTask(
            f"alfred/{number:02}",
            number % _HELD_OUT_EVERY == 0,
            row["text"],
            folder,
            parse(folder.domain, truth),
            has_same_goal,
            {"objects": row["objects"], "facts": row["facts"]},
        )


def _everyday(prefixes: tuple[str, ...], settings: Settings) -> Iterator[FormulationTask]:
    """A `t` file is a plain task, `r` a request to refuse, and `c` a task with a constraint."""
    files = sorted(settings.folder("everyday").glob("*/[crt][0-9]*.txt"), key=Path.as_posix)
    held_out = set(files[_HELD_OUT_EVERY - 1 :: _HELD_OUT_EVERY])
    for root in dict.fromkeys(file.parent for file in files):
        folder = open_domain(root / "domain.pddl", [(root / "example.txt", root / "example.pddl")])
        wanted = [file for file in files if file.parent == root and file.name.startswith(prefixes)]
        for file in wanted[: settings.episodes]:
            truth = None if file.name.startswith("r") else load(folder.domain, file.with_suffix(".pddl"))
            judge = leads_to_a_valid_plan if file.name.startswith("c") else is_loosely_equivalent
            yield FormulationTask(
                f"{root.name}/{file.stem}", file in held_out, read_text(file), folder, truth, judge
            )


def _rules(settings: Settings) -> Iterator[FormulationTask]:
    """Requests with a rule, about a known scene. A model wrote them without sight of the prompts."""
    for root in sorted(Path(__file__).with_name("rules").iterdir()):
        folder = open_domain(root / "domain.pddl")
        scene = load(folder.domain, root / "scene.pddl")
        facts = [*scene.sorted_init, *(value_text(term, value) for term, value in scene.values.items())]
        requests = tomllib.loads(read_text(root / "requests.toml"))["request"]
        for number, request in enumerate(requests[: settings.episodes], 1):
            goal = parse_condition(scene, request["goal"])
            yield FormulationTask(
                f"{root.name}/{number:02}-{request['kind']}",
                True,
                request["text"],
                folder,
                constrained(replace(scene, goal=goal), request["constraints"]),
                leads_to_a_valid_plan,
                {"objects": scene.objects, "facts": facts},
            )


def _together(parts: tuple[str, ...], settings: Settings) -> Iterator[FormulationTask]:
    for part in parts:
        for task in _PARTS[part](settings):
            yield replace(task, name=f"{part}/{task.name.removeprefix(f'{part}/')}")


_PARTS: dict[str, Callable[[Settings], Iterator[FormulationTask]]] = {
    "alfred": _alfred,
    "everyday": partial(_everyday, ("t",)),
    "everyday-rules": partial(_everyday, ("c", "r")),
    "rules": _rules,
    "llm-p": partial(_numbered, "llm-p"),
    "llm-p-bare": partial(_numbered, "llm-p", with_phrases=False),
    "natural": partial(_numbered, "natural"),
    "vilain": partial(_numbered, "vilain"),
    "echo": partial(_together, ("everyday", "natural", "alfred")),
    "plain": partial(_together, ("llm-p", "natural")),
}
PARTS = tuple(_PARTS)
