"""What one part knows reaches the next: rules, numbers, durations and refusals.

Scripted models test control flow only.
"""

import json
import threading
from types import SimpleNamespace

import pytest

import nsplan
from nsplan import Atom, Infeasible, Observation
from nsplan.domains import open_domain
from nsplan.models import Scripted
from nsplan.pddl import parse_domain
from nsplan.worlds import SymbolicWorld
from tests.execution.greenhouse import PATIENCE, Greenhouse, beds, execute
from tests.planners.helpers import task

FERRY = """(:constants ferry) (:predicates (in ?v ?p) (lane ?a ?b))
  (:action sail :parameters (?a ?b) :precondition (and (in ferry ?a) (lane ?a ?b))
    :effect (and (not (in ferry ?a)) (in ferry ?b)))"""
LANES = "(in ferry quay) (lane quay buoy) (lane buoy reef) (lane buoy cove) (lane reef isle) (lane cove isle)"
PRESS = """(define (domain press) (:types poster) (:predicates (blank ?p - poster) (printed ?p - poster))
  (:functions (ink))
  (:action print :parameters (?p - poster) :precondition (and (blank ?p) (>= (ink) 4))
    :effect (and (not (blank ?p)) (printed ?p) (decrease (ink) 4))))"""


def ferry(goal):
    return task(FERRY, "quay buoy reef cove isle", LANES, goal)


def press():
    return open_domain(parse_domain(PRESS), phrases={"printed": "?p is printed"})


@pytest.mark.parametrize(("banned", "other"), [("reef", "cove"), ("cove", "reef")])
def test_a_rule_that_comes_with_a_new_request_shapes_the_very_next_plan(banned, other, tmp_path):
    (tmp_path / "domain.pddl").write_text(str(ferry("(and)").domain))
    (tmp_path / "phrases.toml").write_text('[predicates]\nin = "?v is in ?p"')
    problem = nsplan.parse(
        nsplan.pddl.load_domain(tmp_path / "domain.pddl"), str(ferry(f"(in ferry {banned})"))
    )
    sea, inbox = SymbolicWorld(problem), [None, f"ferry should be in isle. Never put ferry in {banned}."]
    world = SimpleNamespace(
        step=sea.step, observe=lambda: Observation(sea.observe().facts, goal=inbox.pop(0) if inbox else None)
    )
    episode = execute(problem, world, model=Scripted([]))
    assert episode.success and [step.args[1] for step in episode.steps] == ["buoy", other, "isle"]
    assert "avoid" not in [event.stage for event in episode.events]


def test_a_monologue_offers_no_step_that_the_request_forbids():
    offers, world = [], SymbolicWorld(ferry("(and)"))

    def choose(prompt):
        offers.extend(skills := prompt.rpartition("Skills: ")[2].strip(" .\n").split("; "))
        sailings = [skill for skill in skills if skill.startswith("sail")]
        return max(sailings, key=lambda skill: "reef" in skill, default="done")

    domain = open_domain(world.problem.domain, phrases={"in": "?v is in ?p"})
    request = "ferry should be in isle. Never put ferry in reef."
    episode = nsplan.monologue(request, world, model=choose, domain=domain)
    assert episode.success and [step.args[1] for step in episode.steps] == ["buoy", "cove", "isle"]
    assert not any("reef" in offer for offer in offers)


def test_coming_back_to_one_state_is_no_loop_while_the_rules_advance():
    bells = [f"bell{number}" for number in range(20)]
    problem = task(
        """(:predicates (quiet) (ringing ?b))
        (:action ring :parameters (?b) :precondition (quiet) :effect (and (not (quiet)) (ringing ?b)))
        (:action damp :parameters (?b) :precondition (ringing ?b)
          :effect (and (quiet) (not (ringing ?b))))""",
        " ".join(bells),
        "(quiet)",
        "(quiet)",
        "(:constraints (forall (?b) (sometime (ringing ?b))))",
    )
    plan = [f"({action} {bell})" for bell in bells for action in ("ring", "damp")]
    episode = execute(problem, SymbolicWorld(problem), plan=plan)
    assert episode.success and list(map(str, episode.steps)) == plan


def test_robots_do_not_move_together_where_the_check_needs_one_to_finish_first():
    order, is_offered = [], threading.Event()

    def feasible(step, state):
        is_hose_taken = step.args[1] == "leek" and Atom("dry", ("kale",)) in state
        if is_hose_taken and "start" in order:
            is_offered.set()
        return not is_hose_taken or Infeasible("one hose", facts=["(dry kale)"])

    def on_event(event):
        if event.stage in ("start", "step"):
            order.append(event.stage)

    # The first step lasts long enough for a second to be started beside it.
    world = Greenhouse(lambda bed: bed == "kale" and is_offered.wait(0.2))
    episode = execute(beds("leek", "kale"), world, agents="robot", feasible=feasible, on_event=on_event)
    assert episode.success and (world.watered, order) == (["kale", "leek"], ["start", "step"] * 2)


def test_why_not_names_the_refusal_of_the_step():
    def feasible(step, state):
        return step.args[1] != "reef" or Infeasible("too shallow", facts=[])

    problem = task(FERRY, "quay buoy reef cove isle", f"{LANES} (lane quay reef)", "(in ferry isle)")
    answer = nsplan.why_not(nsplan.solve(problem, feasible=feasible), "(sail quay reef)")
    assert answer.plan is None and "too shallow" in str(answer)


def test_run_takes_a_number_from_the_first_look():
    done = []

    def observe():
        return ["(printed menu)" if done else "(blank menu)", f"(= (ink) {9 - 4 * len(done)})"]

    world = nsplan.Skills({"print": lambda poster: done.append(poster)}, observe)
    episode = nsplan.run(
        "menu should be printed.", world, domain=press(), model=Scripted([]), timeout=PATIENCE
    )
    assert (episode.status, done, episode.values) == ("success", ["menu"], {"(ink)": 5})


def test_a_number_that_the_model_made_up_is_shown_in_the_reading():
    reply = {
        "objects": [{"name": "menu", "type": "poster"}],
        "entries": [
            {"sentence": 1, "kind": "scene", "facts": ["(blank menu)"]},
            {"sentence": 2, "kind": "goal", "facts": ["(printed menu)"]},
        ],
        "unsaid": ["(= (ink) 4321)"],
    }
    model = Scripted([json.dumps(reply)])
    reading = nsplan.formulate(
        "Run it off.", scene="The menu has nothing on it.", domain=press(), model=model
    )
    assert reading.problem.values == {Atom("ink"): 4321}
    assert "(= (ink) 4321)" in str(reading) and "(= (ink) 4321)" in reading._repr_html_()


@pytest.mark.parametrize(("duration", "shown"), [("17", "17"), ("(* 3 (weight ?l))", "weight")])
def test_a_drafted_action_is_read_back_with_its_duration(duration, shown):
    reply = f"""```pddl
(define (domain bakery) (:types loaf) (:predicates (baked ?l - loaf)) (:functions (weight ?l - loaf))
  (:durative-action bake :parameters (?l - loaf) :duration (= ?duration {duration})
    :condition (and) :effect (at end (baked ?l))))
```
```phrases
[predicates]
baked = "?1 is baked"
```
```task
Bake the rye, which weighs 2.
```
```pddl
(define (problem p) (:domain bakery) (:objects rye - loaf) (:init (= (weight rye) 2)) (:goal (baked rye)))
```"""
    assert shown in nsplan.draft_domain("Loaves are baked.", model=Scripted([reply])).english()["bake"]
