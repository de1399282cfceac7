import json
from dataclasses import replace

import pytest

import nsplan
from nsplan import Observation, Outcome
from nsplan.domains import open_domain
from nsplan.generators import NAMES, generate
from nsplan.models import Scripted
from nsplan.worlds import Kitchen, Sorting, SymbolicWorld


def blocks(goal="(on a b) (on c d)"):
    names = "a b c d e f"
    facts = " ".join(f"(on-table {name}) (clear {name})" for name in names.split())
    body = f"(:objects {names} - block) (:init (arm-empty) {facts}) (:goal (and {goal}))"
    return nsplan.parse(
        open_domain("blocksworld").domain, f"(define (problem p) (:domain blocksworld) {body})"
    )


PLAN = "(pick-up a) (stack a b) (pick-up c) (stack c d)"


class Meddled(SymbolicWorld):
    """After the given number of steps, someone else takes some."""

    def __init__(self, problem, after, meddling, **options):
        super().__init__(problem, **options)
        self.countdown, self.meddling = after, meddling

    def step(self, step):
        outcome = super().step(step)
        self.countdown -= 1
        if not self.countdown:
            self.interfere(self.meddling)
        return outcome


def stages(episode):
    return [event.stage for event in episode.events]


@pytest.mark.parametrize("reports", ["facts", "changes", "text"])
@pytest.mark.parametrize(
    ("meddling", "response", "steps"),
    [
        ("(pick-up e) (stack e f)", "ignore", 4),
        ("(pick-up c)", "skip", 3),
        ("(pick-up e) (stack e d)", "repair", 6),
        ("(unstack a b) (put-down a)", "repair", 6),
    ],
)
def test_a_change_gets_the_cheapest_response(meddling, response, steps, reports):
    goal = "(on a b) (on c d)"
    world = Meddled(blocks(goal), 2, meddling, reports=reports)
    model = Scripted([])
    episode = nsplan.execute(blocks(goal), world, PLAN, model=model)
    assert episode.success and world.solved
    assert response in stages(episode) and "replan" not in stages(episode)
    assert len(episode.steps) == steps


def test_work_done_far_ahead_is_skipped_rather_than_undone():
    problem = blocks("(on a b) (on c d) (on e f)")
    world = Meddled(problem, 2, "(pick-up e) (stack e f)")
    episode = nsplan.execute(problem, world, PLAN + " (pick-up e) (stack e f)")
    assert episode.success and str(episode.steps).split("\n") == PLAN.replace(") ", ")\n").split("\n")


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("reports", ["facts", "changes"])
def test_the_verdict_is_true_under_trouble(name, reports):
    for seed in range(5):
        problem = generate(name, 2 if name == "barman-new" else 5, seed).problem
        world = SymbolicWorld(problem, seed, slip=0.2, interference=0.15, reports=reports)
        episode = nsplan.execute(problem, world)
        assert episode.success == world.solved
        assert world.solved or nsplan.solve(world.truth).status == "unsolvable"


def test_flags_alone_are_enough_for_slips():
    world = SymbolicWorld(blocks(), 1, slip=0.4, reports="flags")
    episode = nsplan.execute(blocks(), world)
    assert world.solved and "retry" in stages(episode) and "no state" in episode.reason


def test_a_world_that_only_claims_success_is_not_believed():
    world = SymbolicWorld(blocks())
    world.step = lambda step: Outcome()
    episode = nsplan.execute(blocks("(holding a)"), world)
    assert episode.status == "gave-up" and not any(outcome.ok for outcome in episode.outcomes)


def test_a_broken_robot_is_planned_around():
    problem = generate("gripper-new", 6).problem
    robot = nsplan.solve(problem, race=False).plan[0].args[0]
    world = SymbolicWorld(problem, broken=[robot])
    assert nsplan.execute(problem, world).success and world.solved


def test_a_goal_that_needs_a_broken_action_is_given_up():
    episode = nsplan.execute(blocks("(on a b)"), SymbolicWorld(blocks(), broken="stack"))
    assert episode.status == "gave-up" and "(stack a b)" in episode.reason


def test_a_vetoed_step_never_runs():
    problem = generate("gripper-new", 2).problem
    vetoed = nsplan.solve(problem, race=False).plan[0]
    episode = nsplan.execute(problem, SymbolicWorld(problem), [vetoed], veto=lambda step: step == vetoed)
    assert episode.success and vetoed not in episode.steps


def test_undone_work_ends_as_a_loop_and_budgets_end_with_their_reason():
    class Undoing(SymbolicWorld):
        def step(self, step):
            outcome = super().step(step)
            if step.name == "stack" and nsplan.Atom("on", ("c", "d")) in self.truth.init:
                self.interfere(
                    "(unstack a b) (put-down a)" if step.args[0] == "c" else "(unstack c d) (put-down c)"
                )
            return outcome

    assert nsplan.execute(blocks(), Undoing(blocks()), PLAN).status == "loop"
    assert nsplan.execute(blocks(), SymbolicWorld(blocks()), max_steps=1).status == "step-limit"
    assert nsplan.execute(blocks(), SymbolicWorld(blocks()), timeout=0).status == "timeout"


@pytest.mark.parametrize("goal", ["(on b a)", "Put b on a."])
def test_the_goal_may_change_midway(goal):
    class Fickle(SymbolicWorld):
        def observe(self):
            self.has_changed = (
                getattr(self, "has_changed", False) or nsplan.Atom("on", ("a", "b")) in self.truth.init
            )
            return replace(super().observe(), goal=goal if self.has_changed else None)

    world, model = Fickle(blocks()), Scripted([])
    assert nsplan.execute(blocks(), world, PLAN, model=model).success
    assert nsplan.Atom("on", ("b", "a")) in world.truth.init


def test_objects_that_appear_join_a_universal_goal():
    world = Sorting(3)
    assert len(world.problem.objects) == len(world.truth.objects) - 2
    assert nsplan.execute(world.problem, world).success and world.solved


def test_an_object_that_is_left_out_of_an_observation_is_remembered():
    class Glancing(SymbolicWorld):
        def observe(self):
            facts = super().observe().facts
            is_untouched = nsplan.Atom("on-table", ("c",)) in facts
            return Observation(
                [str(fact).upper() for fact in facts if not (is_untouched and "c" in fact.args)]
            )

    assert len(nsplan.execute(blocks(), Glancing(blocks()), PLAN).steps) == 4


@pytest.mark.parametrize("task", ["manipulation", "mobile", "drawer"])
def test_kitchen_requests_run_from_words(task):
    for seed in range(6):
        world = Kitchen(task, seed, slip=0.2, interference=0.1)
        episode = nsplan.run(world.request, world, model=Scripted([]), strategy="sentences")
        assert episode.success and world.solved, (world.request, episode)


def test_run_reads_a_world_that_only_speaks():
    world = SymbolicWorld(blocks("(on a b)"), 2, slip=0.3, reports="text")
    episode = nsplan.run("Put a on b.", world, model=Scripted([]), strategy="sentences")
    assert episode.success and world.solved


def test_an_interruption_loses_nothing(tmp_path):
    class Interrupted(SymbolicWorld):
        def step(self, step):
            if step.name == "stack":
                raise KeyboardInterrupt
            return super().step(step)

    log = tmp_path / "épisode log.jsonl"
    with pytest.raises(KeyboardInterrupt) as caught:
        nsplan.execute(blocks(), Interrupted(blocks()), PLAN, log=log)
    episode = caught.value.episode
    assert (episode.status, [outcome.ok for outcome in episode.outcomes]) == ("interrupted", [True, False])
    assert nsplan.Episode.load(log) == episode
    log.write_text(log.read_text()[:-20])
    assert nsplan.Episode.load(log).steps == episode.steps
    later = nsplan.execute(blocks(), SymbolicWorld(blocks()), log=log)
    assert nsplan.Episode.load(log) == later
    assert json.loads(later.to_json())["success"]


@pytest.mark.parametrize(
    ("fact", "cause"), [("(onn a b)", "onn"), ("(on a)", "2 arguments"), ("(not (on a b))", "one true atom")]
)
def test_a_bad_observation_names_its_cause(fact, cause):
    with pytest.raises(nsplan.InputError, match=cause):
        nsplan.execute(blocks(), nsplan.Skills(dict.fromkeys(blocks().domain.actions, print), lambda: [fact]))
