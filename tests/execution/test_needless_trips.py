"""A robot neither searches nor waits where that cannot help, and says why."""

import pytest

import nsplan
from nsplan.budget import Budget
from nsplan.planners.obstacles import find_obstacle
from nsplan.result import Result, Status

DOMAIN = """(define (domain cart) (:types bed)
  (:predicates (at ?b - bed) (path ?a ?b - bed) (tap ?b - bed) (watered ?b - bed) (muddy ?b - bed))
  (:functions (charge) (tank) (thirst ?b - bed))
  (:durative-action roll :parameters (?a ?b - bed) :duration (= ?duration 2)
    :condition (at start (and (at ?a) (path ?a ?b)))
    :effect (and (at start (not (at ?a))) (at end (at ?b)) (at end (decrease (charge) 10))))
  (:durative-action water :parameters (?b - bed) :duration (= ?duration 1)
    :condition (and (over all (at ?b)) (at start (>= (tank) (thirst ?b))))
    :effect (at end (and (watered ?b) (decrease (tank) (thirst ?b)))))
  (:durative-action rake :parameters (?b - bed) :duration (= ?duration 1)
    :condition (over all (at {raked_from})) :effect (at end (not (muddy ?b))))
  (:durative-action plug-in :parameters (?b - bed) :duration (= ?duration 30)
    :condition (over all (and (at ?b) (tap ?b))) :effect (at end (assign (charge) 100)))
  (:durative-action fill :parameters (?b - bed) :duration (= ?duration 9)
    :condition (over all (and (at ?b) (tap ?b))) :effect (at end (assign (tank) 10))))"""
BEDS = ["a", "b", "c", "d"]
PATHS = " ".join(f"(path {x} {y}) (path {y} {x})" for x, y in ("ab", "bc", "cd"))
DRY_FEET = "(always (forall (?b - bed) (not (and (at ?b) (muddy ?b)))))"


def task(goal, *rules, facts="", thirsty=BEDS, rakes_from_afar=False):
    domain = DOMAIN.format(raked_from="?b")
    if rakes_from_afar:
        domain = domain.replace(":condition (over all (at ?b)) ", ":condition (and) ")
    thirst = " ".join(f"(= (thirst {bed}) 3)" for bed in thirsty)
    return nsplan.parse(
        domain,
        f"""(define (problem p) (:domain cart) (:objects a b c d - bed)
        (:init (at a) (tap a) {PATHS} {thirst} {facts} (= (charge) 100) (= (tank) 10)) (:goal {goal})
        (:constraints (and (always (>= (charge) 5)) {" ".join(rules)})))""",
    )


class Cart:
    """It sees one bed at a time."""

    def __init__(self, bed="a", charge=100, jams=0):
        self.bed, self.charge, self.tank, self.jams = bed, charge, 10, jams
        self.watered, self.seen = [], set()

    def roll(self, start, end):
        self.bed, self.charge = end, self.charge - 10

    def water(self, bed):
        if self.jams:
            self.jams -= 1
            raise RuntimeError("the valve is stuck")
        self.tank -= 3
        self.watered.append(bed)

    def rake(self, bed):
        pass

    def plug_in(self, bed):
        self.charge = 100

    def fill(self, bed):
        self.tank = 10

    def observe(self):
        self.seen.add(self.bed)
        numbers = [f"(= (charge) {self.charge})", f"(= (tank) {self.tank})"]
        return nsplan.Observation(
            [f"(at {self.bed})", *numbers, *(f"(watered {bed})" for bed in self.watered)],
            covers=[self.bed],
            unexplored=[f"(at {bed})" for bed in BEDS if bed not in self.seen],
        )


def execute(problem, cart=None, **controls):
    return nsplan.execute(problem, nsplan.Skills(cart or Cart()), **controls)


def names(episode):
    return [step.name for step in episode.steps]


@pytest.mark.parametrize(
    ("goal", "rules"),
    [
        ("(watered c)", ["(always (not (watered c)))"]),
        ("(forall (?b - bed) (watered ?b))", ["(always (not (watered c)))"]),
        ("(exists (?b - bed) (watered ?b))", ["(always (forall (?b - bed) (not (watered ?b))))"]),
        ("(and)", ["(sometime (at c))", "(always (not (at c)))"]),
        ("(watered c)", ["(always (imply (watered c) (muddy d)))", "(always (not (muddy d)))"]),
    ],
)
def test_a_contradiction_ends_before_any_step(goal, rules):
    episode = execute(task(goal, *rules))
    assert (episode.status, names(episode)) == ("unreachable", [])
    assert len(episode.conflict.rules) == len(rules)
    assert str(episode.conflict) in episode.reason


@pytest.mark.parametrize(
    ("goal", "rule"),
    [
        ("(watered b)", "(always (imply (watered b) (tap d)))"),
        (
            "(exists (?b - bed) (watered ?b))",
            f"(always (and {' '.join(f'(not (watered {b}))' for b in BEDS)}))",
        ),
    ],
)
def test_a_conflict_that_something_unseen_may_settle_is_searched(goal, rule):
    execute(task(goal, rule), cart := Cart())
    assert cart.seen == set(BEDS)


def test_a_step_has_all_its_tries_before_a_search_for_another_way():
    assert names(execute(task("(watered b)"), Cart(jams=7))) == ["roll", *["water"] * 8]
    episode = execute(task("(watered b)"), cart := Cart(jams=99))
    assert names(episode)[:11] == ["roll", *["water"] * 9, "roll"]
    assert (episode.status, cart.seen) == ("gave-up", set(BEDS))


def test_the_number_that_is_needed_and_has_no_value_is_named():
    problem = task("(watered c)", thirsty="ad")
    result, episode = nsplan.solve(problem), execute(problem)
    assert (result.status, episode.status) == ("unsolvable", "unreachable")
    for reason in (result.message, episode.reason):
        assert reason.count("(water c) needs (thirst c), which has no value") == 1
        assert "(thirst b)" not in reason


class Stumped:
    features = frozenset(nsplan.planners.Feature)

    def __init__(self):
        self.seconds = []

    def solve(self, problem, budget):
        self.seconds.append(budget.remaining)
        return Result(Status.GAVE_UP, message="no idea")


def test_it_is_named_whichever_planner_gives_up():
    problem = task("(watered c)", thirsty="abd")
    assert "(thirst c), which has no value" in nsplan.solve(problem, Stumped()).message
    assert "(thirst c), which has no value" in execute(problem, planner=Stumped()).reason
    assert nsplan.solve(task("(watered c)"), Stumped()).message == "no idea"


def test_a_rule_on_a_fact_that_cannot_be_changed_in_time_is_proved_to_block():
    result = nsplan.solve(task("(watered c)", DRY_FEET, facts="(muddy b)"), timeout=30)
    assert result.status == "unsolvable"
    assert [str(rule) for rule in result.conflict.rules] == [DRY_FEET]


def test_it_is_no_obstacle_where_the_fact_can_be_changed():
    problem = task("(watered c)", DRY_FEET, facts="(muddy b)", rakes_from_afar=True)
    assert find_obstacle(problem, Budget()) is None
    assert nsplan.solve(problem).solved


def test_calls_that_find_no_plan_share_one_time_limit(monkeypatch):
    planner = Stumped()

    class Clock:
        """Each call uses all that it was given."""

        monotonic = staticmethod(lambda: sum(planner.seconds))

    monkeypatch.setattr("nsplan.execution.choosing.replanning.time", Clock)
    execute(task("(watered c)"), planner=planner, plan_timeout=100)
    assert len(planner.seconds) >= 4
    assert planner.seconds[0] > 50 and max(planner.seconds[1:]) <= 10


@pytest.mark.parametrize("controls", [{}, {"concurrent": True}, {"improve": 1}])
def test_the_first_plan_has_no_needless_refill(controls):
    episode = execute(task("(and (watered b) (watered c))"), Cart(charge=65), **controls)
    assert names(episode) == ["roll", "water", "roll", "water"]


def test_improve_betters_the_plan_of_any_planner():
    class Wasteful(Stumped):
        def solve(self, problem, budget):
            steps = "0: (fill a) [9]\n9.1: (roll a b) [2]\n11.2: (water b) [1]"
            return Result(Status.SOLVED, steps)

    assert names(execute(task("(watered b)"), planner=Wasteful())) == ["fill", "roll", "water"]
    assert names(execute(task("(watered b)"), planner=Wasteful(), improve=2)) == ["roll", "water"]
    with pytest.raises(nsplan.InputError, match="improve"):
        execute(task("(watered b)"), improve=-1)


@pytest.mark.parametrize("goal", ["(at c)", "(forall (?b - bed) (not (muddy ?b)))"])
@pytest.mark.parametrize(("charge", "detours"), [(35, 1), (100, 0)])
def test_a_detour_to_the_charger_is_explained(goal, charge, detours):
    episode = execute(task(goal), Cart(charge=charge))
    notes = [event.detail for event in episode.events if event.stage == "detour"]
    assert len(notes) == names(episode).count("plug-in") == detours
    assert all("(charge)" in note and note in episode.transcript for note in notes)


def test_giving_up_just_after_a_failure_names_it():
    cart = Cart("b", jams=99)
    episode = nsplan.execute(task("(watered b)"), nsplan.Skills(cart), ["(water b)"], planner=Stumped())
    assert episode.status == "gave-up"
    assert "the valve is stuck" in episode.reason
