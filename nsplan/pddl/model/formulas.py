"""Conditions and their algebra. Each prints as PDDL."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from nsplan.atom import Atom

OBJECT = "object"


class Parameter(NamedTuple):
    """A variable and its type; several types mean `either`."""

    name: str
    types: tuple[str, ...] = (OBJECT,)

    def __str__(self) -> str:
        return f"{self.name} - {type_text(self.types)}"


@dataclass(frozen=True)
class Not:
    """The negation of `part`."""

    part: Formula

    def __str__(self) -> str:
        return f"(not {self.part})"


@dataclass(frozen=True)
class And:
    """A conjunction. With no parts it is true."""

    parts: tuple[Formula, ...] = ()

    def __str__(self) -> str:
        return f"({' '.join(['and', *map(str, self.parts)])})"


@dataclass(frozen=True)
class Or:
    """A disjunction. With no parts it is false."""

    parts: tuple[Formula, ...] = ()

    def __str__(self) -> str:
        return f"({' '.join(['or', *map(str, self.parts)])})"


@dataclass(frozen=True)
class Exists:
    """True if `body` holds for some values of `variables`."""

    variables: tuple[Parameter, ...]
    body: Formula

    def __str__(self) -> str:
        return f"(exists ({parameters_text(self.variables)}) {self.body})"


@dataclass(frozen=True)
class Forall:
    """True if `body` holds for all values of `variables`."""

    variables: tuple[Parameter, ...]
    body: Formula

    def __str__(self) -> str:
        return f"(forall ({parameters_text(self.variables)}) {self.body})"


@dataclass(frozen=True)
class Operation:
    """A sum, difference, product or quotient. A difference of one part is its negative."""

    operator: str
    parts: tuple[Expression, ...]

    def __str__(self) -> str:
        return f"({' '.join([self.operator, *map(expression_text, self.parts)])})"


@dataclass(frozen=True)
class Comparison:
    """A numeric condition. `operator` is one of `<`, `<=`, `=`, `>=` and `>`."""

    operator: str
    left: Expression
    right: Expression

    def __str__(self) -> str:
        return f"({self.operator} {expression_text(self.left)} {expression_text(self.right)})"


Formula = Atom | Not | And | Or | Exists | Forall | Comparison
# In an expression, an atom is a function applied to its arguments.
Expression = float | Atom | Operation  # Variables, and the objects that they stand for.
Binding = Mapping[str, str]

TRUE = And()
FALSE = Or()
DURATION = Atom("?duration")
TOTAL_TIME = Atom("total-time")


def number_text(value: float) -> str:
    """Without an exponent, which few PDDL readers take."""
    if value == int(value):
        return str(int(value))
    from decimal import Decimal

    return format(Decimal(repr(value)), "f")


def value_text(term: Atom, value: float) -> str:
    """As in `(= (battery r1) 40)`."""
    return f"(= {term} {number_text(float(value))})"


def expression_text(expression: Expression) -> str:
    """The expression as PDDL."""
    if expression == DURATION:
        return DURATION.predicate
    return str(expression) if isinstance(expression, Atom | Operation) else number_text(expression)


def terms(expression: Expression) -> Iterator[Atom]:
    """The function terms in an expression."""
    if isinstance(expression, Atom):
        yield expression
    elif isinstance(expression, Operation):
        for part in expression.parts:
            yield from terms(part)


def bind_expression(expression: Expression, binding: Mapping[str, str]) -> Expression:
    """The expression with its variables replaced."""
    if isinstance(expression, Operation):
        return Operation(expression.operator, tuple(bind_expression(p, binding) for p in expression.parts))
    return expression.bind(binding) if isinstance(expression, Atom) else expression


def substitute(expression: Expression, values: Mapping[Atom, Expression]) -> Expression:
    """The expression with each of these function terms replaced."""
    if isinstance(expression, Operation):
        return Operation(expression.operator, tuple(substitute(part, values) for part in expression.parts))
    return values.get(expression, expression) if isinstance(expression, Atom) else expression


def type_text(types: tuple[str, ...]) -> str:
    """One type's name, or `(either …)` for several."""
    return types[0] if len(types) == 1 else f"(either {' '.join(types)})"


def parameters_text(parameters: tuple[Parameter, ...]) -> str:
    """A typed list. `- object` is left off the end, which keeps untyped domains untyped."""
    typed = len(parameters)
    while typed and parameters[typed - 1].types == (OBJECT,):
        typed -= 1
    return " ".join([*map(str, parameters[:typed]), *(name for name, _ in parameters[typed:])])


def conjuncts(formula: Formula) -> tuple[Formula, ...]:
    """The parts of a conjunction, however deeply it nests."""
    if isinstance(formula, And):
        return tuple(leaf for part in formula.parts for leaf in conjuncts(part))
    return (formula,)


def disjuncts(formula: Formula) -> tuple[Formula, ...]:
    """The parts of a disjunction, however deeply it nests."""
    if isinstance(formula, Or):
        return tuple(leaf for part in formula.parts for leaf in disjuncts(part))
    return (formula,)


def conjunction(parts: Iterable[Formula]) -> And:
    """A flat conjunction without repeats."""
    return And(tuple(dict.fromkeys(leaf for part in parts for leaf in conjuncts(part))))


def required_atoms(formula: Formula) -> tuple[Atom, ...]:
    """The atoms, other than equalities, that the formula asks for outright."""
    return tuple(part for part in conjuncts(formula) if isinstance(part, Atom) and part.predicate != "=")


def literals(formula: Formula, positive: bool = True) -> Iterator[tuple[Atom, bool]]:
    """Every atom in the formula, and whether it stands under an even number of negations."""
    match formula:
        case Atom():
            yield formula, positive
        case Not(part):
            yield from literals(part, not positive)
        case And(parts) | Or(parts):
            for part in parts:
                yield from literals(part, positive)
        case Exists(_, body) | Forall(_, body):
            yield from literals(body, positive)


def comparisons(formula: Formula) -> Iterator[Comparison]:
    """Every numeric condition in the formula."""
    match formula:
        case Comparison():
            yield formula
        case Not(part) | Exists(_, part) | Forall(_, part):
            yield from comparisons(part)
        case And(parts) | Or(parts):
            for part in parts:
                yield from comparisons(part)


def terms_in(formula: Formula) -> list[Atom]:
    """The function terms that the formula compares."""
    return [term for c in comparisons(formula) for side in (c.left, c.right) for term in terms(side)]


def objects_in(formula: Formula) -> list[str]:
    """The objects that the formula names, in order."""
    atoms = [*(atom for atom, _ in literals(formula)), *terms_in(formula)]
    return list(dict.fromkeys(arg for atom in atoms for arg in atom.args if arg[0] != "?"))


def bind(formula: Formula, binding: Mapping[str, str]) -> Formula:
    """The formula with its free variables (or its objects) replaced."""
    match formula:
        case Atom():
            return formula.bind(binding)
        case Comparison(operator, left, right):
            return Comparison(operator, bind_expression(left, binding), bind_expression(right, binding))
        case Not(part):
            return Not(bind(part, binding))
        case And(parts) | Or(parts):
            return type(formula)(tuple(bind(part, binding) for part in parts))
        case Exists(variables, body) | Forall(variables, body):
            hidden = {variable.name for variable in variables}
            outer = {name: value for name, value in binding.items() if name not in hidden}
            return type(formula)(variables, bind(body, outer))


def normal_form(formula: Formula, positive: bool = True) -> Formula:
    """The formula, or its negation, with `not` standing only before atoms and comparisons."""
    match formula:
        case Atom() | Comparison():
            return formula if positive else Not(formula)
        case Not(part):
            return normal_form(part, not positive)
        case And(parts) | Or(parts):
            junction = And if isinstance(formula, And) == positive else Or
            return junction(tuple(normal_form(part, positive) for part in parts))
        case Exists(variables, body) | Forall(variables, body):
            quantifier = Exists if isinstance(formula, Exists) == positive else Forall
            return quantifier(variables, normal_form(body, positive))
