"""The tasks of `nsplan bench formulate`: what nsplan is given, and how its reading is judged."""

from __future__ import annotations

import json
import re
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
from nsplan.evaluation.settings import HELD_OUT_EVERY, Settings
from nsplan.evaluation.suites.outside import samples
from nsplan.evaluation.suites.written import written
from nsplan.files import read_text
from nsplan.language.formulation import Formulation
from nsplan.language.mentions import Mentions
from nsplan.language.words import tokens
from nsplan.models import ModelLike
from nsplan.pddl import Problem, load, parse, parse_condition
from nsplan.pddl.model.formulas import objects_in
from nsplan.pddl.model.frozen import FrozenDict
from nsplan.pddl.model.names import Names
from nsplan.solving import constrained

OUTCOMES = ("correct", "wrong", "asked", "refused")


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
            return "asked" if formulation.question else "refused"
        return "correct" if self.is_right(formulation.problem) else "wrong"

    def succeeds(self, outcome: str) -> bool:
        return outcome in (("asked", "refused") if self.truth is None else ("correct",))

    def answer_to(self, asking: Formulation) -> str:
        """What a user who means the true problem says: the right candidate, or the object left unnamed."""
        for answer, candidate in asking.answers.items():
            if candidate.problem and self.is_right(candidate.problem):
                return answer
        if asking.answers or self.truth is None:
            return ""
        named = Mentions(self.truth.objects).named(tokens(self.text))
        return next((name for name in objects_in(self.truth.goal) if name not in named), "")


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
            number % HELD_OUT_EVERY == 0,
            sample.text,
            sample.folder if with_phrases else replace(sample.folder, predicate_phrases=FrozenDict()),
            sample.truth,
            partial(is_equivalent, text=sample.text),
            {"image": sample.image} if sample.image else {},
        )


def _crowd(
    data_set: str,
    truth_of: Callable[[Problem, dict[str, Any]], Problem],
    judge: Callable[[Problem, Problem], bool],
    settings: Settings,
) -> Iterator[FormulationTask]:
    root = settings.folder(data_set)
    folder = open_domain(root / "domain.pddl")
    lines = [line for line in read_text(root / "requests.jsonl").split("\n") if line.strip()]
    for number, row in enumerate(map(json.loads, lines[: settings.episodes]), 1):
        objects = " ".join(f"{name} - {kind}" for name, kind in row["objects"].items())
        body = f"(:objects {objects}) (:init {' '.join(row['facts'])}) (:goal (and))"
        yield FormulationTask(
            f"{data_set}/{number:02}",
            number % HELD_OUT_EVERY == 0,
            row["text"],
            folder,
            truth_of(parse(folder.domain, f"(define (problem request) {body})"), row),
            judge,
            {"objects": row["objects"], "facts": row["facts"]},
        )


def _errand(scene: Problem, row: dict[str, Any]) -> Problem:
    return replace(scene, goal=parse_condition(scene, " ".join(row["goal"])))


def _route(scene: Problem, row: dict[str, Any]) -> Problem:
    """A plan obeys if it reaches the goal before any room to avoid, or ends there after a room to pass."""
    goal = f"(robot-in {row['goal']})"
    rules = [f"(sometime-before (robot-in {room}) {goal})" for room in row.get("avoid", ())]
    if via := " ".join(f"(robot-in {room})" for room in row.get("via", ())):
        rules.append(f"(sometime (or {via}))")
    return constrained(replace(scene, goal=parse_condition(scene, goal)), rules)


def _everyday(prefixes: tuple[str, ...], settings: Settings) -> Iterator[FormulationTask]:
    """A `t` file is a plain task, `r` a request to refuse, and `c` a task with a constraint."""
    files = sorted(settings.folder("everyday").glob("*/[crt][0-9]*.txt"), key=Path.as_posix)
    held_out = set(files[HELD_OUT_EVERY - 1 :: HELD_OUT_EVERY])
    for root in dict.fromkeys(file.parent for file in files):
        folder = open_domain(root / "domain.pddl", [(root / "example.txt", root / "example.pddl")])
        wanted = [file for file in files if file.parent == root and file.name.startswith(prefixes)]
        for file in wanted[: settings.episodes]:
            truth = None if file.name.startswith("r") else load(folder.domain, file.with_suffix(".pddl"))
            judge = leads_to_a_valid_plan if file.name.startswith("c") else is_loosely_equivalent
            yield FormulationTask(
                f"{root.name}/{file.stem}", file in held_out, read_text(file), folder, truth, judge
            )


def _written(file_name: str, settings: Settings) -> Iterator[FormulationTask]:
    for request in written(file_name, settings.episodes):
        goal = parse_condition(request.scene, request.fields["goal"])
        yield FormulationTask(
            request.name,
            request.held_out or file_name in ("requests", "counts"),  # Those were never used in development.
            request.fields["text"],
            request.folder,
            constrained(replace(request.scene, goal=goal), request.fields.get("constraints", ())),
            leads_to_a_valid_plan,
            request.given,
        )


def _together(parts: tuple[str, ...], settings: Settings) -> Iterator[FormulationTask]:
    for part in parts:
        for task in _PARTS[part](settings):
            yield replace(task, name=f"{part}/{task.name.removeprefix(f'{part}/')}")


_PARTS: dict[str, Callable[[Settings], Iterator[FormulationTask]]] = {
    "routes": partial(_crowd, "routes", _route, leads_to_a_valid_plan),
    "alfred": partial(_crowd, "alfred", _errand, has_same_goal),
    "everyday": partial(_everyday, ("t",)),
    "everyday-rules": partial(_everyday, ("c", "r")),
    "rules": partial(_written, "requests"),
    "ways": partial(_written, "ways"),
    "counts": partial(_written, "counts"),
    "tabletop": partial(_written, "wordings"),
    "llm-p": partial(_numbered, "llm-p"),
    "llm-p-bare": partial(_numbered, "llm-p", with_phrases=False),
    "natural": partial(_numbered, "natural"),
    "vilain": partial(_numbered, "vilain"),
    "echo": partial(_together, ("everyday", "natural", "alfred", "routes")),
    "plain": partial(_together, ("llm-p", "natural")),
}
PARTS = tuple(_PARTS)
