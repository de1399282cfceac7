import json
import random
from dataclasses import replace

import pytest

import nsplan
from nsplan.pddl import Atom, parse_plan
from nsplan.pddl.model.temporal import TimedPlan, Timing
from nsplan.pddl.state.simulator import Simulator
from nsplan.pddl.state.state import State

HEAD = """(define (domain ward) (:requirements :adl :fluents :durative-actions :constraints)
  (:types robot room)
  (:predicates (in ?r - robot ?p - room) (lit ?p - room)) (:functions (charge ?r - robot))
  (:action dim :parameters (?p - room) :effect (not (lit ?p)))
  (:action light :parameters (?p - room) :effect (lit ?p))"""
STEPS = f"""{HEAD} (:action go :parameters (?r - robot ?a ?b - room)
  :precondition (and (in ?r ?a) (>= (charge ?r) 4))
  :effect (and (not (in ?r ?a)) (in ?r ?b) (decrease (charge ?r) 4)))
  (:action top-up :parameters (?r - robot) :effect (increase (charge ?r) 1)))"""
TIMED = f"""{HEAD} (:durative-action go :parameters (?r - robot ?a ?b - room) :duration (= ?duration 2.5)
  :condition (and (at start (in ?r ?a)) (over all (lit ?b)))
  :effect (and (at start (not (in ?r ?a))) (at end (in ?r ?b)) (at end (decrease (charge ?r) ?duration)))))"""
INIT = "(in r a) (in s a) (lit b) (lit c) (= (charge r) 10) (= (charge s) 3)"


def ward(domain, rest="", init=INIT, goal="(in r c)"):
    objects = "(:objects r s - robot a b c - room)"
    return nsplan.parse(
        domain, f"(define (problem p) (:domain ward) {objects} (:init {init}) (:goal {goal}) {rest})"
    )


@pytest.mark.parametrize(
    ("rule", "valid", "number"),
    [
        ("(always (not (in r b)))", False, 1),
        ("(forall (?r - robot) (always (>= (charge ?r) 3)))", False, 2),
        ("(always (forall (?r - robot ?p - room) (imply (in ?r ?p) (or (= ?p a) (lit ?p)))))", True, None),
        ("(always (lit a))", False, None),
        ("(sometime (in r b))", True, None),
        ("(sometime (in s b))", False, None),
        ("(at-most-once (not (in r b)))", False, 2),
        ("(sometime-before (in r b) (in r c))", False, 1),
        ("(sometime-after (in r b) (in r a))", False, None),
        ("(at end (in r b))", False, None),
    ],
)
def test_a_verdict_names_the_rule_and_the_step(rule, valid, number):
    verdict = nsplan.validate(ward(STEPS, f"(:constraints {rule})"), "(go r a b)\n(go r b c)")
    assert (verdict.valid, verdict.step_number, verdict.constraint is None) == (valid, number, valid)
    assert valid or json.loads(json.dumps(verdict.to_dict()))["constraint"] in verdict.message


def test_numbers_are_explained_and_the_metric_is_the_cost():
    problem = ward(STEPS, "(:metric maximize (* 2 (charge r)))")
    assert nsplan.validate(problem, "(go r a c)").cost == 12
    assert "(>= (charge s) 4), where (charge s) is 3" in nsplan.validate(problem, "(go s a c)").message
    for plan in ("(go r a c)", "(top-up r)"):
        assert "(charge r) has no value" in nsplan.validate(ward(STEPS, init="(in r a)"), plan).message


def test_watching_changes_agrees_with_testing_every_state():
    rule = "(forall (?p - room) (imply (lit ?p) (exists (?r - robot) (in ?r ?p))))"
    problem = ward(STEPS, f"(:constraints (always {rule}))")
    state, chance = State(problem), random.Random(0)
    marks = [state.mark()]
    atoms = [Atom("lit", (p,)) for p in "abc"] + [Atom("in", (r, p)) for r in "rs" for p in "abc"]
    for _ in range(500):
        if chance.random() < 0.2:
            state.back_to(marks.pop() if len(marks) > 1 else marks[0])
        marks.append(state.mark())
        state.set(chance.choice(atoms), chance.random() < 0.5)
        assert bool(state.follow_rules()) != state.holds(problem.constraints[0].conditions[0])


@pytest.mark.parametrize("rule", ["(always (imply (lit ?p) (not (in s ?p))))", "(sometime (lit ?p))"])
def test_a_step_tests_only_what_it_changed(rule, monkeypatch):
    rooms = [f"p{number}" for number in range(300)]
    problem = ward(STEPS, f"(:constraints (forall (?p - room) {rule}))", "(lit a) (lit b) (lit c)", "(lit a)")
    problem = replace(problem, objects={**problem.objects, **dict.fromkeys(rooms, "room")})
    calls, holds = [], Simulator.holds
    monkeypatch.setattr(Simulator, "holds", lambda *args: calls.append(1) or holds(*args))
    assert nsplan.validate(problem, [f"(light {room})" for room in rooms])
    assert len(calls) < 20 * len(rooms)


@pytest.mark.parametrize(
    ("plan", "words"),
    [
        ("0: (go r a c) [2.5]\n0: (go s a c) [2.5]", "valid: 2 steps, makespan 2.5"),
        ("0: (go r a c) [2.5]\n2.5: (dim c)", "valid: 2 steps, makespan 2.5"),
        ("(go r a b)\n(go r b c)", "valid: 2 steps, makespan 5.001"),
        ("1: (go r a b)\n2: (go r b c)", "valid: 2 steps, makespan 5.001"),
        ("0: (go r a c) [2.5]\n1: (dim c)", "invalid: while it runs, step 1"),
        ("0: (go r a b) [2.5]\n2.5: (go r b c) [2.5]", "invalid: the start of step 2"),
        ("0: (go r a c) [2.4]", "invalid: step 1, (go r a c), takes 2.4"),
        ("0: (dim a)\n0: (light a)", "invalid: step 2, (light a), at 0 and step 1, (dim a), at 0 interfere"),
        ("0: (go r a b) [2.5]\n0: (go r a c) [2.5]", "invalid: the start of step 2"),
        ("0: (go r a b) [2.5]\n(go r b c) [2.5]", "invalid: <plan>:2: cannot read"),
        ("0: (go r a c) [2,5]", "invalid: <plan>:1: cannot read"),
    ],
)
def test_timed_plans(plan, words):
    assert nsplan.validate(ward(TIMED), plan).message.startswith(words)


@pytest.mark.parametrize(
    "text",
    [
        "1.500: (go r a c) [2.500]",
        "1.5:(GO r a c)  [D:2.5; C:0.1]\r\n",
        "1.5 (go r a c) [ 2.5 ]",
        "; Plan found\n1.5: go r a c [2.5]",
        "1.5000:   (go r a c) [2.5000])",
    ],
)
def test_forms_of_a_timed_step(text):
    plan = parse_plan(ward(TIMED), text)
    assert isinstance(plan, TimedPlan)
    assert plan.timings == (Timing(1.5, 2.5),)


@pytest.mark.parametrize(
    ("rule", "valid"),
    [
        ("(within 2.5 (in r b))", True),
        ("(within 2 (in r b))", False),
        ("(always-within 4 (in r b) (in r c))", True),
        ("(always-within 3 (in r b) (in r c))", False),
        ("(hold-during 2.5 4 (in r b))", True),
        ("(hold-during 2 4 (in r b))", False),
        ("(hold-during 3 5 (in r b))", False),
        ("(hold-after 7 (in r c))", True),
        ("(hold-after 5 (in r c))", False),
    ],
)
def test_constraints_with_times(rule, valid):
    verdict = nsplan.validate(
        ward(TIMED, f"(:constraints {rule})"), "0: (go r a b) [2.5]\n4: (go r b c) [2.5]"
    )
    assert (verdict.valid, verdict.constraint is None) == (valid, valid)


def test_timed_literals_open_and_close_a_window():
    problem = ward(TIMED, init="(in r a) (= (charge r) 9) (at 5 (lit c)) (at 9 (not (lit c)))")
    verdicts = [nsplan.validate(problem, f"{start}: (go r a c) [2.5]").valid for start in (4, 5, 6.5, 7)]
    assert verdicts == [False, True, True, False]


@pytest.mark.parametrize(
    ("arguments", "kinds"),
    [
        ({"init": INIT.replace("(in r a)", "(at 5 (in r a))")}, []),
        ({"goal": "(and)", "rest": "(:constraints (sometime (in r b)))"}, []),
        ({"rest": "(:constraints (always (lit a)))"}, ["broken-constraint"]),
        ({"init": INIT.replace("(= (charge s) 3)", "")}, ["missing-value"]),
    ],
)
def test_check(arguments, kinds):
    problem = ward(TIMED, **arguments)
    assert [finding.kind for finding in nsplan.check(problem) if finding not in problem.warnings] == kinds


def test_verdicts_agree_with_val(data_folder):
    root = data_folder / "beyond-classical"
    if not root.is_dir():
        pytest.skip("the beyond-classical data is missing")
    entries = list(map(json.loads, (root / "verdicts.jsonl").read_text().splitlines()))
    tasks = {entry["task"] for entry in entries}
    problems = {
        task: nsplan.load(root / task / "domain.pddl", root / task / "problem.pddl") for task in tasks
    }
    verdicts = [
        (entry["valid"], nsplan.validate(problems[entry["task"]], entry["plan"])) for entry in entries
    ]
    differing = [verdict for valid, verdict in verdicts if verdict.valid != valid]
    # VAL accepts three plans in which a step needs (> x 0) while x is 0.
    assert len(differing) <= 3
    for verdict in differing:
        assert [(part.operator, part.right) for part in verdict.unmet] == [(">", 0)]
        assert verdict.message.endswith(" is 0")
