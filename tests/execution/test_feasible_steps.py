import pytest

import nsplan
from nsplan import Atom, Infeasible, Observation, Outcome
from nsplan.models import Scripted
from nsplan.pddl.state.simulator import Simulator
from nsplan.planners import Search
from tests.test_feasible import PLAIN, RING, TIMED, WIDE, halls, needs_kairos, refusing, texts

ROUND = ["(go a d)", "(go d e)", "(go e c)"]


class Halls:
    """`surprise` is applied after the first step."""

    def __init__(self, problem, surprise=()):
        self.simulator, self.surprise = Simulator(problem), dict(surprise)

    def observe(self):
        return Observation(self.simulator.state())

    def step(self, step):
        worked = self.simulator.apply(step)
        while self.surprise:
            self.simulator.set(*self.surprise.popitem())
        return Outcome(worked)


@pytest.mark.parametrize("domain", [PLAIN, pytest.param(TIMED, marks=needs_kairos)], ids=["plain", "timed"])
@pytest.mark.parametrize("plan", [None, ["(go a b)", "(go b c)"]])
def test_a_later_step_is_refused_before_anything_moves(domain, plan):
    problem = halls(RING, domain)
    episode = nsplan.execute(problem, Halls(problem), plan, feasible=refusing("(go b c)", "a wall"))
    assert episode.status == "success" and texts(episode.steps) == ROUND
    assert [event.detail for event in episode.events if event.stage == "infeasible"] == ["(go b c): a wall"]


@needs_kairos
@pytest.mark.parametrize("answer", ["too wide", Infeasible("too wide", [WIDE])], ids=repr)
def test_a_timed_step_waits_for_the_state_in_which_it_is_feasible(answer):
    problem = halls(domain=TIMED)
    episode = nsplan.execute(problem, Halls(problem), feasible=refusing("(go b c)", answer, only_wide=True))
    assert episode.status == "success" and "(fold)" in texts(episode.steps)[:-1]


def test_the_worlds_own_check_is_the_default():
    class Walled(Halls):
        async def feasible(self, step, state):
            return str(step) != "(go b c)" or "a wall"

    problem = halls()
    episode = nsplan.execute(problem, Walled(problem), planner=Search())
    assert episode.status == "unreachable" and not episode.steps and "(go b c): a wall" in episode.reason
    assert nsplan.execute(problem, Walled(problem), feasible=None).status == "success"


def test_a_local_repair_is_asked_about():
    problem = halls(RING + " (way d a)")
    world = Halls(problem, {Atom("at", ("a",)): False, Atom("at", ("d",)): True})
    episode = nsplan.execute(
        problem, world, ["(fold)", "(go a b)", "(go b c)"], feasible=refusing("(go d a)", False)
    )
    assert [event.detail for event in episode.events if event.stage == "repair"] == ["(go d a)"]
    assert texts(episode.steps) == ["(fold)", "(go d e)", "(go e c)"]


def test_a_refusal_is_forgotten_after_a_surprise():
    problem = halls(RING + " (way d b)")
    world = Halls(problem, {Atom("at", ("d",)): False, Atom("at", ("b",)): True})

    def check(step, state):
        return str(step) != "(go b c)" or not world.surprise or Infeasible("shut", facts=[])

    assert texts(nsplan.execute(problem, world, planner=Search(), feasible=check).steps) == [
        "(go a d)",
        "(go b c)",
    ]


def test_an_exception_in_the_check_propagates():
    with pytest.raises(ZeroDivisionError):
        nsplan.execute(halls(), Halls(halls()), feasible=lambda step, state: 1 / 0)


def test_words_are_planned_and_run_with_the_check():
    problem = halls(RING)
    given = {"domain": problem.domain, "phrases": {"at": "the robot is in ?x"}}
    given |= {"feasible": refusing("(go b c)", "a wall"), "model": Scripted([])}
    result = nsplan.plan("Goal: the robot is in c.", objects=problem.objects, facts=problem.init, **given)
    assert texts(result.plan) == ROUND
    assert texts(nsplan.run("Goal: the robot is in c.", Halls(problem), **given).steps) == ROUND


def test_skills_pass_on_the_robots_own_check():
    class Walker:
        def __init__(self):
            self.walked = []

        def go(self, start, end):
            self.walked.append(f"(go {start} {end})")

        def fold(self):
            pass

        def feasible(self, step, state):
            return "b" not in step.args

    walker = Walker()
    assert nsplan.execute(halls(RING), nsplan.Skills(walker)).success
    assert walker.walked == ROUND
