"""No step is taken without consent, after a stop, or twice."""

import threading
from concurrent.futures import Future
from types import SimpleNamespace

import pytest

import nsplan
from nsplan import Episode, InputError, Observation
from nsplan.execution.record.recorder import Recorder
from nsplan.models import Scripted
from nsplan.planners import Search
from tests.execution.greenhouse import PATIENCE, Greenhouse, beds, execute

in_every_mode = pytest.mark.parametrize(
    "mode", [{}, {"step_timeout": PATIENCE}, {"agents": "robot"}], ids=["serial", "threaded", "parallel"]
)


def answering(*answers):
    """A `confirm`, and the questions that it has been asked."""
    asked = []
    return lambda question: asked.append(question) or answers[len(asked) - 1], asked


def test_a_declined_episode_goes_on_only_when_it_is_asked_about_again_and_confirmed():
    world, (confirm, asked) = Greenhouse(), answering("no", "no", "yes")
    episode = execute(beds("kale"), world, confirm=confirm)
    for _ in range(2):
        with pytest.raises(InputError, match="not confirmed"):
            execute(beds("kale"), world, resume=episode)
        assert (episode.status, world.watered) == ("declined", [])
        episode = execute(beds("kale"), world, resume=episode, confirm=confirm)
    assert (episode.status, world.watered, len(asked)) == ("success", ["kale"], 3)


def test_consent_outlasts_a_stop():
    stop, problem = threading.Event(), beds("kale", "mint")
    world = Greenhouse(lambda bed: stop.set())
    first = execute(problem, world, confirm=lambda question: True, stop=stop)
    assert (first.status, len(world.watered)) == ("stopped", 1)
    assert execute(problem, world, resume=first).success and sorted(world.watered) == ["kale", "mint"]


@in_every_mode
@pytest.mark.parametrize("moment", ["veto", "on_event", "log"])
def test_a_stop_at_the_last_moment_lets_no_step_begin(moment, mode, monkeypatch, tmp_path):
    world, stop, problem, log = Greenhouse(), threading.Event(), beds("kale", "leek"), tmp_path / "log.jsonl"
    hooks = {
        "veto": {"veto": lambda step: stop.set()},
        "on_event": {"on_event": lambda event: event.stage == "start" and stop.set()},
        "log": {},
    }
    if moment == "log":  # The row is written after the loop's own last check.
        begin = Recorder.begin
        monkeypatch.setattr(Recorder, "begin", lambda self, step: (begin(self, step), stop.set()))
    first = execute(problem, world, stop=stop, log=log, **hooks[moment], **mode)
    assert (first.status, first.steps, Episode.load(log).steps, world.watered) == ("stopped", (), (), [])
    assert execute(problem, world, resume=first, **mode).success and sorted(world.watered) == ["kale", "leek"]


def test_a_stop_just_before_a_second_robot_starts_lets_only_the_first_finish():
    stop, is_moving, offered = threading.Event(), threading.Event(), []
    world = Greenhouse(lambda bed: (is_moving.set(), stop.wait(PATIENCE)))

    def veto(step):
        offered.append(step)
        if len(offered) == 2 and is_moving.wait(PATIENCE):
            stop.set()

    episode = execute(beds("kale", "leek"), world, stop=stop, veto=veto, agents="robot")
    assert (episode.status, list(episode.steps), len(offered)) == ("stopped", offered[:1], 2)
    assert episode.outcomes[0].ok and len(world.watered) == 1


@in_every_mode
def test_a_step_that_ends_well_after_a_stop_is_not_repeated(mode):
    stop, problem = threading.Event(), beds("kale", "mint")
    world = Greenhouse(lambda bed: stop.set())
    world.observe = Observation
    first = execute(problem, world, stop=stop, **mode)
    assert first.status == "stopped" and [outcome.ok for outcome in first.outcomes] == [True]
    assert execute(problem, world, resume=first, **mode).success and sorted(world.watered) == ["kale", "mint"]


@in_every_mode
@pytest.mark.parametrize(("late", "outcomes"), [(True, [True]), (False, [False, True])])
def test_an_outcome_that_arrives_after_the_episode_has_ended_is_used_on_resume(late, outcomes, mode):
    stop, valve, calls = threading.Event(), Future(), []
    valve.set_running_or_notify_cancel()

    def step(step):
        calls.append(step)
        stop.set()
        return valve if len(calls) == 1 else True

    world = SimpleNamespace(observe=Observation, step=step)
    first = execute(beds("kale"), world, stop=stop, **mode)
    assert first.status == "stopped" and [outcome.ok for outcome in first.outcomes] == [False]
    valve.set_result(late)
    second = execute(beds("kale"), world, resume=first, **mode)
    assert second.success and [outcome.ok for outcome in second.outcomes] == outcomes
    assert len(calls) == len(outcomes)


def lagging(look, frames):
    """An `observe` that shows what `look` showed this many calls ago."""
    queue = [look()] * frames
    return lambda: queue.append(look()) or queue.pop(0)


@in_every_mode
@pytest.mark.parametrize("frames", [1, 2])
def test_a_stale_look_does_not_repeat_a_step(frames, mode):
    world = Greenhouse()
    world.observe = lagging(world.observe, frames)
    episode = execute(beds("kale", "mint"), world, **mode)
    assert episode.success and sorted(world.watered) == ["kale", "mint"]
    assert [outcome.ok for outcome in episode.outcomes] == [True, True]


@pytest.mark.parametrize("frames", [1, 2])
def test_a_stale_number_does_not_repeat_a_step(frames):
    problem = nsplan.parse(
        "(define (domain tank) (:functions (litres)) (:action pour :effect (increase (litres) 5)))",
        "(define (problem p) (:domain tank) (:init (= (litres) 0)) (:goal (>= (litres) 15)))",
    )
    poured = []
    observe = lagging(lambda: Observation([f"(= (litres) {5 * len(poured)})"]), frames)
    episode = nsplan.execute(problem, SimpleNamespace(observe=observe, step=poured.append), timeout=PATIENCE)
    assert (episode.status, len(poured), episode.values) == ("success", 3, {"(litres)": 15})


@pytest.mark.parametrize(
    ("answer", "status", "watered"), [("yes", "success", ["mint"]), ("no", "declined", [])]
)
def test_each_goal_that_arrives_during_confirm_is_put_to_confirm_in_its_turn(answer, status, watered):
    world, news, asked = Greenhouse(), ["(wet leek)", "(wet mint)"], []

    def confirm(question):
        asked.append([bed for bed in ("kale", "leek", "mint") if bed in question])
        if not news:
            return answer
        world.inbox.append(news.pop(0))
        return "yes"

    episode = execute(beds("kale"), world, confirm=confirm)
    assert (episode.status, world.watered, asked) == (status, watered, [["kale"], ["leek"], ["mint"]])


def test_a_goal_that_arrives_during_a_step_needs_consent_of_its_own_even_after_a_resume():
    world, (confirm, asked) = Greenhouse(lambda bed: world.inbox.append("(wet leek)")), answering("yes", "no")
    episode = execute(beds("kale", "mint"), world, confirm=confirm)
    assert (episode.status, len(world.watered)) == ("declined", 1) and "leek" in asked[1]
    with pytest.raises(InputError, match="not confirmed"):
        execute(beds("kale", "mint"), world, resume=episode)


@pytest.fixture(params=[ConnectionError, KeyboardInterrupt])
def cut_short(request):
    """A conversation whose first turn raised after one step. Only the first look showed any facts."""
    world = Greenhouse()
    looks = [world.observe(), request.param()]

    def observe():
        if isinstance(seen := looks.pop(0) if looks else Observation(), BaseException):
            raise seen
        return seen

    world.observe = observe
    domain = nsplan.domains.open_domain(beds().domain, phrases={"wet": "?b is in water"})
    talk = nsplan.Conversation(world, domain=domain, model=Scripted([]), planner=Search(), timeout=PATIENCE)
    with pytest.raises(request.param):
        talk.say("kale should be in water. mint should be in water. Never put leek in water.")
    assert len(world.watered) == 1 and [episode.status for _, episode in talk.turns] == ["interrupted"]
    return talk


def test_a_conversation_keeps_its_rules_through_an_exception(cut_short):
    assert list(map(str, cut_short.rules)) == ["(always (not (wet leek)))"]
    assert cut_short.say("leek should be in water.").status == "unreachable"
    assert "leek" not in cut_short.world.watered


def test_a_conversation_keeps_its_belief_through_an_exception(cut_short):
    episode = cut_short.say("mint should be in water. kale should be in water.")
    assert episode.success and len(episode.steps) == 1 and sorted(cut_short.world.watered) == ["kale", "mint"]


def test_a_conversation_resumes_as_the_same_turn(cut_short):
    episode = cut_short.resume()
    assert episode.success and len(episode.steps) == 2 and sorted(cut_short.world.watered) == ["kale", "mint"]
    assert [turn for _, turn in cut_short.turns] == [episode] and len(cut_short.rules) == 1


def test_a_conversation_with_no_turn_has_nothing_to_resume():
    with pytest.raises(InputError, match="no request"):
        nsplan.Conversation(Greenhouse()).resume()
