"""Loads a domain with what a model needs to know of it: English phrases and worked examples."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from nsplan.errors import InputError
from nsplan.files import PathLike, read_text, shown_path
from nsplan.pddl import (
    Domain,
    Formula,
    Parameter,
    Plan,
    Problem,
    load,
    load_domain,
    parse,
    parse_condition,
    parse_plan,
    validate,
)
from nsplan.pddl.model.frozen import FrozenDict
from nsplan.pddl.model.names import Names

__all__ = ["DomainFolder", "Example", "bundled", "open_domain"]

_FORMAT = 1


@dataclass(frozen=True)
class Example:
    """A worked example, from which a model learns how a domain's tasks are written.

    Attributes:
        text: The task in words.
        problem: The problem that those words mean.
        subgoals: Conditions to reach in turn on the way to the goal, if any are given.
        plan: A plan for the problem, if one is given.
    """

    text: str
    problem: Problem
    subgoals: tuple[Formula, ...] = ()
    plan: Plan | None = None


@dataclass(frozen=True)
class DomainFolder:
    """A domain with what a model needs to know of it.

    Attributes:
        domain: The PDDL domain.
        predicate_phrases: English for each predicate, in which `?1`, `?2`, … stand for the arguments.
        action_phrases: The same for each action.
        examples: Worked examples.
        time_unit: The word for one unit of its durations, such as "minute", if that is known.
    """

    domain: Domain
    predicate_phrases: Mapping[str, tuple[str, ...]] = field(default_factory=FrozenDict)
    action_phrases: Mapping[str, tuple[str, ...]] = field(default_factory=FrozenDict)
    examples: tuple[Example, ...] = ()
    time_unit: str = ""


DomainLike = PathLike | Domain | DomainFolder
ExampleLike = Example | tuple[PathLike, PathLike | Problem]


def bundled() -> list[str]:
    """The names of the domains that come with nsplan."""
    return sorted(path.parent.name for path in _bundled_root().glob("*/domain.pddl"))


def open_domain(
    domain: DomainLike,
    examples: Iterable[ExampleLike] = (),
    phrases: Mapping[str, str | list[str]] | None = None,
) -> DomainFolder:
    """Open a domain with its phrases and examples.

    Args:
        domain: A bundled name, a domain folder, a `.pddl` file, or a domain that is already loaded.
        examples: Further examples, which go before the folder's own. Each is an `Example`, or a pair of
            a text (a string, or a `Path` to it) and its problem (PDDL text, a path or a `Problem`).
        phrases: English for predicates, such as `{"on": "?1 is on ?2"}`. It overrides the folder's.

    Raises:
        InputError: If the domain cannot be found, or a file, a phrase or an example is malformed.
    """
    if isinstance(domain, Domain):
        folder = DomainFolder(domain)
    elif isinstance(domain, DomainFolder):
        folder = domain
    elif (path := locate(domain)).is_dir():
        folder = _read_folder(path, load_domain(path / "domain.pddl"))
    else:
        folder = DomainFolder(load_domain(path))
    added = _phrases(phrases or {}, "predicate", folder.domain.predicates, "phrases")
    return replace(
        folder,
        examples=(*(_example(folder.domain, example) for example in examples), *folder.examples),
        predicate_phrases=FrozenDict({**folder.predicate_phrases, **added}),
    )


def folder_of(domain: Domain) -> DomainFolder:
    """The domain with the phrases and examples of its folder, if a `phrases.toml` lies beside its file."""
    folder = Path(domain.source.file).parent
    if Path(domain.source.file).name == "domain.pddl" and (folder / "phrases.toml").exists():
        return _read_folder(folder, domain)
    return DomainFolder(domain)


def locate(domain: PathLike) -> Path:
    """The file or folder that a path or a bundled name stands for."""
    if not isinstance(domain, PathLike):
        raise InputError(f"expected a domain's name or path, found {type(domain).__name__}")
    if "(define" in str(domain).lower():
        raise InputError("expected a domain's name or path but found PDDL; see nsplan.pddl.parse_domain")
    path, names = Path(domain), Names("bundled domain", bundled())
    try:
        exists = path.exists()
    except OSError as error:
        raise InputError(f"cannot read {shown_path(path)}: {error.strerror}") from None
    name = names.find(str(domain))
    if name and not path.is_file() and not (path / "domain.pddl").exists():
        return _bundled_root() / name
    if not path.suffix and len(path.parts) == 1 and not exists:
        raise InputError(f"no such file or folder, and {names.unknown(str(domain))}")
    return path


def _bundled_root() -> Path:
    # A wheel holds the folders inside the package; a checkout has them beside it.
    package = Path(__file__).parent
    return package / "_domains" if (package / "_domains").is_dir() else package.parent / "domains"


def _read_folder(path: Path, domain: Domain) -> DomainFolder:
    file = path / "phrases.toml"
    table = _read_toml(file) if file.exists() else {}
    examples = tuple(_read_example(domain, problem) for problem in sorted(path.glob("examples/*.pddl")))
    return with_phrases(DomainFolder(domain, examples=examples), table, file)


def with_phrases(folder: DomainFolder, table: Mapping[str, Any], file: PathLike) -> DomainFolder:
    """The folder with the phrases of a `phrases.toml` that has been read as TOML."""
    if str(table.get("format", _FORMAT)) != str(_FORMAT):
        raise InputError(f"{file} has format {table['format']!r}; this release reads format {_FORMAT}")
    if unknown := sorted(table.keys() - {"format", "time_unit", "predicates", "actions"}):
        raise InputError(f"{file}: unknown key '{unknown[0]}'; phrases stand under [predicates] or [actions]")
    if not isinstance(unit := table.get("time_unit", ""), str) or (unit and not unit.isalpha()):
        raise InputError(f'{file}: time_unit is one word, such as "minute", not {unit!r}')
    actions = {name: action.parameters for name, action in folder.domain.actions.items()}
    return replace(
        folder,
        predicate_phrases=_phrases(table.get("predicates", {}), "predicate", folder.domain.predicates, file),
        action_phrases=_phrases(table.get("actions", {}), "action", actions, file),
        time_unit=unit.lower(),
    )


def _read_toml(file: Path) -> dict[str, Any]:
    import tomllib

    try:
        table = tomllib.loads("\n".join(read_text(file).splitlines()))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{file} is not valid TOML: {error}") from None
    return {key.lower(): value for key, value in table.items()}


def _phrases(
    table: object, kind: str, signatures: Mapping[str, tuple[Parameter, ...]], file: PathLike
) -> FrozenDict[str, tuple[str, ...]]:
    if not isinstance(table, Mapping):
        raise InputError(f"{file}: expected a table of {kind} phrases")
    names, phrases = Names(kind, signatures), {}
    for key, value in table.items():
        if (name := names.find(key)) is None:
            hint = " (these phrases are for predicates)" if file == "phrases" else ""
            raise InputError(f"{file}: {names.unknown(key)}{hint}")
        texts = value if isinstance(value, list | tuple) else [value]
        if not all(isinstance(text, str) for text in texts):
            raise InputError(f"{file}: the phrase for '{key}' must be a string or a list of strings")
        # Pasted text brings no-break spaces, and a blank phrase would match any sentence or none.
        tidy = filter(None, (" ".join(text.split()) for text in texts))
        if numbered := tuple(_numbered(text, signatures[name], f"{file}: {key}") for text in tidy):
            phrases[name] = numbered
    return FrozenDict(phrases)


def _numbered(phrase: str, parameters: tuple[Parameter, ...], place: str) -> str:
    numbers = {str(number): f"?{number}" for number in range(1, len(parameters) + 1)}
    numbers |= {parameter.name[1:].lower(): f"?{number}" for number, parameter in enumerate(parameters, 1)}

    def number(match: re.Match[str]) -> str:
        if match[1].lower() not in numbers:
            known = " ".join(parameter.name for parameter in parameters) or "none"
            raise InputError(f"{place}: {match[0]} is not one of its parameters ({known})")
        return numbers[match[1].lower()]

    return re.sub(r"\?(\w+(?:-\w+)*)", number, phrase)


def _read_example(domain: Domain, file: Path) -> Example:
    problem = load(domain, file)
    example = Example(read_text(file.with_suffix(".txt")), problem)
    if (subgoals := file.with_suffix(".subgoals")).exists():
        lines = [line for line in read_text(subgoals, "replace").splitlines() if "(" in line.split(";")[0]]
        try:
            example = replace(example, subgoals=tuple(parse_condition(problem, line) for line in lines))
        except InputError as error:
            raise InputError(f"{subgoals}: {error}") from None
    if (plan := file.with_suffix(".plan")).exists():
        example = replace(example, plan=parse_plan(problem, read_text(plan, "replace"), str(plan)))
        if not (verdict := validate(problem, example.plan or ())):
            raise InputError(f"{plan}: {verdict}")
    return example


def _example(domain: Domain, example: ExampleLike) -> Example:
    if isinstance(example, Example):
        return example
    if not isinstance(example, tuple | list) or len(example) != 2:
        raise InputError("each example is a pair: the task in words, and its PDDL problem")
    text, problem = example
    if not isinstance(problem, Problem):
        is_text = isinstance(problem, str) and "(" in problem and "define" in problem.lower()
        problem = parse(domain, str(problem)) if is_text else load(domain, problem)
    return Example(text if isinstance(text, str) else read_text(text), problem)
