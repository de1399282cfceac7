"""Timed plans whose steps run at once, in simulated time."""

import asyncio
import pickle
import threading
from itertools import count

import pytest

import nsplan
from nsplan.worlds import SymbolicWorld
from tests.execution.pottery import POTS, Pottery, details, fired, task

TWO = """0: (load jug) [1]
1.001: (load mug) [1]
1.001: (fire jug) [10]
2.002: (fire mug) [10]"""


@pytest.mark.parametrize("reports", ["facts", "changes", "flags"])
def test_an_undisturbed_plan_takes_its_makespan(reports):
    problem = task(fired(*POTS))
    planned = nsplan.solve(problem, race=False).plan
    world = Pottery(problem, reports=reports)
    episode = nsplan.execute(problem, world, plan=planned, concurrent=True)
    assert episode.success and world.solved
    assert planned.makespan < 23 and world.clock.now == pytest.approx(planned.makespan, abs=0.02)
    assert not details(episode, "notice") and not details(episode, "replan")


def test_without_leave_the_steps_run_in_turn():
    problem = task(fired("jug", "mug"))
    assert nsplan.execute(problem, world := Pottery(problem), plan=TWO).success
    assert world.clock.now == 22


def test_a_step_waits_for_the_real_end_of_what_it_needs_and_for_nothing_else():
    problem = task(fired("jug", "mug"))
    world = Pottery(problem, late={"(load mug)": 3})
    episode = nsplan.execute(problem, world, plan=TWO, concurrent=True)
    assert episode.success
    assert world.span("(fire jug)") == (1, 11) and world.span("(fire mug)") == (5, 15)
    last = episode.times[-1]
    assert (last.start, last.end, last.planned_start, last.planned_end) == pytest.approx(
        (5, 15, 2.002, 12.002)
    )


def test_an_overrun_is_noticed_while_it_lasts():
    problem, noticed = task(fired("jug")), []
    world = Pottery(problem, late={"(fire jug)": 20})
    episode = nsplan.execute(
        problem,
        world,
        concurrent=True,
        on_event=lambda e: e.stage == "overrun" and noticed.append(world.clock.now),
    )
    assert episode.success and noticed == [pytest.approx(12, abs=0.01)] and world.clock.now == 31


def test_a_named_agent_takes_one_step_at_a_time():
    problem = nsplan.parse(
        """(define (domain d) (:types arm part) (:predicates (made ?p - part))
          (:durative-action make :parameters (?a - arm ?p - part) :duration (= ?duration 2)
            :effect (at end (made ?p))))""",
        """(define (problem p) (:domain d) (:objects left right - arm a b c d - part) (:init)
          (:goal (forall (?p - part) (made ?p))))""",
    )
    free, bound = SymbolicWorld(problem), SymbolicWorld(problem)
    assert nsplan.execute(problem, free, concurrent=True).success and free.clock.now == 2
    episode = nsplan.execute(problem, bound, agents="arm")
    assert episode.success
    for arm in ("left", "right"):
        starts = [t.start for t in episode.times if episode.steps[t.number].args[0] == arm]
        assert len(set(starts)) == len(starts)


def test_steps_that_must_overlap_do():
    problem = task("(glazed jug)")
    assert nsplan.execute(problem, Pottery(problem), plan_timeout=20).status == "needs-overlap"
    plan = "0: (load jug) [1]\n1.001: (fire jug) [10]\n11: (ventilate) [6]\n11.002: (glaze jug) [4]"
    episode = nsplan.execute(problem, world := Pottery(problem), plan=plan, concurrent=True)
    assert episode.success and world.solved and not details(episode, "plan")
    assert world.span("(ventilate)")[0] <= world.span("(glaze jug)")[0] < world.span("(ventilate)")[1] - 4


@pytest.mark.parametrize("concurrent", [True, False])
def test_a_step_whose_condition_fails_is_cancelled_at_once_and_made_up_for(concurrent):
    class Kiln:
        def __init__(self):
            self.clock, self.facts, self.cut_at = nsplan.SimulatedClock(), {"(door-shut)", "(loaded jug)"}, []

        def observe(self):
            return list(self.facts)

        def fire(self, pot, *, duration):
            try:
                self.clock.sleep(duration)
            except Exception:
                self.cut_at.append((self.clock.now, nsplan.is_cancelled()))
                raise
            self.facts.add(f"(fired {pot})")

        def shut(self):
            self.facts.add("(door-shut)")

        load = glaze = ventilate = peek = staticmethod(lambda *_: False)

    kiln = Kiln()
    kiln.clock.call_at(4, lambda: kiln.facts.remove("(door-shut)"))
    episode = nsplan.execute(task("(fired jug)"), nsplan.Skills(kiln), concurrent=concurrent)
    assert episode.success and kiln.cut_at == [(4, True)] and kiln.clock.now == 14
    assert details(episode, "cancel") == ["(fire jug): (door-shut) has ceased to hold"]
    assert [outcome.ok for outcome in episode.outcomes] == [False, True, True]


def test_a_coroutine_is_watched_in_real_time():
    class Kiln:
        facts, was_cancelled = ["(door-shut)", "(loaded jug)"], False

        def observe(self):
            return nsplan.Observation(self.facts)

        async def step(self, step):
            self.facts = ["(loaded jug)"]
            try:
                await asyncio.sleep(60)
            finally:
                self.was_cancelled = True

    episode = nsplan.execute(task("(fired jug)"), kiln := Kiln(), max_steps=1, watch_interval=0.01)
    assert kiln.was_cancelled and "ceased to hold" in episode.outcomes[0].message and not episode.success


def test_steps_are_watched_while_the_planner_thinks():
    cancelled, facts = threading.Event(), {"(door-shut)", "(loaded jug)", "(raw mug)", "(trolley-free)"}

    class Kiln:
        def observe(self):
            return nsplan.Observation(set(facts))

        async def step(self, step):
            if step.name == "load":
                return nsplan.Outcome(False, retry=False)
            try:
                await asyncio.sleep(60)
            finally:
                cancelled.set()

    class Slow:
        features = frozenset(nsplan.pddl.Feature)

        def solve(self, problem, budget):
            facts.discard("(door-shut)")
            self.was_watched = cancelled.wait(30)
            raise nsplan.Stop

    plan = "0: (fire jug) [10]\n0: (load mug) [1]\n1.001: (fire mug) [10]"
    nsplan.execute(task(fired("jug", "mug")), Kiln(), plan, planner=(slow := Slow()), concurrent=True)
    assert slow.was_watched


def test_a_rule_that_breaks_in_mid_step_stops_every_step():
    problem = task(fired("jug", "mug"), rules="(always (>= (gas) 20))")
    world = Pottery(problem)
    world.clock.call_at(5, lambda: world.assign("(= (gas) 3)"))
    episode = nsplan.execute(problem, world, plan=TWO, concurrent=True)
    assert episode.status == "violated" and world.clock.now == 5
    assert not world.has("(fired jug)") and not world.has("(fired mug)")


def test_a_step_waits_if_the_order_of_two_ends_could_break_a_rule():
    problem = task(fired("jug", "mug"), rules="(sometime-before (fired mug) (fired jug))")
    world = Pottery(problem, late={"(fire jug)": 5})
    episode = nsplan.execute(problem, world, plan=TWO, concurrent=True)
    assert episode.success and world.solved
    assert world.span("(fire mug)")[0] >= world.span("(fire jug)")[1]


def test_a_new_plan_lets_the_running_steps_finish():
    problem = task(fired("jug"))

    class Changing(Pottery):
        def observe(self):
            goal = fired("jug", "mug") if self.clock.now >= 3 else None
            return nsplan.Observation(super().observe().facts, goal=goal)

    world = Changing(problem)
    world.clock.call_at(3, lambda: None)
    episode = nsplan.execute(problem, world, concurrent=True)
    assert episode.success and all(outcome.ok for outcome in episode.outcomes) and len(episode.steps) == 4
    assert world.span("(fire jug)") == (1, 11) and world.span("(fire mug)") == (4, 14)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("reports", ["facts", "changes"])
def test_failed_steps_are_tried_again_beside_the_others(seed, reports):
    problem = task(fired(*POTS))
    world = Pottery(problem, seed=seed, slip=0.3, reports=reports)
    episode = nsplan.execute(problem, world, concurrent=True)
    assert episode.success and world.solved and episode.values["(shelves)"] == 2
    assert sum(outcome.ok for outcome in episode.outcomes) == 8


def test_a_window_is_waited_for_while_other_steps_run():
    problem = task(fired("jug", "mug"), init="(at 0.5 (not (door-shut))) (at 1.5 (door-shut))")
    plan = "0: (load jug) [1]\n1.001: (load mug) [1]\n1.6: (fire jug) [10]\n2.002: (fire mug) [10]"
    episode = nsplan.execute(problem, world := Pottery(problem), plan=plan, concurrent=True)
    assert episode.success and 1.5 <= world.span("(fire jug)")[0] <= 1.6


def test_the_world_is_looked_at_again_after_planning_and_after_a_slow_veto():
    for slow in ("planner", "veto"):
        problem = task("(fired jug)", init="(loaded jug) (at 12 (not (door-shut)))")
        world, default = Pottery(problem, broken=["shut"]), nsplan.planners.Sequential()

        class Planner:
            features = default.features

            def solve(self, problem, budget, world=world, default=default):
                world.clock.now = 5
                return default.solve(problem, budget)

        def veto(step, world=world):
            world.clock.now = max(world.clock.now, 5)

        options = {"planner": Planner()} if slow == "planner" else {"veto": veto}
        nsplan.execute(problem, world, max_steps=1, plan_timeout=5, **options)
        assert not [step for step, began, _ in world.ran if step == "(fire jug)" and began < 12], slow


@pytest.mark.parametrize(
    ("taken", "given", "left", "tries"),
    [
        ("(at dock)", "(at shed)", ["(pass)"], 2),
        ("(pass)", "(and (pass) (at shed))", ["(at dock)"], 2),
        ("(pass)", "(at shed)", ["(at dock)"], 1),
    ],
)
def test_a_step_that_fails_midway_is_taken_up_again_unless_it_used_something_up(taken, given, left, tries):
    problem = nsplan.parse(
        f"""(define (domain d) (:constants dock shed) (:predicates (at ?x) (pass))
          (:durative-action roll :parameters () :duration (= ?duration 4)
            :condition (at start (and (at dock) (pass)))
            :effect (and (at start (not {taken})) (at end {given}))))""",
        "(define (problem p) (:domain d) (:init (at dock) (pass)) (:goal (at shed)))",
    )
    views = [["(at dock)", "(pass)"], left, ["(at shed)", "(pass)"]]
    skills = nsplan.Skills({"roll": lambda: views.pop(0) and len(views) == 1}, lambda: views[0])
    episode = nsplan.execute(problem, skills)
    assert (len(episode.steps), episode.status) == (tries, "success" if tries == 2 else "unreachable")


def test_a_stop_with_several_steps_in_flight_is_logged_and_resumed(tmp_path):
    problem, stop, log = task(fired("jug", "mug")), threading.Event(), tmp_path / "log.jsonl"
    world, copies = Pottery(problem), []
    world.clock.call_at(5, lambda: (copies.append(log.read_bytes()), stop.set()))
    first = nsplan.execute(problem, world, plan=TWO, concurrent=True, stop=stop, log=log)
    assert first.status == "stopped" and [outcome.ok for outcome in first.outcomes] == [
        True,
        True,
        False,
        False,
    ]
    (crashed := tmp_path / "crashed.jsonl").write_bytes(copies[0])
    assert sorted(nsplan.Episode.load(crashed).steps) == sorted(first.steps)
    whole = nsplan.execute(problem, world, concurrent=True, resume=first, log=log)
    assert whole.success and world.solved and len(whole.steps) == 6 and world.clock.now == 15
    assert nsplan.Episode.load(log).times == whole.times and len(whole.times) == 6


def test_a_step_carries_its_planned_duration_and_compares_without_it():
    problem = nsplan.parse(
        """(define (domain d) (:predicates (plug)) (:functions (charge))
          (:durative-action top-up :parameters () :duration (and (>= ?duration 1) (<= ?duration 9))
            :condition (at start (plug))
            :effect (and (at start (not (plug))) (at end (increase (charge) ?duration)))))""",
        "(define (problem p) (:domain d) (:init (plug) (= (charge) 0)) (:goal (>= (charge) 7)))",
    )
    given = []
    skills = nsplan.Skills({"top-up": lambda *, duration: given.append(duration)})
    assert nsplan.execute(problem, skills, plan="0: (top-up) [7.5]").success and given == [7.5]
    step = nsplan.Step("top-up").lasting(7.5)
    assert step == nsplan.Step("top-up") and hash(step) == hash(nsplan.Step("top-up"))
    assert pickle.loads(pickle.dumps(step)).duration == 7.5 and nsplan.Step("top-up").duration is None


def test_a_clock_that_runs_by_itself_needs_no_wait():
    problem, looks, started = task("(fired jug)", init="(loaded jug) (at 2.5 (door-shut))"), count(), []

    class Kiln:
        def observe(self):
            self.now = next(looks)
            facts = ["(loaded jug)", *["(door-shut)"] * (self.now > 2.5), *["(fired jug)"] * len(started)]
            return nsplan.Observation(facts, time=self.now)

        def step(self, step):
            started.append(self.now)

    assert nsplan.execute(problem, Kiln(), plan="2.6: (fire jug) [10]").success and started == [3]
