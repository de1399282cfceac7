"""Neuro-symbolic planning: English or a picture in, a validated plan out."""

from typing import TYPE_CHECKING

from nsplan._lazy import exports
from nsplan.errors import Finding, InfrastructureError, InputError, NsplanError, PDDLError

if TYPE_CHECKING:
    from nsplan.analysis.diagnosis import check
    from nsplan.execution import (
        CodedSkills,
        Episode,
        Observation,
        Outcome,
        Schedule,
        Skills,
        World,
        execute,
        monologue,
        run,
        schedule,
    )
    from nsplan.language.formulation import Formulation
    from nsplan.pddl import Atom, Plan, Problem, Step, Verdict, load, parse, validate
    from nsplan.pipeline import formulate, plan
    from nsplan.result import Result, Status
    from nsplan.solving import solve
    from nsplan.zero_shot import ZeroShotPlan, zero_shot_plan
else:
    __getattr__ = exports(
        globals(),
        {
            **dict.fromkeys(
                ["Atom", "Plan", "Problem", "Step", "Verdict", "load", "parse", "validate"], "pddl"
            ),
            **dict.fromkeys(["formulate", "plan"], "pipeline"),
            **dict.fromkeys(["Result", "Status"], "result"),
            **dict.fromkeys(["CodedSkills", "Episode", "Observation", "Outcome", "Skills"], "execution"),
            **dict.fromkeys(["World", "execute", "monologue", "run", "Schedule", "schedule"], "execution"),
            **dict.fromkeys(
                [
                    "domains",
                    "generators",
                    "models",
                    "pddl",
                    "planners",
                    "execution",
                    "worlds",
                    "evaluation",
                    "interop",
                    "perception",
                ],
                "",
            ),
            **dict.fromkeys(["ZeroShotPlan", "zero_shot_plan"], "zero_shot"),
            "Formulation": "language.formulation",
            "check": "analysis.diagnosis",
            "solve": "solving",
        },
        optional=["interop", "perception"],
    )

__version__ = "0.1.0"

__all__ = [
    "Atom",
    "CodedSkills",
    "Episode",
    "Finding",
    "Formulation",
    "InfrastructureError",
    "InputError",
    "NsplanError",
    "Observation",
    "Outcome",
    "PDDLError",
    "Plan",
    "Problem",
    "Result",
    "Schedule",
    "Skills",
    "Status",
    "Step",
    "Verdict",
    "World",
    "ZeroShotPlan",
    "check",
    "execute",
    "formulate",
    "load",
    "monologue",
    "parse",
    "plan",
    "run",
    "schedule",
    "solve",
    "validate",
    "zero_shot_plan",
]
