"""A domain's subgoal pattern: rules that say which subgoal comes next. A model may write it."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

from nsplan.budget import Budget
from nsplan.errors import InputError
from nsplan.language.asking import Rejected, ask, dialogue, prompt
from nsplan.language.plans import domain_text
from nsplan.language.replies import code_part
from nsplan.models import Model, Request
from nsplan.pddl import And, Atom, Exists, Formula, Not, Parameter, Problem, parse_condition
from nsplan.pddl.model.domain import Rule
from nsplan.pddl.model.formulas import conjuncts, literals
from nsplan.pddl.model.frozen import FrozenDict

_FORMAT = 1
# Of a sample task, the model is shown this many objects of each type and facts of each predicate.
_SHOWN = 40


class SubgoalRule(NamedTuple):
    """`trigger` is the rule's `when`, and that `reach` does not hold yet."""

    parameters: tuple[Parameter, ...]
    trigger: Formula
    reach: Formula


def read_pattern(problem: Problem, text: str) -> tuple[Problem, list[SubgoalRule]]:
    """The problem with the facts and definitions that the rules read, and the rules."""
    try:
        data = json.loads(text)
        if data.get("format", _FORMAT) != _FORMAT:
            raise InputError(f"the pattern has format {data['format']!r}; this release reads {_FORMAT}")
        extended = _with_goal_facts(problem)
        for definition in data.get("definitions", ()):
            extended = _with_definition(extended, definition)
        return extended, [_rule(problem, extended, rule) for rule in data["rules"]]
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(
            f"a pattern is JSON with definitions and rules, which this is not: {error!r}"
        ) from None


def _with_goal_facts(problem: Problem) -> Problem:
    own = problem.domain.predicates
    asked = {
        f"{prefix}{name}": parameters for name, parameters in own.items() for prefix in ("goal-", "goal-not-")
    }
    facts = [
        Atom(f"goal-{'' if is_true else 'not-'}{atom.predicate}", atom.args)
        for part in conjuncts(problem.goal)
        if isinstance(part.part if isinstance(part, Not) else part, Atom)
        for atom, is_true in literals(part)
    ]
    domain = replace(problem.domain, predicates=FrozenDict({**asked, **own}))
    return replace(
        problem, domain=domain, init=problem.init.union(f for f in facts if f.predicate not in own)
    )


def _scoped(problem: Problem, parameters: str, condition: str) -> tuple[tuple[Parameter, ...], Formula]:
    if not parameters.strip():
        return (), parse_condition(problem, condition)
    found = parse_condition(problem, f"(exists ({parameters}) {condition})")
    if not isinstance(found, Exists):
        raise InputError(f"{condition} is not one condition over {parameters}")
    return found.variables, found.body


def _with_definition(problem: Problem, definition: dict[str, Any]) -> Problem:
    name, given = definition["name"].lower(), definition.get("parameters", "")
    if name in problem.domain.predicates:
        raise InputError(f"'{name}' is a predicate already; give the definition another name")
    parameters, _ = _scoped(problem, given, "(and)")
    domain = replace(problem.domain, predicates=FrozenDict({**problem.domain.predicates, name: parameters}))
    _, body = _scoped(replace(problem, domain=domain), given, definition["condition"])
    if any(atom.predicate == name and not is_true for atom, is_true in literals(body)):
        raise InputError(f"'{name}' is defined by its own negation")
    return replace(problem, domain=replace(domain, strata=(*domain.strata, (Rule(name, parameters, body),))))


def _rule(problem: Problem, extended: Problem, rule: dict[str, Any]) -> SubgoalRule:
    parameters, when = _scoped(extended, rule.get("parameters", ""), rule["when"])
    _, reach = _scoped(problem, rule.get("parameters", ""), rule["reach"])
    return SubgoalRule(parameters, And((when, Not(reach))), reach)


def ask_for_pattern(
    model: Model, samples: Sequence[Problem], check: Callable[[str], str], repairs: int, budget: Budget
) -> str:
    """A pattern of which `check` has no complaint. Raises `Rejected` if there is none."""

    def read(reply: str) -> str:
        text = code_part(reply).strip()
        try:
            complaint = check(text)
        except InputError as error:
            raise Rejected(str(error)) from None
        if complaint:
            raise Rejected(complaint)
        return json.dumps({"format": _FORMAT, **json.loads(text)}, indent=2)

    messages = dialogue(prompt("pattern", domain=domain_text(samples[0])), (), _excerpt(samples[0]))
    return ask(model, Request(messages, temperature=0), read, budget, "pattern", repairs)


def _excerpt(problem: Problem) -> str:
    def some(items: Sequence[Any], kind: Callable[[Any], str]) -> str:
        groups = (list(group) for _, group in groupby(sorted(items, key=kind), kind))
        return "\n".join(
            " ".join(map(str, group[:_SHOWN])) + " ..." * (len(group) > _SHOWN) for group in groups
        )

    objects = [f"{name} ({kind})" for name, kind in problem.objects.items()]
    return prompt(
        "task",
        objects=some(objects, lambda entry: entry.partition(" ")[2]),
        state=some(problem.sorted_init, lambda atom: atom.predicate),
        goal=some(conjuncts(problem.goal), lambda part: getattr(part, "predicate", "")),
    )
