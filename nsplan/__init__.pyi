from . import domains as domains
from . import errors as errors
from . import evaluation as evaluation
from . import execution as execution
from . import generators as generators
from . import interop as interop
from . import models as models
from . import pddl as pddl
from . import perception as perception
from . import planners as planners
from . import worlds as worlds
from .alternatives import why_not
from .analysis.checking.diagnosis import check
from .analysis.schedules.scheduling import Schedule, schedule
from .errors import Finding, InfrastructureError, InputError, NsplanError, PDDLError, Stop
from .events import Usage
from .execution.asynchronous import execute_async, run_async
from .execution.conversation import Conversation
from .execution.inner_monologue import monologue
from .execution.record.episode import Episode
from .execution.robot.clock import SimulatedClock
from .execution.robot.coded_skills import CodedSkills
from .execution.robot.outcomes import Outcome
from .execution.robot.skills import Skills
from .execution.robot.waiting import is_cancelled
from .execution.robot.world import Observation, World
from .execution.running import execute, run
from .explaining.stepping import applicable, apply
from .language.common_sense import common_sense
from .language.formulation import Formulation
from .language.tables.reading import read_table
from .language.tables.table import Table
from .learning.drafting import draft_domain
from .learning.from_traces import learn_domain
from .learning.refining import refine_domain
from .learning.result import DomainResult
from .pddl import Atom, Plan, Problem, Step, Verdict, load, parse, validate
from .pipeline import formulate, plan
from .planners.feasible import Infeasible
from .result import Result, Status
from .solving import solve
from .zero_shot import ZeroShotPlan, zero_shot_plan

__version__: str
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
    "SimulatedClock",
    "Skills",
    "Status",
    "Step",
    "Stop",
    "Table",
    "Usage",
    "Verdict",
    "World",
    "ZeroShotPlan",
    "applicable",
    "apply",
    "check",
    "common_sense",
    "draft_domain",
    "execute",
    "execute_async",
    "formulate",
    "is_cancelled",
    "learn_domain",
    "load",
    "monologue",
    "parse",
    "plan",
    "read_table",
    "refine_domain",
    "run",
    "run_async",
    "schedule",
    "solve",
    "validate",
    "why_not",
    "zero_shot_plan",
]
