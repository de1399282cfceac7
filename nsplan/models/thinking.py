"""Where the answer lies in what a reasoning model wrote."""

from __future__ import annotations

import re

_OPENING, _CLOSING = "<think>", "</think>"
_SPACE_OR_NOT_ASCII = re.compile(r"[^!-~]")


def answer_in(text: str) -> str | None:
    """What follows any thinking, or None if that never ends. Some templates write the opening tag."""
    _, closing, answer = text.rpartition(_CLOSING)
    if answer.lstrip().startswith(_OPENING):
        return None
    return answer.lstrip() if closing else answer


def answer_offset(spelled: str, answer: str) -> int | None:
    """Where `answer` starts in the text that a sample's tokens spell, or None if it is not there.

    Servers score hidden thinking and end markers too, and the thinking may quote the answer.
    """
    visible = answer_in(spelled)
    if visible is None:
        return None
    start = len(spelled) - len(visible)
    if spelled.endswith(answer):
        return len(spelled) - len(answer)
    if visible.startswith(answer) or answer.startswith(visible):
        return start
    if answer in visible:
        return start + visible.rindex(answer)
    # A token that holds part of a character cannot spell it.
    if _SPACE_OR_NOT_ASCII.sub("", visible) == _SPACE_OR_NOT_ASCII.sub("", answer):
        return start
    return None
