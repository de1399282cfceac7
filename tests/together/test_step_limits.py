"""`at-most-steps`, from its text to a robot."""

import random
import threading
from itertools import product
from types import SimpleNamespace

import pytest

import nsplan
from nsplan import Step
from nsplan.budget import Budget
from nsplan.domains import open_domain
from nsplan.errors import PDDLError, UnsupportedError
from nsplan.explaining.wording import Wording
from nsplan.models import Scripted
from nsplan.pddl import Feature, parse_constraints, parse_domain
from nsplan.pddl.state.simulator import Simulator
from nsplan.planners import Decompose, FastDownward, Kairos, Search
from nsplan.rewriting.step_limits import without_step_limits
from nsplan.solving import constrained
from nsplan.worlds import SymbolicWorld

INSTANT = """(:action go :parameters (?r - robot ?a ?b - place) :precondition (and (at ?r ?a) (way ?a ?b))
    :effect (and (not (at ?r ?a)) (at ?r ?b)))
  (:action ring :parameters (?p - place) :effect (rung ?p))"""
DURATIVE = """(:durative-action go :parameters (?r - robot ?a ?b - place) :duration (= ?duration 2)
    :condition (and (at start (at ?r ?a)) (at start (way ?a ?b)))
    :effect (and (at start (not (at ?r ?a))) (at end (at ?r ?b))))"""
# The lift is the short way to the roof.
WAYS = [("hall", "lift"), ("lift", "roof"), ("hall", "stairs"), ("stairs", "attic"), ("attic", "roof")]
LIFT_ONCE = "(at-most-steps 1 (go ?r hall lift))"
BOTH = "(and (at r1 roof) (at r2 roof))"


def house(*rules, goal="(at r1 roof)", actions=INSTANT, in_domain="", strict=True):
    ways = " ".join(f"(way {a} {b}) (way {b} {a})" for a, b in WAYS)
    return nsplan.parse(
        f"""(define (domain house) (:types robot place - object room - place) (:constants lift - place)
          (:predicates (at ?r - robot ?p - place) (way ?a ?b - place) (rung ?p - place))
          {in_domain} {actions})""",
        f"""(define (problem p) (:domain house) (:objects r1 r2 - robot stairs - place hall attic roof - room)
          (:init (at r1 hall) (at r2 hall) {ways}) (:goal {goal}) (:constraints (and {" ".join(rules)})))""",
        strict=strict,
    )


def lift_rides(steps):
    return sum(step.args[1:] == ("hall", "lift") for step in steps)


# Reading and writing.


@pytest.mark.parametrize(
    ("text", "objects"),
    [
        ("(at-most-steps 0 (using lift))", {"lift"}),
        ("(at-most-steps 3 (GO ?r ?A ?a) (ring Hall))", {"hall"}),
        ("(forall (?r - robot) (at-most-steps 1 (go ?r hall ?to)))", {"hall"}),
        ("(forall (?p - room) (forall (?p - place) (at-most-steps 1 (go r1 ?p ?p_))))", {"r1"}),
        ("(at-most-steps 1e30 (using ?x))", set()),
    ],
)
def test_a_rule_reads_back(text, objects):
    (rule,) = (problem := house(text)).constraints
    assert parse_constraints(problem, str(rule)) == (rule,) and rule.objects == objects
    assert nsplan.parse(str(problem.domain), str(problem)) == problem
    assert problem.features == {Feature.CONSTRAINTS}


def test_binding_renames_the_objects_of_patterns():
    (rule,) = house("(at-most-steps 2 (using lift) (ring lift))").constraints
    assert str(rule.bind({"lift": "hall"})) == "(at-most-steps 2 (using hall) (ring hall))"


@pytest.mark.parametrize("strict", [True, False])
@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("1 (rign hall)", "unknown action 'rign'; did you mean 'ring'"),
        ("1 (go r1 hall)", "'go' takes 3 arguments"),
        ("1 (ring r1)", "must be of type place, but 'r1' is of type robot"),
        ("1 (using lfit)", "unknown object 'lfit'"),
        ("1 (using lift hall)", "'using' takes 1 argument"),
        ("-1 (ring hall)", "whole number from 0"),
        ("1.5 (ring hall)", "whole number from 0"),
        ("(ring hall) (ring lift)", "whole number from 0"),
        ("2", "N STEP"),
        ("2 ring", "expected a step"),
    ],
)
def test_a_malformed_rule_is_named(rest, message, strict):
    with pytest.raises(PDDLError, match=message):
        house(f"(at-most-steps {rest})", strict=strict)


def test_an_action_called_using_wins():
    own = f"{INSTANT} (:action using :parameters (?p - place) :effect (rung ?p))"
    problem = house("(at-most-steps 0 (using lift))", actions=own)
    ride = ["(go r1 hall lift)", "(go r1 lift roof)"]
    assert nsplan.validate(problem, ride) and not nsplan.validate(problem, [*ride, "(using lift)"])


def test_the_validator_names_the_step_too_many():
    plan = "0: (go r1 hall lift) [2]\n0: (go r2 hall stairs) [2]\n3: (go r2 stairs hall) [2]\n"
    plan += "6: (go r1 lift roof) [2]\n6: (go r2 hall lift) [2]"
    verdict = nsplan.validate(house(LIFT_ONCE, actions=DURATIVE), plan)
    assert verdict.step_number == 5
    assert verdict.message.endswith(f"(go r2 hall lift), at 6 breaks the constraint {LIFT_ONCE}")


# Planning.


def random_rule(chance):
    """Its text, and a test of a plan that shares no code with nsplan."""
    limit, is_quantified = chance.randrange(6), chance.random() < 0.5
    places = ["?a", "?b", "?p", "hall", "lift"]
    forms = [
        ("go", chance.choice(["?r", "r1"]), *chance.choices(places, k=2)),
        ("ring", chance.choice(places)),
        ("using", chance.choice([*places, "r2"])),
    ]
    patterns = chance.sample(forms, chance.randint(1, 3))

    def matches(pattern, step, bound):
        name, *terms = (bound.get(term, term) for term in pattern)
        if name == "using":
            return terms[0][0] == "?" or terms[0] in step.args
        values = dict(zip(terms, step.args, strict=False))
        return name == step.name and step.args == tuple(values[t] if t[0] == "?" else t for t in terms)

    def is_kept(plan):
        bindings = [{"?p": room} for room in ("hall", "attic", "roof")] if is_quantified else [{}]
        return all(sum(any(matches(p, s, b) for p in patterns) for s in plan) <= limit for b in bindings)

    text = f"(at-most-steps {limit} {' '.join('(' + ' '.join(pattern) + ')' for pattern in patterns)})"
    return f"(forall (?p - room) {text})" if is_quantified else text, is_kept


@pytest.mark.parametrize("seed", range(60))
def test_the_validator_and_the_compiled_task_allow_the_same_steps_as_plain_counting(seed):
    chance = random.Random(seed)
    texts, tests = zip(random_rule(chance), random_rule(chance), strict=True)
    problem = house(*texts, goal="(and)")
    free, compiled, plan = Simulator(problem), Simulator(without_step_limits(problem).problem), []
    for _ in range(12):
        steps = sorted(free.applicable())
        allowed = [step for step in steps if all(is_kept([*plan, step]) for is_kept in tests)]
        assert sorted(compiled.applicable()) == allowed
        assert [step for step in steps if nsplan.validate(problem, [*plan, step])] == allowed
        if not allowed:
            break
        plan.append(step := chance.choice(allowed))
        assert free.apply(step) and compiled.apply(step)


@pytest.mark.parametrize(
    "planner",
    [
        None,
        Search(),
        Decompose(),
        pytest.param(FastDownward(), marks=pytest.mark.needs("up_fast_downward")),
        pytest.param(Kairos(), marks=pytest.mark.needs("kairos")),
    ],
)
def test_every_planner_keeps_a_count_and_a_ban(planner):
    rules = [LIFT_ONCE, "(at-most-steps 0 (go r1 ?a stairs))", "(always (not (rung roof)))"]
    each = "(forall (?r - robot) (at-most-steps 3 (using ?r)))"
    plan = nsplan.solve(house(*rules, each, goal=BOTH), planner).plan
    assert len(plan) == 5 and Step("go", ("r1", "hall", "lift")) in plan


@pytest.mark.parametrize("actions", [INSTANT, DURATIVE])
def test_a_rule_in_the_domain_is_kept_while_improving(actions):
    problem = house(goal=BOTH, actions=actions, in_domain="(:constraints (at-most-steps 2 (using lift)))")
    result = nsplan.solve(problem, improve=0.5)
    assert lift_rides(result.plan) == 1 and "crash" not in [event.stage for event in result.events]
    assert actions == INSTANT or result.schedule.makespan < 7


def test_steps_that_share_a_count_still_overlap():
    plan = nsplan.solve(house(LIFT_ONCE, goal=BOTH, actions=DURATIVE), race=False).plan
    assert lift_rides(plan) == 1 and plan.makespan < 7


def test_a_step_is_explained_beside_a_limit():
    result = nsplan.solve(house(LIFT_ONCE), race=False)
    assert "(at r1 roof)" in str(result.why(0))


def test_a_planner_that_takes_constraints_is_not_shown_these():
    shown = []

    def solve(problem, budget):
        shown.append(f"{problem.domain}{problem}")
        return Search().solve(problem, budget)

    planner = SimpleNamespace(features=set(Feature), solve=solve)
    problem = house(LIFT_ONCE, goal=BOTH, in_domain="(:constraints (at-most-steps 0 (ring lift)))")
    assert lift_rides(nsplan.solve(problem, planner).plan) == 1
    assert shown and not any("at-most-steps" in text for text in shown)


@pytest.mark.needs("kairos")
def test_a_direct_export_is_refused():
    from nsplan.interop import to_up

    for export in (to_up, lambda problem: Kairos().solve(problem, Budget(10))):
        with pytest.raises(UnsupportedError, match="own extension of PDDL3"):
            export(house(LIFT_ONCE))


@pytest.mark.needs("up_fast_downward")
def test_an_engine_of_unified_planning_gets_the_compiled_task():
    from nsplan.interop import UPEngine

    rules = ["(forall (?p - place) (at-most-steps 1 (go ?r hall ?p)))", "(at-most-steps 0 (ring ?p))"]
    assert lift_rides(nsplan.solve(house(*rules, goal=BOTH), UPEngine("fast-downward")).plan) == 1


def test_a_huge_limit_adds_no_states_to_a_proof():
    problem = house(f"(at-most-steps {10**40} (using r1))", goal="(and (at r1 roof) (at r1 hall))")
    assert nsplan.solve(problem, Search()).status == "unsolvable"
    assert without_step_limits(problem).problem.domain == problem.domain


# Explaining.


def test_a_conflict_names_the_rules():
    rules = ["(at-most-steps 0 (using lift))", "(at-most-steps 2 (go r1 ?from ?to))"]
    result = nsplan.solve(house(*rules, "(at-most-steps 0 (ring ?p))"), race=False)
    assert result.status == "unsolvable" and list(map(str, result.conflict.rules)) == rules
    assert 'the rule "never use lift" and the rule "at most 2 times, (go r1 ?from ?to)"' in result.message


def test_with_time_a_ban_is_proved_to_leave_no_plan():
    result = nsplan.solve(house("(at-most-steps 0 (using lift) (using attic))", actions=DURATIVE), race=False)
    assert result.status == "unsolvable" and "never use lift or use attic" in result.message


def test_why_not_blames_the_rule():
    answer = nsplan.why_not(house("(at-most-steps 0 (using lift))"), "(go r1 hall lift)", improve=0)
    assert answer.message == 'No plan with (go r1 hall lift) meets the rule "never use lift".'


def test_rules_are_said_in_the_phrases_of_the_domain(tmp_path):
    (tmp_path / "domain.pddl").write_text(str(house().domain))
    (tmp_path / "phrases.toml").write_text('[actions]\ngo = "send ?r from ?a to ?b"')
    rules = house("(at-most-steps 0 (go r1 ?from lift))", LIFT_ONCE).constraints
    assert list(map(Wording(open_domain(tmp_path)).requirement, rules)) == [
        'the rule "never send r1 from ?from to lift"',
        'the rule "at most once, send ?r from hall to lift"',
    ]


def test_what_is_left_after_a_step_has_the_rest_of_the_count():
    rest = nsplan.apply(house(LIFT_ONCE), "(go r1 hall lift)")
    assert list(map(str, rest.constraints)) == ["(at-most-steps 0 (go ?r hall lift))"]
    assert lift_rides(nsplan.applicable(rest)) == 0


# Acting.


def meddled(world, after_first_step):
    """The world, in which something else happens as the first step ends."""
    pending = [after_first_step]

    def step(step):
        outcome = world.step(step)
        if pending:
            pending.pop()()
        return outcome

    return SimpleNamespace(step=step, observe=world.observe)


def test_a_repair_or_a_new_plan_does_not_get_the_count_back():
    world = SymbolicWorld(house())
    episode = nsplan.execute(house(LIFT_ONCE), meddled(world, lambda: world.interfere("(go r1 lift hall)")))
    assert episode.success and lift_rides(episode.steps) == 1 and len(episode.steps) == 4


def test_a_resumed_turn_keeps_the_count_and_a_new_request_has_its_own():
    world, stop = SymbolicWorld(house()), threading.Event()
    options = {"domain": parse_domain(str(house().domain)), "model": Scripted([])}
    talk = nsplan.Conversation(meddled(world, stop.set), constraints=[LIFT_ONCE], **options)
    assert talk.say("(at r1 roof)", stop=stop).status == "stopped"
    world.interfere("(go r1 lift hall)")
    episode = talk.resume()
    assert episode.success and lift_rides(episode.steps) == 1
    assert lift_rides(talk.say("(at r2 roof)").steps) == 1


@pytest.mark.parametrize(("reports", "tries"), [("facts", 2), ("changes", 2), ("flags", 1)])
def test_a_failed_try_counts_unless_it_is_seen_to_have_done_nothing(reports, tries):
    slips = iter([True])
    world = SymbolicWorld(house(), broken=lambda step: next(slips, False), reports=reports)
    episode = nsplan.execute(house(LIFT_ONCE), world)
    assert episode.success and lift_rides(episode.steps) == tries


def test_a_detour_may_not_use_up_a_step_that_the_plan_needs_later():
    problem = house(
        "(at-most-steps 1 (go ?r stairs ?b) (ring stairs))", goal="(and (at r1 roof) (rung stairs))"
    )
    plan = ["(ring hall)", "(go r1 hall lift)", "(go r1 lift roof)", "(ring stairs)"]
    world = SymbolicWorld(problem)
    pushed = meddled(world, lambda: world.interfere("(go r1 hall stairs)"))
    episode = nsplan.execute(problem, pushed, plan=plan)
    assert episode.status == "unreachable" and len(episode.steps) == 1


@pytest.mark.parametrize(("actions", "limit"), list(product([INSTANT, DURATIVE], [2, 3])))
def test_steps_that_run_at_once_are_each_counted(actions, limit):
    rule = f"(at-most-steps {limit} (go ?r hall lift))"
    problem = house(goal=BOTH, actions=actions)
    world, together, sent_back = SymbolicWorld(problem), threading.Barrier(2, timeout=10), set()

    def step(step):
        if lift_rides([step]) and step.args[0] not in sent_back:
            together.wait()
            sent_back.add(step.args[0])
            return True  # It says that it went, and is then found where it was.
        return world.step(step)

    robot = SimpleNamespace(step=step, observe=world.observe)
    episode = nsplan.execute(constrained(problem, [rule]), robot, agents="robot")
    assert episode.success and 2 <= lift_rides(episode.steps) <= limit
