"""Asks a model for the next step, as a chat or as a text to continue."""

from __future__ import annotations

import re
import statistics
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

from nsplan.language.asking import prompt
from nsplan.models import Message, Request, Sample
from nsplan.zero_shot.lists import Demonstration, plain, unmarked

_DONE = "Done"
_ENDINGS = re.compile(r"(?i)\W*+(?:(?:all )?(?:done|finished|end|none)\W*+$|task\s*+:|$)")
_JOINERS = re.compile(r"(?i)(?:[,;]\s*+|\s++)(?:and then|and|then)\s++|[,;]\s++")
_STEP_TOKENS = 16


class Proposal(NamedTuple):
    """`text` is empty if the model ended the plan. `logprob` is the mean over the text's tokens."""

    text: str
    logprob: float | None


def next_step(shown: Sequence[Demonstration], task: str, steps: Sequence[str], completion: bool) -> Request:
    request = Request((), max_tokens=_STEP_TOKENS, stop=("\n",), logprobs=True, allow_cut_off=True)
    plans = [*shown, Demonstration(task, tuple(steps))]
    if completion:
        texts = [
            "".join([f"Task: {name}\n", *(f"Step {n}: {_spoken(step)}\n" for n, step in enumerate(plan, 1))])
            for name, plan in plans
        ]
        return replace(request, messages=(Message("user", "\n".join(texts)),), raw=True)
    messages = [Message("system", prompt("next_step", done=_DONE))]
    for name, plan in plans:
        for number, step in enumerate([*plan, _DONE], 1):
            question = f"Task: {name}\n" * (number == 1) + f"Step {number}:"
            messages += [Message("user", question), Message("assistant", _spoken(step))]
    return replace(request, messages=tuple(messages[:-1]))


def _spoken(step: str) -> str:
    return (step[:1].upper() + step[1:]).replace("_", " ")


def proposal(sample: Sample) -> Proposal:
    line = sample.text.partition("\n")[0]
    text = unmarked(line)
    if _ENDINGS.match(text):
        return Proposal("", None)
    start, tokens = len(line.rstrip()) - len(text), sample.tokens or ()
    ends = accumulate(len(token.text) for token in tokens)
    own = [t.logprob for t, end in zip(tokens, ends, strict=True) if start < end < len(line) + len(t.text)]
    return Proposal(text, statistics.fmean(own) if own else None)


def parts(text: str, verbs: Collection[str]) -> list[str]:
    """The steps of a compound sample. A part without a verb takes the one before it."""
    found: list[str] = []
    for part in filter(None, map(plain, _JOINERS.split(text))):
        first, *rest = part.split()
        if found and first not in verbs and (not rest or first in ("the", "a", "an", "some")):
            part = f"{found[-1].split()[0]} {part}"
        if found and len(earlier := found[-1].split()) > 1:
            part = " ".join(earlier[-1] if word in ("it", "them") else word for word in part.split())
        found.append(part)
    return found
