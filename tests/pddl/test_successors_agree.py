"""The quick ways to a next state, against the general one: `writes_of`, then `commit`."""

from dataclasses import replace
from itertools import product
from random import Random

import pytest

from nsplan import Step
from nsplan.budget import Budget
from nsplan.pddl.state.effects import writes_of
from nsplan.pddl.state.operators import operators
from nsplan.pddl.state.simulator import Simulator
from nsplan.planners.lifted.listed import ListedStateSpace
from nsplan.planners.lifted.space import LiftedStateSpace, members
from nsplan.planners.search import grounding
from nsplan.planners.search.space import GroundStateSpace, bits_of
from tests.planners.helpers import task

LENGTH = 40
PROBLEMS = {
    # With equal arguments, a step adds what it deletes.
    "literals": task(
        """(:types cup) (:constants sink - cup)
        (:predicates (full ?c - cup) (lid ?c - cup) (stained ?c - cup))
        (:action tip :parameters (?a ?b - cup) :precondition (and (full ?a) (not (lid ?b)))
          :effect (and (not (full ?a)) (full ?b) (stained ?b)))
        (:action fill :parameters (?a - cup) :precondition (and (not (full ?a)) (not (= ?a sink)))
          :effect (and (full ?a) (not (stained sink))))
        (:action cover :parameters (?a ?b - cup) :precondition (and (lid ?a) (not (= ?a ?b)))
          :effect (and (lid ?b) (not (lid ?a)) (not (stained ?a))))""",
        "a b c - cup",
        "(full a) (lid b)",
        "(and)",
    ),
    "conditional effects": task(
        """(:predicates (lit ?x) (wire ?x ?y) (blown))
        (:action flip :parameters (?x) :precondition (not (blown))
          :effect (and (when (lit ?x) (not (lit ?x))) (when (not (lit ?x)) (lit ?x))))
        (:action pulse
          :effect (forall (?x ?y) (when (and (wire ?x ?y) (lit ?x)) (and (not (lit ?x)) (lit ?y)))))
        (:action surge :parameters (?x)
          :effect (and (not (blown)) (when (forall (?y) (imply (wire ?y ?x) (lit ?y))) (blown))))
        (:action solder :parameters (?x ?y) :precondition (and (lit ?x) (not (wire ?x ?y)))
          :effect (and (forall (?z) (not (wire ?x ?z))) (wire ?x ?y)))""",
        "a b c d",
        "(lit a) (wire a b) (wire b c) (wire c a)",
        "(and)",
    ),
    "quantified preconditions": task(
        """(:types pen animal - object goat hen - animal)
        (:predicates (in ?a - animal ?p - pen) (shut ?p - pen))
        (:action lead :parameters (?a - animal ?p ?q - pen)
          :precondition (and (in ?a ?p) (not (or (shut ?p) (shut ?q))))
          :effect (and (not (in ?a ?p)) (in ?a ?q)))
        (:action shut :parameters (?p - pen)
          :precondition (and (exists (?h - hen) (in ?h ?p)) (forall (?g - goat) (not (in ?g ?p))))
          :effect (shut ?p))
        (:action open :parameters (?p ?q - pen)
          :precondition (and (shut ?p) (or (= ?p ?q) (not (exists (?a - animal) (in ?a ?q)))))
          :effect (not (shut ?p)))""",
        "g1 g2 - goat h1 h2 - hen p q r - pen",
        "(in g1 p) (in g2 p) (in h1 q) (in h2 r)",
        "(and)",
    ),
    "derived facts": task(
        """(:predicates (spring ?x) (pipe ?x ?y) (fed ?x) (parched ?x) (green ?x))
        (:derived (fed ?x) (or (spring ?x) (exists (?y) (and (fed ?y) (pipe ?y ?x)))))
        (:derived (parched ?x) (not (fed ?x)))
        (:action lay :parameters (?x ?y) :precondition (and (fed ?x) (parched ?y)) :effect (pipe ?x ?y))
        (:action lift :parameters (?x ?y) :precondition (pipe ?x ?y) :effect (not (pipe ?x ?y)))
        (:action grow
          :effect (forall (?x) (and (when (fed ?x) (green ?x)) (when (parched ?x) (not (green ?x))))))""",
        "a b c d",
        "(spring a) (pipe b c)",
        "(and)",
    ),
}

pytestmark = [pytest.mark.parametrize("seed", range(3)), pytest.mark.parametrize("name", PROBLEMS)]


def successors(problem, facts):
    """Tries every step, each in a state of its own, and reads its precondition as a formula."""
    here, found = replace(problem, init=facts), {}
    before = Simulator(here)
    for name, operator in operators(problem.domain).items():
        for args in product(*(problem.objects_of(types) for _, types in operator.action.parameters)):
            if before.holds(operator.action.precondition, dict(zip(operator.variables, args, strict=True))):
                state = Simulator(here)
                state.commit(writes_of(state, operator, args))
                found[Step(name, args)] = state.state()
    return found


def walk(problem, seed):
    """Each state, all its successors, and the step that is taken. Every action gets its turn."""
    random, facts, taken = Random(seed), frozenset(problem.init), set()
    for _ in range(LENGTH):
        options = successors(problem, facts)
        taken.add(name := random.choice(sorted({step.name for step in options})))
        step = random.choice(sorted(step for step in options if step.name == name))
        yield facts, options, step
        facts = options[step]
    assert taken == set(problem.domain.actions)


def changing(problem, facts):
    return {fact for fact in facts if fact[0] in problem.domain.fluents - problem.domain.derived}


def test_the_simulator_agrees(name, seed):
    simulator = Simulator(problem := PROBLEMS[name])
    steps = [
        Step(name, args)
        for name, action in problem.domain.actions.items()
        for args in product(*(problem.objects_of(types) for _, types in action.parameters))
    ]
    for facts, options, chosen in walk(problem, seed):
        assert sorted(simulator.applicable()) == sorted(options)
        for step in steps:
            mark = len(simulator.trail)
            assert (simulator.apply(step), simulator.state()) == (step in options, options.get(step, facts))
            simulator.roll_back(mark)
        simulator.apply(chosen)


def test_the_ground_state_space_agrees(name, seed, monkeypatch):
    """It may leave out a step that changes nothing."""
    problem, grounders = PROBLEMS[name], []

    class Kept(grounding.Grounder):
        def __init__(self, *args):
            super().__init__(*args)
            grounders.append(self)

    monkeypatch.setattr(grounding, "Grounder", Kept)
    monkeypatch.setattr(grounding, "_world_key", lambda *_: None)
    # Otherwise the steps that cannot help toward the goal are left out.
    monkeypatch.setattr(grounding, "_relevant", lambda steps, goal, strata: steps)
    space = GroundStateSpace(grounding.ground(problem, 10_000, Budget()))
    bits = {(name, row): bit for name, rows in grounders[0].bits.items() for row, bit in rows.items()}
    state = space.start
    for _, options, chosen in walk(problem, seed):
        found = {
            space.task.operators[i].step: space.successor(state, i) for i in bits_of(space.applicable(state))
        }
        assert found.keys() <= options.keys()
        for step, expected in options.items():
            after = found.get(step, state)
            assert changing(problem, (f for f, bit in bits.items() if after & bit)) == changing(
                problem, expected
            )
        state = found.get(chosen, state)


@pytest.mark.parametrize("is_listed", [False, True])
def test_the_lifted_state_space_agrees(name, seed, is_listed):
    """It keeps one step for each next state, and may leave out or add a step that changes nothing."""
    problem, spend = PROBLEMS[name], lambda rows: None
    space = (
        ListedStateSpace(problem, spend, 10**6, Budget()) if is_listed else LiftedStateSpace(problem, spend)
    )
    state = space.initial
    for facts, options, chosen in walk(problem, seed):
        fixed, reached = facts - changing(problem, facts), {facts: state}
        for after, step in space.successors(state).items():
            if after != state:
                assert fixed | {space._atoms[index] for index in members(after)} == options.get(step)
                reached[options[step]] = after
        assert reached.keys() == {facts, *options.values()}
        state = reached[options[chosen]]
