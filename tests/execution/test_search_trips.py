"""The trips of a search, where they meet deadlines, numbers and one-way doors."""

from dataclasses import replace

import pytest

import nsplan
from nsplan.models import Scripted

ROVER = """(define (domain rover) (:types room mug)
  (:predicates (robot-in ?r - room) (dock ?r - room) (door ?a ?b - room) (in ?m - mug ?r - room)
    (holding ?m - mug))
  (:functions (battery))
  (:durative-action drive :parameters (?from ?to - room) :duration (= ?duration 2)
    :condition (and (at start (robot-in ?from)) (at start (door ?from ?to)))
    :effect (and (at start (not (robot-in ?from))) (at end (robot-in ?to)) (at end (decrease (battery) 10))))
  (:durative-action charge :parameters (?r - room) :duration (= ?duration 5)
    :condition (over all (and (robot-in ?r) (dock ?r)))
    :effect (at end (assign (battery) 100)))
  (:action pick-up :parameters (?m - mug ?r - room) :precondition (and (robot-in ?r) (in ?m ?r))
    :effect (and (not (in ?m ?r)) (holding ?m))))"""
PHRASES = {"robot-in": ["the robot is in ?r", "enter ?r"], "holding": ["the robot holds ?m", "fetch ?m"]}
ROOMS = ["hall", "lab", "kitchen", "office"]
HELD, ANY = "(holding mug1)", "(exists (?m - mug) (holding ?m))"


class Rover:
    """It starts in the hall, sees one room at a time, and uses more than the domain says."""

    def __init__(self, battery=100, mug="office", dock="hall", doors=None, use=12):
        self.room, self.battery, self.lowest, self.mug, self.use = "hall", battery, battery, mug, use
        self.unseen, self.visits = ROOMS[1:], []
        doors = doors or [(a, b) for a in ROOMS for b in ROOMS if a != b]
        self.map = [f"(door {a} {b})" for a, b in doors] + [f"(dock {dock})"] * bool(dock)

    def drive(self, start, end):
        self.room, self.battery = end, self.battery - self.use
        self.lowest = min(self.lowest, self.battery)
        self.visits.append(end)

    def charge(self, room):
        self.battery = 100

    def pick_up(self, mug, room):
        self.mug = "hand"

    def observe(self):
        self.unseen = [room for room in self.unseen if room != self.room]
        mug = {self.room: [f"(in mug1 {self.room})"], "hand": [HELD]}.get(self.mug, [])
        return nsplan.Observation(
            [f"(robot-in {self.room})", f"(= (battery) {self.battery})", *self.map, *mug],
            objects=dict.fromkeys(ROOMS, "room"),
            covers=[self.room],
            unexplored=[f"(robot-in {room})" for room in self.unseen],
        )


@pytest.fixture(params=[False, True], ids=["in turn", "concurrent"])
def run(request, tmp_path):
    def run(words, rover, *rules, domain=ROVER, **options):
        (tmp_path / "domain.pddl").write_text(domain)
        phrases = "".join(f"{name} = {texts}\n" for name, texts in PHRASES.items())
        (tmp_path / "phrases.toml").write_text(f'time_unit = "minute"\n[predicates]\n{phrases}')
        options |= {"domain": tmp_path, "model": Scripted([]), "concurrent": request.param}
        rules = ["(always (>= (battery) 15))", *rules]
        return nsplan.run(words, nsplan.Skills(rover), constraints=rules, **options)

    return run


@pytest.mark.parametrize("words", ["Fetch the mug within 20 minutes.", "Fetch a mug within 20 minutes."])
def test_a_deadline_on_an_unseen_thing_lets_the_search_keep_the_other_rules(run, words):
    objects = {"mug1": "mug"} if "the mug" in words else {}
    episode = run(f"{words} Never enter the lab.", rover := Rover(), objects=objects)
    assert episode.success and rover.mug == "hand" and rover.visits == ["kitchen", "office"]


@pytest.mark.parametrize(
    "rule",
    [
        f"(within 9 {ANY})",
        f"(sometime {ANY})",
        f"(at end {ANY})",
        f"(sometime-after (robot-in hall) {ANY})",
        f"(always-within 9 (robot-in hall) {ANY})",
        f"(always-within 9 (robot-in lab) {ANY})",
        f"(hold-after 9 {ANY})",
        "(within 9 (not (forall (?m - mug) (not (holding ?m)))))",
    ],
)
def test_no_rule_that_waits_for_the_thing_blocks_the_search(run, rule):
    episode = run(ANY, rover := Rover(), rule)
    assert episode.success and rover.visits == ROOMS[1:]


def test_a_thing_that_only_a_rule_needs_is_searched_for(run):
    assert run("(robot-in hall)", rover := Rover(), f"(within 9 {ANY})").success
    assert (rover.mug, rover.room) == ("hand", "hall")
    assert run("(robot-in hall)", Rover(mug=None), f"(sometime {ANY})").status == "not-found"


def test_the_deadline_counts_from_the_request_and_ends_the_search(run):
    episode = run("Fetch a mug within 5 minutes.", rover := Rover())
    assert episode.status == "not-found" and episode.reason.startswith("no mug was found in time")
    assert rover.visits == ["lab", "kitchen"] and episode.elapsed <= 5


@pytest.mark.parametrize(
    "rule", ["(within 5 (forall (?m - mug) (holding ?m)))", "(forall (?m - mug) (within 5 (holding ?m)))"]
)
def test_a_thing_that_is_found_too_late_is_no_success(run, rule):
    assert run("(forall (?m - mug) (holding ?m))", Rover(), rule).status == "violated"
    assert run("(forall (?m - mug) (holding ?m))", Rover(mug="lab"), rule).success


@pytest.mark.parametrize("wanted", [ANY, "(not (forall (?m - mug) (not (holding ?m))))"])
def test_a_deadline_that_can_be_met_is_met_during_the_search(run, wanted):
    episode = run(ANY, rover := Rover(mug="lab"), f"(within 20 {wanted})", "(within 3 (robot-in office))")
    assert episode.success and rover.visits[0] == "office"


@pytest.mark.parametrize("battery", [30, 35, 38, 45, 50, 62])
def test_a_trip_leaves_enough_to_get_back_to_the_charger(run, battery):
    episode = run("Fetch a mug.", rover := Rover(battery))
    assert episode.success and rover.lowest >= 15


def test_a_number_that_rises_is_renewed_too(run):
    class Warm(Rover):
        def observe(self):
            seen = super().observe()
            facts = [*(f for f in seen.facts if "battery" not in f), f"(= (heat) {100 - self.battery})"]
            return replace(seen, facts=[*facts, "(= (battery) 100)"])

    domain = ROVER.replace("(:functions", "(:functions (heat)").replace(
        "decrease (battery)", "increase (heat)"
    )
    domain = domain.replace("assign (battery) 100", "assign (heat) 0")
    assert run(ANY, Warm(35), "(always (<= (heat) 85))", domain=domain).success


def test_a_place_with_no_way_out_comes_last(run):
    doors = [(a, b) for a in ROOMS for b in ROOMS if a not in (b, "lab")]
    assert run(ANY, rover := Rover(doors=doors, dock=None)).success and "lab" not in rover.visits
    assert run(ANY, rover := Rover(doors=doors, mug="lab")).success and rover.visits[-1] == "lab"


def test_a_trip_with_no_way_back_is_taken_where_there_is_no_other(run):
    assert run(ANY, Rover(35, mug="lab", dock=None)).success
    episode = run("Fetch a mug within 3 minutes.", Rover(35, mug="lab"))
    assert episode.success and [step.name for step in episode.steps] == ["drive", "pick-up"]


LINE = [("lab", "hall"), ("hall", "kitchen"), ("kitchen", "office")]


@pytest.mark.parametrize(
    ("battery", "rules"), [(55, []), (100, ["(at-most-steps 4 (drive ?a ?b))"])], ids=["fuel", "steps"]
)
def test_what_cannot_be_renewed_is_made_to_last_for_every_place(run, battery, rules):
    rover = Rover(battery, mug="lab", dock=None, doors=LINE + [(b, a) for a, b in LINE], use=10)
    episode = run(ANY, rover, *rules, likely=lambda kind, place: 100 if place == "office" else 1, margin=1)
    assert episode.success


def test_a_problem_s_own_deadline_for_all_binds_what_is_found_later():
    body = """(:objects hall lab kitchen office - room) (:init (robot-in hall) (= (battery) 100))
      (:goal (forall (?m - mug) (holding ?m))) (:constraints (within 5 (forall (?m - mug) (holding ?m))))"""
    problem = nsplan.parse(ROVER, f"(define (problem p) (:domain rover) {body})")
    assert nsplan.execute(problem, nsplan.Skills(Rover())).status == "violated"
    assert nsplan.execute(problem, nsplan.Skills(Rover(mug="lab"))).success


def test_work_on_what_was_seen_leaves_enough_to_search_on(run):
    goal = "(and (robot-in office) (forall (?m - mug) (holding ?m)))"
    assert run(goal, rover := Rover(35, mug="lab")).success and rover.mug == "hand"
