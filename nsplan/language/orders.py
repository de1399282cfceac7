"""Asks a model whether new words add to the orders under way, or drop some of that work."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from nsplan.budget import Budget
from nsplan.language.asking import prompt, reply_to
from nsplan.models import Message, Model, Request
from nsplan.models.abilities import abilities_of

_REPLY = r"none|unclear|[0-9]{1,3}(, [0-9]{1,3})*|without [^ ,\n]+(, [^ ,\n]+)*"


class Dropped(NamedTuple):
    """The positions of the orders that are ended, and the objects that the others go on without."""

    orders: Sequence[int] = ()
    objects: Sequence[str] = ()
    is_unclear: bool = False


def dropped_work(
    model: Model, words: str, orders: Sequence[str], spellings: Mapping[str, str], budget: Budget
) -> Dropped | None:
    """None if the reply is no answer. A small model's word is not enough to drop anything."""
    listed = "\n".join(f"{number}. {order}" for number, order in enumerate(orders, 1))
    message = Message("user", prompt("orders", orders=listed, words=words))
    reply = reply_to(model, Request((message,), temperature=0, grammar=_REPLY), budget)
    answer = re.sub(r"\s*,\s*", ", ", reply.lower().strip(" \n.\"'`*"))
    if not re.fullmatch(_REPLY, answer):
        return None
    if answer == "none":
        return Dropped()
    items = list(dict.fromkeys(answer.removeprefix("without ").split(", ")))
    if answer != "unclear" and not abilities_of(model).is_small:
        if answer.startswith("without "):
            if spellings.keys() >= set(items):
                return Dropped(objects=[spellings[item] for item in items])
        elif all(1 <= int(item) <= len(orders) for item in items):
            return Dropped(orders=sorted({int(item) - 1 for item in items}))
    return Dropped(is_unclear=True)
