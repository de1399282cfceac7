"""Finds the stage rules in a task's words. They are no facts, so they are taken out before formulation."""

from __future__ import annotations

import json
import re

from nsplan.budget import Budget
from nsplan.language.asking import Rejected, ask, dialogue, prompt
from nsplan.language.sentences import split
from nsplan.models import Model, Request
from nsplan.worlds.warehouse.site import RULES

# It follows from a slot's being shared, and so is no rule of a `Warehouse`.
WAIT_RULE = "Right before each placement at such a place, a wait is required."

WAIT = "wait"
_KNOWN = {**RULES, WAIT: WAIT_RULE}
_REPAIRS = 2


def rules_word_for_word(text: str) -> tuple[list[str], str]:
    """The rules that stand as `describe` writes them, and the text without them."""
    rules = []
    for rule, sentence in _KNOWN.items():
        text, found = re.subn(r"\s+".join(map(re.escape, sentence.split())), "", text, flags=re.I)
        if found and rule in RULES:
            rules.append(rule)
    return rules, text


def rules_in_any_words(text: str, model: Model, budget: Budget) -> tuple[list[str], str]:
    """The same, as a model finds them. Raises `Rejected` if it gives no usable answer."""
    sentences = dict(enumerate((sentence.text for sentence in split(text, "text")), 1))

    def read(reply: str) -> tuple[list[str], str]:
        try:
            answer, _ = json.JSONDecoder().raw_decode(reply, reply.index("{"))
            rules = list(answer["rules"])
            besides = {int(number): text.strip() for number, text in answer["besides"].items()}
            are_known = set(rules) <= _KNOWN.keys() and besides.keys() <= sentences.keys()
        except (ValueError, KeyError, TypeError, AttributeError):
            raise Rejected("the answer is not the JSON that was asked for") from None
        if not are_known or bool(rules) != bool(besides):
            raise Rejected("name only the listed rules, with the sentences that state them")
        return rules, "\n\n".join(filter(None, (sentences | besides).values()))

    system = prompt("warehouse_rules", rules="\n".join(f"{name}: {rule}" for name, rule in _KNOWN.items()))
    numbered = "\n".join(f"[{number}] {sentence}" for number, sentence in sentences.items())
    return ask(model, Request(dialogue(system, (), numbered), temperature=0), read, budget, "rules", _REPAIRS)
