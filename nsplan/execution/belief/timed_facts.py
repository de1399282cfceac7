"""Facts that a caller announces for a later time, such as `(at 9 (open gate))`."""

from __future__ import annotations

import re

from nsplan.errors import InputError
from nsplan.pddl import Atom, Not, Problem, parse_condition
from nsplan.pddl.model.temporal import TimedLiteral
from nsplan.pddl.reading.parser import parse_value

_TIMED = re.compile(r"\s*\(\s*at\s+(\d+(?:\.\d+)?)\s*(\(.*\))\s*\)\s*", re.IGNORECASE | re.DOTALL)


def is_timed(fact: Atom | str) -> bool:
    return isinstance(fact, str) and bool(_TIMED.fullmatch(fact))


def timed_literal(problem: Problem, fact: Atom | str) -> TimedLiteral:
    match = _TIMED.fullmatch(str(fact))
    assert match
    time, text = float(match[1]), match[2]
    if "=" in text and (reading := parse_value(problem, text)):
        return TimedLiteral(time, *reading)
    match parse_condition(problem, text):
        case Atom() as atom:
            return TimedLiteral(time, atom, True)
        case Not(Atom() as atom):
            return TimedLiteral(time, atom, False)
    raise InputError(f"a timed fact is one atom, its negation or a number's value, not {text}")
