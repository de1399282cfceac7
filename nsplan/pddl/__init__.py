"""Read, write, simulate and validate PDDL. `str` of any value here is its PDDL."""

from nsplan.atom import Atom
from nsplan.pddl.model.actions import Action, Assignment, Effect, Plan, Step
from nsplan.pddl.model.constraints import Constraint
from nsplan.pddl.model.domain import Domain
from nsplan.pddl.model.features import Feature
from nsplan.pddl.model.formulas import (
    And,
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
from nsplan.pddl.model.preferences import Preference, Violation
from nsplan.pddl.model.problem import Metric, Problem
from nsplan.pddl.model.temporal import DurativeAction, TimedLiteral, TimedPlan, Timing
from nsplan.pddl.plans.plan_reader import parse_plan
from nsplan.pddl.plans.validator import validate
from nsplan.pddl.plans.verdicts import Verdict
from nsplan.pddl.reading.parser import (
    load,
    load_domain,
    parse,
    parse_condition,
    parse_constraints,
    parse_domain,
    parse_metric,
    parse_preferences,
)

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
    "Preference",
    "Problem",
    "Step",
    "TimedLiteral",
    "TimedPlan",
    "Timing",
    "Verdict",
    "Violation",
    "load",
    "load_domain",
    "parse",
    "parse_condition",
    "parse_constraints",
    "parse_domain",
    "parse_metric",
    "parse_plan",
    "parse_preferences",
    "validate",
]
