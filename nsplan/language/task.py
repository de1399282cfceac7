"""A task in words, with all that the caller has said about it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from nsplan.domains import DomainFolder
from nsplan.errors import InputError
from nsplan.language.reading.sentences import Sentence, describing, split
from nsplan.language.reading.vocabulary import Vocabulary
from nsplan.pddl import And, Atom, Problem, parse_condition
from nsplan.pddl.names import Names


@dataclass(frozen=True)
class Task:
    request: str
    scene: str
    folder: DomainFolder
    objects: Mapping[str, str]
    facts: tuple[Atom, ...] = ()
    image: bytes | None = None
    description: str = ""
    ask: Callable[[str], str] | None = None

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.folder)

    @cached_property
    def sentences(self) -> list[Sentence]:
        seen = describing(self.description, from_image=True)
        return [*seen, *split(self.request, self.scene, self.vocabulary.verbs)]

    @property
    def text(self) -> str:
        request = self.request.strip() or "none; leave the goal empty"
        scene = "\n".join(part.strip() for part in (self.description, self.scene) if part.strip())
        return f"Scene: {scene}\nRequest: {request}" if scene else request

    @property
    def images(self) -> tuple[bytes, ...]:
        return (self.image,) if self.image else ()


def make_task(
    request: str | None,
    scene: str | None,
    folder: DomainFolder,
    objects: Mapping[str, str] | Iterable[str],
    facts: Iterable[Atom | str],
) -> Task:
    """Check what the caller gave. Objects that only the given facts name take their type from those."""
    if not isinstance(request, str | None) or not isinstance(scene, str | None):
        raise InputError("the task and the scene are strings; read a file first")
    if request is not None and not re.search(r"\w", request):
        raise InputError("the task is empty; say what should be done")
    if re.match(r"[\s\ufeff]*+(?:;.*+\s*+)*+\(\s*+define\s", request or "", re.I):
        raise InputError("the task is PDDL, not words; are the files swapped? For PDDL, use solve")
    domain = folder.domain
    types = Names("type", ["object", *domain.types])
    only = next(iter(domain.types)) if len(domain.types) == 1 else "object"
    typed = {}
    given = objects if isinstance(objects, Mapping) else dict.fromkeys(_listed(objects), only)
    for name, type_name in given.items():
        if not isinstance(name, str) or not re.fullmatch(r"\w[\w-]*", name):
            raise InputError(f"{name!r} is not a valid object name; use letters, digits, '-' and '_'")
        if (found := types.find(str(type_name))) is None:
            raise InputError(f"object '{name}': {types.unknown(str(type_name))}")
        typed[name] = found
    texts = [str(fact) for fact in _listed(facts)]
    predicates, declared = Names("predicate", domain.predicates), Names("object", [*domain.constants, *typed])
    for words in (re.findall(r"\w[\w-]*", text) for text in texts):
        signature = domain.predicates.get(predicates.find(words[0]) or "", ()) if words else ()
        for name, parameter in zip(words[1:], signature, strict=False):
            if not declared.find(name):
                typed[declared.declare(name)] = parameter.types[0]
    task = Task(request or "", scene or "", folder, typed)
    context = Problem("task", domain, {**domain.constants, **typed}, frozenset(), And())
    atoms = [parse_condition(context, text) for text in texts]
    if wrong := [text for text, atom in zip(texts, atoms, strict=True) if not isinstance(atom, Atom)]:
        raise InputError(f"a known fact is one atom, such as '(on a b)', not {wrong[0]!r}")
    return replace(task, facts=tuple(atom for atom in atoms if isinstance(atom, Atom)))


def _listed(items: Iterable[Atom | str]) -> list[str]:
    return [str(items)] if isinstance(items, str | Atom) else list(map(str, items))
