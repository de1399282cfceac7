"""Orders that arrive while others are under way."""

import json
import threading
from concurrent.futures import wait

import pytest

import nsplan
from nsplan.generators.lab import lab
from nsplan.worlds import SymbolicWorld
from tests.execution.pottery import POTS, Pottery, details, fired, task

PHRASES = {"fired": "?p is fired"}


def no_model(prompt):
    raise AssertionError("a model was asked")


def shift(first, *later, world=None, concurrent=True, model=no_model, **options):
    """Says the first order; each later one is a time and a function of the conversation."""
    world, given = world or Pottery(task()), []
    talk = nsplan.Conversation(world, concurrent=concurrent, model=model, phrases=PHRASES, **options)
    for time, act in later:
        world.clock.call_at(time, lambda act=act: given.append(act(talk, given)))
    return talk.say(first), given, world, talk


def order(words, **options):
    return lambda talk, _: talk.submit(words, **options)


def test_an_order_joins_the_one_under_way_and_has_its_own_outcome():
    episode, (added,), world, talk = shift(fired("jug"), (3, order("mug should be fired.")))
    assert episode.success and added.result(0).success
    assert world.span("(fire jug)") == (1, 11) and world.span("(fire mug)") == (4, 14)
    assert [(words, status) for words, status, _ in episode.orders] == [
        (fired("jug"), "success"),
        ("mug should be fired.", "success"),
    ]
    assert {words for words, _ in talk.turns} == {fired("jug"), "mug should be fired."}


def test_an_order_is_answered_as_soon_as_it_is_met():
    ended = []

    def rush(talk, _):
        future = talk.submit("(loaded vase)", priority=1)
        future.add_done_callback(lambda _: ended.append(talk.world.clock.now))
        return future

    episode, (added,), world, _ = shift(fired("jug", "mug"), (3, rush))
    assert episode.success and added.result(0).success and ended == [4] and world.clock.now == 12


def test_an_urgent_order_takes_the_next_free_shelf():
    _, (rush,), world, _ = shift(fired("jug", "mug", "urn"), (5, order(fired("vase"), priority=1)))
    assert rush.result(0).success and all(world.has(f"(fired {pot})") for pot in POTS)
    assert world.span("(fire vase)") == pytest.approx((11, 21), abs=0.01)


def test_in_turn_an_urgent_order_comes_next():
    world, futures = Pottery(task()), []
    talk = nsplan.Conversation(
        world,
        on_event=lambda e: (
            e.stage == "step" and not futures and futures.append(talk.submit(fired("vase"), priority=1))
        ),
    )
    assert talk.say(fired("jug", "mug")).success and futures[0].result(0).success
    assert [step for step, _, _ in world.ran][1:3] == ["(load vase)", "(fire vase)"]


def test_a_deadline_counts_from_the_request():
    def within(minutes):
        return order(fired("urn"), constraints=f"(within {minutes} (fired urn))")

    episode, (met,), world, _ = shift(fired("jug"), (8, within(12)))
    assert episode.success and met.result(0).success and world.span("(fire urn)") == (9, 19)
    episode, (refused,), world, _ = shift(fired("jug"), (8, within(5)))
    assert episode.success and refused.result(0).status == "unreachable" and world.clock.now == 11
    assert "nsplan-" not in refused.result(0).reason


def test_a_missed_deadline_ends_only_its_own_order():
    world = Pottery(task(), late={"(fire urn)": 30})
    late = order(fired("urn"), constraints="(within 12 (fired urn))")
    episode, (missed,), world, _ = shift(fired("jug", "mug", "vase"), (0.5, late), world=world)
    assert missed.result(0).status in ("violated", "unreachable")
    assert episode.success and all(world.has(f"(fired {pot})") for pot in ("jug", "mug", "vase"))


@pytest.mark.parametrize(
    ("words", "status"),
    [("(cracked mug)", "unreachable"), ("(fired teapot)", "not-understood"), ("(fired", "not-understood")],
)
def test_an_impossible_or_unreadable_order_is_refused_alone(words, status):
    episode, (refused,), world, _ = shift(fired("jug", "mug", "urn"), (3, order(words)))
    assert refused.result(0).status == status and episode.success and world.clock.now < 21.1


def test_orders_that_cannot_both_be_had_go_by_priority():
    world, rush = Pottery(task(gas=5)), (0.5, order(fired("mug"), priority=1))
    episode, (rush,), world, _ = shift(
        fired("jug"), rush, world=world, constraints="(always (>= (gas) 0))", margin=1
    )
    assert rush.result(0).success and episode.status == "unreachable"
    assert world.has("(fired mug)") and not world.has("(fired jug)")


def test_a_cancelled_order_gets_no_further_step_and_its_running_one_finishes():
    later = (3, order(fired("mug"))), (3.5, lambda _, given: given[0].cancel())
    episode, (cancelled, did_cancel), world, _ = shift(fired("jug"), *later)
    assert did_cancel and not wait([cancelled], 0).not_done and episode.success
    assert world.has("(loaded mug)") and not world.has("(fired mug)")
    assert episode.orders[1].status == "cancelled"


def test_a_ban_that_comes_in_mid_step_cancels_the_step_that_would_break_it():
    ban = order("(loaded mug)", constraints="(always (not (fired jug)))")
    episode, (added,), world, _ = shift(fired("jug"), (3, ban))
    assert world.span("(fire jug)") == (1, 3) and not world.has("(fired jug)")
    assert episode.status == "unreachable" and added.result(0).success


def test_a_withdrawn_object_is_left_alone_until_an_order_names_it():
    everything = "(forall (?p - pot) (fired ?p))"
    world = Pottery(task())
    talk = nsplan.Conversation(world, concurrent=True)
    waiting = []

    def withdraw():
        waiting.append(next(pot for pot in POTS if world.has(f"(raw {pot})")))
        with pytest.raises(nsplan.InputError, match="teapot"):
            talk.withdraw("teapot")
        talk.withdraw(waiting[0].upper())

    world.clock.call_at(0.5, withdraw)
    episode = talk.say(everything)
    assert episode.success and episode.reason.endswith(f"{waiting[0]} had been withdrawn")
    assert [pot for pot in POTS if not world.has(f"(fired {pot})")] == waiting
    assert talk.say(everything).success and world.has(f"(raw {waiting[0]})")
    assert talk.say(fired(waiting[0])).success and world.has(f"(fired {waiting[0]})")


def test_an_order_with_nothing_left_is_no_success():
    episode, _, world, _ = shift(fired("jug"), (0.5, lambda talk, _: talk.withdraw("jug")))
    assert episode.status == "cancelled" and [step for step, _, _ in world.ran] == ["(load jug)"]


def test_submit_alone_drives_the_robot_from_a_thread():
    talk = nsplan.Conversation(world := Pottery(task()), concurrent=True)
    futures = [talk.submit(fired(pot)) for pot in POTS[:3]] + [talk.submit(fired("vase"), retries=1)]
    assert [future.result(60).status for future in futures] == ["success"] * 4
    assert talk.say("(not (door-shut))").success and all(world.has(f"(fired {pot})") for pot in POTS)


def test_an_exception_reaches_every_order():
    class Broken(Pottery):
        def step(self, step):
            gate.wait(30)
            raise NameError("slip")

    gate, talk = threading.Event(), nsplan.Conversation(Broken(task()), concurrent=True)
    futures = [talk.submit(fired("jug")), talk.submit(fired("mug")), talk.submit(fired("urn"), retries=1)]
    gate.set()
    assert all(isinstance(future.exception(30), NameError) for future in futures)


def test_a_stop_answers_every_order_and_resume_goes_on_with_all(tmp_path):
    stop, log = threading.Event(), tmp_path / "log.jsonl"
    later = (3, order(fired("mug"))), (6, lambda talk, _: (talk.submit(fired("urn")), stop.set())[0])
    episode, futures, world, talk = shift(fired("jug"), *later, stop=stop, log=log)
    assert [episode.status, *(future.result(0).status for future in futures)] == ["stopped"] * 3
    stop.clear()
    whole = talk.resume()
    assert whole.success and [order.status for order in whole.orders] == ["success"] * 3
    assert all(world.has(f"(fired {pot})") for pot in POTS[:3])
    assert nsplan.Episode.load(log).orders == whole.orders and len(talk.turns) == 3


def test_a_declined_order_is_dropped_alone():
    answers = iter(["yes", "no"])
    episode, (declined,), world, _ = shift(
        fired("jug"), (3, order(fired("mug"))), confirm=lambda _: next(answers)
    )
    assert episode.success and declined.result(0).status == "declined" and world.has("(raw mug)")


def reading(words, relation, prompts):
    def model(prompt):
        prompts.append(prompt)
        if "want dropped" in prompt:
            return relation
        facts = ["(fired mug)"] * ("mug" in words)
        entry = {"sentence": 1, "kind": "goal", "words": words.rstrip("."), "note": "", "facts": facts}
        return json.dumps({"objects": [], "unsaid": [], "entries": [entry] * len(facts)})

    return model


class Told(Pottery):
    words = None

    def observe(self):
        return nsplan.Observation(super().observe().facts, goal=self.words)


@pytest.mark.parametrize(
    ("relation", "answer", "status", "done"),
    [
        ("none", None, "success", ["jug", "mug"]),
        ("1", None, "success", ["mug"]),
        ("unclear", "yes", "success", ["jug", "mug"]),
        ("unclear", "no", "success", ["mug"]),
        ("unclear", None, "not-understood", ["jug"]),
        ("7", None, "not-understood", ["jug"]),
        ("Sure!", None, "not-understood", ["jug"]),
    ],
)
def test_words_add_or_replace_as_they_are_read_and_a_doubt_is_asked(relation, answer, status, done):
    world, prompts, words = Told(task()), [], "Get that mug baked."
    world.clock.call_at(0.5, lambda: setattr(world, "words", words))
    ask = answer and (lambda _: answer)
    episode = nsplan.run(
        fired("jug"), world, concurrent=True, model=reading(words, relation, prompts), ask=ask
    )
    assert episode.status == status and [pot for pot in POTS if world.has(f"(fired {pot})")] == done
    assert all("(fired jug)" in prompt for prompt in prompts)
    assert len(details(episode, "question")) == bool(answer)


def test_words_may_only_call_an_order_off():
    words = "Forget about that."
    episode, (calling,), world, _ = shift(fired("jug"), (0.5, order(words)), model=reading(words, "1", []))
    assert episode.status == "cancelled" and calling.result(0).success and not world.has("(fired jug)")


def test_words_may_take_an_object_out_of_an_order():
    words = "Skip the big one."
    model = reading(words, "without URN", [])
    episode, (skip,), world, _ = shift(fired("jug", "urn"), (0.5, order(words)), model=model)
    assert episode.success and "urn had been withdrawn" in episode.reason and skip.result(0).success
    assert world.has("(fired jug)") and not world.has("(fired urn)")


@pytest.mark.parametrize("concurrent", [True, False])
def test_a_goal_that_the_world_passes_on_displaces_the_last_only_if_it_can_be_had(concurrent):
    for goal, status, done in ((fired("mug"), "success", ["mug"]), ("(cracked mug)", "unreachable", ["jug"])):
        world = Told(task())
        world.words = goal
        episode = nsplan.execute(task(fired("jug")), world, concurrent=concurrent)
        assert episode.status == status and [pot for pot in POTS if world.has(f"(fired {pot})")] == done


@pytest.mark.parametrize("spelling", ["counting-down", "free-slots", "busy-slots"])
def test_a_new_plan_repeats_no_step_that_is_running(spelling):
    problem = lab(4, spelling)
    *first, last = map(str, problem.goal.parts)
    talk = nsplan.Conversation(world := SymbolicWorld(problem), concurrent=True)
    world.clock.call_at(25, lambda: talk.submit(last))
    episode = talk.say(f"(and {' '.join(first)})")
    treated = [step for step in episode.steps if step.name == "treat"]
    assert episode.success and world.solved and len(treated) == len(set(treated)) == 16
