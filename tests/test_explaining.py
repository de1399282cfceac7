from dataclasses import replace
from pathlib import Path

import pytest

import nsplan
from nsplan import Atom, InputError, Status
from nsplan.analysis.structure.forbidden import is_cut_off
from nsplan.budget import Budget
from nsplan.rewriting.forcing import forcing
from nsplan.worlds import SymbolicWorld

DOMAIN = """(define (domain site) (:requirements :adl :numeric-fluents :constraints)
  (:predicates (at ?r) (way ?a ?b) (locked ?r) (badge) (lit ?r)) (:functions (fuel))
  (:action go :parameters (?a ?b) :precondition (and (at ?a) (way ?a ?b) (not (locked ?b)) (>= (fuel) 1))
    :effect (and (not (at ?a)) (at ?b) (decrease (fuel) 1)))
  (:action unlock :parameters (?r) :precondition (and (badge) (locked ?r)) :effect (not (locked ?r)))
  (:action refuel :parameters () :precondition (< (fuel) 1) :effect (assign (fuel) 3))
  (:action light :parameters (?r) :precondition (at ?r) :effect (lit ?r)))"""
HOSPITAL = Path(__file__).parents[1] / "examples" / "hospital"


def site(goal="(at c)", init="", rules="", fuel=3):
    return nsplan.parse(
        DOMAIN,
        f"""(define (problem p) (:domain site) (:objects a b c d)
        (:init (at a) (way a b) (way b c) (way a c) (= (fuel) {fuel}) {init})
        (:goal (and {goal})) {rules and f"(:constraints (and {rules}))"})""",
    )


def given(problem, *steps):
    plan = nsplan.pddl.parse_plan(problem, "\n".join(steps))
    assert nsplan.validate(problem, plan)
    return nsplan.Result(Status.SOLVED, plan, problem=problem)


def texts(parts):
    return [str(part) for part in parts]


def test_why_follows_negative_and_numeric_conditions():
    result = given(site(init="(badge) (locked c)", fuel=0), "(unlock c)", "(refuel)", "(light a)", "(go a c)")
    assert [texts(link) for link in result.why(0).chain] == [
        ["0", "(not (locked c))", "3"],
        ["3", "(at c)", "(at c)"],
    ]
    assert str(result.why(1).chain[0].condition) == "(>= (fuel) 1)"
    assert result.why(2).chain == () and "No causal link" in str(result.why(2))
    assert str(result.why(-1)) == "plan[3], (go a c), achieves the goal (at c)."
    with pytest.raises(InputError, match="counted from 0"):
        result.why(4)


@pytest.mark.parametrize(
    "rule",
    [
        "(sometime (lit a))",
        "(sometime-before (at c) (lit a))",
        "(sometime-after (at a) (lit a))",
        "(at end (lit a))",
        "(always (or (at a) (lit a)))",
    ],
)
def test_why_ends_at_a_rule(rule):
    purpose = given(site(rules=rule), "(light a)", "(go a c)").why(0)
    assert (purpose.goals, texts(purpose.rules)) == ((), [rule])


def test_why_on_a_timed_plan_uses_the_phrases():
    problem = nsplan.load(HOSPITAL / "domain.pddl", HOSPITAL / "problem.pddl")
    steps = ["drive lobby pharmacy", "load insulin pharmacy", "drive pharmacy hall", "charge hall"]
    steps += ["drive hall ward", "unload insulin ward"]
    times = [(0, 4), (4.01, 1), (5.02, 5), (10.03, 8), (18.04, 8), (26.05, 1)]
    result = given(problem, *(f"{t}: ({s}) [{d}]" for s, (t, d) in zip(steps, times, strict=True)))
    assert texts(result.why(3).goals) == ["(item-in insulin ward)"]
    assert 'the goal "insulin is in ward"' in str(result.why(1))


def test_why_quotes_the_sentence():
    scene = "a is on the table. b is on the table. a is clear. b is clear."
    result = nsplan.plan("a is on b.", scene, domain="blocksworld", model=nsplan.models.Scripted([]))
    assert result.why(0).sentence.startswith("a is on b")
    assert "asked for by" in str(result.why(0))


def test_an_unsolvable_task_names_only_what_conflicts():
    result = nsplan.solve(site("(lit a) (lit b) (at c)", rules="(always (not (at b))) (sometime (lit c))"))
    conflict = result.conflict
    assert (texts(conflict.goals), texts(conflict.rules)) == (["(lit b)"], ["(always (not (at b)))"])
    assert conflict.is_minimal and str(conflict) in result.message
    assert result.to_dict()["conflict"]["goals"] == ["(lit b)"]


def test_an_unsolvable_task_names_the_missing_fact():
    assert nsplan.solve(site("(lit a) (at d)")).conflict.goals == (Atom("at", ("d",)),)
    domain = """(define (domain d) (:predicates (badge) (open) (in))
      (:action swipe :precondition (badge) :effect (open))
      (:action enter :precondition (open) :effect (in)))"""
    problem = nsplan.parse(domain, "(define (problem p) (:domain d) (:init) (:goal (in)))")
    assert nsplan.solve(problem).conflict.missing == (Atom("badge"),)
    assert nsplan.why_not(problem, "(enter)").missing == (Atom("badge"),)


def test_plan_and_an_episode_name_the_conflict():
    scene, model = "a is on the table. b is on the table. a is clear. b is clear.", nsplan.models.Scripted([])
    rule = "(always (not (holding a)))"
    result = nsplan.plan(
        "a is on b.", scene, domain="blocksworld", model=model, constraints=[rule], repairs=0
    )
    assert texts(result.conflict.rules) == [rule] and "asked for by" in result.message
    problem = site("(lit a) (lit b)", rules="(always (not (at b)))")
    episode = nsplan.execute(problem, SymbolicWorld(problem))
    assert episode.status == "unreachable" and texts(episode.conflict.goals) == ["(lit b)"]
    assert str(episode.conflict) in episode.reason


def test_why_not_compares_costs():
    result = given(site(), "(go a c)")
    for asked in ("(GO a b)", "(at b)"):
        other = nsplan.why_not(result, asked, improve=0)
        assert (texts(other.plan), other.cost, other.usual_cost) == (["(go a b)", "(go b c)"], 2, 1)
    assert "already" in str(nsplan.why_not(result, "(go a c)"))


def test_why_not_names_what_blocks():
    problem = site(rules="(always (not (at b))) (sometime (lit a))")
    blocked = nsplan.why_not(problem, "(go a b)")
    assert (blocked.status, blocked.goals, texts(blocked.rules)) == (
        "unsolvable",
        (),
        ["(always (not (at b)))"],
    )
    assert texts(nsplan.why_not(problem, "(go a d)").unmet) == ["(way a d)"]
    assert texts(nsplan.why_not(site("(at b)"), "(at c)").goals) == ["(at b)"]
    for asked in ("(go a)", "(fly a)", "", 3):
        with pytest.raises(InputError):
            nsplan.why_not(problem, asked)


def test_a_forbidden_fact_is_a_proof_on_a_temporal_task():
    problem = nsplan.load(HOSPITAL / "domain.pddl", HOSPITAL / "problem.pddl")
    assert is_cut_off(forcing(problem, nsplan.Step("drive", ("pharmacy", "icu"))).problem, Budget())
    assert not is_cut_off(forcing(problem, nsplan.Step("drive", ("pharmacy", "hall"))).problem, Budget())


def test_stepping_keeps_numbers_and_rules():
    problem = site(rules="(sometime-before (at c) (lit a)) (at-most-once (at a))", init="(way c a)")
    assert texts(nsplan.applicable(problem)) == ["(go a b)", "(light a)"]
    with pytest.raises(InputError, match="breaks the constraint"):
        nsplan.apply(problem, "(go a c)")
    with pytest.raises(InputError, match=r"needs \(at b\)"):
        nsplan.apply(problem, "(go b c)")
    after = nsplan.apply(nsplan.apply(problem, "(light a)"), "(go a c)")
    assert after.values[Atom("fuel")] == 2 and nsplan.validate(after, [])
    assert texts(nsplan.applicable(after)) == ["(light c)"]
    assert "(go c a)" in texts(nsplan.applicable(replace(after, constraints=())))
