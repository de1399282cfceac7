"""Rewrites a problem into the stricter PDDL that Fast Downward's translator accepts."""

from __future__ import annotations

import re
from dataclasses import replace

from nsplan.budget import checkpoint
from nsplan.pddl import Parameter, Problem, Step
from nsplan.pddl.model.problem import require_standard

_EITHER = re.compile(r"\(either ([^()]*)\)")


def export(problem: Problem, keep_metric: bool = False) -> tuple[str, str]:
    """The domain's and the problem's text. Costs must be whole numbers: see `with_whole_costs`."""
    require_standard(problem, "an outside planner's input")
    domain = problem.domain
    constants = {**domain.constants, **{name: problem.objects[name] for name in domain.undeclared}}
    predicates = {name: _without_either(signature) for name, signature in domain.predicates.items()}
    domain = replace(domain, constants=constants, predicates=predicates)
    checkpoint()
    problem_text = str(replace(problem, domain=domain, metric=problem.metric if keep_metric else None))
    checkpoint()
    # `either` is refused outside predicates, so each use becomes a further parent of its types.
    types = dict(domain.types)
    for members in dict.fromkeys(_EITHER.findall(str(domain) + problem_text)):
        types[_union(members)] = ("object",)
        for member in members.split():
            for name in types if member == "object" else [member]:
                types[name] += (_union(members),)
    texts = str(replace(domain, types=types)), problem_text
    first, second = (_ascii(_EITHER.sub(lambda match: _union(match[1]), text)) for text in texts)
    return first, second


def import_plan(problem: Problem, text: str) -> list[Step]:
    """The steps of a plan file, in the problem's own spelling."""
    actions = {_ascii(name).lower(): name for name in problem.domain.actions}
    objects = {_ascii(name).lower(): name for name in problem.objects}
    lines = [line.strip("() ").split() for line in text.splitlines() if line.startswith("(")]
    return [Step(actions.get(name, name), tuple(objects.get(a, a) for a in args)) for name, *args in lines]


def _ascii(text: str) -> str:
    return text if text.isascii() else re.sub(r"[^\0-\x7f]", lambda match: f"u{ord(match[0]):x}_", text)


def _union(members: str) -> str:
    return "-".join(["either", *members.split()])


def _without_either(signature: tuple[Parameter, ...]) -> tuple[Parameter, ...]:
    return tuple(Parameter(name) if len(types) > 1 else Parameter(name, types) for name, types in signature)
