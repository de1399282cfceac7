"""Splits a text into sentences, and tells those about the scene from those about the goal."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from nsplan.errors import InputError
from nsplan.language.reading.english import (
    COMMANDS,
    FILLERS,
    GOAL_NOUNS,
    MODALS,
    SCENE_WORDS,
    SEQUENCERS,
    stem,
    tokens,
)

MAX_CHARACTERS = 200_000

_TITLE_WORDS = ("task", "job", "mission", "request")
_BULLET = re.compile(r"\s*+(?:[-*•‣◦>]++|#++|\d{1,3}[.)](?=\s))\s*+")
_END = re.compile(r"(?<=[.!?])(?<!\.\.)\s++")
_CLAUSE = re.compile(r"(?<=[,;:])\s++|\s++(?=(?:and|but|so)\s)", re.I)
_DANGLING = re.compile(r"on|of|is|are|be|the|an|and|to|in|at|with|should|must|.*,")


@dataclass(frozen=True)
class Sentence:
    text: str
    words: tuple[str, ...]
    is_goal: bool
    from_image: bool = False


def split(request: str, scene: str | None, verbs: Collection[str] = ()) -> list[Sentence]:
    """The sentences of a task. `verbs` are further stems that start a command."""
    if len(request) + len(scene or "") > MAX_CHARACTERS:
        raise InputError(f"the task is longer than the limit of {MAX_CHARACTERS} characters")
    if scene:
        return [*describing(scene), *(Sentence(text, words, True) for text, words in _pieces(request))]
    found: list[Sentence] = []
    under_goal_heading = False
    for text, words in (part for piece in _pieces(request) for part in _at_goal(*piece, verbs)):
        stems = set(map(stem, words))
        if _asks(words, verbs):
            is_goal = True
            # What follows "the goal is …" belongs to it, unless the scene is yet to be described.
            is_title = not found and not stems.isdisjoint(_TITLE_WORDS)
            is_heading = (text.endswith(":") or len(words) <= 2) and not is_title
            under_goal_heading |= is_heading or (bool(stems & GOAL_NOUNS) and _has_scene(found))
        else:
            is_goal = under_goal_heading and not stems & SCENE_WORDS
            under_goal_heading &= is_goal or len(words) > 3
        found.append(Sentence(text, words, is_goal))
    if len(found) > 1 and not any(s.is_goal for s in found) and "be" not in map(stem, found[-1].words):
        found[-1] = replace(found[-1], is_goal=True)  # A command with a verb that is not known here.
    return found


def describing(scene: str, from_image: bool = False) -> list[Sentence]:
    return [Sentence(text, words, False, from_image) for text, words in _pieces(scene)]


def _has_scene(sentences: list[Sentence]) -> bool:
    return any(not sentence.is_goal and "be" in map(stem, sentence.words) for sentence in sentences)


def _asks(words: tuple[str, ...], verbs: Collection[str]) -> bool:
    stems = [stem(word) for word in words]
    first = next(
        (w for w in words if w not in SEQUENCERS and w not in ("now", "first", "and", "so", ",")), ""
    )
    is_bare = not re.fullmatch(r".{3,}(?:ing|ed)|.*[^s]s", first)
    has_object = (
        not {"and", ",", "or"} & set(words[words.index(first) + 1 :][:1] or [","]) if first else False
    )
    is_verb = stem(first) in COMMANDS or (stem(first) in verbs and has_object)
    is_command = is_bare and is_verb and "be" not in stems[1:3]
    return (
        is_command
        or not (MODALS | GOAL_NOUNS).isdisjoint(stems)
        or stems[:2] in (["can", "you"], ["could", "you"])
    )


def _at_goal(text: str, words: tuple[str, ...], verbs: Collection[str]) -> list[tuple[str, tuple[str, ...]]]:
    """Cut a sentence that states the scene and then asks for something."""
    if "be" in map(stem, words):
        start, states = 0, False
        for end, following in [*((m.start(), m.end()) for m in _CLAUSE.finditer(text)), (len(text), 0)]:
            clause = tuple(tokens(text[start:end]))
            if _asks(clause, verbs if text[start - 2 : start - 1] != "," else ()):
                if states:
                    return [(part.strip(), tuple(tokens(part))) for part in (text[:start], text[start:])]
                break
            stems = set(map(stem, clause))
            states |= "be" in stems and len(stems - FILLERS) > 1
            start = following
    return [(text, words)]


def _pieces(text: str) -> Iterator[tuple[str, tuple[str, ...]]]:
    lines: list[str] = []
    is_open = False
    for line in text.replace("\ufeff", "").splitlines():
        bullet = _BULLET.match(line)
        content = line[bullet.end() if bullet else 0 :].strip().replace("**", "")
        # A hard-wrapped line goes on in the next; the lines of a list or a map do not.
        if content and is_open and not bullet:
            lines[-1] += f" {content}"
        elif content:
            lines.append(content)
        last = content.rsplit(None, 1)[-1].lower() if content else "."
        is_open = last[-1] not in ".!?:;" and (
            bool(_DANGLING.fullmatch(last)) or (len(line) > 60 and " the " in line.lower())
        )
    for line in lines:
        for piece in _END.split(line):
            if words := tuple(tokens(piece)):
                yield piece, words
