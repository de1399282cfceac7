"""Finds the answer in a reply that also holds reasoning, fences or prose."""

from __future__ import annotations

import re


def answer_part(reply: str) -> str:
    """The last fenced block with PDDL in it, or else the whole reply."""
    fenced = [block for block in reply.split("```")[1::2] if "(" in block]
    return re.sub(r"\A\w*+", "", fenced[-1]) if fenced else reply


def last_definition(reply: str, kind: str) -> str | None:
    """The last `(define (KIND …) …)`, up to its closing parenthesis or the end of its fence."""
    starts = [match.start() for match in re.finditer(rf"\(\s*+define\s*+\(\s*+{kind}\b", reply, re.I)]
    if not starts:
        return None
    text, depth = reply[starts[-1] :].split("```")[0], 0
    for match in re.finditer(r"[()]|;.*", text):
        depth += {"(": 1, ")": -1}.get(match[0], 0)
        if not depth and not text[match.end() :].lstrip().startswith("(:"):
            return text[: match.end()]
    return text


def code_part(reply: str) -> str:
    """The last fenced block, or else the whole reply."""
    fenced = reply.split("```")[1::2]
    return re.sub(r"\A\w*+\r?\n", "", fenced[-1]) if fenced else reply
