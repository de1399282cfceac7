"""What every planner must do."""

import pytest

import nsplan
from nsplan.planners import MCTS, Decompose, Direct, FastDownward, Kairos, Race, Route, Search
from nsplan.planners.combining.default import default_planner
from nsplan.planners.programs.kairos.program import packaged_program
from tests.planners.helpers import blocks, task

MARK = "(:predicates (done ?x)) (:action mark :parameters (?x) :effect (done ?x))"
ROADS = """(:predicates (at ?x)) (:functions (total-cost) (length ?x ?y))
    (:action go :parameters (?x ?y) :precondition (at ?x)
     :effect (and (at ?y) (not (at ?x)) (increase (total-cost) (length ?x ?y))))"""
MINIMIZE = "(:metric minimize (total-cost))"

# Each task, with a plan that a model could write for it.
SOLVABLE = {
    "either": (
        task(
            """(:types cat dog stone) (:predicates (fed ?x - (either cat dog)))
               (:action feed :parameters (?x - (either cat dog)) :effect (fed ?x))""",
            "tom - cat rex - dog rock - stone",
            "",
            "(forall (?x - (either dog cat)) (fed ?x))",
        ),
        "(feed tom)\n(feed rex)",
    ),
    "constants, negation and equality": (
        task(
            """(:constants home) (:predicates (at ?x) (locked) (been-out))
               (:action unlock :precondition (at home) :effect (not (locked)))
               (:action go :parameters (?x ?y) :precondition (and (at ?x) (not (locked)) (not (= ?x ?y)))
                :effect (and (at ?y) (not (at ?x)) (been-out)))""",
            "park",
            "(at home) (locked)",
            "(and (been-out) (not (at park)))",
        ),
        "(unlock)\n(go home park)\n(go park home)",
    ),
    "quantifiers": (
        task(
            """(:predicates (open ?x) (key ?x) (left))
               (:action shut :parameters (?x) :precondition (exists (?k) (key ?k)) :effect (not (open ?x)))
               (:action leave :precondition (forall (?x) (not (open ?x))) :effect (left))""",
            "a b c d e f g k",
            "(open a) (open b) (open c) (open d) (open e) (key k)",
            "(or (left) (key a))",
        ),
        "(shut a)\n(shut b)\n(shut c)\n(shut d)\n(shut e)\n(leave)",
    ),
    "conditional effects": (
        task(
            """(:predicates (in ?x) (moved ?x))
               (:action load :parameters (?x) :effect (in ?x))
               (:action unload :parameters (?x) :effect (not (in ?x)))
               (:action drive :effect (forall (?x) (when (in ?x) (moved ?x))))""",
            "a b",
            "(in b)",
            "(and (moved a) (not (moved b)))",
        ),
        "(unload b)\n(load a)\n(drive)",
    ),
    "derived predicates": (
        task(
            """(:predicates (gap ?x ?y) (wire ?x ?y) (source ?x) (live ?x) (dark ?x))
               (:derived (live ?x) (or (source ?x) (exists (?y) (and (live ?y) (wire ?y ?x)))))
               (:derived (dark ?x) (not (live ?x)))
               (:action join :parameters (?x ?y) :precondition (gap ?x ?y) :effect (wire ?x ?y))
               (:action cut :parameters (?x ?y) :effect (not (wire ?x ?y)))""",
            "a b c d",
            "(source a) (gap a b) (gap b c) (wire a d)",
            "(and (live c) (dark d))",
        ),
        "(join a b)\n(join b c)\n(cut a d)",
    ),
    "a cost without a value bars its step": (
        task(ROADS, "a b c", "(at a) (= (length a b) 1.5) (= (length b c) 2)", "(at c)", MINIMIZE),
        "(go a b)\n(go b c)",
    ),
    "costs that do not count": (task(ROADS, "a b", "(at a) (= (length b a) 1)", "(at b)"), "(go a b)"),
    "spelling": (
        task(
            "(:predicates (Prêt ?x)) (:action Préparer :parameters (?X) :effect (PRÊT ?x))",
            "Café TeaPot 茶",
            "",
            "(and (prêt café) (Prêt TEAPOT) (prêt 茶))",
        ),
        "(préparer CAFÉ)\n(Préparer teapot)\n(Préparer 茶)",
    ),
    "a name that only the problem declares": (
        task(
            """(:predicates (have ?x) (loose ?x)) (:action fetch :parameters (?x) :effect (have ?x))
               (:action loosen :parameters (?x) :precondition (have wrench) :effect (loose ?x))""",
            "wrench nut",
            "",
            "(loose nut)",
        ),
        "(fetch wrench)\n(loosen nut)",
    ),
    "empty goal": (task(MARK, "a", "", "(and)"), ""),
    "true goal": (task(MARK, "a", "(done a)", "(done a)"), ""),
}
UNSOLVABLE = {
    "out of reach": task(MARK.replace("(done ?x))", "(done ?x) (never))", 1), "a", "", "(never)"),
    "contradictory": blocks(["a", "b"], "(on a b) (on b a)"),
}
SYMBOLIC = {
    "search": Search(),
    "fast-downward": FastDownward(),
    "optimal": FastDownward(optimal=True),
    **({"kairos": Kairos()} if packaged_program() else {}),
    "decompose": Decompose(),
    "route": Route(Search(), FastDownward()),
    "race": Race(Search(), FastDownward()),
    "default": default_planner(),
    "repeatable": default_planner(race=False),
}
WITH_MODEL = {
    "direct": lambda plan: Direct(lambda prompt: f"```\n{plan}\n```"),
    "mcts": lambda plan: MCTS(lambda prompt: plan, rounds=1, bridge=False),
    "bridged": lambda plan: MCTS(lambda prompt: "I do not know."),
}


@pytest.mark.parametrize("case", SOLVABLE)
@pytest.mark.parametrize("name", [*SYMBOLIC, *WITH_MODEL])
def test_solves(name, case):
    problem, known = SOLVABLE[case]
    result = nsplan.solve(problem, SYMBOLIC.get(name) or WITH_MODEL[name](known), timeout=60)
    assert result.solved
    assert nsplan.validate(problem, str(result.plan))
    assert bool(result.plan) == bool(known)
    assert len(result.origins) == len(result.plan)
    assert [step for subgoal in result.subgoals for step in subgoal.plan] == list(result.plan)
    assert all(s.name in problem.domain.actions and set(s.args) <= set(problem.objects) for s in result.plan)


@pytest.mark.parametrize("case", UNSOLVABLE)
@pytest.mark.parametrize("name", [*SYMBOLIC, *WITH_MODEL])
def test_only_a_search_proves_that_there_is_no_plan(name, case):
    result = nsplan.solve(UNSOLVABLE[case], SYMBOLIC.get(name) or WITH_MODEL[name]("(pick-up a)"), timeout=60)
    can_prove = name in SYMBOLIC and name != "kairos"
    assert (result.status, result.plan) == ("unsolvable" if can_prove else "gave-up", None)


@pytest.mark.parametrize("name", SYMBOLIC)
def test_no_time_is_a_status(name):
    assert nsplan.solve(blocks(["ab"], "(on b a)"), SYMBOLIC[name], timeout=0).status == "timeout"


@pytest.mark.parametrize("name", ["search", "fast-downward", "decompose", "default"])
def test_the_timeout_ends_a_condition_that_would_take_years(name):
    problem = task(
        """(:predicates (link ?x ?y) (lit ?x) (odd))
           (:derived (odd) (exists (?a ?b ?c ?d ?e ?f ?g ?h)
              (and (link ?a ?b) (link ?b ?c) (link ?c ?d) (link ?d ?e) (link ?e ?f) (link ?f ?g)
                   (link ?g ?h) (link ?h ?a) (link ?b ?h))))
           (:action light :parameters (?x) :effect (lit ?x))""",
        " ".join(f"l{i} r{i}" for i in range(40)),
        " ".join(f"(link l{i} r{j}) (link r{j} l{i})" for i in range(40) for j in range(40)),
        "(odd)",
    )
    assert nsplan.solve(problem, SYMBOLIC[name], timeout=0.2).status == "timeout"
