"""On random domains, every schedule that the scheduler builds is valid without a plainer one's help."""

from dataclasses import replace
from random import Random

import pytest

import nsplan
from nsplan.budget import Budget
from nsplan.pddl import And, Not, Step, TimedPlan
from nsplan.pddl.state.state import State
from nsplan.pddl.state.turns import opened, rehearse
from nsplan.planners.scheduling.best import Best
from nsplan.planners.scheduling.rescheduling import rescheduled
from nsplan.result import Result, Status
from tests.planners.helpers import task

FACTS = ["(p)", "(q)", "(r ?x)", "(s ?x)", "(u ?x)"]
NUMBERS = ["(n)", "(m ?x)"]
VALUES = "(= (n) 2) (= (m a) 1) (= (m b) 1) (= (m c) 1)"
EXTRAS = [
    ("", ""),
    ("", ""),
    ("(at 9.5 (w)) (at 30.5 (not (w))) (at 44.5 (w))", ""),
    ("(at 12.5 (p))", ""),
    ("", "(:constraints (always (not (and (r a) (r b) (q)))))"),
    ("", "(:constraints (always (<= (n) 3)))"),
    ("", "(:constraints (sometime-before (s b) (u a)))"),
]


def literal(random):
    fact = random.choice(FACTS)
    return random.choice([fact, f"(not {fact})"])


def use(random):
    """A condition and an effect."""
    fact, number, amount = random.choice(FACTS), random.choice(NUMBERS), random.choice([1, 1, 2])
    when, relation = random.choice(["at start", "at end"]), random.choice(["<", "<=", ">", ">="])
    return random.choice(
        [
            (f"(at start {fact})", f"(at start (not {fact})) (at end {fact})"),
            (f"(at start (not {fact}))", f"(at start {fact}) (at end (not {fact}))"),
            (f"(at start {fact})", f"({when} (not {fact}))"),
            (f"({random.choice([when, 'over all'])} {literal(random)})", ""),
            (f"({random.choice([when, 'over all'])} (or {literal(random)} {literal(random)}))", ""),
            (f"({random.choice([when, 'over all'])} ({relation} {number} {amount}))", ""),
            (f"({random.choice([when, 'over all'])} (w))", ""),
            ("", f"({when} {literal(random)})"),
            ("", f"({when} {literal(random)})"),
            ("", f"({when} (when {literal(random)} {literal(random)}))"),
            ("", f"({when} ({random.choice(['increase', 'increase', 'assign'])} {number} {amount}))"),
            (f"(at start (>= {number} {amount}))", f"(at start (decrease {number} {amount}))"),
            (
                f"(at start (> {number} 0))",
                f"(at start (decrease {number} 1)) (at end (increase {number} 1))",
            ),
        ]
    )


def random_walk(seed):
    """A problem, and a plan for it whose steps run in turn."""
    random, actions = Random(seed), []
    for name in "efghi":
        conditions, effects = map(" ".join, zip(*(use(random) for _ in range(3)), strict=True))
        minutes = random.choice([1, 2, 3.3333])
        actions.append(
            f"""(:durative-action {name} :parameters (?x) :duration (= ?duration {minutes})
              :condition (and {conditions}) :effect (and {effects}))"""
        )
    actions.append(f"(:action j :parameters (?x) :precondition {literal(random)} :effect {literal(random)})")
    facts = {fact.replace("?x", name) for fact in FACTS for name in "abc"}
    literals, rules = random.choice(EXTRAS)
    problem = task(
        f"(:predicates (w) {' '.join(FACTS)}) (:functions {' '.join(NUMBERS)}) {' '.join(actions)}",
        "a b c",
        " ".join([*random.sample(sorted(facts), 5), VALUES, literals]),
        "(and)",
        rules,
    )
    state, steps = opened(State(problem)), []
    for step in (Step(random.choice("efghij"), (random.choice("abc"),)) for _ in range(40)):
        if timing := rehearse(state, step):
            steps.append((step, timing._replace(start=timing.start + len(steps) / 500)))
    state.outlast_literals()
    reached = state.state()
    goal = [a if a in reached else Not(a) for a in sorted(reached | problem.init) if random.random() < 0.3]
    return replace(problem, goal=And(tuple(goal))), TimedPlan(steps)


def refusals(seed, monkeypatch):
    problem, plan = random_walk(seed)
    if not nsplan.validate(problem, plan):
        return []
    refused, offer = [], Best.offer

    def spy(best, timed, origins):
        if not (verdict := nsplan.validate(problem, TimedPlan(timed))):
            refused.append(str(verdict))
        return offer(best, timed, origins)

    with monkeypatch.context() as patch:
        patch.setattr(Best, "offer", spy)
        result = Result(Status.SOLVED, plan, origins=("walk",) * len(plan))
        # The second time, the steps overlap.
        for _ in range(2):
            result = rescheduled(problem, result, Budget())
    assert nsplan.validate(problem, result.plan) and result.plan.makespan <= plan.makespan
    return refused


@pytest.mark.parametrize("seed", range(60))
def test_no_schedule_is_refused(seed, monkeypatch):
    assert not refusals(seed, monkeypatch)
