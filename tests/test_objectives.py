"""Best effort, the reasons for what is unmet, objectives in words, and all these on a robot.

The scripted model tests control flow only.
"""

import json
import pickle
import subprocess
import sys

import pytest

import nsplan
from nsplan.worlds import SymbolicWorld

DOMAIN = """(define (domain house) (:types room bulb)
  (:predicates (at ?r - room) (way ?a ?b - room) (socket ?r - room) (lit ?r - room) (spare ?b - bulb))
  (:functions (wear) (rough ?r - room))
  (:action go :parameters (?a ?b - room) :precondition (and (at ?a) (way ?a ?b) (< (wear) 30))
    :effect (and (not (at ?a)) (at ?b) (increase (wear) (rough ?b))))
  (:action fit :parameters (?b - bulb ?r - room) :precondition (and (at ?r) (socket ?r) (spare ?b))
    :effect (and (not (spare ?b)) (lit ?r))))"""
ROOMS = {"hall": 1, "lift": 9, "stairs": 1, "landing": 1, "attic": 1, "cellar": 1}
WAYS = [("hall", "lift"), ("lift", "attic"), ("hall", "stairs"), ("stairs", "landing"), ("landing", "attic")]
FACTS = [
    "(at hall)",
    "(spare b1)",
    "(spare b2)",
    *(f"(way {a} {b})" for way in WAYS for a, b in (way, way[::-1])),
    *(f"(socket {room})" for room in ("hall", "landing", "attic", "cellar")),
    *(f"(= (rough {room}) {rough})" for room, rough in ROOMS.items()),
    "(= (wear) 0)",
]
LIFT = nsplan.Step("go", ("hall", "lift"))


def text(goal, more=""):
    return f"""(define (problem p) (:domain house) (:objects {" ".join(ROOMS)} - room b1 b2 - bulb)
      (:init {" ".join(FACTS)}) (:goal {goal}) {more})"""


def task(goal, more=""):
    return nsplan.parse(DOMAIN, text(goal, more))


def lit(world):
    return sorted(fact.args[0] for fact in world.truth.init if fact.predicate == "lit")


EVERY_LIGHT = "(and (lit hall) (lit landing) (lit attic) (lit cellar))"


def test_best_effort_meets_the_most_goals_and_says_what_each_other_was_given_up_for():
    assert nsplan.solve(task(EVERY_LIGHT)).status == "unsolvable"
    result = nsplan.solve(task(EVERY_LIGHT), best_effort=True, race=False)
    reasons = {str(goal): reason for goal, reason in result.unmet.items()}
    assert result.solved and len(reasons) == 2 and nsplan.validate(result.problem, result.plan)
    assert reasons.pop("(lit cellar)").startswith("it cannot be met")
    (reason,) = reasons.values()
    assert reason.startswith("it was given up for") and all(
        part.args[0] in reason for part in result.problem.goal.parts
    )
    assert pickle.loads(pickle.dumps(result)).unmet == result.unmet
    assert "(lit cellar)" in json.loads(result.to_json())["unmet"] and "given up for" in result._repr_html_()


def test_best_effort_gives_up_no_goal_that_can_be_met_and_never_a_rule():
    assert not nsplan.solve(task("(and (lit hall) (lit attic))"), best_effort=True).unmet
    ban = "(always (not (at landing)))"
    result = nsplan.solve(task("(and (lit hall) (lit landing))"), best_effort=True, constraints=ban)
    assert list(map(str, result.unmet)) == ["(lit landing)"] and "rule" in str(result)
    result = nsplan.solve(task(EVERY_LIGHT), best_effort=True, constraints="(sometime (at cellar))")
    assert result.status == "unsolvable" and not result.unmet


def test_best_effort_on_the_command_line(tmp_path):
    (tmp_path / "d").write_text(DOMAIN)
    (tmp_path / "p").write_text(text("(and (lit hall) (lit cellar))"))
    command = [sys.executable, "-m", "nsplan", "solve", tmp_path / "d", tmp_path / "p", "--best-effort"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "hall)" in done.stdout and "unmet: (lit cellar): " in done.stderr


def test_a_violated_preference_is_explained_by_its_rival_or_its_price():
    wishes = "(and (lit hall) (preference a (lit attic)) (preference b (lit landing)))"
    result = nsplan.solve(task(wishes, "(:metric minimize (+ (* 5 (is-violated a)) (is-violated b)))"))
    ((violation, reason),) = result.unmet.items()
    assert violation.name == "b" and "given up for" in reason and "preference" in reason and "attic" in reason
    result = nsplan.solve(task("(preference a (lit attic))", "(:metric minimize (+ (wear) (is-violated a)))"))
    assert not result.plan and "given up for (wear)" in next(iter(result.unmet.values()))


def reading(goal, *objectives):
    entries = [
        {"sentence": 1, "kind": kind, "facts": f}
        for kind, f in (("goal", goal), ("objective", objectives))
        if f
    ]
    return lambda prompt: json.dumps({"objects": [], "entries": entries, "unsaid": []})


def planned(model, **options):
    domain = nsplan.pddl.parse_domain(DOMAIN)
    return nsplan.plan("Do it well.", domain=domain, facts=FACTS, model=model, race=False, **options)


AVOID = "(preference (always (not (at lift))))"
QUICK = "(minimize (total-time))"


@pytest.mark.parametrize(
    ("objectives", "takes_lift"),
    [
        ([QUICK], True),
        (["(minimize (wear))"], False),
        (["(maximize (wear))", "(rank 1 (minimize (total-time)))"], True),
        ([AVOID], False),
        (["(preference (at-most-steps 0 (using lift)))"], False),
        ([AVOID, QUICK], False),
        ([f"(rank 2 {AVOID})", f"(rank 1 {QUICK})"], True),
    ],
)
def test_an_objective_in_words_steers_the_plan_and_the_robot_and_shows_in_the_reading(objectives, takes_lift):
    model = reading(["(at attic)"], *objectives)
    result = planned(model)
    assert result.solved and (LIFT in result.plan) == takes_lift
    assert "objective: (rank " in str(result.formulation)
    assert len(json.loads(result.to_json())["formulation"]["objective_origins"]) == len(objectives)
    assert nsplan.validate(nsplan.parse(DOMAIN, str(result.problem)), result.plan)
    shown = []
    episode = nsplan.run(
        "Do it well.", SymbolicWorld(task("(and)")), model=model, confirm=lambda text: not shown.append(text)
    )
    assert episode.success and (LIFT in episode.steps) == takes_lift
    assert shown[0].count("\n- ") == 1 + len(objectives)


def test_one_wish_outweighs_any_number_of_a_later_rank():
    wishes = (
        "(rank 1 (preference (and (spare b1) (spare b2))))",
        "(rank 2 (forall (?r - room) (preference (lit ?r))))",
    )
    assert not planned(reading([], *wishes)).plan
    result = planned(reading([], wishes[0].replace("rank 1", "rank 3"), wishes[1]))
    assert [step.name for step in result.plan].count("fit") == 2


def test_a_malformed_objective_goes_back_to_the_model_and_an_empty_one_is_refused():
    assert planned(reading(["(at attic)"], "(minimize (noise))")).status == "not-understood"
    empty = json.dumps({"entries": [{"sentence": 1, "kind": "objective", "facts": []}]})
    assert planned(lambda prompt: empty).status == "not-understood"


def test_a_metric_in_a_models_own_pddl_is_kept():
    result = planned(lambda prompt: text("(at attic)", "(:metric minimize (wear))"))
    assert LIFT not in result.plan and result.formulation.objective_origins


def test_best_effort_from_words():
    result = planned(reading(["(lit hall)", "(lit cellar)"]), best_effort=True)
    assert result.solved and list(map(str, result.unmet)) == ["(lit cellar)"]


def test_a_robot_goes_on_for_soft_goals_and_says_which_it_left():
    problem = task("(and (preference (lit attic)) (preference (lit cellar)))")
    episode = nsplan.execute(problem, world := SymbolicWorld(problem, slip=0.2, seed=1))
    assert episode.success and lit(world) == ["attic"]
    assert episode.reason.endswith("are not met: (preference (lit cellar))")


def test_a_preference_that_is_lost_no_longer_steers():
    problem = task("(and (at attic) (preference (lit hall)))", f"(:constraints {AVOID})")
    world = SymbolicWorld(problem)

    def push(event):
        if event.stage == "step" and event.detail == "(go hall stairs)":
            world.interfere("(go stairs hall)\n(go hall lift)")

    episode = nsplan.execute(problem, world, on_event=push)
    assert episode.success and episode.steps[-1] == ("go", ("lift", "attic")) and "always" in episode.reason


def test_an_objective_lasts_for_its_own_request():
    model, world = [reading(["(at attic)"], AVOID)], SymbolicWorld(task("(and)"))
    talk = nsplan.Conversation(world, model=lambda prompt: model[0](prompt))
    assert len(talk.say("Do it well.").steps) == 3
    assert len(talk.say("(at hall)").steps) == 2


def test_a_robot_does_what_it_can_only_if_asked_and_claims_no_success():
    problem = task("(and (lit attic) (lit cellar))")
    assert not nsplan.execute(problem, SymbolicWorld(problem)).steps
    episode = nsplan.execute(problem, world := SymbolicWorld(problem), best_effort=True)
    assert (
        episode.status == "unreachable"
        and lit(world) == ["attic"]
        and "(lit cellar) is not met" in episode.reason
    )
