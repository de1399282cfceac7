"""Takes in the values of unified-planning and of the `pddl` package, by way of their PDDL."""

from __future__ import annotations

import re
from typing import Any

from nsplan.errors import Finding, InputError, UnsupportedError
from nsplan.pddl.reader import parse
from nsplan.pddl.values import Problem, Step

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
        message = f"this unified-planning problem cannot be written as classical PDDL: {error}"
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
    return parse(domain, task)
