"""Read, write, simulate and validate PDDL. `str` of any value here is its PDDL."""

from nsplan.pddl.actions import Assignment
from nsplan.pddl.constraints import Constraint
from nsplan.pddl.features import Feature
from nsplan.pddl.formulas import (
    And,
    Atom,
    Comparison,
    Exists,
    Expression,
    Forall,
    Formula,
    Not,
    Operation,
    Or,
    Parameter,
)
from nsplan.pddl.model import Action, Domain, Effect, Metric, Plan, Problem, Step
from nsplan.pddl.parser import load, load_domain, parse, parse_condition, parse_constraints, parse_domain
from nsplan.pddl.plan_reader import parse_plan
from nsplan.pddl.temporal import DurativeAction, TimedLiteral, TimedPlan, Timing
from nsplan.pddl.validator import Verdict, validate

__all__ = [
    "Action",
    "And",
    "Assignment",
    "Atom",
    "Comparison",
    "Constraint",
    "Domain",
    "DurativeAction",
    "Effect",
    "Exists",
    "Expression",
    "Feature",
    "Forall",
    "Formula",
    "Metric",
    "Not",
    "Operation",
    "Or",
    "Parameter",
    "Plan",
    "Problem",
    "Step",
    "TimedLiteral",
    "TimedPlan",
    "Timing",
    "Verdict",
    "load",
    "load_domain",
    "parse",
    "parse_condition",
    "parse_constraints",
    "parse_domain",
    "parse_plan",
    "validate",
]
