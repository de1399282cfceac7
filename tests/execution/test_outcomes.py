import threading
from concurrent.futures import Future
from dataclasses import dataclass
from subprocess import CompletedProcess
from types import SimpleNamespace

import pytest

import nsplan
from nsplan import Observation, Outcome, Step
from nsplan.execution.robot.interpreter import Program
from nsplan.generators import generate
from nsplan.language.asking import Rejected
from nsplan.models import Scripted
from nsplan.planners import Search
from nsplan.worlds import SymbolicWorld

np = pytest.importorskip("numpy")

PROBLEM = generate("blocksworld", 3, 1).problem


@dataclass
class Pose:
    position: tuple
    yaw: float


def future(value):
    result = Future()
    result.set_result(value)
    return result


async def coroutine(*args):
    return True


def generator(*args):
    yield True


async def async_generator(*args):
    yield True


@pytest.fixture(params=["world", "skills"])
def execute(request):
    def run(function, observe=Observation, **controls):
        world = SimpleNamespace(step=function, observe=observe)
        if request.param == "skills":
            skills = {name: lambda *args, n=name: function(Step(n, args)) for name in PROBLEM.domain.actions}
            world = nsplan.Skills(skills, observe)
        return nsplan.execute(PROBLEM, world, planner=Search(), **controls)

    return run


WORKED = [None, True, np.True_, (True, "fine"), "OK", future(True), future(None), {"success": True}]
FAILED = [
    *(False, np.False_, np.array([False]), [True, False], (False,), [False, "jam"], (np.False_, "jam")),
    *(future(False), future(future((False, "jam"))), Outcome(future(False)), (future(False), "jam")),
    *({"ok": False}, SimpleNamespace(success=False), OSError("jam"), Outcome(None), Outcome(0)),
    *("failed", future("Aborted")),
]
UNCLEAR = [
    *("jammed", "", 0, 1, (0, "jam"), (None, "jam"), (), {"error": "jam"}, Outcome("False"), object()),
    *((np.zeros(3), 0.0, False, False, {}), CompletedProcess([], 1), future("jammed")),
    *({"error": 3, "code": 7}, (-1, 0), (0.0, 0.0, 0.2), np.eye(4), Pose((0, 0), 0.0), {"x": 0, "y": 1}),
]


@pytest.mark.parametrize("result", WORKED)
def test_results_that_mean_success(execute, result):
    assert execute(lambda step: result).success


@pytest.mark.parametrize("result", FAILED)
def test_results_that_mean_failure(execute, result):
    episode = execute(lambda step: result)
    assert episode.status == "gave-up" and not any(outcome.ok for outcome in episode.outcomes)


@pytest.mark.parametrize("result", UNCLEAR)
def test_an_unclear_result_is_an_error_unless_an_observation_decides(execute, result):
    with pytest.raises(nsplan.InputError, match="cannot tell whether") as caught:
        execute(lambda step: result)
    assert [outcome.ok for outcome in caught.value.episode.outcomes] == [False]
    world = SymbolicWorld(PROBLEM)
    assert not execute(lambda step: result, world.observe).success
    assert execute(lambda step: world.step(step) and result, world.observe).success and world.solved


@pytest.mark.parametrize("function", [generator, async_generator])
def test_work_that_has_not_run_is_refused_in_every_loop(execute, function):
    with pytest.raises(nsplan.InputError, match="has not run"):
        execute(function, SymbolicWorld(PROBLEM).observe)
    with pytest.raises(nsplan.InputError, match="has not run"):
        nsplan.monologue("Wave.", nsplan.Skills({"wave": function}), model=Scripted(["wave", "done"]))
    with pytest.raises(nsplan.InputError, match="has not run"):
        Program("wave(1)", {"wave": function}, {}).run()


def test_a_future_is_waited_for_until_the_timeout(execute):
    def later(step):
        result = Future()
        threading.Timer(0.01, result.set_exception, [TimeoutError("jam")]).start()
        return result

    assert execute(later).outcomes[0] == Outcome(False, "TimeoutError: jam")
    assert execute(lambda step: Future(), timeout=0.1).status == "timeout"


def test_a_veto_may_answer_with_a_future(execute):
    assert execute(lambda step: True, veto=lambda step: future(False)).success
    assert not execute(lambda step: True, veto=coroutine).steps


@pytest.mark.parametrize("code", ["grasp(1)", "ok = grasp(1)", "ok, why = grasp(1)", "grasp(1), grasp(2)"])
def test_code_cannot_drop_a_failure(code):
    with pytest.raises(Rejected, match="jam"):
        Program(code, {"grasp": lambda x: future((False, "jam"))}, {}).run()


def test_code_may_pass_a_false_answer_on():
    seen = []
    Program("x = is_open()\nsay(x)", {"is_open": lambda: False, "say": lambda x: seen.append(x)}, {}).run()
    assert seen == [False]


def test_code_is_written_within_the_episodes_timeout():
    def stuck():
        return Future()

    model = Scripted(["stuck()"] * 5)
    episode = nsplan.execute(PROBLEM, nsplan.CodedSkills([stuck], model=model), planner=Search(), timeout=0.3)
    assert episode.status == "timeout" and len(model.requests) <= 1
