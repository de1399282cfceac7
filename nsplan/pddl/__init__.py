"""Read, write, simulate and validate classical PDDL. `str` of any value here is its PDDL."""

from nsplan.pddl.formulas import And, Atom, Exists, Forall, Formula, Not, Or, Parameter
from nsplan.pddl.plan_reader import parse_plan
from nsplan.pddl.reader import load, load_domain, parse, parse_condition, parse_domain
from nsplan.pddl.validator import Verdict, validate
from nsplan.pddl.values import Action, Domain, Effect, Plan, Problem, Step

__all__ = [
    "Action",
    "And",
    "Atom",
    "Domain",
    "Effect",
    "Exists",
    "Forall",
    "Formula",
    "Not",
    "Or",
    "Parameter",
    "Plan",
    "Problem",
    "Step",
    "Verdict",
    "load",
    "load_domain",
    "parse",
    "parse_condition",
    "parse_domain",
    "parse_plan",
    "validate",
]
