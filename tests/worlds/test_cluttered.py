import pytest

import nsplan
from nsplan.errors import InputError
from nsplan.evaluation.suites.tabletop_clutter import attempt
from nsplan.models import Scripted
from nsplan.pddl import Atom, Step
from nsplan.worlds.tabletop.cluttered import ClutteredTabletop
from nsplan.worlds.tabletop.shapes import URDF, Box, Cylinder

TIN = Cylinder(0.02, 0.04, (0.45, 0.0))
BOTTLE = Cylinder(0.025, 0.26, (0.45, 0.065))
SPOTS = {"tray": (0.5, -0.25), "corner": (0.3, 0.28)}
PICK, PUT = Step("pick", ("tin", "tin_start")), Step("put", ("tin", "tray"))
HOLDING = frozenset([Atom("holding", ("tin",))])
CARTON = """<robot name="carton"><link name="body">
<inertial><origin xyz="0.1 0 0.02" rpy="0.5 0 0"/><mass value="0.1"/>
<inertia ixx="1e-4" ixy="0" ixz="0" iyy="1e-4" iyz="0" izz="1e-4"/></inertial>
<collision><origin xyz="0.1 0 0.03"/><geometry><box size="0.05 0.05 0.06"/></geometry></collision>
</link></robot>"""


def test_a_refusal_names_the_blockers_fact_and_follows_the_state_asked_about():
    with ClutteredTabletop({"tin": TIN, "bottle": BOTTLE}, SPOTS) as world:
        state, before = frozenset(world.observe().facts), world.locate("bottle")
        blocking = Atom("at", ("bottle", "bottle_start"))
        assert world.feasible(PICK, state) == nsplan.Infeasible("the arm would hit bottle", [blocking])
        assert world.feasible(PICK, state - {blocking} | {Atom("at", ("bottle", "corner"))}) is True
        assert world.locate("bottle") == before


@pytest.mark.parametrize(
    ("tin", "tray", "obstacles", "reason"),
    [
        (TIN, (0.5, -0.25), {"kerb": Box((0.02, 0.02, 0.02), (0.52, -0.25))}, "tin would hit kerb"),
        (TIN, (0.5, -0.25), {"shelf": Box((0.1, 0.1, 0.02), (0.5, -0.25, 0.2))}, "would hit shelf"),
        (TIN, (0.5, -0.25), {"pillar": Cylinder(0.02, 1.0, (0.3, 0.2))}, "the arm would hit pillar"),
        (Cylinder(0.02, 0.28, (0.45, 0)), (0.77, -0.47), {}, "out of the arm's reach"),
        (Cylinder(0.02, 0.04, (0.45, 0), mass=3), (0.5, -0.25), {}, "weighs more"),
    ],
)
def test_what_no_move_can_mend_is_refused_in_every_state(tin, tray, obstacles, reason):
    with ClutteredTabletop({"tin": tin}, {"tray": tray}, obstacles) as world:
        refusal = world.feasible(PUT, HOLDING)
        assert reason in refusal.reason and refusal.facts == ()


def test_the_blocker_is_moved_first_without_being_asked_for():
    with ClutteredTabletop({"tin": TIN, "bottle": BOTTLE}, SPOTS) as world:
        episode = nsplan.run("Put the tin on the tray.", world, model=Scripted([]))
        assert episode.success and episode.steps[0] == Step("pick", ("bottle", "bottle_start"))


def test_a_urdf_object_is_placed_by_its_shape_and_not_its_origin(tmp_path):
    (path := tmp_path / "my carton.urdf").write_text(CARTON)
    with ClutteredTabletop({"carton": URDF(path, "corner", yaw=0.4)}, SPOTS) as world:
        assert nsplan.execute(world.problem("(at carton tray)"), world).success
        foot, tilt = world.locate("carton")
        assert foot == pytest.approx((0.5, -0.25, 0), abs=0.005) and tilt < 0.02


def test_a_cluttered_scene_fails_without_the_check():
    assert attempt("beside both", 7001, True)["success"]
    assert attempt("beside both", 7001, False)["disturbed"]


@pytest.mark.parametrize(
    ("objects", "message"),
    [
        ({}, "at least one object"),
        ({"my tin": TIN}, "not a name"),
        ({"Tray": TIN}, "two things are named"),
        ({"tin": "cylinder"}, "must be a Box"),
        ({"tin": Box((0.1, 0.1), (0.4, 0))}, "positive measures"),
        ({"tin": Cylinder(0.02, 0.04, (45, 0))}, "off the table"),
        ({"tin": Cylinder(20, 40, "tray")}, "lengths are in metres"),
        ({"tin": Cylinder(0.02, 0.04, "trey")}, "tray"),
        ({"tin": TIN, "can": TIN}, "overlap"),
        ({"tin": URDF("missing.urdf", "tray")}, "no file"),
        ({"tin": URDF(__file__, "tray")}, "cannot load"),
    ],
)
def test_a_bad_scene_is_refused_with_its_cause(objects, message):
    with pytest.raises(InputError, match=message):
        ClutteredTabletop(objects, SPOTS)
