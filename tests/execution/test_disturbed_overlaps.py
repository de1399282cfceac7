"""Overlapping steps and orders, in worlds that keep their own state."""

import pytest

import nsplan
from nsplan.errors import InputError
from nsplan.evaluation.suites.concurrent.places import Corridors, Lab, Shop
from nsplan.evaluation.suites.concurrent.shift import problem_of


def cancelled(episode):
    return [event.detail for event in episode.events if event.stage == "cancel"]


def talk_to(place, **options):
    return nsplan.Conversation(place, domain=problem_of(place).domain, concurrent=True, **options)


@pytest.mark.parametrize("watch_interval", [0.1, None])
def test_a_step_starts_inside_one_that_has_only_just_started(watch_interval):
    shop = Shop(0, False)
    shop.change({"sawn item1": True})
    problem = problem_of(shop, "(painted item1)")
    plan = "0: (ventilate) [8]\n0.001: (paint item1) [3]"
    episode = nsplan.execute(problem, shop, plan, concurrent=True, watch_interval=watch_interval)
    assert episode.success and shop.first_true["painted item1"] < 3.1


def test_a_step_may_end_together_with_the_one_that_it_needs():
    shop = Shop(0, False)
    plan = "0: (saw item1) [2]\n1.003: (ventilate) [8]\n6.003: (paint item1) [3]\n9.004: (ship item1) [2]"
    plan += "\n2.001: (saw item2) [2]\n4.002: (saw item3) [2]\n6.003: (paint item3) [3]"
    problem = problem_of(shop, "(and (shipped item1) (painted item3))")
    episode = nsplan.execute(problem, shop, plan, concurrent=True)
    assert episode.success and not shop.faults
    assert [event.detail for event in episode.events if event.stage in ("plan", "replan")] == []


def test_a_step_is_cancelled_when_another_ceases_to_keep_up_its_condition():
    shop = Shop(0, False)
    shop.change({"sawn item1": True})
    shop.happen_at(1, {"fan-on": False})
    plan = "0: (ventilate) [8]\n0.001: (paint item1) [3]"
    episode = nsplan.execute(problem_of(shop, "(painted item1)"), shop, plan, concurrent=True)
    assert cancelled(episode) == ["(paint item1): (fan-on) has ceased to hold"]
    assert episode.success and not shop.faults


def test_the_way_is_cleared_for_a_step_that_was_cancelled_midway():
    floor = Corridors(0, False)
    floor.change({"battery ada": 50})
    floor.happen_at(1, {"wet east": True})
    problem = problem_of(floor, "(in ada east)")
    episode = nsplan.execute(problem, floor, constraints=floor.rules, concurrent=True)
    assert [step.name for step in episode.steps] == ["drive", "dry", "drive"]
    assert episode.success and not floor.faults


def test_no_order_is_refused_for_what_a_step_that_failed_midway_holds():
    floor, orders = Corridors(0, False), []
    floor.change({"battery ada": 50})
    floor.happen_at(1, {"wet east": True})
    talk = talk_to(floor, constraints=floor.rules)
    floor.clock.call_at(0.5, lambda: orders.append(talk.submit("(in ada east)")))
    episode = talk.say("(and (in ada east) (in bob north))")
    assert episode.success and orders[0].result().success
    assert "defer" not in [event.stage for event in episode.events]


def test_a_step_that_fails_after_its_order_was_cancelled_is_not_tried_again():
    lab, orders = Lab(0, False), []
    talk = talk_to(lab)
    lab.change({"dosed item1": True})
    lab.clock.call_at(1, lambda: orders.append(talk.submit("(dosed item2)")))
    lab.clock.call_at(1.5, lambda: orders[0].cancel())
    lab.clock.call_at(2, lambda: setattr(lab.running[-1], "end", {"arm-free": True}))
    assert talk.say("(grown item1)").success
    assert lab.started.count("(dose item2)") == 1 and not lab.has("dosed item2")


def test_timed_facts_open_windows_in_a_conversation():
    shop = Shop(0, False)
    shop.change({"painted item1": True})
    episode = talk_to(shop, facts=shop.announcements()).say("(shipped item1)")
    assert (
        episode.success and not shop.faults and shop.first_true["shipped item1"] == pytest.approx(11, abs=0.1)
    )


def test_timed_facts_count_from_their_order():
    shop, orders = Shop(0, False), []
    shop.change({"painted item1": True})
    talk = talk_to(shop)
    shop.clock.call_at(1, lambda: orders.append(talk.submit("(shipped item1)", facts="(at 8 (gate-open))")))
    talk.say("(sawn item2)")
    assert orders[0].result().success and not shop.faults


def test_a_timed_fact_is_one_literal():
    with pytest.raises(InputError, match="a timed fact is one atom"):
        talk_to(Shop(0, False)).say("(sawn item1)", facts="(at 3 (or (gate-open) (fan-on)))")


def test_a_deadline_that_passed_while_its_order_waited_ends_that_order_alone():
    lab, orders = Lab(0, False), []
    talk = talk_to(lab)

    def order_two():
        orders.append(talk.submit("(grown item2)", priority=1))
        orders.append(talk.submit("(dosed item3)", constraints=["(within 1 (dosed item3))"]))

    lab.clock.call_at(1, order_two)
    episode = talk.say("(and (measured item1) (measured item4) (measured item5) (measured item6))")
    assert episode.success and [order.result().success for order in orders] == [True, False]
