import pickle
from dataclasses import replace

import pytest

from nsplan import PDDLError, parse, validate
from nsplan.pddl import Feature, Step, parse_metric, parse_preferences
from nsplan.pddl.model.objective import penalties, weighted
from nsplan.pddl.state.state import State
from nsplan.pddl.state.turns import opened, rehearse

HOUSE = """
(define (domain house) (:types room)
  (:predicates (at ?r - room) (lit ?r - room) (swept ?r - room))
  (:action go :parameters (?a ?b - room)
    :precondition (and (at ?a) (preference dark (not (lit ?a))))
    :effect (and (not (at ?a)) (at ?b)))
  (:action light :parameters (?r - room) :precondition (at ?r) :effect (lit ?r))
  (:action sweep :parameters (?r - room) :precondition (at ?r) :effect (swept ?r)))"""
OVEN = """
(define (domain oven) (:predicates (shut) (baked))
  (:durative-action bake :parameters () :duration (= ?duration 10)
    :condition (and (preference before (at start (shut))) (over all (preference during (shut)))
                    (preference after (at end (shut))))
    :effect (at end (baked)))
  (:action open :effect (not (shut))) (:action close :effect (shut)))"""


def house(goal="(and)", rules="", metric="minimize (is-violated p)"):
    return parse(
        HOUSE,
        f"""(define (problem chores) (:domain house) (:objects a b c - room) (:init (at a)) (:goal {goal})
        {rules and f"(:constraints {rules})"} {metric and f"(:metric {metric})"})""",
    )


def oven(rules=""):
    return parse(
        OVEN,
        f"""(define (problem loaf) (:domain oven) (:init (shut)) (:goal (baked)) (:constraints (and {rules}))
        (:metric minimize (+ (is-violated before) (* 10 (is-violated during))
                             (* 100 (is-violated after)))))""",
    )


@pytest.mark.parametrize(
    ("rule", "plan", "cost"),
    [
        ("(preference p (always (at a)))", "(go a b) (go b a)", 1),
        ("(preference p (always (at a)))", "(sweep a)", 0),
        ("(preference p (always (at b)))", "", 1),
        ("(preference p (sometime (at b)))", "(go a b) (go b a)", 0),
        ("(preference p (at-most-once (at a)))", "(go a b) (go b a) (go a b) (go b a)", 1),
        ("(preference p (sometime-before (at b) (swept a)))", "(go a b) (go b a) (sweep a)", 1),
        ("(preference p (sometime-after (at b) (at a)))", "(go a b)", 1),
        ("(preference p (within 1 (at b)))", "(sweep a) (go a b)", 1),
        ("(preference p (at-most-steps 1 (go ?x ?y)))", "(go a b) (go b a)", 1),
        ("(preference p (and (always (at a)) (sometime (at c))))", "(go a b)", 1),
        ("(forall (?r - room) (preference p (sometime (at ?r))))", "", 2),
        ("(preference p (forall (?r - room) (sometime (at ?r))))", "", 1),
        ("(and (preference p (sometime (at b))) (preference P (sometime (at b))))", "", 2),
        ("(forall (?r - room) (preference p (sometime (at b))))", "", 3),
    ],
)
def test_each_instance_counts_once(rule, plan, cost):
    problem = house(rules=rule)
    assert validate(problem, plan).cost == cost
    assert parse(str(problem.domain), str(problem)) == problem == pickle.loads(pickle.dumps(problem))


def test_the_verdict_lists_violations_with_their_weights():
    problem = house(
        "(and (at a) (forall (?r - room) (preference p (swept ?r))))",
        metric="maximize (- 20 (+ (* 3 (is-violated p)) (/ (is-violated dark) 2)))",
    )
    verdict = validate(problem, "(light a) (sweep a) (go a b) (sweep b) (go b a) (go a b) (go b a)")
    assert verdict.cost == 16
    assert [(str(v), v.step_number, v.weight) for v in verdict.violated] == [
        ("(preference p (swept c))", None, 3),
        ("(preference dark (not (lit a))) of (go a b)", 3, 0.5),
        ("(preference dark (not (lit a))) of (go a b)", 6, 0.5),
    ]
    assert verdict.to_dict()["violated"][0]["condition"] == "(swept c)"
    assert problem.features == {Feature.PREFERENCES}
    assert not validate(problem, "(go a b)")


@pytest.mark.parametrize(("metric", "cost"), [("minimize 5", 6), ("maximize 5", 4), ("", 0)])
def test_an_anonymous_preference_weighs_one_in_any_metric(metric, cost):
    assert validate(house("(preference (swept a))", metric=metric), "").cost == cost


def test_a_metric_that_is_not_linear_has_a_value_and_no_weights():
    problem = house(
        "(forall (?r - room) (preference p (swept ?r)))",
        metric="minimize (* (is-violated p) (is-violated p))",
    )
    verdict = validate(problem, "")
    assert (verdict.cost, verdict.violated[0].weight, penalties(problem)) == (9, None, None)


@pytest.mark.parametrize(
    ("plan", "cost"),
    [
        ("0: (bake) [10]", 0),
        ("0: (bake) [10]\n1: (open)\n2: (close)\n3: (open)\n4: (close)", 10),
        ("0: (bake) [10]\n1: (open)", 110),
        ("0: (open)\n1: (bake) [10]\n2: (close)", 11),
        ("0: (bake) [10]\n11: (open)", 0),
    ],
)
def test_preferences_of_a_durative_action(plan, cost):
    problem = oven()
    assert validate(problem, plan).cost == cost
    assert parse(str(problem.domain), str(problem)) == problem


def test_the_rest_has_what_is_open_and_counts_what_is_lost():
    problem = house(
        "(preference p (swept c))",
        """(and (preference p (always (at a))) (preference q (sometime (at b)))
                (preference r (at-most-once (at a))) (preference (always (not (lit a)))))""",
        "minimize (+ (is-violated p) (* 10 (is-violated q)) (* 100 (is-violated r)) "
        "(* 1000 (is-violated dark)))",
    )
    state = opened(State(problem))
    with state.imagining():
        assert rehearse(state, Step("light", ("a",)))
        assert rehearse(state, Step("go", ("a", "b")))
        assert [violation.name for violation in state.preferences.lost()] == ["p", "", "dark"]
        rest = state.rest()
    assert not state.preferences.lost()
    assert [str(each) for each in rest.preferences] == [
        "(preference p (at end (swept c)))",
        "(preference r (always (not (at a))))",
    ]
    for tail in ("", "(go b a)", "(go b c) (sweep c)"):
        assert validate(rest, tail).cost == validate(problem, f"(light a) (go a b) {tail}").cost
    assert parse(str(rest.domain), str(rest), strict=True).preferences == rest.preferences


def test_preferences_can_come_and_go_in_mid_run():
    state = opened(State(house(metric="")))
    rehearse(state, Step("go", ("a", "b")))
    added = parse_preferences(
        state.problem, ["(preference p (always (not (at a))))", "(preference q (lit b))"]
    )
    state.add_preferences(added, weighted(None, {"p": 2, "q": 5}))
    state.follow_rules()
    assert (validate(state.rest(), "").cost, validate(state.rest(), "(go b a)").cost) == (5, 7)
    state.withdraw_preferences(added[1:], state.now)
    assert validate(state.rest(), "").cost == 0


def test_a_domain_may_hold_preferences():
    rules = "(:constraints (forall (?r - room) (preference p (sometime (swept ?r))))) (:action go"
    problem = parse(HOUSE.replace("(:action go", rules), str(house("(preference p (lit a))")))
    assert validate(problem, "(sweep a)").cost == 3
    assert parse(str(problem.domain), str(problem)) == problem


def test_texts_are_checked_against_the_problem():
    problem = house(metric="")
    problem = replace(problem, preferences=parse_preferences(problem, "(preference tidy (swept a))"))
    assert parse_metric(problem, "(:metric minimize (is-violated TIDY))") == parse_metric(
        problem, "minimize (is-violated tidy)"
    )
    with pytest.raises(PDDLError, match="did you mean 'tidy'"):
        parse_metric(problem, "minimize (is-violated tidi)")
    with pytest.raises(PDDLError, match=r"expected \(preference NAME"):
        parse_preferences(problem, "(always (at a))")
    assert "counts as 0" in house().warnings[0].message
