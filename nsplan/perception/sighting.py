"""An object's shape and grasp, measured from its points."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from nsplan.perception.image import Array

_FACE_THICKNESS = 0.003
_ANGLES = np.radians(np.arange(-45, 45, 2))


class Pose(NamedTuple):
    """A point in metres, and a turn about the vertical in radians."""

    x: float
    y: float
    z: float
    yaw: float = 0.0


@dataclass(frozen=True, eq=False)
class Sighting:
    """`grasp` is the middle of the object's top, turned as its sides are: for a grasp from above.

    `box` is left, top, right and bottom in pixels, and `score` is the detector's.
    """

    grasp: Pose
    width: float
    is_container: bool
    points: Array = field(repr=False)
    box: tuple[int, int, int, int] = (0, 0, 0, 0)
    score: float = 0.0
    is_bare: bool = True
    """It is solid, and the image shows nothing on it, wanted or not."""


def measure(points: Array) -> Sighting:
    """Fit the smallest upright box around the points."""
    top = float(np.quantile(points[:, 2], 0.98))
    cos, sin = np.cos(_ANGLES), np.sin(_ANGLES)
    turned = np.stack([points[:, :2] @ [cos, sin], points[:, :2] @ [-sin, cos]])
    low, high = np.quantile(turned, [0.005, 0.995], axis=1)
    best = (high - low).prod(axis=0).argmin()
    (along, across), width = (low + high)[:, best] / 2, float((high - low)[:, best].max())
    x, y = along * cos[best] - across * sin[best], along * sin[best] + across * cos[best]
    rim = points[points[:, 2] > top - _FACE_THICKNESS, :2] - (x, y)
    # A covered block also shows no middle, but its edge is square and on two sides only.
    bearings = np.unique((np.arctan2(rim[:, 1], rim[:, 0]) // (np.pi / 6)).astype(int))
    radii = np.linalg.norm(rim, axis=1)
    is_ring = len(bearings) >= 9 and radii.min() > 0.35 * width and radii.std() < 0.04 * width
    return Sighting(Pose(float(x), float(y), top, float(_ANGLES[best])), width, bool(is_ring), points)
