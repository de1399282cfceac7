"""A world that is seen a place at a time. Scripted models test control flow only."""

import json
from dataclasses import replace

import pytest

import nsplan
from nsplan.evaluation.suites.search import House
from nsplan.models import Scripted
from tests.language.test_guided import Small

ANY_MUG = "(exists (?m - mug) (in ?m place1))"


def run(words, house, **options):
    return nsplan.run(words, house, **{"model": Scripted([])} | options)


def visits(episode):
    return [step.args[1] for step in episode.steps if step.name == "go"]


@pytest.mark.parametrize(
    "goal",
    [
        "(forall (?m - mug) (not (in ?m place3)))",
        "(not (exists (?m - mug) (in ?m place3)))",
        "(not (in mug1 place3))",
        "(imply (in mug1 place3) (at place4))",
    ],
)
def test_an_absence_is_checked_where_it_matters_and_nowhere_else(goal):
    house = House(5, {"mug1": "place3"})
    episode = run(goal, house)
    assert episode.success and visits(episode)[0] == "place3" and "place2" not in visits(episode)
    assert house.places.get("mug1") != "place3" or house.at == "place4"


def test_a_derived_predicate_hides_no_unknown():
    text = House.domain.domain.source.text.replace("(hand-empty))\n", "(hand-empty) (tidy ?p - place))\n", 1)
    text = text[:-1] + "(:derived (tidy ?p - place) (not (exists (?i - item) (in ?i ?p)))))"
    house = House(3, {"book1": "place3"})
    episode = run("(tidy place3)", house, domain=nsplan.pddl.parse_domain(text))
    assert episode.success and "place3" not in house.places.values()


def test_a_rule_counts_as_kept_only_on_what_is_known():
    rule = "(forall (?m - mug) (always (not (in ?m place3))))"
    assert run("(at place2)", House(3, {"mug1": "place3"}), constraints=[rule]).status == "violated"


def test_a_goal_that_cannot_be_checked_is_unverified():
    episode = run("(not (in mug1 place3))", House(3, {}), constraints=["(always (not (at place3)))"])
    assert episode.status == "unverified" and "could not get to place3" in episode.reason


@pytest.mark.parametrize(
    ("words", "model"),
    [
        ("(forall (?m - mug) (in ?m place1))", Scripted([])),
        ("Put all the mugs in place1.", Scripted([])),
        ("Could you gather every mug in place1?", Small(place1="destination")),
    ],
)
def test_all_the_mugs_are_also_those_not_yet_seen(words, model):
    house = House(4, {"mug1": "place1", "mug2": "place4", "book1": "place2"})
    assert run(words, house, model=model).success
    assert house.places == {"mug1": "place1", "mug2": "place1", "book1": "place2"}


def test_a_small_model_can_ask_for_a_kind_that_has_not_been_seen():
    house = House(3, {"book1": "place2", "mug1": "place3"})
    episode = run("Could you get a mug over to place1?", house, model=Small("moved", place1="destination"))
    assert episode.success and house.places == {"book1": "place2", "mug1": "place1"}


def test_a_capable_model_is_told_that_the_view_is_partial_and_may_name_a_new_object():
    entries = [{"sentence": 1, "kind": "goal", "facts": ["(in mug7 place1)"]}]
    model = Scripted([json.dumps({"objects": [{"name": "mug7", "type": "mug"}], "entries": entries})])
    assert run("Could you fetch mug7 to place1?", House(3, {"mug7": "place3"}), model=model).success
    assert "view is partial" in model.requests[0].messages[-1].text


def test_the_prior_orders_the_search():
    asked = []

    def likely(kind, place):
        asked.append((kind, place))
        return {"place5": 0.6, "place3": 0.3}.get(place, 0.01)

    episode = run(ANY_MUG, House(6, {"mug1": "place3"}), likely=likely)
    assert visits(episode) == ["place5", "place3", "place1"]
    assert {kind for kind, _ in asked} == {"mug"} and len(asked) == len(set(asked))


@pytest.mark.parametrize("likely", [0.5, lambda kind, place: "high", lambda kind, place: -1])
def test_a_bad_prior_is_an_error_before_anything_moves(likely):
    with pytest.raises(nsplan.InputError, match="likely"):
        run(ANY_MUG, house := House(3, {}), likely=likely)
    assert house.at == "place1"


ROAD = """(define (domain road) (:predicates (at ?p) (next ?a ?b) (found))
  (:functions (far ?a ?b) (total-cost))
  (:action go :parameters (?a ?b) :precondition (and (at ?a) (next ?a ?b))
    :effect (and (not (at ?a)) (at ?b) (increase (total-cost) (far ?a ?b)))))"""


@pytest.mark.parametrize(("chance", "first"), [(0.1, "near"), (0.9, "far")])
def test_chance_is_weighed_against_cost(chance, first):
    init = "(at home) (next home near) (next home far) (= (far home near) 2) (= (far home far) 10)"
    body = f"(:objects home near far) (:init {init}) (:goal (found)) (:metric minimize (total-cost))"

    class World:
        def observe(self):
            return nsplan.Observation(["(at home)"], unexplored=["(at far)", "(at near)"])

        def step(self, step):
            raise nsplan.Stop(step.args[1])

    goal = "(exists (?x) (next ?x home))"
    problem = nsplan.parse(ROAD, f"(define (problem p) {body.replace('(found)', goal)})")
    episode = nsplan.execute(problem, World(), likely=lambda kind, place: chance if place == "far" else 0.1)
    assert episode.reason == first


def test_common_sense_asks_once_for_a_kind_and_shares_a_chance_among_like_places():
    likely = nsplan.common_sense(model := Scripted(['["shelf", "drawer"]']))
    for places in (["drawer1", "drawer2", "shelf-1", "bin"], ["drawer1", "drawer2", "shelf-7", "bin"]):
        likely.prepare("mug", places)
    assert (
        likely("mug", "shelf-7") > likely("mug", "drawer1") == likely("mug", "drawer2") > likely("mug", "bin")
    )
    assert len(model.requests) == 1


def test_what_is_nowhere_is_not_found_after_three_looks_at_each_place():
    looks = []

    class Counted(House):
        def observe(self):
            looks.append(self.at)
            return super().observe()

    episode = run(ANY_MUG, Counted(3, {"book1": "place2"}))
    assert episode.status == "not-found" and episode.reason.startswith("no mug was found: looked at")
    assert all(place in episode.reason and 3 <= looks.count(place) <= 6 for place in set(looks))


@pytest.mark.parametrize("place", ["place1", "place2"])
def test_a_missed_thing_is_found_on_a_second_look(place):
    class Blinking(House):
        def observe(self):
            self._miss = 0 if len(self.step_times) > 2 else 1
            return super().observe()

    assert run("(holding mug1)", Blinking(4, {"mug1": place})).success


def test_one_missed_detection_does_not_show_an_absence():
    class Blinking(House):
        def observe(self):
            self._miss = 1 if self.at == "place2" and "place2" not in self._visited else 0
            return super().observe()

    house = Blinking(3, {"mug1": "place2"})
    assert run("(not (exists (?m - mug) (in ?m place2)))", house).success and not house.places


def test_a_conversation_remembers_where_things_were_and_corrects_itself():
    house = House(4, {"book1": "place2", "mug1": "place3"})
    talk = nsplan.Conversation(house, model=Scripted([]))
    assert talk.say(ANY_MUG).success
    assert visits(talk.say("(in book1 place1)")) == ["place2", "place1"]
    talk.say("(at place4)")
    house.places["book1"] = "place3"
    assert talk.say("(holding book1)").success and house.held == "book1"


def test_a_success_says_what_it_rests_on():
    talk = nsplan.Conversation(House(3, {"mug1": "place1"}), model=Scripted([]))
    assert talk.say("(in mug1 place1)").reason == "the goal is observed to hold"
    assert (
        "(in mug1 place1), which the last look did not show"
        in talk.say("(and (at place2) (in mug1 place1))").reason
    )
    assert "missed nothing" in talk.say("(not (exists (?m - mug) (in ?m place2)))").reason


def test_the_first_of_two_is_delivered_before_the_search_goes_on():
    goal = "(exists (?a ?b - mug) (and (not (= ?a ?b)) (in ?a place1) (in ?b place1)))"
    episode = run(goal, House(3, {"mug1": "place2", "mug2": "place3"}))
    assert episode.success and visits(episode) == ["place2", "place1", "place3", "place1"]


def test_no_planner_is_asked_for_what_is_plainly_lacking():
    goals = []

    class Watched(nsplan.planners.Search):
        def solve(self, problem, budget):
            goals.append(str(problem.goal))
            return super().solve(problem, budget)

    run(ANY_MUG, House(3, {"mug1": "place3"}), planner=Watched())
    assert goals == ["(at place2)", "(at place3)", ANY_MUG]


def test_confirm_is_told_of_a_search_and_the_step_limit_holds_in_one():
    shown = []
    episode = run(ANY_MUG, House(9, {}), confirm=lambda text: not shown.append(text), max_steps=4)
    assert (episode.status, len(episode.steps)) == ("step-limit", 4) and "I must search" in shown[0]


def test_a_covered_name_must_be_an_object():
    class Slip(House):
        def observe(self):
            return replace(super().observe(), covers=["plaec1"])

    with pytest.raises(nsplan.InputError, match="plaec1"):
        run(ANY_MUG, Slip(2, {}))


@pytest.mark.parametrize(("said", "steps"), [([], 0), (["(not (in mug1 place1))", "(in mug1 place2)"], 4)])
def test_a_text_changes_only_what_it_speaks_of(said, steps):
    class Told(House):
        def observe(self):
            return "Some time passes." if self.step_times else "All is quiet."

    def model(prompt):
        facts = said if "All is quiet" in prompt else []
        return json.dumps({"objects": [], "entries": [{"sentence": 1, "kind": "scene", "facts": facts}]})

    body = "(:objects place1 place2 - place mug1 - mug) (:init (at place1) (hand-empty) (in mug1 place1))"
    problem = nsplan.parse(House.domain.domain, f"(define (problem p) {body} (:goal (in mug1 place1)))")
    episode = nsplan.execute(problem, Told(2, {"mug1": "place2"}), model=model)
    assert (episode.status, len(episode.steps)) == ("success", steps)
