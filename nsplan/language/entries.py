"""The form in which a capable model accounts for a text: what each sentence is, and the facts behind it."""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

from nsplan.language import objectives
from nsplan.language.asking import Rejected
from nsplan.language.grammars import array, record
from nsplan.language.task import TaskText
from nsplan.pddl.model.constraints import MEANINGS
from nsplan.pddl.model.formulas import OBJECT
from nsplan.pddl.model.step_patterns import USING

KINDS = ("scene", "goal", "default", "remark", "constraint", "objective", "inexpressible", "ambiguous")

_OPERATORS = ("not", "and", "or", "imply", "exists", "forall", "=", "@chain", "@both", "@grid")
_ARITHMETIC = ("<", "<=", ">", ">=", "+", "-", "*", "/")
_MAX_LISTED_OBJECTS = 200


class Entry(NamedTuple):
    """`sentence` counts from 1."""

    sentence: int
    kind: str
    words: str
    facts: list[str]
    note: str


class Account(NamedTuple):
    objects: dict[str, str]
    entries: list[Entry]
    unsaid: list[str]


def schema(task: TaskText) -> dict[str, Any]:
    """Holds a reply to the domain's predicates and types; and to the objects, where words can add none."""
    domain = task.domain
    heads = [*domain.predicates, *domain.functions, *_OPERATORS, *_ARITHMETIC, *MEANINGS, *objectives.HEADS]
    is_closed = (
        task.facts
        and not task.is_partial
        and len(task.sentences) == 1
        and len(task.objects) <= _MAX_LISTED_OBJECTS
    )
    names = _alternatives([*task.known.objects, *domain.types, *domain.actions, *heads, USING, OBJECT, "-"])
    ranges = "[A-Za-z0-9_-]+[.][.][A-Za-z0-9_-]+"
    term = f"{names}|{ranges}|[?*][A-Za-z0-9_-]+|-?[0-9.]+" if is_closed else r'[^ ()"]+'
    facts = array({"type": "string", "pattern": rf"^[(]({_alternatives(heads)})([ ()]+({term}))*[)]+$"})
    text = {"type": "string"}
    kind = {"type": "string", "enum": list(KINDS)}
    return record(
        objects=array(record(name=text, type={"type": "string", "enum": [*domain.types, OBJECT]})),
        entries=array(record(sentence={"type": "integer"}, kind=kind, words=text, facts=facts, note=text)),
        unsaid=facts,
    )


def read_account(reply: str, sentences: int) -> Account:
    """Raises `Rejected` unless the reply is in the form, and accounts for each of so many sentences."""
    if not (start := re.search(r'\{\s*+"(?:objects|entries|unsaid)"', reply)):
        raise Rejected("the answer holds neither the JSON that was asked for nor a PDDL problem")
    try:
        data, _ = json.JSONDecoder().raw_decode(reply, start.start())
        account = Account(
            {str(item["name"]): str(item.get("type") or OBJECT) for item in data.get("objects") or ()},
            [_entry(item) for item in data["entries"]],
            _texts(data.get("unsaid")),
        )
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise Rejected(f"the JSON is not in the form that was asked for ({error!r})") from None
    numbers, wanted = {entry.sentence for entry in account.entries}, set(range(1, sentences + 1))
    faults = [f"sentence {number} has no entry" for number in sorted(wanted - numbers)]
    faults += [f"there is no sentence {number}" for number in sorted(numbers - wanted)]
    for entry in account.entries:
        if entry.kind not in KINDS:
            faults.append(f"sentence {entry.sentence}: the kind must be one of {', '.join(KINDS)}")
        elif entry.kind == "remark" and entry.facts:
            faults.append(f"sentence {entry.sentence}: a remark has no facts")
    if faults:
        raise Rejected("\n".join(faults))
    return account


def _entry(item: dict[str, Any]) -> Entry:
    words, note = str(item.get("words") or ""), str(item.get("note") or "")
    return Entry(int(item["sentence"]), str(item["kind"]).lower(), words, _texts(item.get("facts")), note)


def _texts(value: Any) -> list[str]:
    return [value] if isinstance(value, str) else [str(item) for item in value or ()]


def _alternatives(words: list[str]) -> str:
    # Servers differ in the escapes that they take, but all know character classes.
    return "|".join(re.sub(r"[.$*+?{}|]", r"[\g<0>]", word) for word in dict.fromkeys(words))
