"""Neuro-symbolic planning: English or a picture in, a validated plan out."""

from typing import TYPE_CHECKING

from nsplan._lazy import exports
from nsplan.errors import Finding, InfrastructureError, InputError, NsplanError, PDDLError

if TYPE_CHECKING:
    from nsplan.analysis.diagnosis import check
    from nsplan.language.formulation import Formulation
    from nsplan.pddl import Atom, Plan, Problem, Step, Verdict, load, parse, validate
    from nsplan.pipeline import formulate, plan
    from nsplan.result import Result, Status
    from nsplan.solving import solve
else:
    __getattr__ = exports(
        globals(),
        {
            **dict.fromkeys(
                ["Atom", "Plan", "Problem", "Step", "Verdict", "load", "parse", "validate"], "pddl"
            ),
            **dict.fromkeys(["formulate", "plan"], "pipeline"),
            **dict.fromkeys(["Result", "Status"], "result"),
            **dict.fromkeys(["domains", "generators", "models", "pddl", "planners"], ""),
            "Formulation": "language.formulation",
            "check": "analysis.diagnosis",
            "solve": "solving",
        },
    )

__version__ = "0.1.0"

__all__ = [
    "Atom",
    "Finding",
    "Formulation",
    "InfrastructureError",
    "InputError",
    "NsplanError",
    "PDDLError",
    "Plan",
    "Problem",
    "Result",
    "Status",
    "Step",
    "Verdict",
    "check",
    "formulate",
    "load",
    "parse",
    "plan",
    "solve",
    "validate",
]
