"""Takes in the values of unified-planning and of the `pddl` package, by way of their PDDL."""

from __future__ import annotations

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from nsplan.errors import Finding, InputError, PDDLError, UnsupportedError
from nsplan.pddl.model.actions import Step
from nsplan.pddl.model.formulas import number_text
from nsplan.pddl.model.problem import Problem
from nsplan.pddl.reading.parser import parse, parse_constraints

_NAME = re.compile(r"(?<![\w?:-])\w[\w-]*+")
_patching = threading.Lock()
_REFUSED = {
    "SIMULATED_EFFECTS": "simulated effects are not supported",
    **dict.fromkeys(
        ["OVERSUBSCRIPTION", "TEMPORAL_OVERSUBSCRIPTION"],
        "an oversubscription metric is not supported; state its goals as PDDL3 preferences",
    ),
}


def package_of(value: object) -> str:
    return type(value).__module__.partition(".")[0]


def as_problem(problem: Any) -> Problem:
    """An nsplan problem as it is; or one made from another library's, or from a (domain, problem) pair."""
    if isinstance(problem, Problem):
        return problem
    if package_of(problem) == "unified_planning":
        return _from_unified_planning(problem)
    if isinstance(problem, tuple) and len(problem) == 2:
        return parse(*problem)
    if package_of(problem) == "pddl" and hasattr(problem, "goal"):
        if (domain := getattr(problem, "_domain", None)) is None:
            raise InputError("this pddl.Problem has no domain; pass the pair (domain, problem)")
        return parse(domain, problem)
    raise InputError(f"expected a problem from nsplan.load or nsplan.parse, found {type(problem).__name__}")


def as_step(action: Any) -> Step:
    """The step for unified-planning's `ActionInstance`."""
    return Step(pddl_name(action.action.name), tuple(pddl_name(str(arg)) for arg in action.actual_parameters))


def pddl_name(name: str) -> str:
    return re.sub(r"[^\w.-]|^[.-]", "_", name)


def _from_unified_planning(problem: Any) -> Problem:
    from unified_planning.exceptions import UPException
    from unified_planning.io import PDDLWriter
    from unified_planning.model import Action, Object

    features = getattr(getattr(problem, "kind", None), "features", ())
    if refusals := [message for feature, message in _REFUSED.items() if feature in features]:
        raise UnsupportedError([Finding("error", refusals[0], kind="unsupported")])
    try:
        writer = PDDLWriter(problem)
        with _all_digits():
            texts = writer.get_domain(), writer.get_problem()
    except (UPException, AttributeError, NotImplementedError) as error:
        message = f"this unified-planning problem cannot be written as PDDL: {error}"
        raise UnsupportedError([Finding("error", message, kind="unsupported")]) from error
    # The writer changes names, as from `Room1` to `room1`, and steps should have the user's.
    own = {
        new: pddl_name(old.name)
        for new, old in writer.nto_renamings.items()
        if isinstance(old, Action | Object)
    }
    if len({name.lower() for name in own.values()}) < len(own):
        raise InputError("two objects or actions have names that PDDL cannot tell apart, such as 'a' and 'A'")
    domain, task = (_NAME.sub(lambda name: own.get(name[0], name[0]), text) for text in texts)
    try:
        converted = parse(domain, task)
    except PDDLError as error:  # The text is the writer's, so its lines mean nothing to the user.
        causes = "; ".join(dict.fromkeys(finding.message for finding in error.findings))
        message = f"this unified-planning problem has a part that nsplan cannot take: {causes}"
        raise UnsupportedError([Finding("error", message, kind="unsupported")]) from error
    bounds = parse_constraints(converted, _bounds(problem, writer))
    return replace(converted, constraints=(*converted.constraints, *bounds)) if bounds else converted


@contextmanager
def _all_digits() -> Iterator[None]:
    """The writer rounds to ten digits, and makes its own converter, so that only the class can be changed."""
    from unified_planning.io.pddl_writer import ConverterToPDDLString

    with _patching:
        rounding = ConverterToPDDLString.convert_fraction
        ConverterToPDDLString.convert_fraction = lambda _, fraction: float(fraction)
        try:
            yield
        finally:
            ConverterToPDDLString.convert_fraction = rounding


def _bounds(problem: Any, writer: Any) -> Iterator[str]:
    """The writer drops a number's range, which every state must keep."""
    static = problem.get_static_fluents()
    for fluent in problem.fluents:
        if fluent in static or not (fluent.type.is_int_type() or fluent.type.is_real_type()):
            continue
        variables = {f"?x{place}": writer.get_pddl_name(p.type) for place, p in enumerate(fluent.signature)}
        term = f"({' '.join([writer.get_pddl_name(fluent), *variables])})"
        typed = " ".join(f"{name} - {kind}" for name, kind in variables.items())
        for beyond, bound in (("<", fluent.type.lower_bound), (">", fluent.type.upper_bound)):
            if bound is not None:
                yield f"(forall ({typed}) (always (not ({beyond} {term} {number_text(float(bound))}))))"
