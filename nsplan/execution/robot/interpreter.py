"""Runs a model's code without `exec`: calls to given primitives, literals, variables and indexing only."""

from __future__ import annotations

import ast
import reprlib
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from nsplan.execution.robot.arguments import UNKNOWN, Parameters
from nsplan.execution.robot.outcomes import (
    BROKEN_CODE,
    FATAL_ERRORS,
    WRONG_TYPES,
    Outcome,
    Unconfirmed,
    UnderWay,
    as_outcome,
    is_bug,
    raise_if_stop,
)
from nsplan.execution.robot.waiting import LeftRunning, settled, step_budget
from nsplan.language.asking import Rejected
from nsplan.pddl.model.names import Names

MAX_CHARACTERS = 10_000
MAX_DEPTH = 20

Primitives = Mapping[str, Callable[..., Any]]


class Program:
    """Checked as a whole when it is made, so code with a bad name, form or literal moves nothing."""

    def __init__(self, code: str, primitives: Primitives, variables: Mapping[str, object]) -> None:
        self._primitives, self._values = primitives, dict(variables)
        self.calls: list[str] = []
        self.has_called = False
        """Whether any primitive has been called, even one that failed."""
        self._parameters: dict[str, Parameters] = {}
        self._bug: Exception | None = None
        if len(code) > MAX_CHARACTERS:
            raise Rejected(f"the code is longer than {MAX_CHARACTERS} characters")
        try:
            with warnings.catch_warnings(action="ignore"):
                self._statements = ast.parse(code).body
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise Rejected(f"this is not Python: {error}") from None
        self._names, self._given = set(variables), dict(variables)
        for statement in self._statements:
            self._check_statement(statement)
        nodes = [node for statement in self._statements for node in ast.walk(statement)]
        if not any(isinstance(node, ast.Call) for node in nodes):
            raise Rejected("the code calls no function")
        self.literals = {node.value for node in nodes if isinstance(node, ast.Constant)}
        self._read = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}

    def run(self) -> Outcome:
        """Raises `Rejected` at the first line that fails. `calls` then holds those that were completed."""
        result = Outcome()
        for statement in self._statements:
            assert isinstance(statement, ast.Assign | ast.Expr)
            try:
                for outcome in self._execute(statement):
                    if not outcome.ok:
                        raise RuntimeError(outcome.message or "it returned False")
                    if isinstance(outcome, Unconfirmed) and not isinstance(result, UnderWay):
                        result = outcome
            except LeftRunning:
                # That future is one line of the step, and cannot speak for it.
                raise LeftRunning(Future()) from None
            except FATAL_ERRORS:
                raise
            except Exception as error:
                raise_if_stop(error)
                if error is self._bug:
                    raise
                if isinstance(result, UnderWay):
                    return result  # Repaired code might start that work a second time.
                if isinstance(error, Rejected):
                    raise Rejected(f"`{ast.unparse(statement)}` was refused: {error}") from None
                raise Rejected(f"`{ast.unparse(statement)}` raised {type(error).__name__}: {error}") from None
        return result

    def _execute(self, statement: ast.Assign | ast.Expr) -> Iterator[Outcome]:
        """Run a line, and judge the results that the code drops: `ok = grasp(x)` must not hide a failure."""
        if isinstance(statement, ast.Expr):
            for node in getattr(statement.value, "elts", [statement.value]):
                yield as_outcome(self._value(node))
            return
        value, target = self._value(statement.value), statement.targets[0]
        self._assign(target, value)
        names = {node.id for node in ast.walk(target) if isinstance(node, ast.Name)}
        if isinstance(statement.value, ast.Call) and not names <= self._read:
            is_dropped = isinstance(target, ast.Name)
            if is_dropped or _is_failure(value):
                yield as_outcome(value)

    def _check_statement(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Expr(value):
                self._check(value, 0)
            case ast.Assign([ast.Name() | ast.Tuple() | ast.List() as target], value):
                self._check(value, 0)
                for name in getattr(target, "elts", [target]):
                    if not isinstance(name, ast.Name):
                        raise _refusal(name)
                    self._names.add(name.id)
                    self._given.pop(name.id, None)
            case _:
                raise _refusal(statement)

    def _check(self, node: ast.expr | None, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise Rejected(f"the code nests deeper than {MAX_DEPTH}")
        parts: list[ast.expr] = []
        match node:
            case ast.Constant() | ast.UnaryOp(ast.USub(), ast.Constant(int() | float())):
                pass
            case ast.Name(name):
                if name not in self._names:
                    raise Rejected(
                        f"line {node.lineno}: {Names('variable', sorted(self._names)).unknown(name)}"
                    )
            case ast.List(parts) | ast.Tuple(parts):
                pass
            case ast.Dict(keys, parts) if all(isinstance(key, ast.Constant) for key in keys):
                pass
            case ast.Subscript(value, index):
                parts = [value, index]
            case ast.Call(ast.Name(name), args, keywords) if all(keyword.arg for keyword in keywords):
                self._check_call(name, node)
                parts = [*args, *(keyword.value for keyword in keywords)]
            case _:
                raise _refusal(node)
        for part in parts:
            self._check(part, depth + 1)

    def _check_call(self, name: str, call: ast.Call) -> None:
        if name not in self._primitives:
            raise Rejected(f"line {call.lineno}: {Names('function', self._primitives).unknown(name)}")
        if name not in self._parameters:
            self._parameters[name] = Parameters(name, self._primitives[name])
        named = {str(keyword.arg): self._foreseen(keyword.value) for keyword in call.keywords}
        try:
            self._parameters[name].bind([self._foreseen(arg) for arg in call.args], named)
        except Rejected as error:
            raise Rejected(f"line {call.lineno}: {error}") from None

    def _foreseen(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Name):
            return self._given.get(node.id, UNKNOWN)
        with suppress(ValueError, TypeError, RecursionError):
            return ast.literal_eval(node)
        return UNKNOWN

    def _assign(self, target: ast.expr, value: Any) -> None:
        if isinstance(target, ast.Name):
            self._values[target.id] = value
        else:
            for name, part in zip(getattr(target, "elts", ()), value, strict=True):
                self._assign(name, part)

    def _value(self, node: ast.expr) -> Any:
        match node:
            case ast.Name(name):
                return self._values[name]
            case ast.List(parts) | ast.Tuple(parts):
                return (list if isinstance(node, ast.List) else tuple)(map(self._value, parts))
            case ast.Dict(keys, parts):
                return {
                    self._value(key): self._value(part) for key, part in zip(keys, parts, strict=True) if key
                }
            case ast.Subscript(value, index):
                if not isinstance(key := self._value(index), int | str):
                    raise TypeError("an index is a number or a string")
                return self._value(value)[key]
            case ast.Call(ast.Name(name), args, keywords):
                values = [self._value(arg) for arg in args]
                named = {str(keyword.arg): self._value(keyword.value) for keyword in keywords}
                result = self._call(name, values, named)
                if not _is_failure(result):
                    self.calls.append(f"{name}({', '.join(map(reprlib.repr, values))})")
                return result
        return ast.literal_eval(node)

    def _call(self, name: str, values: list[Any], named: dict[str, Any]) -> object:
        parameters = self._parameters[name]
        bound = parameters.bind(values, named)
        step_budget().check()
        self.has_called = True
        try:
            return settled(self._primitives[name](*bound.args, **bound.kwargs))
        except Exception as error:
            # What the model's arguments may have caused is for the model to mend.
            is_not_the_models = parameters.vouches_for(bound) and is_bug(error, WRONG_TYPES)
            if is_not_the_models or is_bug(error, BROKEN_CODE) or (not bound.arguments and is_bug(error)):
                self._bug = error
            raise


def _is_failure(value: object) -> bool:
    """For a value that the code may go on to use, which can be any data."""
    return not isinstance(value, Iterator) and not as_outcome(value).ok


def _refusal(node: ast.AST | None) -> Rejected:
    return Rejected(
        f"line {getattr(node, 'lineno', 1)}: {type(node).__name__} is not allowed; "
        "use only calls to the given functions, literals, variables and indexing"
    )
