from dataclasses import replace

import pytest

from nsplan.analysis.structure.invariants import invariants
from nsplan.analysis.structure.landmarks import landmarks
from nsplan.analysis.structure.reachability import reach
from nsplan.atom import Atom
from nsplan.budget import Budget
from nsplan.errors import UnsupportedError
from nsplan.pddl.model.actions import Action, Assignment, Effect, Step
from nsplan.pddl.model.domain import Domain, Rule
from nsplan.pddl.model.formulas import TRUE, And, Comparison, Not, Operation, Or, Parameter
from nsplan.pddl.model.numeric import evaluate
from nsplan.pddl.model.problem import Problem
from nsplan.pddl.model.temporal import DurativeAction, TimedLiteral
from nsplan.pddl.state.operators import operators
from nsplan.pddl.state.simulator import Simulator
from nsplan.planners import Search

SHUT, OPEN, LOW, ALARM = Atom("shut"), Atom("open"), Atom("low"), Atom("alarm")
LEVEL, RATE, UNSET = Atom("level", ("tank",)), Atom("rate"), Atom("unset")
ENOUGH = Comparison(">=", LEVEL, 4)
GO = Step("go")


def task(precondition=TRUE, *effects, goal=OPEN, **more):
    predicates = {atom.predicate: () for atom in (SHUT, OPEN, LOW, ALARM)}
    functions = {"level": (Parameter("?t"),), "rate": (), "unset": ()}
    go = Action("go", (), precondition, effects or (Effect((OPEN,), (SHUT,)),))
    domain = Domain("tanks", {}, {"tank": "object"}, predicates, functions, {"go": go}, **more)
    return Problem("one", domain, {"tank": "object"}, {SHUT}, goal, {LEVEL: 5, RATE: 2})


def changing(*assignments, **more):
    return Effect(assignments=tuple(Assignment(*assignment) for assignment in assignments), **more)


def reachable(problem):
    return reach(problem, 100, Budget(None))[0]


@pytest.mark.parametrize(
    "expression",
    [
        Operation("-", (RATE,)),
        Operation("-", (LEVEL, Operation("/", (1, RATE)))),
        Operation("*", (LEVEL, RATE, 3)),
        Operation("/", (LEVEL, 0)),
        Operation("+", (LEVEL, UNSET)),
    ],
)
def test_compiled_arithmetic_agrees_with_interpreted(expression):
    problem = task(TRUE, changing(("assign", LEVEL, expression)))
    simulator, expected = Simulator(problem), evaluate(expression, problem.values, {})
    assert list(simulator.applicable()) == ([] if expected is None else [GO])
    assert simulator.apply(GO) == (expected is not None)
    assert simulator.values[LEVEL] == (5 if expected is None else expected)


def test_plain_and_conditional_increases_add_up_from_the_state_before():
    plain = changing(("increase", LEVEL, RATE), ("assign", RATE, 100), adds=(OPEN,))
    problem = task(ENOUGH, plain, changing(("increase", LEVEL, RATE), condition=SHUT))
    simulator = Simulator(problem)
    assert simulator.apply(GO)
    assert simulator.values == {LEVEL: 9, RATE: 100}
    assert [name for name, _ in operators(problem.domain)["go"].adds] == ["open"]
    simulator.roll_back(0)
    assert (simulator.values, simulator.state()) == (problem.values, problem.init)


def test_what_rests_on_a_derived_comparison_follows_the_number():
    strata = ((Rule("low", (), Not(ENOUGH)),), (Rule("alarm", (), LOW),))
    problem = task(ENOUGH, changing(("decrease", LEVEL, RATE)), strata=strata)
    simulator = Simulator(problem)
    assert not simulator.holds(ALARM)
    assert simulator.apply(GO)
    assert simulator.holds(ALARM)
    assert not simulator.apply(GO)
    simulator.roll_back(0)
    assert not simulator.holds(ALARM)
    assert ALARM in reachable(problem)


@pytest.mark.parametrize("comparison", [ENOUGH, Not(ENOUGH)])
def test_analyses_take_a_comparison_as_possible_and_search_refuses_it(comparison):
    problem = task(And((SHUT, comparison)))
    assert OPEN in reachable(problem)
    assert landmarks(problem, Simulator(problem).facts, OPEN) == ([SHUT], [SHUT])
    assert any(set(found.positions) == {"open", "shut"} for found in invariants(problem.domain))
    for numeric in (problem, task(goal=comparison)):
        with pytest.raises(UnsupportedError, match=r"comparison \(>= \(level tank\) 4\)"):
            Search().solve(numeric, Budget(None))


def test_timed_literals_and_facts_that_hold_only_during_an_action_are_reachable():
    start = Action("go", (), LOW, (Effect((OPEN,)),))
    end = Action("go", (), TRUE, (Effect((), (OPEN,)),))
    durative = {"go": DurativeAction("go", (), (), start, TRUE, end)}
    problem = task(LOW, *end.effects, durative_actions=durative)
    assert OPEN not in reachable(problem)
    assert OPEN in reachable(replace(problem, timed_literals=(TimedLiteral(3, LOW, True),)))


def test_search_heeds_a_requirement_under_two_negations():
    assert not Search().solve(task(Not(Or((Not(LOW), ALARM)))), Budget(None)).solved
