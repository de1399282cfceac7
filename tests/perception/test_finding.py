import math

import numpy as np
import pytest

import nsplan
from nsplan.errors import InputError
from nsplan.perception.detection import Box
from nsplan.perception.finding import Wanted, find
from nsplan.perception.image import RGBD
from nsplan.perception.relations import describe, spatial_facts
from nsplan.worlds import Tabletop


@pytest.fixture(scope="module")
def scene():
    with Tabletop(["red", "green", "blue"], ["yellow"], seed=1) as world:
        nsplan.execute(world.problem("(and (on red_block green_block) (at blue_block yellow_bowl))"), world)
        world.robot.move_home()
        return world.robot.photograph(), world.robot.scene().tops


def sized(tops):
    return {name: Wanted(name.replace("_", " "), 0.03 if "block" in name else 0.136) for name in tops}


def test_grasps_come_from_depth(scene):
    image, tops = scene
    found = find(image, sized(tops), detector=lambda *_: [])
    for name in ("red_block", "blue_block"):
        assert math.dist(found[name].grasp[:3], tops[name][:3]) < 0.003
        assert found[name].grasp.yaw == pytest.approx(tops[name].yaw, abs=0.1)


def test_without_a_pose_the_table_is_found_and_holes_in_depth_do_no_harm(scene):
    image, tops = scene
    depth = np.where(np.random.default_rng(0).random(image.depth.shape) < 0.03, np.nan, image.depth)
    found = find(RGBD(image.colour, depth, image.intrinsics), sized(tops), detector=lambda *_: [])
    expected = "(on red_block green_block), (in blue_block yellow_bowl), (on-table green_block)"
    assert set(expected.split(", ")) <= set(map(str, spatial_facts(found)))
    assert "The red block is on the green block." in describe(found)
    assert found["red_block"].grasp.z == pytest.approx(0.06, abs=0.003)


def test_boxes_are_assigned_jointly_and_checked_against_depth(scene):
    image, tops = scene
    true = find(image, sized(tops), detector=lambda *_: [])
    boxes = [
        Box("toy", true["red_block"].box, 0.9),
        Box("gift", true["red_block"].box, 0.5),
        Box("gift", true["blue_block"].box, 0.4),
        Box("shadow", (300, 460, 330, 479), 0.99),
        Box("purple block", true["green_block"].box, 0.99),
    ]
    found = find(image, ["toy", "gift", "shadow", "purple block"], detector=lambda *_: boxes)
    assert {name: seen.box for name, seen in found.items()} == {
        "toy": true["red_block"].box,
        "gift": true["blue_block"].box,
    }


def test_what_was_not_found_is_not_taken_for_absent(scene):
    image, tops = scene
    found = find(image, sized(tops), detector=lambda *_: [])
    assert describe({"red": found["red_block"]}) == "Nothing is on the red."
    assert describe({"green": found["green_block"]}) == "The green is on the table."
    assert not find(image, {"x": Wanted("pink block", 0.03)}, detector=lambda *_: [])


def test_a_bad_image_is_named(scene):
    image, _ = scene
    for arguments, message in [
        ((image.colour, image.depth * 1000, image.intrinsics), "millimetres"),
        ((image.colour, image.depth[1:], image.intrinsics), "expected"),
        ((image.colour / 255, image.depth, image.intrinsics), "uint8"),
        ((image.colour, image.depth * 0, image.intrinsics), "no depths"),
        ((image.colour, image.depth, [500, 500, 320, 240]), "3 x 3"),
    ]:
        with pytest.raises(InputError, match=message):
            RGBD(*arguments)
