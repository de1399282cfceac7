import math
from itertools import pairwise

import pytest
from PIL import Image

import nsplan
from nsplan.errors import InputError
from nsplan.evaluation.suites.tabletop_tasks import TASKS, trial
from nsplan.models import Scripted
from nsplan.perception.finding import ObjectNotFoundError
from nsplan.worlds import Tabletop


def no_boxes(colour, labels):
    return []


def facts(world):
    return set(map(str, world.observe().facts))


@pytest.mark.parametrize("task", TASKS)
def test_each_task_is_done_from_its_words_despite_trouble(task):
    world, _, request, is_done = trial(task, 3, noise=0.005, drops=0.2, interference=0.1)
    with world:
        assert not is_done()
        episode = nsplan.run(request, world, model=Scripted([]), strategy="sentences")
        assert episode.success and is_done()


@pytest.mark.parametrize(
    ("request_", "goal"),
    [
        ("Pick up the red block and put it on the blue block.", ["(on red_block blue_block)"]),
        (
            "Put the red block on the blue block and pick up the green block.",
            ["(on red_block blue_block)", "(holding green_block)"],
        ),
    ],
)
def test_only_a_command_that_the_next_one_needs_is_left_out_of_the_goal(request_, goal):
    objects = dict.fromkeys(["red_block", "green_block", "blue_block"], "block")
    facts = [f"(at {name} table)" for name in objects]
    found = nsplan.formulate(request_, domain="tabletop", objects=objects, facts=facts, model=Scripted([]))
    assert list(map(str, found.problem.goal.parts)) == goal


def test_a_command_that_the_next_one_undoes_is_left_to_the_model():
    objects = dict.fromkeys(["red_block", "green_block", "blue_block"], "block")
    facts = [f"(at {name} table)" for name in objects]
    request = "Pick up the green block and put the red block on the blue block."
    with pytest.raises(nsplan.errors.ModelError, match="ran out of replies at request 1"):
        nsplan.formulate(request, domain="tabletop", objects=objects, facts=facts, model=Scripted([]))


def test_an_action_moves_a_block_without_a_jump():
    with Tabletop(["red"], ["blue"]) as world:
        sim, path = world.robot.sim, []
        advance = sim.stepSimulation

        def watched():
            advance()
            path.append(sim.getBasePositionAndOrientation(world.robot.blocks["red_block"])[0])

        sim.stepSimulation = watched
        assert nsplan.execute(world.problem("(at red_block blue_bowl)"), world).success
        assert math.dist(path[0], path[-1]) > 0.08
        assert max(math.dist(*pair) for pair in pairwise(path)) < 0.01


@pytest.mark.parametrize(("offset", "stands"), [(0.0, True), (0.014, False)])
def test_a_careless_placement_topples_a_tower(offset, stands):
    with Tabletop(["red", "green", "blue"], 0) as world:
        robot = world.robot
        for upper, lower in [("green block", "red block"), ("blue block", "green block")]:
            robot.pick_up(robot.grasp_pose(upper))
            top = robot.detect(lower)
            robot.place(top._replace(x=top.x + offset))
        robot.wait(240)
        assert ({"(on blue_block green_block)", "(on green_block red_block)"} <= facts(world)) == stands


def test_worlds_are_seeded_and_apart():
    first, second, other = Tabletop(seed=4), Tabletop(seed=4), Tabletop(seed=5)
    assert first.robot.scene() == second.robot.scene() != other.robot.scene()
    before = facts(second)
    nsplan.execute(first.problem("(all-stacked)"), first)
    first.close()
    assert facts(second) == before
    with pytest.raises(InputError, match="closed"):
        first.observe()


def test_model_written_code_drives_the_primitives():
    with Tabletop(["red", "green"], 0) as world:
        model = Scripted(["pick_up(x)", "pick_up(grasp_pose(x))", "place(detect(y))"])
        skills = nsplan.CodedSkills(world.robot.primitives, world.observe, model=model)
        assert nsplan.execute(world.problem("(on red_block green_block)"), skills).success
        assert "pose cannot be 'red_block'" in skills.attempts[0][2]


def test_the_camera_alone_gives_the_facts_and_never_reads_poses():
    with Tabletop(3, 2, seed=2, camera=no_boxes) as world, Tabletop(3, 2, seed=2) as twin:
        world.robot.sim.getContactPoints = world.robot.sim.getBasePositionAndOrientation = None
        assert facts(world) == facts(twin)
        del world.robot.sim.getContactPoints, world.robot.sim.getBasePositionAndOrientation
        assert nsplan.execute(world.problem("(all-stacked)"), world).success
        heights = [
            world.robot.sim.getBasePositionAndOrientation(b)[0][2] for b in world.robot.blocks.values()
        ]
        assert sorted(heights) == pytest.approx([0.015, 0.045, 0.075], abs=0.002)


def test_what_one_view_hides_is_seen_from_another():
    with Tabletop(["red"], 0, camera=no_boxes) as world:
        x, y, *_ = world.robot.detect("red_block")
        world.robot.sim.box((0.01, 0.08, 0.2), (x + 0.1, y * 0.85, 0.1), (0.5, 0.5, 0.5))
        looks = world.robot.camera.looks
        assert "(at red_block table)" in facts(world)
        assert world.robot.camera.looks > looks + 1
        world.robot.sim.box((0.2, 0.2, 0.005), (x, y, 0.04), (0.5, 0.5, 0.5))
        assert world.observe().hidden == ["red_block"]
        with pytest.raises(ObjectNotFoundError):
            world.robot.detect("red_block")


def test_an_episode_saves_as_a_gif_with_its_steps(tmp_path):
    with Tabletop(["red"], ["red"], film=True) as world:
        episode = nsplan.execute(world.problem("(in-matching-bowl red_block)"), world)
    captions = ["start", "1: (pick red_block table)", "2: (put red_block red_bowl)"]
    assert list(dict.fromkeys(frame.caption for frame in episode.frames)) == captions
    episode.save_gif(tmp_path / "é.gif")
    with Image.open(tmp_path / "é.gif") as film:
        assert film.n_frames > 5
    assert "data:image/gif" in episode._repr_html_()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"blocks": ["red", "RED"]}, "cannot both be"),
        ({"blocks": ["gren"]}, "did you mean 'green'"),
        ({"blocks": 6, "bowls": 4}, "8 blocks and bowls"),
        ({"drops": 2}, "probabilities"),
        ({"problem": nsplan.generators.generate("gripper-new", 2).problem}, "blocksworld-new"),
    ],
)
def test_a_bad_setup_is_named(options, message):
    with pytest.raises(InputError, match=message):
        Tabletop(**options)
