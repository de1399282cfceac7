"""Which facts and numbers a condition reads."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from nsplan.atom import Atom
from nsplan.pddl.model.domain import Domain
from nsplan.pddl.model.formulas import And, Comparison, Exists, Forall, Formula, Not, Or, Parameter, terms


class ReadPattern(NamedTuple):
    """A predicate or function with arguments, of which a `Parameter` stands for any object of its type.

    `needed` is the truth that favours the condition, and None for a function.
    """

    name: str
    args: tuple[str | Parameter, ...]
    needed: bool | None

    def bind(self, binding: Mapping[str, str | Parameter]) -> ReadPattern:
        args = [binding.get(arg, arg) if isinstance(arg, str) else arg for arg in self.args]
        return ReadPattern(self.name, tuple(args), self.needed)


def patterns(domain: Domain, formula: Formula, variables: tuple[Parameter, ...] = ()) -> list[ReadPattern]:
    """What the formula reads, through derived predicates too. Only `variables` keep their names."""
    found = dict.fromkeys(_read(formula, {variable.name: variable for variable in variables}, True))
    waiting = list(found)
    for name, args, needed in waiting:
        if name not in domain.derived or needed is None:
            continue
        for rule in (rule for stratum in domain.strata for rule in stratum if rule.predicate == name):
            binding = {parameter.name: arg for parameter, arg in zip(rule.parameters, args, strict=True)}
            for pattern in _read(rule.body, binding, needed):
                if pattern not in found:
                    found[pattern] = None
                    waiting.append(pattern)
    return list(found)


def _read(formula: Formula, binding: Mapping[str, str | Parameter], needed: bool) -> Iterator[ReadPattern]:
    match formula:
        case Atom(predicate, args) if predicate != "=":
            yield ReadPattern(predicate, args, needed).bind(binding)
        case Comparison(_, left, right):
            for term in (*terms(left), *terms(right)):
                yield ReadPattern(*term, None).bind(binding)
        case Not(part):
            yield from _read(part, binding, not needed)
        case And(parts) | Or(parts):
            for part in parts:
                yield from _read(part, binding, needed)
        case Exists(variables, body) | Forall(variables, body):
            yield from _read(body, {**binding, **{name: Parameter("", t) for name, t in variables}}, needed)
