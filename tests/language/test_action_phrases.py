"""A command in an action's phrase asks for what the action brings about, and never for something else."""

import pytest

import nsplan
from nsplan.domains import open_domain
from nsplan.language.exact.reader import read_exactly
from nsplan.language.task import make_task
from nsplan.worlds import Kitchen, SymbolicWorld
from tests.language.test_guided import Small

DOMAIN = """
(define (domain depot) (:types bay bike)
  (:predicates (at ?b - bay) (socket ?b - bay) (tap ?b - bay) (flat ?k - bike) (roadworthy ?k - bike)
               (muddy ?k - bike) (shiny ?k - bike) (parked ?k - bike ?b - bay) (lit ?b - bay))
  (:functions (charge) (pressure ?k - bike))
  (:action roll :parameters (?a ?b - bay) :precondition (at ?a)
    :effect (and (not (at ?a)) (at ?b) (decrease (charge) 5)))
  (:action fix :parameters (?k - bike ?b - bay) :precondition (and (at ?b) (parked ?k ?b) (flat ?k))
    :effect (and (not (flat ?k)) (roadworthy ?k) (decrease (charge) 1)))
  (:action brush :parameters (?k - bike) :precondition (muddy ?k) :effect (not (muddy ?k)))
  (:action hose :parameters (?k - bike ?b - bay) :precondition (and (at ?b) (tap ?b)) :effect (shiny ?k))
  (:action plug :parameters (?b - bay) :precondition (and (at ?b) (socket ?b)) :effect (assign (charge) 80))
  (:action pump :parameters (?k - bike) :effect (increase (pressure ?k) 1))
  (:action flip :parameters (?b - bay)
    :effect (and (when (lit ?b) (not (lit ?b))) (when (not (lit ?b)) (lit ?b)))))"""
PHRASES = """
[predicates]
at = ["the robot is at ?b", "go to ?b"]
[actions]
roll = ["roll from ?a to ?b", "go to ?b"]
fix = ["change the tube of ?k", "change the tube of ?k in ?b"]
brush = "brush ?k down"
hose = "hose ?k down in ?b"
plug = "plug in at ?b"
pump = "pump ?k up"
flip = "flip the switch of ?b"
"""
OBJECTS = {"bay1": "bay", "bay2": "bay", "bay3": "bay", "tandem": "bike", "racer": "bike"}
FACTS = ["(at bay1)", "(socket bay1)", "(socket bay2)", "(tap bay1)", "(tap bay2)", "(= (charge) 30)"]
FACTS += ["(flat tandem)", "(muddy tandem)", "(parked tandem bay2)", "(parked racer bay3)"]
FACTS += ["(= (pressure tandem) 1)", "(= (pressure racer) 1)"]
FIXED = ["(roadworthy tandem)", "(not (flat tandem))"]


@pytest.fixture
def known(tmp_path):
    (tmp_path / "domain.pddl").write_text(DOMAIN)
    (tmp_path / "phrases.toml").write_text(PHRASES)
    return {"domain": tmp_path, "objects": OBJECTS, "facts": FACTS}


def no_model(prompt):
    pytest.fail("a model was asked")


@pytest.mark.parametrize(
    ("words", "goal", "step"),
    [
        ("Change the tube of the tandem.", FIXED, "(fix tandem bay2)"),
        ("Change the tube of the tandem in bay 2.", FIXED, "(fix tandem bay2)"),
        ("Change the tube of the tandem and go to bay 3.", [*FIXED, "(at bay3)"], "(fix tandem bay2)"),
        ("Brush the tandem down.", ["(not (muddy tandem))"], "(brush tandem)"),
        ("Plug in at bay 2.", ["(= (charge) 80)", "(at bay2)"], "(plug bay2)"),
        ("Roll from bay 1 to bay 3.", ["(at bay3)", "(not (at bay1))"], "(roll bay1 bay3)"),
        ("Go to bay 3.", ["(at bay3)"], "(roll bay1 bay3)"),
    ],
)
def test_the_goal_is_what_the_action_brings_about(known, words, goal, step):
    result = nsplan.plan(words, model=no_model, race=False, **known)
    assert list(map(str, result.formulation.goal_origins)) == goal
    assert step in map(str, result.plan)


def test_an_action_that_does_only_a_part_of_it_will_not_do(known):
    others = """(:action approve :parameters (?k - bike) :effect (roadworthy ?k))
      (:action scrap :parameters (?k - bike) :precondition (shiny ?k) :effect (not (flat ?k)))"""
    (known["domain"] / "domain.pddl").write_text(f"{DOMAIN[:-1]} {others})")
    reading = nsplan.formulate("Change the tube of the tandem.", model=no_model, **known)
    assert list(map(str, reading.goal_origins)) == FIXED


def test_never_bans_the_step(known):
    result = nsplan.plan("Go to bay 3. Never roll from bay 1 to bay 3.", model=no_model, race=False, **known)
    assert list(map(str, result.plan)) == ["(roll bay1 bay2)", "(roll bay2 bay3)"]
    reading = nsplan.formulate("Go to bay 3. Never change the tube of the racer.", model=no_model, **known)
    assert list(map(str, reading.rule_origins)) == ["(at-most-steps 0 (fix racer ?b))"]


def test_a_robot_does_the_step(known):
    problem = nsplan.formulate("Go to bay 1.", model=no_model, **known).problem
    episode = nsplan.run("Plug in at bay 1.", SymbolicWorld(problem), domain=known["domain"], model=no_model)
    assert episode.status == "success" and list(map(str, episode.steps)) == ["(plug bay1)"]


def test_a_bundled_phrase_leaves_out_the_empty_hand():
    problem = Kitchen("manipulation").problem
    item, place = min(fact.args for fact in problem.init if fact.predicate == "on")
    task = make_task(
        f"Pick up the {item} from the {place}.", None, Kitchen().domain, problem.objects, problem.init
    )
    assert list(map(str, read_exactly(task).draft.goal)) == [
        f"(holding {item})",
        f"(not (on {item} {place}))",
    ]


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("Pump the racer up.", "what pressure should come to"),
        ("Flip the switch of bay 2.", "depends on the state"),
        ("Hose the racer down in bay 2.", "can be had without"),
        ("Change the tube of the tandem in bay 3.", "can be had without"),
        ("Roll from bay 2 to bay 3.", "can be had without"),
        ("Brush the racer down.", "not known to hold"),
        ("Plug in at bay 2 and go to bay 3.", "may undo"),
        ("Go to bay 3 and plug in at bay 2.", "may undo"),
    ],
)
def test_a_step_that_no_goal_stands_for_is_not_guessed(known, words, reason):
    reading = read_exactly(make_task(words, None, open_domain(known["domain"]), OBJECTS, FACTS))
    assert not reading.is_whole and not reading.draft.goal
    assert reason in reading.undetermined[reading.unread[0]]
    small = Small("the robot is at bay2", bay2="destination", bay3="destination")
    assert not nsplan.formulate(words, model=small, **known).understood


def test_the_opposite_of_the_verb_is_a_question(known):
    reading = nsplan.formulate("Change the flat racer's tube.", model=Small(), **known)
    assert list(map(str, reading.goal_origins)) == ["(flat racer)"] and not reading.understood
    assert any("the opposite" in doubt.message for doubt in reading.doubts)


def test_a_goal_that_holds_already_is_a_question(known):
    def read(bay):
        small = Small(**{bay: "destination"})
        return nsplan.formulate(f"Head over to {bay}.", model=small, **known)

    assert "holds already" in read("bay1").question
    assert read("bay2").understood


def test_a_verb_that_sets_a_number_is_not_dropped(known):
    reading = nsplan.formulate("Plug in over at bay2.", model=Small(bay2="destination"), **known)
    assert "without what 'plug' does" in reading.question
