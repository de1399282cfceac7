"""Keeps a domain's last translation, and fits it to another state and goal in the same world.

The translator drops what the first goal does not need and what the first state cannot reach. So a search of
a fitted translation proves nothing, and its plan must be validated.
"""

from __future__ import annotations

import re
from collections import deque
from pathlib import Path
from typing import NamedTuple

from nsplan.pddl import Atom, Domain, Problem
from nsplan.pddl.model.caching import per_domain
from nsplan.pddl.model.formulas import conjuncts

_LARGEST_BYTES = 32 << 20
# A variable's layer, which is -1 unless it is derived, and its values.
_VARIABLE = re.compile(r"begin_variable\n.*\n(.*)\n.*\n((?s:.*?))\nend_variable")
_MUTEX_GROUP = re.compile(r"begin_mutex_group\n.*\n((?s:.*?))\nend_mutex_group")


class _Translation(NamedTuple):
    problem: Problem
    text: str


@per_domain
def _last(domain: Domain) -> deque[_Translation]:
    return deque(maxlen=1)


def keep(problem: Problem, translation: Path) -> None:
    if translation.stat().st_size <= _LARGEST_BYTES:
        _last(problem.domain).append(_Translation(problem, translation.read_text()))


def fitted(problem: Problem) -> str | None:
    """The last translation with this problem's state and goal, if it can say them."""
    if not _last(problem.domain):
        return None
    first, text = _last(problem.domain)[0]
    if (first.objects, first.values) != (problem.objects, problem.values):
        return None
    head, _, rest = text.partition("begin_state\n")
    old_state, _, rest = rest.partition("\nend_state\nbegin_goal\n")
    old_goal, _, operators = rest.partition("\nend_goal\n")
    variables = [(layer, values.split("\n")) for layer, values in _VARIABLE.findall(head)]
    numbers = {name: f"{v} {n}" for v, (_, names) in enumerate(variables) for n, name in enumerate(names)}
    if any(_name(fact) not in numbers for fact in first.init ^ problem.init):
        return None
    true = {_name(fact) for fact in problem.init}
    state = [
        _value(names, true) if layer == "-1" else old
        for (layer, names), old in zip(variables, old_state.split("\n"), strict=True)
    ]
    held = {f"{variable} {value}" for variable, value in enumerate(state)}
    if "" in state or any(len(held.intersection(g.split("\n"))) > 1 for g in _MUTEX_GROUP.findall(head)):
        return None
    goal = old_goal if problem.goal == first.goal else _goal(problem, numbers)
    lines = [head + "begin_state", *state, "end_state", "begin_goal", goal, "end_goal", operators]
    return "\n".join(lines) if goal else None


def _name(fact: Atom) -> str:
    return "Atom " + f"{fact.predicate}({', '.join(fact.args)})".lower()


def _value(names: list[str], true: set[str]) -> str:
    """The number of the one true fact, or else of the value that stands for none. Empty if there is none."""
    found = [n for n, name in enumerate(names) if name in true]
    found = found or [n for n, name in enumerate(names) if not name.startswith("Atom ")]
    return str(found[0]) if len(found) == 1 else ""


def _goal(problem: Problem, numbers: dict[str, str]) -> str:
    """Empty unless the goal is a list of the translation's facts, each of another variable."""
    pairs = {
        numbers.get(_name(part), "") if isinstance(part, Atom) else "" for part in conjuncts(problem.goal)
    }
    if "" in pairs or len({pair.split()[0] for pair in pairs}) < len(pairs):
        return ""
    return "\n".join([str(len(pairs)), *sorted(pairs)])
