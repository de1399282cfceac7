"""A ROS 2 goal is followed to its result, cancelled on a stop, and never overlaps the next one."""

import asyncio
import runpy
import signal
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

import nsplan
from nsplan import InputError, Observation, Outcome, Skills
from nsplan.execution.robot.outcomes import Unconfirmed, as_outcome
from nsplan.models import Scripted
from nsplan.planners import Search
from tests.execution.greenhouse import PATIENCE, beds, execute
from tests.execution.ros_stand_in import (
    ABORTED,
    CANCELED,
    SUCCEEDED,
    ActionServer,
    Executor,
    Future,
    Nav2Robot,
    OlderFuture,
    Response,
)


@pytest.fixture
def server():
    executor = Executor()
    spinning = threading.Thread(target=executor.spin, daemon=True)
    spinning.start()
    yield ActionServer(executor, lambda request: None)
    assert spinning.is_alive()
    executor.shutdown()


@pytest.fixture
def impatient(monkeypatch):
    for module in ("waiting", "work"):
        monkeypatch.setattr(f"nsplan.execution.robot.{module}.BRAKING_SECONDS", 0.05)


def future(server, bed):
    return server.send_goal_async(bed)


def handle(server, bed):
    sent, has_come = server.send_goal_async(bed), threading.Event()
    sent.add_done_callback(lambda _: has_come.set())
    has_come.wait(PATIENCE)
    return sent.result()


def result_future(server, bed):
    goal = handle(server, bed)
    return goal.get_result_async() if goal.accepted else goal


async def coroutine(server, bed):
    goal = await server.send_goal_async(bed)
    return await goal.get_result_async()


async def older_coroutine(server, bed):
    server.future_type = OlderFuture
    return await coroutine(server, bed)


async def silent_coroutine(server, bed):
    await server.send_goal_async(bed)


async def accepted_at_once(server, bed):
    goal = handle(server, bed)
    return await goal.get_result_async() if goal.accepted else goal


async def with_wait_for(server, bed):
    goal = await asyncio.wait_for(server.send_goal_async(bed), PATIENCE)
    return await asyncio.wait_for(goal.get_result_async(), PATIENCE) if goal.accepted else goal


async def with_finally(server, bed):
    goal = await server.send_goal_async(bed)
    try:
        return await goal.get_result_async() if goal.accepted else goal
    finally:
        await goal.cancel_goal_async()


CANCELLABLE = [
    future,
    handle,
    coroutine,
    older_coroutine,
    silent_coroutine,
    accepted_at_once,
    with_wait_for,
    with_finally,
]


def world(server, skill):
    return Skills({"water": lambda robot, bed: skill(server, bed)})


def in_asyncio(problem, world, **controls):
    return asyncio.run(nsplan.execute_async(problem, world, planner=Search(), timeout=PATIENCE, **controls))


def in_conversation(problem, world, **controls):
    facts = list(map(str, problem.init))
    looks = [Observation(facts, objects=problem.objects)]
    seeing = SimpleNamespace(step=world.step, observe=lambda: looks.pop() if looks else Observation())
    talk = nsplan.Conversation(seeing, domain=problem.domain, model=Scripted([]), planner=Search())
    return talk.say(str(problem.goal), timeout=PATIENCE, **controls)


@pytest.fixture(params=["in turn", "concurrent", "agents", "asyncio", "conversation"])
def act(request):
    run = {"asyncio": in_asyncio, "conversation": in_conversation}.get(request.param, execute)
    mode = {"concurrent": {"concurrent": True}, "agents": {"agents": "robot"}}.get(request.param, {})
    return lambda world, **controls: run(beds("kale"), world, **mode, **controls)


@pytest.mark.parametrize("skill", [*CANCELLABLE, result_future])
def test_a_goal_is_tried_again_only_after_it_was_rejected_or_aborted(server, act, skill):
    server.fates = ["reject", ABORTED]
    episode = act(world(server, skill), retries=2)
    assert episode.success and [outcome.ok for outcome in episode.outcomes] == [False, False, True]
    assert [o.message for o in episode.outcomes[:2]] == ["the goal was rejected", "the goal was aborted"]
    assert [goal.status for goal in server.goals] == [0, ABORTED, SUCCEEDED] and server.most_at_once == 1


@pytest.mark.parametrize("skill", CANCELLABLE)
def test_a_stop_cancels_the_goal_and_waits_for_the_standstill(server, act, skill):
    stop = threading.Event()
    server.fates, server.on_hang = ["hang"], stop.set
    episode = act(world(server, skill), stop=stop)
    assert episode.status == "stopped" and [goal.status for goal in server.goals] == [CANCELED]


@pytest.mark.parametrize("skill", [future, coroutine, older_coroutine, with_wait_for])
def test_a_goal_that_is_accepted_after_the_episode_has_ended_is_cancelled(server, skill, impatient):
    stop, answers = threading.Event(), []
    usual, server.fates = server.on_request, ["hang"]
    server.on_request = lambda answer: (answers.append(answer), server.executor.later(0.03, stop.set))
    first = execute(beds("kale"), robot := world(server, skill), stop=stop)
    with pytest.raises(InputError, match="still be running"):
        execute(beds("kale"), robot, resume=first)
    server.on_request = usual
    server.executor.later(0, answers[0])
    assert server.goals[0].has_ended.wait(PATIENCE) and server.goals[0].status == CANCELED
    assert resumed(first, robot).success and server.most_at_once == 1


def resumed(episode, robot):
    """Once the result, which follows the goal's end, has reached the client."""
    for _ in range(PATIENCE * 100):
        try:
            return execute(beds("kale"), robot, resume=episode)
        except InputError:
            threading.Event().wait(0.01)
    raise AssertionError("the goal is still taken to be running")


@pytest.mark.parametrize("skill", [future, coroutine, result_future])
def test_a_goal_that_goes_on_blocks_a_resume_and_its_late_result_counts(server, skill, impatient, caplog):
    stop = threading.Event()
    server.fates, server.on_hang, server.obeys = ["hang"], stop.set, False
    seen = lambda: ["(wet kale)" if server.goals and not server.moving else "(dry kale)"]  # noqa: E731
    robot = Skills({"water": lambda robot, bed: skill(server, bed)}, observe=seen)
    first = execute(beds("kale"), robot, stop=stop)
    assert first.status == "stopped" and "may still be moving" in caplog.text
    with pytest.raises(InputError, match="still be running"):
        execute(beds("kale"), robot, resume=first)
    server.goals[0].end(SUCCEEDED)
    assert resumed(first, robot).success and len(server.goals) == 1


def test_a_goal_that_succeeds_late_does_not_speak_for_a_coroutine_that_was_cut_short(server, impatient):
    async def drive_and_pour(server, bed):
        await server.send_goal_async(bed)
        await asyncio.sleep(PATIENCE * (len(server.goals) == 1))
        poured.append(bed)

    stop, poured = threading.Event(), []
    server.fates, server.on_hang, server.obeys = ["hang"], stop.set, False
    first = execute(beds("kale"), robot := world(server, drive_and_pour), stop=stop)
    server.goals[0].end(SUCCEEDED)
    assert resumed(first, robot).success and poured == ["kale"]


def test_ctrl_c_cancels_the_goal(server):
    server.fates, server.on_hang = ["hang"], lambda: signal.raise_signal(signal.SIGINT)
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            execute(beds("kale"), world(server, future))
    finally:
        signal.signal(signal.SIGINT, usual)
    assert server.goals[0].status == CANCELED


@pytest.mark.parametrize("skill", [future, coroutine])
@pytest.mark.parametrize(("limit", "status"), [("timeout", "timeout"), ("step_timeout", "stopped")])
def test_a_timeout_cancels_the_goal(server, skill, limit, status):
    server.fates = ["hang"]
    episode = execute(beds("kale"), world(server, skill), **{limit: 1})
    assert episode.status == status and server.goals[0].has_ended.wait(PATIENCE)
    assert [(goal.status, goal.cancel_requests) for goal in server.goals] == [(CANCELED, 1)]


def test_cancelling_the_call_cancels_the_goal_and_leaves_the_callers_loop_as_it_was(server):
    async def main():
        loop, robot = asyncio.get_running_loop(), world(server, with_wait_for)
        acting = asyncio.create_task(nsplan.execute_async(beds("kale"), robot, planner=Search()))
        server.fates, server.on_hang = ["hang"], lambda: loop.call_soon_threadsafe(acting.cancel)
        with pytest.raises(asyncio.CancelledError):
            await acting
        assert server.goals[0].status == CANCELED and loop.get_task_factory() is None

    asyncio.run(main())


@pytest.mark.parametrize("skill", [future, coroutine])
def test_a_goal_that_someone_else_cancels_is_not_sent_again(server, act, skill):
    server.fates = [CANCELED]
    episode = act(world(server, skill))
    assert (episode.status, episode.reason, len(server.goals)) == ("stopped", "the goal was canceled", 1)


async def raising(server, bed):
    goal = await server.send_goal_async(bed)
    if goal.fate == "hang":
        raise OSError("the camera is gone")
    return goal


async def timing_out(server, bed):
    goal = await server.send_goal_async(bed)
    try:
        return await asyncio.wait_for(goal.get_result_async(), 0.05 if goal.fate == "hang" else PATIENCE)
    except TimeoutError:
        return False, "too slow"


@pytest.mark.parametrize("skill", [raising, timing_out])
def test_a_goal_that_a_failed_coroutine_leaves_behind_ends_before_the_retry(server, skill):
    server.fates, server.braking = ["hang"], 0.3
    assert execute(beds("kale"), world(server, skill)).success
    assert [goal.status for goal in server.goals] == [CANCELED, SUCCEEDED] and server.most_at_once == 1


@pytest.mark.parametrize("skill", [raising, timing_out])
def test_there_is_no_retry_if_that_goal_cannot_be_cancelled(server, skill, impatient):
    server.fates, server.obeys = ["hang"], False
    episode = execute(beds("kale"), world(server, skill))
    assert (episode.status, len(server.goals)) == ("stopped", 1) and "still be running" in episode.reason


def test_a_goal_whose_result_is_lost_is_cancelled_and_not_sent_again(server):
    def skill(server, bed):
        goal, lost = handle(server, bed), Future(server.executor)
        lost.set_exception(OSError("no reply"))
        goal.get_result_async = lambda: lost
        return goal

    server.fates = ["hang"]
    episode = execute(beds("kale"), world(server, skill))
    assert episode.status == "stopped" and "no reply" in episode.reason
    assert [goal.status for goal in server.goals] == [CANCELED]


def both(server, bed):
    return [server.send_goal_async("arm"), server.send_goal_async("base")]


async def both_gathered(server, bed):
    return await asyncio.gather(coroutine(server, "arm"), coroutine(server, "base"))


async def both_in_turn(server, bed):
    arm, base = both(server, bed)
    return [await (await arm).get_result_async(), await (await base).get_result_async()]


@pytest.mark.parametrize("skill", [both, both_gathered, both_in_turn])
def test_all_goals_of_a_step_must_succeed_and_are_cancelled_together(server, skill):
    stop = threading.Event()
    server.fates = [SUCCEEDED, ABORTED, "hang", "hang"]
    server.on_hang = stop.set
    episode = execute(beds("kale"), world(server, skill), stop=stop)
    assert episode.outcomes[0] == Outcome(False, "the goal was aborted")
    assert [goal.status for goal in server.goals] == [SUCCEEDED, ABORTED, CANCELED, CANCELED]


CROSSING = nsplan.parse(
    """(define (domain crossing) (:requirements :durative-actions) (:predicates (clear) (across))
      (:durative-action cross :parameters () :duration (= ?duration 5)
        :condition (over all (clear)) :effect (at end (across))))""",
    "(define (problem p) (:domain crossing) (:init (clear)) (:goal (across)))",
)


@pytest.mark.needs("kairos")
@pytest.mark.parametrize("is_coded", [False, True])
@pytest.mark.parametrize("obeys", [True, False])
def test_a_broken_condition_cancels_the_goal_and_the_retry_waits_for_it(server, obeys, is_coded, request):
    def cross():
        return server.send_goal_async("across")

    def observe():
        is_blocked = (
            server.moving and server.moving[0].fate == "hang" and not server.moving[0].cancel_requests
        )
        is_across = any(goal.status == SUCCEEDED for goal in server.goals)
        return ["(clear)"] * (not is_blocked) + ["(across)"] * is_across

    if not obeys:
        request.getfixturevalue("impatient")
    server.fates, server.obeys, server.braking = ["hang"], obeys, 0.4
    coded = nsplan.CodedSkills([cross], observe, model=Scripted(["cross()"] * 3))
    robot = coded if is_coded else Skills({"cross": cross}, observe)
    episode = nsplan.execute(CROSSING, robot, timeout=PATIENCE)
    assert (episode.status, len(server.goals)) == (("success", 2) if obeys else ("stopped", 1))
    assert server.most_at_once == 1 and server.goals[0].cancel_requests == 1


def nav2(code, text=""):
    return SimpleNamespace(NONE=0, NO_VALID_PATH=208, error_code=code, error_msg=text)


def moveit(code):
    return SimpleNamespace(error_code=SimpleNamespace(SUCCESS=1, PLANNING_FAILED=-1, val=code))


@pytest.mark.parametrize(
    ("status", "result", "outcome"),
    [
        (SUCCEEDED, nav2(0), Outcome()),
        (SUCCEEDED, moveit(1), Outcome()),
        (SUCCEEDED, SimpleNamespace(error_code=0), Outcome()),
        (SUCCEEDED, moveit(-1), Outcome(False, "PLANNING_FAILED")),
        (SUCCEEDED, moveit(0), Outcome(False, "error code 0")),
        (SUCCEEDED, SimpleNamespace(success=False, message="it slipped"), Outcome(False, "it slipped")),
        (SUCCEEDED, SimpleNamespace(error_code=1), Unconfirmed(True, "the goal succeeded with error code 1")),
        (ABORTED, SimpleNamespace(success=True), Outcome(False, "the goal was aborted")),
        (ABORTED, nav2(208, "a wall"), Outcome(False, "the goal was aborted: NO_VALID_PATH: a wall")),
    ],
)
def test_a_result_is_read_with_its_own_verdict(status, result, outcome):
    assert as_outcome(Response(status, result)) == outcome


def test_a_goal_that_its_server_does_not_know_has_not_succeeded():
    assert isinstance(as_outcome(Response(0, SimpleNamespace(success=True))), Unconfirmed)


@pytest.fixture
def patrol(monkeypatch):
    robot, handlers = Nav2Robot(), {n: signal.getsignal(n) for n in (signal.SIGINT, signal.SIGTERM)}
    for name, module in robot.modules().items():
        monkeypatch.setitem(sys.modules, name, module)
    yield robot, runpy.run_path(Path(__file__).parents[2] / "examples" / "ros2" / "patrol.py")["main"]
    for number, handler in handlers.items():
        signal.signal(number, handler)


def test_the_example_node_does_its_round_in_spite_of_an_aborted_drive(patrol):
    robot, main = patrol
    robot.navigator.fates = [ABORTED]
    assert main().success and sorted(robot.photos) == [(4, 0), (4, 3)] and robot.position == (0, 0)
    assert (len(robot.navigator.goals), robot.navigator.most_at_once) == (4, 1)


def test_ctrl_c_halts_the_example_node_before_ros_is_shut_down(patrol):
    robot, main = patrol
    robot.navigator.fates, robot.navigator.on_hang = ["hang"], lambda: signal.raise_signal(signal.SIGINT)
    assert main().status == "stopped" and robot.moving_at_shutdown == []
    assert [goal.status for goal in robot.navigator.goals] == [CANCELED]
