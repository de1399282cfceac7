import runpy
from pathlib import Path

import pytest

import nsplan
from nsplan.errors import InputError
from nsplan.evaluation.settings import Settings
from nsplan.evaluation.suites import run_suite
from nsplan.pddl import Step
from nsplan.planners import Search
from nsplan.worlds import BabyAI
from nsplan.worlds.babyai.missions import read_mission

needs_minigrid = pytest.mark.needs("minigrid")


def play(level: str, seed: int) -> tuple[BabyAI, nsplan.Episode]:
    world = BabyAI(f"BabyAI-{level}-v0", seed)
    return world, nsplan.execute(world.problem, world, planner=Search())


def test_then_and_after_you_give_the_same_order() -> None:
    then = read_mission("go to a ball and open the door behind you, then pick up the red key")
    after = read_mission("pick up the red key after you go to a ball and open the door behind you")
    assert (then.goal, then.constraints) == (after.goal, after.constraints)
    assert len(then.constraints) == 2 and "(began ?x back)" in str(then.goal)
    assert not read_mission("go to a ball and put the key next to a box").constraints


@pytest.mark.parametrize("mission", ["", "dance", "go to the pink ball", "open a door, then rest"])
def test_words_outside_the_grammar_are_refused(mission: str) -> None:
    with pytest.raises(InputError, match="no such"):
        read_mission(mission)


@needs_minigrid
@pytest.mark.parametrize(("level", "seed"), [("BabyAI-Boss-v0", 0), ("BabyAI-GoTo-v0", -1)])
def test_a_wrong_level_or_seed_is_refused(level: str, seed: int) -> None:
    with pytest.raises(InputError):
        BabyAI(level, seed)


@needs_minigrid
@pytest.mark.parametrize(
    ("level", "seed", "needed"),
    [
        ("PutNextLocal", 0, {"put-next"}),
        ("PickupLoc", 0, {"pick-up"}),
        ("BlockedUnlockPickup", 0, {"drop", "unlock"}),
        ("BossLevel", 151, {"reopen"}),
    ],
)
def test_a_level_is_won(level: str, seed: int, needed: set[str]) -> None:
    world, episode = play(level, seed)
    assert world.won and episode.success
    assert needed <= {step.name for step in episode.steps}


@needs_minigrid
def test_the_chart_agrees_with_the_level_and_has_only_a_part_of_it() -> None:
    world = BabyAI("BabyAI-Pickup-v0", 0)
    level = world._env.unwrapped
    x, y = level.agent_pos
    nsplan.execute(world.problem, world, planner=Search())
    for (dx, dy), thing in world._chart.things.items():
        real = level.grid.get(x + dx, y + dy)
        assert (thing.kind, thing.colour) == (real.type, real.color)
    assert 0 < len(world._chart.things) < sum(c is not None and c.type != "wall" for c in level.grid.grid)


@needs_minigrid
def test_a_mission_that_is_fulfilled_in_passing_is_a_success() -> None:
    world, episode = play("GoTo", 75)
    assert world.won and episode.success
    assert episode.outcomes[-1].message == "the level is already won"


@needs_minigrid
def test_the_limit_on_moves_stops_the_episode() -> None:
    world = BabyAI("BabyAI-PutNextLocal-v0", 0)
    world.step(Step("go-to", (thing := next(iter(world.observe().objects)), "first")))
    while world.moves < world._env.unwrapped.max_steps:
        world.step(Step("go-to", (thing, "first")))
    episode = nsplan.execute(world.problem, world, planner=Search())
    assert episode.status == "stopped" and not world.won


@needs_minigrid
def test_the_example_wins(capsys: pytest.CaptureFixture[str]) -> None:
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "babyai.py"))
    assert "won: True" in capsys.readouterr().out


@needs_minigrid
def test_the_suite_holds_out_every_third_seed() -> None:
    settings = Settings(only="PutNextLocal search", episodes=4, split="development")
    report, table = run_suite("babyai", settings, None)
    assert [row["index"] for row in report.rows] == [0, 1, 3]
    assert "3/3" in table
