"""Where PDDL 2.1, 2.2 and 3 are easily misread. `docs/pddl.md` states each choice."""

import pytest

import nsplan
from nsplan.errors import UnsupportedError
from nsplan.planners import Share
from nsplan.worlds import SymbolicWorld


def task(domain, problem):
    return nsplan.parse(f"(define (domain d) {domain})", f"(define (problem p) (:domain d) {problem})")


@pytest.mark.parametrize(
    ("condition", "when_unknown", "when_five"),
    [
        ("(not (< (depth) 2))", False, True),
        ("(not (= (depth) 2))", False, True),
        ("(not (= (depth) 5))", False, False),
        ("(not (not (> (depth) 2)))", False, True),
        ("(imply (< (depth) 2) (calm))", False, True),
        ("(not (and (< (depth) 2) (not (calm))))", False, True),
        ("(not (and (< (depth) 9) (calm)))", True, True),
        ("(not (exists (?b) (< (depth) 2)))", False, True),
        ("(not (< (/ 1 (- (depth) 5)) 0))", False, False),
    ],
)
def test_a_number_with_no_value_meets_no_comparison_nor_its_denial(condition, when_unknown, when_five):
    domain = f"""(:predicates (calm) (wet)) (:functions (depth))
        (:action dive :precondition {condition} :effect (wet))"""
    for init, expected in (("", when_unknown), ("(= (depth) 5)", when_five)):
        problem = task(domain, f"(:objects bay) (:init {init}) (:goal (wet))")
        assert nsplan.validate(problem, "(dive)").valid == expected
        assert nsplan.parse(str(problem.domain), str(problem)) == problem
        assert nsplan.solve(problem, timeout=20).solved == expected


@pytest.mark.parametrize(
    ("first", "second", "value"),
    [
        ("assign", "assign", None),
        ("assign", "increase", None),
        ("increase", "scale-up", None),
        ("increase", "decrease", 5),
        ("scale-up", "scale-down", 4),
    ],
)
def test_one_step_changes_a_number_in_one_way(first, second, value):
    problem = task(
        f"""(:functions (level ?t))
        (:action pour :parameters (?a ?b) :effect (and ({first} (level ?a) 2) ({second} (level ?b) 3)))""",
        f"(:objects x y) (:init (= (level x) 6) (= (level y) 6)) (:goal (>= (level x) {value or 0}))",
    )
    verdict = nsplan.validate(problem, "(pour x x)")
    assert verdict.valid if value else "gives (level x) two values" in verdict.message


CORRIDOR = """(:predicates (in ?r) (door ?a ?b))
    (:action go :parameters (?a ?b) :precondition (and (in ?a) (door ?a ?b))
     :effect (and (not (in ?a)) (in ?b)))"""


def corridor(rule):
    init = "(:init (in a) (door a b) (door b c) (door c d))"
    return task(CORRIDOR, f"(:objects a b c d) {init} (:goal (in d)) (:constraints {rule})")


@pytest.mark.parametrize(("deadline", "is_met"), [(2, False), (3, True)])
def test_without_durations_a_deadline_counts_steps(deadline, is_met):
    problem, plan = corridor(f"(within {deadline} (in d))"), "(go a b) (go b c) (go c d)"
    assert nsplan.validate(problem, plan).valid == is_met
    result, episode = nsplan.solve(problem, timeout=20), nsplan.execute(problem, SymbolicWorld(problem))
    assert result.solved == episode.success == is_met
    assert episode.elapsed == len(episode.steps) == 3 * is_met
    assert not is_met or [timing.start for timing in result.plan.timings] == [1, 2, 3]


def test_without_durations_a_plan_may_wait():
    problem = corridor("(hold-during 0 6 (not (in d)))")
    assert not nsplan.validate(problem, "(go a b) (go b c) (go c d)")
    assert nsplan.solve(problem, timeout=20).plan.timings[-1].start >= 6
    assert nsplan.execute(problem, world := SymbolicWorld(problem)).success and world.solved


KILN = """(:predicates (fired) (vented) (scorching)) (:functions (heat ?k))
    (:derived (scorching) (exists (?k) (> (heat ?k) 70)))
    (:durative-action fire :parameters (?k) :duration (= ?duration 8) :condition (over all {throughout})
     :effect (and (increase (heat ?k) (* #t 10)) (at end (assign (heat ?k) 0)) (at end (fired))))"""


def kiln(rule="(and)", throughout="(and)"):
    problem = f"(:objects k) (:init (= (heat k) 0)) (:goal (fired)) (:constraints {rule})"
    return task(KILN.format(throughout=throughout), problem)


@pytest.mark.parametrize(
    ("rule", "is_kept"),
    [
        ("(always (<= (heat k) 80))", True),
        ("(always (< (heat k) 80))", False),
        ("(forall (?k) (always (<= (heat ?k) 79)))", False),
        ("(always (not (scorching)))", False),
        ("(always (or (< (heat k) 30) (> (heat k) 31)))", False),
        ("(always (not (= (heat k) 33)))", False),
        ("(sometime (= (heat k) 33))", True),
        ("(within 4 (>= (heat k) 40))", True),
        ("(within 4 (> (heat k) 41))", False),
        ("(hold-during 1 3 (< (heat k) 30))", True),
        ("(hold-during 1 3.5 (< (heat k) 30))", False),
        ("(at-most-once (< (heat k) 5))", False),
    ],
)
def test_a_rule_holds_during_continuous_change(rule, is_kept):
    problem = kiln(rule)
    assert nsplan.validate(problem, "0: (fire k) [8]").valid == is_kept
    episode = nsplan.execute(problem, SymbolicWorld(problem), "0: (fire k) [8]", plan_timeout=0.5, margin=1)
    # A later start gets round a window.
    assert episode.success if is_kept or "during" in rule else not episode.steps, episode


@pytest.mark.parametrize(
    ("throughout", "holds"),
    [
        ("(and (> (heat ?k) 0) (< (heat ?k) 80))", True),
        ("(or (< (heat ?k) 30) (> (heat ?k) 30))", False),
        ("(or (< (heat ?k) 30) (> (heat ?k) 20))", True),
        ("(not (scorching))", False),
    ],
)
def test_over_all_covers_the_open_interval(throughout, holds):
    assert nsplan.validate(kiln(throughout=throughout), "0: (fire k) [8]").valid == holds


def test_a_rule_that_is_not_linear_in_time_is_refused():
    with pytest.raises(UnsupportedError, match="not linear"):
        nsplan.validate(kiln("(always (< (* (heat k) (heat k)) 9000))"), "0: (fire k) [8]")


@pytest.mark.parametrize(("second", "stains"), [(1, 2), (3, 1)])
def test_each_run_of_a_step_remembers_its_own_start(second, stains):
    problem = task(
        """(:predicates (wet)) (:functions (stains))
        (:durative-action print :duration (= ?duration 6) :condition (and)
         :effect (when (at start (wet)) (at end (increase (stains) 1))))""",
        f"(:init (wet) (= (stains) 0) (at 2 (not (wet)))) (:goal (= (stains) {stains}))",
    )
    for read in (problem, nsplan.parse(str(problem.domain), str(problem))):
        assert nsplan.validate(read, f"0: (print) [6]\n{second}: (print) [6]")


POST = """(:predicates (light) (sent))
    (:durative-action send :duration (= ?duration 2) :condition (and) :effect (at end (sent)))"""


@pytest.mark.parametrize(
    ("init", "rule", "is_valid"),
    [
        ("(at 9 (light))", "(and)", True),
        ("(light) (at 9 (not (light)))", "(and)", False),
        ("(light) (at 8 (not (light))) (at 9 (light))", "(and)", True),
        ("(light) (at 8 (not (light))) (at 9 (light))", "(always (light))", False),
    ],
)
def test_the_goal_and_the_rules_outlast_the_timed_literals(init, rule, is_valid):
    problem = task(POST, f"(:init {init}) (:goal (and (sent) (light))) (:constraints {rule})")
    verdict = nsplan.validate(problem, "0: (send) [2]")
    assert (verdict.valid, verdict.cost) == (is_valid, 2 if is_valid else None)
    assert nsplan.solve(problem, timeout=20).solved == is_valid
    assert nsplan.execute(problem, world := SymbolicWorld(problem)).success == world.solved == is_valid


SEVENTHS = """(:functions (dose))
    (:durative-action drip :duration (= ?duration (/ 10 7)) :condition (and)
     :effect (at end (increase (dose) (* 7000 ?duration))))"""


@pytest.mark.parametrize(("duration", "is_valid"), [(1.429, True), (1.428, False), (1.43, False)])
def test_a_duration_may_be_rounded_to_three_decimals(duration, is_valid):
    problem = task(SEVENTHS, "(:init (= (dose) 0)) (:goal (> (dose) 1))")
    assert nsplan.validate(problem, f"0.000: (drip) [{duration}]").valid == is_valid


def test_a_printed_plan_keeps_the_digits_that_an_effect_multiplies():
    problem = task(SEVENTHS, "(:init (= (dose) 0)) (:goal (= (dose) 10000))")
    plan = nsplan.pddl.TimedPlan([(nsplan.Step("drip"), nsplan.pddl.Timing(0.1 + 0.2, 10 / 7))])
    assert str(plan).startswith("0.300: ") and nsplan.validate(problem, str(plan))


def test_a_printed_plan_is_valid_to_unified_planning_too():
    reader = pytest.importorskip("unified_planning.io").PDDLReader()
    validator = pytest.importorskip("unified_planning.engines").TimeTriggeredPlanValidator()
    problem = task(
        """(:types bell) (:predicates (rung ?b - bell) (awake))
        (:durative-action ring :parameters (?b - bell) :duration (= ?duration 2) :condition (and)
         :effect (and (at end (rung ?b)) (at end (awake))))""",
        "(:objects a b - bell) (:init) (:goal (and (rung a) (rung b)))",
    )
    plan = nsplan.solve(problem, race=False).plan
    theirs = reader.parse_problem_string(str(problem.domain), str(problem))
    assert validator.validate(theirs, reader.parse_plan_string(theirs, str(plan))).status.name == "VALID"
    assert plan.makespan < 2.1


def test_a_cap_on_the_cost_needs_no_margin():
    problem = task(
        """(:predicates (paid)) (:functions (total-cost))
        (:action pay :effect (and (paid) (increase (total-cost) 3)))""",
        "(:init) (:goal (paid)) (:constraints (always (<= (total-cost) 3)))",
    )
    assert nsplan.execute(problem, SymbolicWorld(problem)).success


@pytest.mark.parametrize(
    "options", [{"planner": Share("cart")}, {"feasible": lambda step, state: True}, {"improve": 0.2}]
)
def test_counted_steps_work_with_the_other_features(options):
    problem = task(
        """(:types cart stop) (:predicates (at ?c - cart ?s - stop) (rail ?a ?b - stop))
        (:action roll :parameters (?c - cart ?a ?b - stop) :precondition (and (at ?c ?a) (rail ?a ?b))
         :effect (and (not (at ?c ?a)) (at ?c ?b)))""",
        """(:objects p q - cart a b c - stop) (:init (at p a) (at q a) (rail a b) (rail b c))
        (:goal (and (at p c) (at q c))) (:constraints (within 2 (at q c)))""",
    )
    plan = nsplan.solve(problem, timeout=30, **options).plan
    assert [step.args[0] for step in plan] == ["q", "q", "p", "p"]
    episode = nsplan.execute(problem, world := SymbolicWorld(problem), plan, agents="cart")
    assert episode.success and world.solved and episode.elapsed == 4
