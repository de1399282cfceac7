"""Kairos takes an object such as `007` for a number, so it is shown one with a letter in front."""

from __future__ import annotations

import re

from nsplan.pddl import Problem

_PREFIX = "named--"
_FLAT_GROUP = re.compile(r"\(([^\s()]++)([^()]*+)\)")


def with_letters_first(problem: Problem, text: str) -> str:
    """The problem's text, with the prefix wherever such an object is declared or is an argument."""
    domain = problem.domain
    own = problem.objects.keys() - domain.constants.keys() - domain.undeclared.keys()
    if not any(name[0].isdigit() for name in own):
        return text
    heads = {":objects", *domain.predicates, *domain.functions}

    def in_group(group: re.Match[str]) -> str:
        if group[1] not in heads:
            return group[0]
        words = (_PREFIX + word if word[0].isdigit() and word in own else word for word in group[2].split())
        return f"({' '.join([group[1], *words])})"

    return _FLAT_GROUP.sub(in_group, text)


def with_own_names(step: str) -> str:
    return re.sub(rf"(?<=\s){_PREFIX}(?=\d)", "", step)
