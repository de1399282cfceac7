"""Asks a model whether new words add to the orders under way, or end some of them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Literal

from nsplan.budget import Budget
from nsplan.language.asking import prompt, reply_to
from nsplan.models import Message, Model, Request
from nsplan.models.abilities import abilities_of

_REPLY = r"none|unclear|[0-9]{1,3}(, [0-9]{1,3})*"


def ended_orders(
    model: Model, words: str, orders: Sequence[str], budget: Budget
) -> list[int] | Literal["unclear"] | None:
    """The positions of the orders that the words end; or None, if the reply is no answer.

    A small model's word is not enough to drop an order.
    """
    listed = "\n".join(f"{number}. {order}" for number, order in enumerate(orders, 1))
    message = Message("user", prompt("orders", orders=listed, words=words))
    reply = reply_to(model, Request((message,), temperature=0, grammar=_REPLY), budget)
    answer = re.sub(r"\s*,\s*", ", ", reply.lower().strip(" \n.\"'`*"))
    if not re.fullmatch(_REPLY, answer):
        return None
    if answer == "none":
        return []
    numbers = sorted({int(number) - 1 for number in re.findall("[0-9]+", answer)})
    is_sure = numbers and set(numbers) <= set(range(len(orders))) and not abilities_of(model).is_small
    return numbers if is_sure else "unclear"
