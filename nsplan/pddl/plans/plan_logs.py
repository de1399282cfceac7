"""Finds the last plan in what a planner printed."""

from __future__ import annotations

import re
from itertools import pairwise

from nsplan.pddl.plans.plan_prose import PlanVocabulary

# What each planner prints before a plan. Only these exact words count, as the log around it goes unread.
_ANNOUNCEMENT = re.compile(
    r"; Plan found with metric|;;;; Solution Found"  # POPF and OPTIC
    r"|\] Solution found!|Solution found!\s*+Actual search time"  # Fast Downward
    r"|^[\ufeff \t]*+(?:Plan computed:|; Version LPG"  # LPG
    r"|Found new plan:|Rescheduled Plan:"  # TFD
    r"|Found Plan:|Problem Solved\s*$"  # ENHSP
    r"|; better plan \d++"  # Kairos
    r"|ff: found legal plan)",  # FF
    re.M,
)
# The last line of each of Fast Downward's plan files.
_COST_LINE = re.compile(r"^[ \t]*+; cost = \d++ \((?:unit|general) cost\)", re.M)
_DECORATION = re.compile(
    r"\x1b\[[\d;]*+m"  # Colours
    r"|^[ \t]*+(?:\[[\w.-]++\] )?\[INFO\] \[[\d.]++\] \[[\w./]++\]:"  # ROS
    r"|^[ \t]*+[\d.]++: -++waiting-++ \[[\d.]++\]",  # ENHSP
    re.M,
)
# A step after its time or number, or before its cost. It may be misspelt or cut short.
_PRINTED_STEP = re.compile(r"\s*+(?:step\s++)?\d[\d.]*+\s*+[:(]|[\w -]++\(\d++\)\s*+$")
_REMARK = re.compile(r"\s*+(?:;|\[t=)")
_FIRST_WORD = re.compile(r"\s*+\(\s*+([^\s()]++)")
_WORD = re.compile(r"[\w-]++")


class SeveralPlansError(ValueError):
    """It is unclear whether the steps in this span make a new plan, or go on with the one before."""

    def __init__(self, span: tuple[int, int]) -> None:
        self.span = span


def is_log(text: str) -> bool:
    """Whether the lines can be understood only together."""
    return bool(_ANNOUNCEMENT.search(text) or _COST_LINE.search(text))


def last_plan(text: str, names: PlanVocabulary) -> str:
    """The text with all but its last plan blanked, so that offsets stay. Any other text is left as it is."""
    text = _DECORATION.sub(lambda match: " " * len(match[0]), re.sub(r"\r(?!\n)", "\n", text))
    if starts := [match.end() for match in _ANNOUNCEMENT.finditer(text)]:
        for start, end in reversed(list(pairwise([0, *starts, len(text)]))):
            if span := _steps_between(text, start, end, names):
                return _blank(text[: span[0]]) + text[span[0] : span[1]] + _blank(text[span[1] :])
    ends = [match.end() for match in _COST_LINE.finditer(text)]
    if len(ends) < 2:
        return text
    if span := _steps_between(text, ends[-1], len(text), names):
        raise SeveralPlansError(span)
    return _blank(text[: ends[-2]]) + text[ends[-2] :]


def _steps_between(text: str, start: int, end: int, names: PlanVocabulary) -> tuple[int, int] | None:
    """From the first line that may hold a step to the last."""
    span = None
    for line in text[start:end].splitlines(keepends=True):
        if not _REMARK.match(line) and _may_hold_step(line, names):
            span = span[0] if span else start, start + len(line)
        start += len(line)
    return span


def _may_hold_step(line: str, names: PlanVocabulary) -> bool:
    if _PRINTED_STEP.match(line) or ((first := _FIRST_WORD.match(line)) and names.is_action(first[1])):
        return True
    words = _WORD.findall(line)
    has_object = any(names.are_objects([word]) for word in words if not word.isdigit())
    if first:
        return has_object
    return any(map(names.is_action, words)) and (has_object or len(words) == 1)


def _blank(text: str) -> str:
    """Fences stay, as they come in pairs."""
    return re.sub(r"[^\r\n`]++", lambda match: " " * len(match[0]), text)
