"""Lines such as `[WALK] <living_room> (1)`, and the same in English."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from nsplan.errors import InputError
from nsplan.pddl.model.names import Names

_VERBS = """close cut drink drop eat find grab greet move open pull push read release rinse scrub squeeze
    touch wash watch wipe"""
FORMS = {
    **{verb.upper(): f"{verb} {{}}" for verb in _VERBS.split()},
    "LIE": "lie on {}",
    "LOOKAT_SHORT": "look briefly at {}",
    "LOOKAT_MEDIUM": "look for a while at {}",
    "LOOKAT_LONG": "look long at {}",
    "LOOKAT": "look at {}",
    "PLUGIN": "plug in {}",
    "PLUGOUT": "plug out {}",
    "POINTAT": "point at {}",
    "POUR": "pour {} into {}",
    "PUTOBJBACK": "put back {}",
    "PUTOFF": "take off {}",
    "PUTON": "put on {}",
    "PUTBACK": "put {} on {}",
    "PUTIN": "put {} in {}",
    "RUN": "run to {}",
    "SIT": "sit on {}",
    "SLEEP": "sleep",
    "STANDUP": "stand up",
    "SWITCHOFF": "switch off {}",
    "SWITCHON": "switch on {}",
    "TURNTO": "turn to {}",
    "TYPE": "type on {}",
    "WAKEUP": "wake up",
    "WALK": "walk to {}",
}
_MAX_LINE = 300
_SENTENCES = {
    action: re.compile(form.replace("{}", "([a-z0-9][a-z0-9 -]*?)")) for action, form in FORMS.items()
}
_LINE = re.compile(
    r"\[\s*+(\w++)\s*+\]((?:\s*+<[\w -]++>\s*+(?:\(\s*+\d{1,9}+(?:\.\d{1,9}+)?\s*+\))?)*+)\s*+(?:\[\d++\])?"
)
_OBJECT = re.compile(r"<([\w -]+)>\s*(?:\(\s*(\d{1,9}(?:\.\d{1,9})?)\s*\))?")


class Line(NamedTuple):
    """An action, and for each object its class and instance: "1", or "1.417" for node 417 of a scene."""

    action: str
    objects: tuple[tuple[str, str], ...] = ()

    def __str__(self) -> str:
        return " ".join([f"[{self.action}]", *(f"<{name}> ({instance})" for name, instance in self.objects)])


def read_script(text: str) -> list[Line]:
    """The steps of a script. Its title and description, before the first step, are skipped."""
    lines: list[Line] = []
    for number, written in enumerate(map(str.strip, text.lstrip("\ufeff").splitlines()), 1):
        written = written.removeprefix("<char0>").lstrip()
        is_title = not lines and not written.startswith(("[", "<")) and "] <" not in written
        if not written or written[0] == "#" or is_title:
            continue
        if not (match := _LINE.fullmatch(written)):
            raise InputError(
                f"line {number}: expected a step such as [WALK] <kitchen> (1), found {written[:80]!r}"
            )
        if (action := match[1].upper()) not in FORMS:
            raise InputError(f"line {number}: {Names('action', FORMS).unknown(match[1])}")
        objects = [("_".join(name.lower().split()), n or "1") for name, n in _OBJECT.findall(match[2])]
        if len(objects) != (count := FORMS[action].count("{}")):
            raise InputError(f"line {number}: {action} takes {count} objects, not {len(objects)}")
        lines.append(Line(action, tuple(objects)))
    return lines


def write_script(lines: Iterable[Line]) -> str:
    return "".join(f"{line}\n" for line in lines)


def to_english(line: Line) -> str:
    return FORMS[line.action].format(*(name.replace("_", " ") for name, _ in line.objects))


def from_english(step: str) -> Line:
    """The line for a step such as "Walk to living room"."""
    words = " ".join(step[: _MAX_LINE + 1].replace("_", " ").lower().split()).rstrip(".")
    for action, sentence in _SENTENCES.items() if len(step) <= _MAX_LINE else ():
        if match := sentence.fullmatch(words):
            return Line(action, tuple((name.replace(" ", "_"), "1") for name in match.groups()))
    raise InputError(f"{step[:80]!r} is not a VirtualHome step, such as 'walk to kitchen'")
