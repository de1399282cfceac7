from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nsplan
from nsplan.errors import InputError
from nsplan.models import Scripted
from nsplan.pddl import Atom, Step, parse
from nsplan.pddl.state.simulator import Simulator
from nsplan.pddl.state.state import State
from nsplan.pddl.state.turns import rehearse
from nsplan.planners import MCTS, Decompose, FastDownward, Search
from nsplan.planners.programs.downward.process import packaged_driver
from nsplan.rewriting.rules import without_rules

OBJECTS = ["a", "b", "c"]
KINDS = {
    "always": 1,
    "sometime": 1,
    "at-most-once": 1,
    "at end": 1,
    "sometime-before": 2,
    "sometime-after": 2,
}
RANDOM = """(define (domain random) (:requirements :adl :derived-predicates :numeric-fluents)
  (:types small - thing)
  (:predicates (flag) (p ?x - thing) (nsplan-1-1-seen ?x - thing) (link ?x ?y - thing)
               (lonely ?x - small) (path ?x ?y - thing))
  (:functions (level ?x - thing))
  (:derived (lonely ?x - small) (and (p ?x) (not (exists (?y - thing) (link ?x ?y)))))
  (:derived (path ?x ?y - thing) (or (link ?x ?y) (exists (?z - thing) (and (link ?x ?z) (path ?z ?y)))))
  (:action one :parameters (?x - small ?v1 - thing) :precondition {} :effect (and {}))
  (:action two :parameters (?x - thing) :precondition (and) :effect (and {})))"""


def fact(rng, terms):
    name, arity = rng.choice([("flag", 0), ("p", 1), ("p", 1), ("nsplan-1-1-seen", 1), ("link", 2)])
    return f"({' '.join([name, *rng.choices(terms, k=arity)])})"


def comparison(rng, terms):
    x, y = rng.choices(terms, k=2)
    return f"({rng.choice(['<', '=', '>='])} (* 2 (level {x})) (+ 1 {rng.choice(['1', f'(level {y})'])}))"


def derived(rng, terms):
    x, y = rng.choices(terms, k=2)
    return rng.choice([f"(path {x} {y})", f"(exists (?s - small) (and (lonely ?s) (not (= ?s {x}))))"])


def anything(rng, terms):
    return rng.choice([fact, fact, fact, comparison, derived])(rng, terms)


def condition(rng, terms, depth, leaf=anything):
    kind = rng.choice(["leaf", "leaf", *["not", "and", "or", "exists", "forall"] * bool(depth)])
    if kind == "leaf":
        return leaf(rng, terms)
    if kind in ("exists", "forall"):
        name = rng.choice(["?x", "?y", "?v2"])
        body = condition(rng, [*terms, name], depth - 1, leaf)
        return f"({kind} ({name} - {rng.choice(['small', 'thing'])}) {body})"
    parts = [condition(rng, terms, depth - 1, leaf) for _ in range(1 if kind == "not" else 2)]
    return f"({kind} {' '.join(parts)})"


def effects(rng, terms):
    def change(terms):
        return rng.choice(["{}", "(not {})"]).format(fact(rng, terms))

    operator = rng.choice(["increase", "decrease", "assign"])
    numeric = f"({operator} (level {rng.choice(terms)}) {rng.choice(['1', '(level ?x)'])})"
    inner = [*terms, "?y"]
    return f"""{change(terms)} {change(terms)} {rng.choice(["", "(increase (level ?x) 1)"])}
        (when {condition(rng, terms, 0)} (and {change(terms)} {numeric}))
        (forall (?y - {rng.choice(["small", "thing"])}) (when {condition(rng, inner, 1)} {change(inner)}))"""


def random_task(rng, leaf):
    terms = ["?x", "?v1"]
    domain = RANDOM.format(condition(rng, terms, 0), effects(rng, terms), effects(rng, ["?x"]))
    kind, form = rng.choice(list(KINDS)), rng.choice(["ground", "forall", "listed"])
    terms = OBJECTS if form == "ground" else ["?r", "?r", "c"]
    rule = f"({kind} {' '.join(condition(rng, terms, 2, leaf) for _ in range(KINDS[kind]))})"
    if form == "forall":
        rule = f"(forall (?r - thing) {rule})"
    elif form == "listed":
        rule = " ".join(rule.replace("?r", name) for name in ("a", "b", "d"))
    init = [fact(rng, OBJECTS) for _ in range(5)] + [f"(= (level {x}) {rng.randrange(3)})" for x in "abcd"]
    return parse(
        domain,
        f"""(define (problem random) (:domain random) (:objects a b d e - small c - thing)
        (:init {" ".join(init)}) (:goal (and)) (:constraints (and {rule})))""",
    )


@pytest.mark.parametrize("leaf", [fact, comparison, derived, anything])
@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.randoms(use_true_random=True))
def test_the_compiled_problem_allows_exactly_what_the_monitor_does(leaf, rng):
    problem = random_task(rng, leaf)
    plain = without_rules(problem).problem
    assert not plain.constraints
    # A guard may ask that a comparison be false or have no value, which PDDL's `not` cannot say.
    assert parse(str(plain.domain), str(plain)).domain.actions.keys() == plain.domain.actions.keys()
    original, guarded = State(problem), Simulator(plain)
    if original.follow_rules():
        assert not guarded.holds(plain.goal)
        assert plain.goal.parts[0].predicate not in plain.domain.fluents
        return
    for _ in range(12):
        assert guarded.holds(plain.goal) == (not original.rules.unfinished())
        if not (steps := list(original.applicable())):
            break
        step = rng.choice(steps)
        assert guarded.apply(step) == bool(rehearse(original, step))


WARD = """(define (domain ward) (:requirements :adl :derived-predicates) (:types room item)
  (:predicates (at ?r - room) (door ?a ?b - room) (in ?i - item ?r - room) (held ?i - item) (free)
               (scanned ?i - item) (near ?r - room))
  (:derived (near ?r - room) (or (at ?r) (exists (?o - room) (and (near ?o) (door ?o ?r) (not (free))))))
  (:action move :parameters (?from ?to - room) :precondition (and (at ?from) (door ?from ?to))
    :effect (and (not (at ?from)) (at ?to)))
  (:action scan :parameters (?i - item) :precondition (held ?i) :effect (scanned ?i))
  (:action take :parameters (?i - item ?r - room) :precondition (and (at ?r) (in ?i ?r) (free))
    :effect (and (held ?i) (not (free)) (not (in ?i ?r))))
  (:action drop :parameters (?i - item ?r - room) :precondition (and (at ?r) (held ?i))
    :effect (and (in ?i ?r) (free) (not (held ?i)))))"""
DOORS = [("store", "icu"), ("icu", "bed"), ("store", "hall"), ("hall", "lift"), ("lift", "bed")]


def ward(rules, items=2):
    names = [f"i{number}" for number in range(items)]
    return parse(
        WARD,
        f"""(define (problem round) (:domain ward)
        (:objects store icu bed hall lift - room {" ".join(names)} - item)
        (:init (at store) (free) {" ".join(f"(door {a} {b}) (door {b} {a})" for a, b in DOORS)}
               {" ".join(f"(in {name} store)" for name in names)})
        (:goal (and {" ".join(f"(in {name} bed)" for name in names)})) (:constraints (and {rules})))""",
    )


def keeps(problem, plan):
    return nsplan.validate(problem, plan).valid


needs_downward = pytest.mark.skipif(not packaged_driver(), reason="Fast Downward is not installed")
PLANNERS = [
    Search,
    pytest.param(FastDownward, marks=needs_downward),
    lambda: Decompose(Search(), fallback=False),
    lambda: MCTS(Scripted(["(take i0 store)\n(move store icu)"] * 3), 1),
]


@pytest.mark.parametrize("planner", PLANNERS)
@pytest.mark.parametrize(
    "rule",
    [
        "(always (not (at icu)))",
        "(forall (?i - item) (sometime (scanned ?i)))",
        "(sometime-before (in i0 bed) (scanned i1))",
        "(sometime-after (held i1) (at hall))",
        "(at-most-once (at icu))",
        "(at end (at store))",
        "(always (or (at lift) (scanned i0) (not (held i1)) (not (near lift))))",
    ],
)
def test_every_planner_keeps_a_rule_that_the_shortest_plan_breaks(planner, rule):
    problem = ward(rule)
    assert not keeps(problem, nsplan.solve(replace(problem, constraints=()), Search()).plan)
    result = nsplan.solve(problem, planner())
    assert keeps(problem, result.plan)
    assert "rule-" not in result.to_json()


def test_a_forbidden_room_is_one_precondition():
    problem = ward("(always (not (at icu)))")
    before, after = problem.domain, without_rules(problem).problem.domain
    assert str(after.actions["move"].precondition) == "(and (at ?from) (door ?from ?to) (not (= ?to icu)))"
    assert {**after.actions, "move": None} == {**before.actions, "move": None}
    assert after.predicates == before.predicates


@pytest.mark.parametrize("is_listed", [False, True])
def test_decomposition_keeps_rules_on_many_objects_with_few_searches(is_listed):
    rule = "(sometime-before (in ?i bed) (scanned ?i))"
    listed = " ".join(rule.replace("?i", f"i{number}") for number in range(100))
    problem = ward(listed if is_listed else f"(forall (?i - item) {rule})", items=100)
    sizes = []

    class Counting:
        def solve(self, problem, budget):
            sizes.append(len(problem.objects))
            return Search().solve(problem, budget)

    assert keeps(problem, nsplan.solve(problem, Decompose(Counting(), fallback=False)).plan)
    assert len(sizes) < 30
    assert max(sizes) < 30


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        (
            "(always (not (at store)))",
            'the initial state breaks (always (not (at store))); no plan meets the rule "never, (at store)"',
        ),
        (
            "(always (not (at icu))) (always (not (at lift)))",
            "no plan reaches the goal and keeps the constraints; no plan meets the goal (in i0 bed), "
            'the rule "never, (at icu)" and the rule "never, (at lift)" together',
        ),
    ],
)
def test_rules_that_cannot_be_kept_are_proved_so(rules, message):
    result = nsplan.solve(ward(rules), Search())
    assert (result.status, result.message) == ("unsolvable", message)


def test_a_subgoal_names_the_condition_that_its_monitor_awaits():
    result = nsplan.solve(ward("(sometime (at hall))"), Decompose(Search()))
    assert Atom("at", ("hall",)) in [subgoal.goal for subgoal in result.subgoals]


def test_a_rule_with_a_time_is_refused():
    with pytest.raises(InputError, match="depends on the clock"):
        without_rules(ward("(within 3 (at bed))"))


@pytest.mark.parametrize(("charge", "is_allowed"), [(6, True), (5, False)])
def test_a_durative_action_as_one_step_keeps_a_rule_while_it_runs(charge, is_allowed):
    problem = parse(
        """(define (domain lift) (:requirements :durative-actions :fluents) (:predicates (up))
        (:functions (power))
        (:durative-action raise :parameters () :duration (= ?duration 2) :condition (and)
          :effect (and (at start (decrease (power) 4)) (at end (increase (power) 4)) (at end (up)))))""",
        f"""(define (problem once) (:domain lift) (:init (= (power) {charge})) (:goal (up))
        (:constraints (always (>= (power) 2))))""",
    )
    assert Simulator(without_rules(problem).problem).apply(Step("raise")) == is_allowed
