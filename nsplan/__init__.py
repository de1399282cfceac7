"""Neuro-symbolic planning: English or a picture in, a validated plan out."""

from typing import TYPE_CHECKING

from nsplan._lazy import exports
from nsplan.errors import Finding, InfrastructureError, InputError, NsplanError, PDDLError, Stop

if TYPE_CHECKING:
    from nsplan.alternatives import why_not
    from nsplan.analysis.diagnosis import check
    from nsplan.execution import (
        CodedSkills,
        Conversation,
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
    from nsplan.execution.asynchronous import execute_async, run_async
    from nsplan.explaining.stepping import applicable, apply
    from nsplan.language.formulation import Formulation
    from nsplan.learning.drafting import draft_domain
    from nsplan.learning.from_traces import learn_domain
    from nsplan.learning.refining import refine_domain
    from nsplan.learning.result import DomainResult
    from nsplan.pddl import Atom, Plan, Problem, Step, Verdict, load, parse, validate
    from nsplan.pipeline import formulate, plan
    from nsplan.planners.feasible import Infeasible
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
            **dict.fromkeys(["execute_async", "run_async"], "execution.asynchronous"),
            "Conversation": "execution",
            "Formulation": "language.formulation",
            "Infeasible": "planners.feasible",
            "check": "analysis.diagnosis",
            "draft_domain": "learning.drafting",
            "learn_domain": "learning.from_traces",
            "refine_domain": "learning.refining",
            "DomainResult": "learning.result",
            "solve": "solving",
            "why_not": "alternatives",
            **dict.fromkeys(["applicable", "apply"], "explaining.stepping"),
        },
        optional=["interop", "perception"],
    )

__version__ = "0.1.0"

__all__ = [
    "Atom",
    "CodedSkills",
    "Conversation",
    "DomainResult",
    "Episode",
    "Finding",
    "Formulation",
    "Infeasible",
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
    "Stop",
    "Verdict",
    "World",
    "ZeroShotPlan",
    "applicable",
    "apply",
    "check",
    "draft_domain",
    "execute",
    "execute_async",
    "formulate",
    "learn_domain",
    "load",
    "monologue",
    "parse",
    "plan",
    "refine_domain",
    "run",
    "run_async",
    "schedule",
    "solve",
    "validate",
    "why_not",
    "zero_shot_plan",
]
