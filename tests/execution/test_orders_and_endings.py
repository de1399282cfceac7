"""What one order's ending means for the others, in a world with no simulated clock."""

import threading
from concurrent.futures import Future, wait

import pytest

import nsplan

PATIENCE = 30
LAMPS = "a", "b", "c"
TASK = nsplan.parse(
    """(define (domain lamps) (:types lamp) (:predicates (lit ?l - lamp))
      (:durative-action light :parameters (?l - lamp) :duration (= ?duration 2)
        :condition (at start (not (lit ?l))) :effect (at end (lit ?l))))""",
    "(define (problem one) (:domain lamps) (:objects a - lamp) (:init) (:goal (lit a)))",
)


class Hall:
    """`on` has what happens, once, at a `look`, or during the step for a lamp. Only steps move its time."""

    domain = TASK.domain

    def __init__(self):
        self.lit, self.time, self.on = [], 0, {}

    def observe(self):
        self.on.pop("look", int)()
        facts = [f"(lit {lamp})" for lamp in self.lit]
        return nsplan.Observation(facts, objects=dict.fromkeys(LAMPS, "lamp"), time=self.time)

    def step(self, step):
        self.on.pop(step.args[0], int)()
        self.lit.append(step.args[0])
        self.time += 2

    def pass_time(self, span):
        self.time += span


@pytest.fixture
def hall():
    return Hall()


def together(talk, *orders):
    """Submits words, or words and options, before the first of them is read."""
    given = threading.Event()
    talk.world.on["look"] = lambda: given.wait(PATIENCE)
    pairs = [(order, {}) if isinstance(order, str) else order for order in orders]
    futures = [talk.submit(words, **options) for words, options in pairs]
    given.set()
    return futures


def statuses(futures):
    return [future.result(PATIENCE).status for future in futures]


def turns(talk):
    """Once all that was submitted has ended: an order with an option waits for that."""
    talk.submit("(and)", priority=-1, retries=1).result(PATIENCE)
    return sorted((words, episode.status) for words, episode in talk.turns if words != "(and)")


def test_a_submitted_first_order_keeps_its_own_outcome_in_its_turn(hall):
    talk = nsplan.Conversation(hall)
    assert statuses(together(talk, "(lit a)", "(lit z)")) == ["success", "not-understood"]
    assert turns(talk) == [("(lit a)", "success"), ("(lit z)", "not-understood")]


def test_a_resumed_turn_does_not_carry_the_failure_of_another_order(hall):
    talk = nsplan.Conversation(hall, stop=(stop := threading.Event()))
    hall.on["a"] = lambda: (talk.submit("(lit z)"), stop.set())
    assert talk.say("(lit a)").status == "stopped"
    stop.clear()
    assert talk.resume().success
    assert turns(talk) == [("(lit a)", "success"), ("(lit z)", "not-understood")]


@pytest.mark.parametrize("moment", ["look", "a"])
def test_resume_brings_back_the_orders_whose_turn_had_not_come(hall, moment):
    talk, futures = nsplan.Conversation(hall, stop=(stop := threading.Event())), []
    hall.on[moment] = lambda: (
        futures.extend([talk.submit("(lit b)"), talk.submit("(lit c)", retries=1)]),
        stop.set(),
    )
    assert talk.say("(lit a)").status == "stopped" and statuses(futures) == ["stopped"] * 2
    stop.clear()
    assert talk.resume().success
    assert turns(talk) == [(f"(lit {lamp})", "success") for lamp in LAMPS]


def test_an_order_given_while_the_robot_is_stopped_joins_the_stopped_ones(hall):
    talk = nsplan.Conversation(hall, stop=(stop := threading.Event()))
    hall.on["a"] = stop.set
    assert talk.say("(and (lit a) (lit b))").status == "stopped"
    assert statuses([talk.submit("(lit c)")]) == ["stopped"]
    stop.clear()
    assert talk.resume().success and sorted(hall.lit) == list(LAMPS)


def test_an_order_cancelled_just_before_a_stop_is_not_resumed(hall):
    talk = nsplan.Conversation(hall, stop=(stop := threading.Event()))
    hall.on["a"] = lambda: (talk.submit("(lit b)").cancel(), stop.set())
    talk.say("(lit a)")
    stop.clear()
    assert talk.resume().success and hall.lit == ["a"]


@pytest.mark.parametrize("slip", [{"constraints": "(always (lit"}, {"retries": -1}])
def test_a_first_order_with_a_malformed_option_is_refused_alone(hall, slip):
    talk, futures = nsplan.Conversation(hall), []
    orders = ("(lit b)", slip), ("(lit c)", {"retries": 1})
    hall.on["a"] = lambda: futures.extend(talk.submit(words, margin=1, **more) for words, more in orders)
    assert talk.say("(lit a)").success
    assert isinstance(futures[0].exception(PATIENCE), nsplan.InputError)
    assert statuses(futures[1:]) == ["success"]


def test_the_standing_rules_outlast_a_first_order_that_is_declined(hall):
    talk, futures = nsplan.Conversation(hall, constraints="(always (not (lit b)))"), []

    def confirm(_):
        if futures:
            return "yes"
        futures.append(talk.submit("(lit b)"))
        return "no"

    assert talk.say("(lit a)", confirm=confirm).status == "declined"
    assert statuses(futures) == ["unreachable"] and hall.lit == []


def test_a_correction_among_several_orders_leaves_none_unanswered(hall):
    talk = nsplan.Conversation(hall, confirm=lambda _: "(lit c)")
    assert statuses(together(talk, "(lit a)", "(lit b)")) == ["declined"] * 2 and hall.lit == []


def test_a_deadline_missed_by_the_last_open_order_ends_no_other(hall):
    talk, futures = nsplan.Conversation(hall), []
    late = ("(lit b)", {"constraints": "(within 9 (lit b))"}), ("(lit c)", {"retries": 1})
    hall.on["a"] = lambda: futures.extend(talk.submit(words, **options) for words, options in late)
    hall.on["b"] = lambda: hall.pass_time(50)
    assert talk.say("(lit a)").success and statuses(futures) == ["violated", "success"]


def test_a_deadline_that_one_order_has_missed_does_not_bar_resuming_the_others(hall):
    talk = nsplan.Conversation(hall, stop=(stop := threading.Event()))
    hall.on["look"] = lambda: talk.submit("(lit b)", priority=1, constraints="(within 9 (lit b))")
    hall.on |= {"b": lambda: hall.pass_time(50), "a": stop.set}
    assert talk.say("(lit a)").status == "stopped"
    stop.clear()
    assert talk.resume().success


def test_a_deadline_does_not_count_the_idle_time_before_its_request(hall):
    talk = nsplan.Conversation(hall)
    assert talk.say("(lit a)").success
    hall.pass_time(1000)
    talk._is_busy, timely = True, ("(lit c)", "(within 9 (lit c))")
    futures = [talk.submit("(lit b)"), talk.submit(timely[0], constraints=timely[1])]
    talk._go_on()  # Both came before the episode began, as they do in a burst.
    assert statuses(futures) == ["success"] * 2


def test_a_deadline_counts_the_time_for_which_its_order_has_waited(hall):
    talk, futures = nsplan.Conversation(hall), []
    hall.on["look"] = lambda: futures.append(
        talk.submit("(lit b)", constraints="(within 9 (lit b))", retries=1)
    )
    hall.on["a"] = lambda: hall.pass_time(50)
    assert talk.say("(lit a)").success and statuses(futures) == ["violated"] and hall.lit == ["a"]


def test_orders_that_wait_for_their_own_episode_go_by_priority(hall):
    orders = "(lit a)", ("(lit b)", {"retries": 1}), ("(lit c)", {"retries": 1, "priority": 1})
    assert statuses(together(nsplan.Conversation(hall), *orders)) == ["success"] * 3
    assert hall.lit == ["a", "c", "b"]


def test_of_an_order_and_a_withdrawal_the_later_counts(hall):
    talk, futures = nsplan.Conversation(hall), []
    talk.withdraw("a")
    hall.on["a"] = lambda: (futures.append(talk.submit("(lit b)")), talk.withdraw("b"))
    assert talk.say("(lit a)").success and statuses(futures) == ["cancelled"] and hall.lit == ["a"]


def test_say_is_refused_wherever_the_loop_would_wait_for_it(hall):
    talk, said = nsplan.Conversation(hall, concurrent=True), [Future(), Future()]

    def say(told):
        try:
            told.set_result(talk.say("(lit c)"))
        except nsplan.InputError as error:
            told.set_exception(error)

    hall.on["a"] = lambda: (given.wait(PATIENCE), say(said[0]))
    given = threading.Event()
    talk.submit("(lit a)").add_done_callback(lambda _: say(said[1]))
    given.set()
    assert not wait(said, PATIENCE).not_done and all(told.exception() for told in said)


def test_ctrl_c_in_a_say_that_waits_cancels_its_order(hall, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    talk, given = nsplan.Conversation(hall), threading.Event()
    hall.on["a"] = lambda: given.wait(PATIENCE)
    talk.submit("(lit a)")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Future, "result", interrupt)
        talk.say("(lit b)")
    given.set()
    assert turns(talk) == [("(lit a)", "success"), ("(lit b)", "cancelled")] and hall.lit == ["a"]


@pytest.mark.parametrize("concurrent", [False, True])
def test_a_skill_that_leaves_when_it_is_cancelled_has_not_said_that_it_is_done(concurrent):
    stop, lit = threading.Event(), []

    def light(lamp):
        stops.pop()()
        if not nsplan.is_cancelled():
            lit.append(lamp)

    stops, blind = [int, stop.set], nsplan.Skills({"light": light})
    first = nsplan.execute(TASK, blind, stop=stop, concurrent=concurrent)
    assert first.status == "stopped" and not first.outcomes[0].ok
    assert nsplan.execute(TASK, blind, resume=first, concurrent=concurrent).success and lit == ["a"]


@pytest.mark.parametrize("has_started", [False, True])
def test_ctrl_c_as_the_thread_of_a_step_starts_leaves_an_episode_to_resume(hall, monkeypatch, has_started):
    start = threading.Thread.start

    def interrupted(thread):
        monkeypatch.undo()
        if has_started:
            start(thread)
            thread.join(PATIENCE)
        raise KeyboardInterrupt

    def arm(event):
        if event.stage == "start":
            monkeypatch.setattr(threading.Thread, "start", interrupted)

    with pytest.raises(KeyboardInterrupt) as caught:
        nsplan.execute(TASK, hall, concurrent=True, on_event=arm)
    assert nsplan.execute(TASK, hall, resume=caught.value.episode).success and hall.lit == ["a"]


def test_best_effort_holds_for_an_impossible_order_among_others(hall):
    talk = nsplan.Conversation(hall, best_effort=True, constraints="(always (not (lit c)))")
    assert statuses(together(talk, "(and (lit b) (lit c))", "(lit a)")) == ["unreachable", "success"]
    assert hall.lit == ["a", "b"]


def test_a_slip_in_a_withdrawal_before_the_first_look_lets_no_order_go_on(hall):
    (talk := nsplan.Conversation(hall)).withdraw("z")
    errors = [future.exception(PATIENCE) for future in together(talk, "(lit a)", "(lit b)")]
    assert all(isinstance(error, nsplan.InputError) for error in errors) and hall.lit == []


def test_a_first_order_that_was_cancelled_and_never_read_is_not_resumed(hall):
    talk, given = nsplan.Conversation(hall), threading.Event()

    def halt():
        given.wait(PATIENCE)
        raise nsplan.Stop

    hall.on["look"] = halt
    first, second = talk.submit("(lit a)"), talk.submit("(lit b)")
    first.cancel()
    given.set()
    assert statuses([second]) == ["stopped"]
    assert talk.resume().status == "cancelled" and hall.lit == ["b"]
