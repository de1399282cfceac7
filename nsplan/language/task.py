"""A task in words, with all that the caller has said about it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from nsplan.domains import DomainFolder
from nsplan.errors import InputError
from nsplan.language.scenes import SceneLike, read_scene
from nsplan.language.sentences import Sentence, split
from nsplan.language.tables.table import Table, joined
from nsplan.language.vocabulary import Vocabulary
from nsplan.pddl import And, Atom, Domain, Problem, parse_condition
from nsplan.pddl.model.formulas import OBJECT, Comparison, conjuncts
from nsplan.pddl.model.names import Names

MAX_CHARACTERS = 200_000
MAX_OBJECTS = 20_000

_PDDL_START = re.compile(r"[\s\ufeff]*+(?:;.*+\s*+)*+\(\s*+define\s", re.I)


@dataclass(frozen=True)
class TaskText:
    """An empty request asks for the scene alone. `answers` are the user's, each after its question.

    `history` tells what was said and done before, if the task is part of a dialogue. With `is_partial`, there
    may be objects that have not been seen. `denied` are the facts that are known to be false.
    """

    request: str
    scene: str
    vocabulary: Vocabulary
    objects: Mapping[str, str] = field(default_factory=dict)
    facts: tuple[Atom, ...] = ()
    knows_objects: bool = False
    image: bytes | None = None
    description: str = ""
    answers: tuple[tuple[str, str], ...] = ()
    values: Mapping[Atom, float] = field(default_factory=dict)
    history: tuple[str, ...] | None = None
    is_partial: bool = False
    denied: frozenset[Atom] = frozenset()

    @property
    def folder(self) -> DomainFolder:
        return self.vocabulary.folder

    @property
    def domain(self) -> Domain:
        return self.vocabulary.domain

    @property
    def is_in_dialogue(self) -> bool:
        return self.history is not None

    @cached_property
    def known(self) -> Problem:
        """The objects and facts that are known before a word is read."""
        objects = {**self.domain.constants, **self.objects}
        return Problem("task", self.domain, objects, frozenset(self.facts), And(), self.values)

    @cached_property
    def sentences(self) -> list[Sentence]:
        scene = [*split(self.description, "image"), *split(self.scene, "scene")]
        return [*scene, *split(self.request, "request" if self.scene else "text")]


def make_task(
    request: str | None,
    scene: SceneLike | None,
    folder: DomainFolder,
    objects: Mapping[str, str] | Iterable[str],
    facts: Iterable[Atom | str],
) -> TaskText:
    """Check what the caller gave. Objects with no type take theirs from the given facts."""
    if not isinstance(request, str | None):
        raise InputError("the task is a string; read a file first")
    seen = read_scene(scene)
    if len(request or "") + len(seen.text) > MAX_CHARACTERS:
        raise InputError(f"the task is longer than the limit of {MAX_CHARACTERS} characters")
    if request is not None and not re.search(r"\w", request):
        raise InputError("the task is empty; say what should be done")
    if _PDDL_START.match(request or ""):
        raise InputError("the task is PDDL, not words; are the files swapped? For PDDL, use solve")
    given = objects if isinstance(objects, Mapping) else dict.fromkeys(_listed(objects))
    tables, texts = seen.tables, [*seen.facts]
    if isinstance(facts, Table):
        tables = [*tables, facts]
    else:
        texts += _listed(facts)
    typed = _typed(folder.domain, {**seen.objects, **given}, texts)
    if (table := joined(tables)) is not None:
        table.require_domain(folder.domain)
        if len(table.objects) > MAX_OBJECTS:
            raise InputError(
                f"{table.source} has more than the limit of {MAX_OBJECTS} objects for a task in words; "
                "add it to a PDDL problem"
            )
        table = table.beside(typed)
        typed, texts = {**typed, **table.objects}, [*map(str, table), *texts]
    knows_objects = seen.is_data or bool(typed.keys() - folder.domain.constants.keys())
    task = TaskText(request or "", seen.text, Vocabulary(folder), typed, knows_objects=knows_objects)
    atoms, values = [], {}
    for part in conjuncts(parse_condition(task.known, "\n".join(texts))) if texts else ():
        match part:
            case Atom():
                atoms.append(part)
            case Comparison("=", Atom() as term, int() | float() as value):
                values[term] = value
            case _:
                raise InputError(
                    f"a known fact is one atom, such as '(on a b)', not '{part}'; "
                    "a number is given as '(= (battery r1) 40)'"
                )
    denied = table.denied.difference(atoms) if table else frozenset()
    return replace(task, facts=tuple(atoms), values=values, denied=denied)


def _typed(domain: Domain, given: Mapping[str, str | None], facts: list[str]) -> dict[str, str]:
    signatures = {**domain.functions, **domain.predicates}
    types, predicates = Names("type", [OBJECT, *domain.types]), Names("predicate", signatures)
    typed = {}
    for name, type_name in given.items():
        if not isinstance(name, str) or not re.fullmatch(r"\w[\w-]*", name):
            raise InputError(f"{name!r} is not a valid object name; use letters, digits, '-' and '_'")
        if (found := types.find(str(type_name or OBJECT))) is None:
            raise InputError(f"object '{name}': {types.unknown(str(type_name))}")
        typed[name] = next(iter(domain.types)) if not type_name and len(domain.types) == 1 else found
    declared = Names("object", [*domain.constants, *typed])
    for words in (re.findall(r"\w[\w-]*", text) for text in facts):
        signature = signatures.get(predicates.find(words[0]) or "", ()) if words else ()
        for name, parameter in zip(map(declared.declare, words[1:]), signature, strict=False):
            is_open = not given.get(name) and name not in domain.constants
            if is_open and domain.fits(parameter.types[0], [typed.get(name, OBJECT)]):
                typed[name] = parameter.types[0]
    return typed


def _listed(items: Iterable[Atom | str]) -> list[str]:
    return [str(items)] if isinstance(items, str | Atom) else list(map(str, items))
