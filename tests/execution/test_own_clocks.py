"""Timed steps in worlds that keep their own time, or none."""

import threading

import pytest

import nsplan
from tests.execution.pottery import details, task

PATIENCE = 30


class Shop:
    """The fan shows from the second look after it was started, and runs until a glaze has ended."""

    def __init__(self, time):
        self.time, self.facts = time, {"(fired jug)", "(mains)", "(loaded mug)", "(door-shut)"}
        self.fan_looks, self.is_glazed = None, threading.Event()

    def observe(self):
        if self.fan_looks is not None:
            self.fan_looks += 1
        return nsplan.Observation([*self.facts, *["(fan-on)"] * ((self.fan_looks or 0) > 1)], time=self.time)

    def step(self, step):
        if step.name == "ventilate":
            self.fan_looks = 0
            has_served = self.is_glazed.wait(PATIENCE)
            self.fan_looks = None
            if not has_served:
                raise nsplan.Stop("no glaze was started")
        elif step.name == "glaze":
            self.facts.add("(glazed jug)")
        else:
            self.facts.add("(fired mug)")
            self.time += step.duration

    def hear(self, event):
        if event.stage == "step":
            self.is_glazed.set()


@pytest.mark.parametrize("concurrent", [False, True])
@pytest.mark.parametrize("slow", ["planning", "veto"])
def test_a_step_is_not_dated_from_before_the_time_spent_on_choosing_it(slow, concurrent):
    shop = Shop(time=0)

    def dawdle(*_):
        shop.time += 100

    options = {"veto": dawdle} if slow == "veto" else {"on_event": lambda e: e.stage == "plan" and dawdle()}
    episode = nsplan.execute(task("(fired mug)"), shop, concurrent=concurrent, **options)
    assert episode.success and episode.times[0][1:3] == (100, 110) and not details(episode, "overrun")


def test_a_step_that_waits_for_a_start_to_show_gets_its_looks_without_a_watch():
    shop = Shop(time=None)
    options = {"concurrent": True, "watch_interval": None, "on_event": shop.hear}
    episode = nsplan.execute(task("(glazed jug)"), shop, **options)
    assert episode.success and [step.name for step in episode.steps] == ["glaze", "ventilate"]
