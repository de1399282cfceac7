import asyncio
import pickle
import threading
from concurrent.futures import Future
from pathlib import Path

import pytest

import nsplan
from nsplan import Episode, InputError, Skills, Stop
from nsplan.models import Scripted
from nsplan.planners import Search
from nsplan.worlds import SymbolicWorld

DOMAIN = """(define (domain line) (:requirements :typing :constraints) (:types robot place)
  (:predicates (at ?r - robot ?p - place) (way ?a ?b - place))
  (:action go :parameters (?r - robot ?a ?b - place) :precondition (and (at ?r ?a) (way ?a ?b))
    :effect (and (not (at ?r ?a)) (at ?r ?b))))"""
PATIENCE = 20


def line(goal="(at r1 d)"):
    return nsplan.parse(
        DOMAIN,
        f"""(define (problem p) (:domain line) (:objects r1 r2 - robot a b c d - place)
        (:init (at r1 a) (at r2 a) (way a b) (way b c) (way c d)) (:goal {goal}))""",
    )


ONE, BOTH = line(), line("(and (at r1 d) (at r2 d))")


def execute(problem, world, **controls):
    return nsplan.execute(problem, world, **{"planner": Search(), "timeout": PATIENCE, **controls})


def robot(problem, before):
    """A world that calls `before` with each step's arguments, and moves unless that returns something."""
    world, lock = SymbolicWorld(problem), threading.Lock()

    def go(*args):
        if (result := before(*args)) is not None:
            return result
        with lock:
            return world.step(nsplan.Step("go", args))

    def observe():
        with lock:
            return world.observe()

    return Skills({"go": go}, observe)


def emergency(*args):
    raise Stop("emergency")


def grouped(*args):
    raise ExceptionGroup("tasks", [ValueError(), Stop("emergency")])


async def awaited(*args):
    emergency()


@pytest.mark.parametrize("skill", [emergency, grouped, awaited, lambda *args: Stop("emergency")])
def test_a_skill_that_stops_is_called_once_in_every_loop(skill):
    coded = nsplan.CodedSkills({"move": skill}, model=Scripted(["move()"] * 5))
    for episode in (
        execute(ONE, Skills({"go": skill})),
        execute(ONE, Skills({"go": skill}), step_timeout=PATIENCE),
        execute(ONE, Skills({"go": skill}), agents="robot"),
        execute(ONE, coded),
        nsplan.monologue("Wave.", Skills({"wave": skill}), model=Scripted(["wave"] * 5)),
    ):
        assert (episode.status, episode.reason, len(episode.steps)) == ("stopped", "emergency", 1)


@pytest.mark.parametrize("callback", ["veto", "on_event"])
def test_a_callback_can_stop_before_anything_moves(callback):
    episode = execute(ONE, SymbolicWorld(ONE), **{callback: emergency})
    assert episode.status == "stopped" and not episode.steps


def test_the_event_ends_planning_and_skill_code():
    stop, calls = threading.Event(), []

    class Endless(Search):
        def solve(self, problem, budget):
            stop.set()
            while True:
                budget.check()

    assert execute(ONE, SymbolicWorld(ONE), planner=Endless(), stop=stop).status == "stopped"
    stop.clear()
    primitives = {"halt": lambda: stop.set(), "move": lambda: calls.append(1)}
    coded = nsplan.CodedSkills(primitives, model=Scripted(["halt()\nmove()"]))
    assert execute(ONE, coded, stop=stop).status == "stopped" and not calls


@pytest.mark.parametrize("reports", ["facts", "flags"])
def test_a_stopped_episode_goes_on_once(reports, tmp_path):
    world, heard, log = SymbolicWorld(ONE, reports=reports), [], tmp_path / "log.jsonl"
    first = execute(ONE, world, on_event=lambda event: event.stage == "step" and emergency(), log=log)
    assert first.status == "stopped" and len(first.steps) == 1
    for problem, earlier in (
        (BOTH, first),
        (ONE, pickle.loads(pickle.dumps(first))),
        (ONE, Episode.load(log)),
    ):
        with pytest.raises(InputError, match="resume"):
            execute(problem, world, resume=earlier)
    second = execute(ONE, world, resume=first, on_event=heard.append, log=log)
    assert second.success and world.solved and len(second.steps) == 3 and Episode.load(log) == second
    assert [event.stage for event in heard] == ["resume", "replan", "start", "step", "start", "step", "end"]
    with pytest.raises(InputError, match="already resumed"):
        execute(ONE, world, resume=first)


def test_resuming_remembers_rules():
    world, rules = SymbolicWorld(ONE), ["(sometime (at r1 a))"]
    first = execute(ONE, world, constraints=rules, veto=lambda step: step.args[1] == "c" and emergency())
    assert len(first.steps) == 2 and execute(ONE, world, constraints=rules, resume=first).success


@pytest.mark.needs("kairos")
@pytest.mark.parametrize(("pause", "status"), [(0, "success"), (30, "violated")])
def test_the_clock_runs_on_while_stopped(pause, status):
    folder = Path(__file__).parents[2] / "examples" / "hospital"
    problem = nsplan.load(folder / "domain.pddl", folder / "problem.pddl")
    world = SymbolicWorld(problem)
    first = nsplan.execute(problem, world, on_event=lambda event: event.stage == "step" and emergency())
    world.wait(pause)
    second = nsplan.execute(problem, world, resume=first)
    assert second.status == status and second.elapsed > first.elapsed == 4


def test_nothing_starts_while_a_hung_step_may_run():
    release = threading.Event()
    world = robot(ONE, lambda *args: None if release.wait(PATIENCE) else False)
    episode = execute(ONE, world, step_timeout=0.05)
    assert episode.status == "stopped" and "did not end" in episode.reason and len(episode.steps) == 1
    with pytest.raises(InputError, match="still be running"):
        execute(ONE, world, resume=episode)
    hung = [thread for thread in threading.enumerate() if thread.name == "nsplan-step"]
    release.set()
    for thread in hung:
        thread.join(PATIENCE)
    assert execute(ONE, world, resume=episode).success


class RosFuture:
    def __init__(self):
        inner = Future()
        self.done, self.result, self.add_done_callback = inner.done, inner.result, inner.add_done_callback
        threading.Timer(0.01, inner.set_result, [(False, "jam")]).start()

    def add_done_callback(self, callback): ...


async def jam():
    await asyncio.sleep(0)
    return False, "jam"


async def task():
    return asyncio.ensure_future(jam())


@pytest.mark.parametrize("work", [RosFuture, jam, task])
def test_the_result_of_any_future_is_read(work):
    assert execute(ONE, Skills({"go": lambda *args: work()}), max_steps=1).outcomes[0].message == "jam"


@pytest.mark.parametrize("controls", [{}, {"agents": "robot"}, {"step_timeout": PATIENCE}])
def test_cancelling_stops_the_robot(controls):
    async def main():
        moving, calls, loop = asyncio.Event(), [], asyncio.get_running_loop()

        async def go(*args):
            calls.append(asyncio.get_running_loop() is loop)
            moving.set()
            try:
                await asyncio.Event().wait()
            finally:
                await asyncio.sleep(0)
                calls.append("braked")

        acting = asyncio.create_task(
            nsplan.execute_async(ONE, Skills({"go": go}), planner=Search(), **controls)
        )
        await asyncio.wait_for(moving.wait(), PATIENCE)
        acting.cancel()
        with pytest.raises(asyncio.CancelledError) as raised:
            await acting
        assert calls == [True, "braked"] and raised.value.episode.status == "stopped"

    asyncio.run(main())


def test_a_request_is_run_in_an_asynchronous_world():
    inner = SymbolicWorld(ONE)

    class World:
        async def observe(self):
            return inner.observe()

        async def step(self, step):
            return inner.step(step)

    episode = asyncio.run(nsplan.run_async("(at r1 d)", World(), domain=inner.domain, planner=Search()))
    assert episode.success and inner.solved


def test_robots_move_at_the_same_time():
    meeting = threading.Barrier(2, timeout=PATIENCE)

    def meet(*args):
        meeting.wait()

    episode = execute(BOTH, robot(BOTH, meet), agents="robot")
    assert episode.success and [outcome.ok for outcome in episode.outcomes] == [True] * 6


def test_after_a_failure_the_running_steps_end_before_any_other_starts():
    failed, both_move, events = threading.Event(), threading.Barrier(2, timeout=PATIENCE), []

    def before(name, *way):
        if failed.is_set():
            return None
        both_move.wait()
        return False if name == "r1" else None if failed.wait(PATIENCE) else Stop("r1 never failed")

    def hear(event):
        events.append(event.stage)
        if "failed" in event.detail:
            failed.set()

    assert execute(BOTH, robot(BOTH, before), agents="robot", on_event=hear).success
    assert events[:8] == ["plan", "start", "dispatch", "start", "dispatch", "step", "step", "retry"]


def test_one_robots_stop_cancels_the_others():
    never, both_move = Future(), threading.Barrier(2, timeout=PATIENCE)

    def before(name, *way):
        both_move.wait()
        return never if name == "r1" else emergency()

    episode = execute(BOTH, robot(BOTH, before), agents="robot")
    assert (episode.status, episode.reason, len(episode.steps)) == ("stopped", "emergency", 2)
    assert never.cancelled()
