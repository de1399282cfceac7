"""The work for each step does not grow with the length of the plan. It is counted, not timed."""

import pytest

import nsplan
from nsplan import Infeasible, Step
from nsplan.pddl.state.evaluator import Evaluator
from nsplan.pddl.state.simulator import Simulator
from nsplan.planners import Feature
from nsplan.planners.combining.default import default_planner
from nsplan.worlds import SymbolicWorld
from tests.planners.helpers import Spy, task

SHORT, LONG = 200, 1000
STAMPING = """(:types letter clerk) (:predicates (stamped ?l - letter) (lost ?l - letter))
  (:functions (stamps))
  (:action stamp :parameters (?l - letter ?c - clerk) :precondition (and (not (stamped ?l)) (>= (stamps) 1))
    :effect (and (stamped ?l) (decrease (stamps) 1)))"""


def letters(size):
    names = [f"l{number}" for number in range(size)]
    problem = task(
        STAMPING,
        f"{' '.join(names)} - letter ada ben - clerk",
        f"(= (stamps) {4 * size})",
        f"(and {' '.join(f'(stamped {name})' for name in names)})",
        """(:constraints (and (always (>= (stamps) 1))
          (forall (?l - letter) (always (not (and (stamped ?l) (lost ?l)))))))""",
    )
    return problem, [Step("stamp", (name, "ada")) for name in names]


def counted(monkeypatch, owner, name):
    calls, method = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args, **more: calls.append(None) or method(*args, **more))
    return calls


def wasteful(step):
    return 2 if step.args[0].endswith(("0", "5")) else 1


@pytest.mark.parametrize(
    ("drain", "has_check"), [(1, False), (wasteful, False), (1, True)], ids=["slips", "drift", "feasible"]
)
def test_an_executed_step_takes_no_more_work_in_a_long_plan(drain, has_check, monkeypatch):
    asked = []
    counters = {
        "steps imagined": counted(monkeypatch, Simulator, "commit"),
        "conditions read": counted(monkeypatch, Evaluator, "holds"),
        **({"checks": asked} if has_check else {"states copied": counted(monkeypatch, Evaluator, "state")}),
    }
    controls = {"feasible": lambda step, state: asked.append(step) or True} if has_check else {}

    def work(size):
        problem, plan = letters(size)
        world = SymbolicWorld(problem, slip=0.1, drain=drain, reports="changes")
        for calls in counters.values():
            calls.clear()
        episode = nsplan.execute(problem, world, plan, retries=29, timeout=120, **controls)
        assert episode.success and len(episode.steps) > size
        return {kind: len(calls) / len(episode.steps) for kind, calls in counters.items()}

    short, long = work(SHORT), work(LONG)
    assert short["steps imagined"] >= 1 and short["conditions read"] >= 1
    assert all(long[kind] <= 2 * short[kind] for kind in counters), (short, long)


def rounds_and_checks(size, is_refused):
    planner, asked = Spy(default_planner()), []
    planner.features = frozenset(Feature)

    def feasible(step, state):
        asked.append(step)
        return not is_refused(step) or Infeasible("away", facts=[])

    result = nsplan.solve(letters(size)[0], planner, feasible=feasible, timeout=120)
    assert len(result.plan) == size and not any(map(is_refused, result.plan))
    return len(planner.problems), len(asked)


def test_a_check_that_accepts_all_is_asked_once_for_each_step():
    assert rounds_and_checks(SHORT, lambda step: False) == (1, SHORT)


def test_rounds_and_checks_grow_in_proportion_to_the_refusals():
    def is_refused(step):
        """One letter in five is for one clerk only, each in turn."""
        return (int(step.args[0][1:]) % 10, step.args[1]) in ((0, "ada"), (5, "ben"))

    (few_rounds, few_checks), (rounds, checks) = (rounds_and_checks(n, is_refused) for n in (40, 200))
    assert 1 < few_rounds <= rounds <= 2 * few_rounds
    assert checks / 200 <= 2 * few_checks / 40
