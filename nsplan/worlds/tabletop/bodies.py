"""The table, blocks and bowls as PyBullet bodies."""

from __future__ import annotations

import math
import tempfile
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

import pybullet
import pybullet_data

from nsplan.worlds.bullet import Bullet, turn
from nsplan.worlds.tabletop.layout import BLOCK, BOWL_FLOOR, BOWL_HEIGHT, BOWL_RIM, COLOURS, TABLE, Point

CUP_LENGTH = 0.12

# A little larger than life and set back, the arm reaches the whole table without folding to its limit.
_BASE, _SCALE = (-0.14, 0, 0), 1.25
_STAVES = 16
_FACETS = 32
_CUP_SHAPE = f"""<origin xyz="0 0 {-CUP_LENGTH / 2}"/>
    <geometry><cylinder radius="0.008" length="{CUP_LENGTH}"/></geometry>"""
_CUP = f"""<parts>
  <link name="cup">
    <inertial>
      <mass value="0.1"/><inertia ixx="0.01" ixy="0" ixz="0" iyy="0.01" iyz="0" izz="0.01"/>
    </inertial>
    <visual>{_CUP_SHAPE}<material name="rubber"><color rgba="0.2 0.2 0.2 1"/></material></visual>
    <collision>{_CUP_SHAPE}</collision>
  </link>
  <joint name="mount" type="fixed">
    <parent link="panda_link8"/><child link="cup"/><origin xyz="0 0 {CUP_LENGTH}"/>
  </joint>
</parts>"""


def add_table(sim: Bullet) -> int:
    """Its top is at z = 0. A low fence keeps a block that falls from leaving it."""
    (near, left), (far, right) = TABLE
    grey = 0.6, 0.6, 0.6
    for x in (near, far):
        sim.box((0.01, right - left, 0.02), (x, 0, 0.01), grey)
    for y in (left, right):
        sim.box((far - near, 0.01, 0.02), ((near + far) / 2, y, 0.01), grey)
    table = sim.box((1.2, 1.2, 0.1), (0.35, 0, -0.05), (0.8, 0.8, 0.8))
    sim.changeDynamics(table, -1, lateralFriction=1)
    return table


def add_block(sim: Bullet, colour: str, point: Point, level: int, yaw: float) -> int:
    block = sim.box([BLOCK] * 3, (*point, (level + 0.5) * BLOCK), COLOURS[colour], mass=0.05, yaw=yaw)
    sim.changeDynamics(block, -1, lateralFriction=0.8, angularDamping=0.3)
    return block


def add_bowl(sim: Bullet, colour: str, point: Point) -> int:
    """A bowl is fixed to the table, and paler than the block of its colour."""
    radius, angles = (BOWL_FLOOR + BOWL_RIM) / 2, [2 * math.pi * n / _STAVES for n in range(_STAVES)]
    shape = sim.createCollisionShapeArray(
        [pybullet.GEOM_BOX] * _STAVES,
        halfExtents=[(0.002, radius * math.pi / _STAVES, BOWL_HEIGHT / 2)] * _STAVES,
        collisionFramePositions=[
            (radius * math.cos(a), radius * math.sin(a), BOWL_HEIGHT / 2) for a in angles
        ],
        collisionFrameOrientations=[turn(angle) for angle in angles],
    )
    profile = [(0, 0.0005), (BOWL_FLOOR, 0.0005), (BOWL_RIM - 0.003, BOWL_HEIGHT)]
    profile += [(BOWL_RIM, BOWL_HEIGHT), (BOWL_FLOOR + 0.003, 0)]
    vertices, normals = [], []
    for (inner, low), (outer, high) in pairwise(profile):
        for facet in range(_FACETS):
            corners = [(inner, low, 0), (outer, high, 0), (outer, high, 1), (inner, low, 1)]
            for distance, z, side in (corners[n] for n in (0, 1, 2, 0, 2, 3)):
                angle, length = 2 * math.pi * (facet + side) / _FACETS, math.hypot(outer - inner, high - low)
                vertices.append((distance * math.cos(angle), distance * math.sin(angle), z))
                slope = (low - high) / length
                normals.append((slope * math.cos(angle), slope * math.sin(angle), (outer - inner) / length))
    pale = [0.4 + 0.6 * value for value in COLOURS[colour]]
    look = sim.createVisualShape(
        pybullet.GEOM_MESH,
        vertices=vertices,
        indices=list(range(len(vertices))),
        normals=normals,
        rgbaColor=[*pale, 1],
    )
    return int(sim.createMultiBody(0, shape, look, (*point, 0)))


def add_arm(sim: Bullet) -> int:
    """The Franka Panda of `pybullet_data`, with a suction cup in place of its hand."""
    folder = Path(pybullet_data.getDataPath()) / "franka_panda"
    robot = ElementTree.parse(folder / "panda.urdf").getroot()
    for part in list(robot):
        if any(word in part.get("name", "") for word in ("hand", "finger", "grasptarget")):
            robot.remove(part)
    for mesh in robot.iter("mesh"):
        # The coarse meshes load and draw ten times as fast.
        mesh.set("filename", str(folder / "meshes" / "collision" / Path(mesh.attrib["filename"]).name))
    robot.extend(ElementTree.fromstring(_CUP))
    with tempfile.TemporaryDirectory() as name:
        ElementTree.ElementTree(robot).write(Path(name, "arm.urdf"))
        return int(sim.loadURDF(str(Path(name, "arm.urdf")), _BASE, useFixedBase=True, globalScaling=_SCALE))
