"""Takes in the values of unified-planning and of the `pddl` package, by way of their PDDL."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from nsplan.errors import Finding, InputError, UnsupportedError
from nsplan.pddl.model.actions import Step
from nsplan.pddl.model.formulas import number_text
from nsplan.pddl.model.problem import Problem
from nsplan.pddl.reading.parser import parse, parse_constraints

_NAME = re.compile(r"(?<![\w?:-])\w[\w-]*+")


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

    if "SIMULATED_EFFECTS" in getattr(getattr(problem, "kind", None), "features", ()):
        raise UnsupportedError([Finding("error", "simulated effects are not supported", kind="unsupported")])
    try:
        writer = PDDLWriter(problem)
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
    converted = parse(domain, task)
    bounds = parse_constraints(converted, _bounds(problem, writer))
    return replace(converted, constraints=(*converted.constraints, *bounds)) if bounds else converted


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
