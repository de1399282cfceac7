"""A colour image with depth, and the points that it shows."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nsplan.errors import InputError

Array = NDArray[Any]

_PLANE_TOLERANCE = 0.004
_PLANE_TRIES = 200
_PLANE_SAMPLE = 2000
_MAX_METRES = 100


@dataclass(frozen=True, eq=False, repr=False)
class RGBD:
    """`colour` is height x width x 3 bytes; `depth` is metres along the optical axis, 0 or NaN if unknown.

    `intrinsics` is the 3 x 3 camera matrix. `pose` is the 4 x 4 matrix from the camera's frame (x right,
    y down, z ahead) to one in which the table is at z = 0. Without it, the largest plane is the table.
    """

    colour: Array
    depth: Array
    intrinsics: Array
    pose: Array | None = None

    def __post_init__(self) -> None:
        for name in ("colour", "depth", "intrinsics", *["pose"] * (self.pose is not None)):
            object.__setattr__(self, name, np.asarray(getattr(self, name)))
        if self.colour.shape != (*self.depth.shape, 3) or self.depth.ndim != 2:
            raise InputError(
                f"the colour image is {self.colour.shape} and the depth {self.depth.shape}; "
                "expected (height, width, 3) and (height, width)"
            )
        if self.colour.dtype != np.uint8:
            raise InputError(f"the colour image holds {self.colour.dtype}; expected uint8, from 0 to 255")
        if self.intrinsics.shape != (3, 3) or not np.linalg.det(self.intrinsics) > 0:
            raise InputError("the intrinsics are a 3 x 3 matrix: [[fx, 0, cx], [0, fy, cy], [0, 0, 1]]")
        if self.pose is not None and self.pose.shape != (4, 4):
            raise InputError(f"the pose is a 4 x 4 matrix, not {self.pose.shape}")
        if self.known.sum() < 3:
            raise InputError("the depth image holds no depths")
        if np.median(self.depth[self.known]) > _MAX_METRES:
            raise InputError("the depths look like millimetres; divide them by 1000 to give metres")

    @cached_property
    def known(self) -> Array:
        return np.asarray(np.isfinite(self.depth) & (self.depth > 0))

    @cached_property
    def points(self) -> Array:
        """For each pixel, its place in the table's frame; NaN where the depth is unknown."""
        rows, columns = np.indices(self.depth.shape)
        rays = np.stack([columns, rows, np.ones_like(rows)], axis=-1) @ np.linalg.inv(self.intrinsics).T
        seen = rays * np.where(self.known, self.depth, np.nan)[..., None]
        pose = _table_frame(seen[self.known]) if self.pose is None else self.pose
        return np.asarray(seen @ pose[:3, :3].T + pose[:3, 3])


def _table_frame(points: Array) -> Array:
    """The frame of the plane that holds most points, by RANSAC, with its origin below the camera."""
    random = np.random.default_rng(0)
    sample = points[random.integers(len(points), size=_PLANE_SAMPLE)]
    first, second, third = sample[random.integers(_PLANE_SAMPLE, size=(3, _PLANE_TRIES))]
    normals = np.cross(second - first, third - first)
    limits = _PLANE_TOLERANCE * np.linalg.norm(normals, axis=1)
    is_near = np.abs(sample @ normals.T - (first * normals).sum(axis=1)) < limits
    plane = sample[is_near[:, is_near.sum(axis=0).argmax()]]
    if len(plane) < 3:
        raise InputError("the depth image shows no table; give the camera's pose")
    centre = plane.mean(axis=0)
    up = np.linalg.svd(plane - centre, full_matrices=False)[2][2]
    up *= -np.sign(up @ centre)
    ahead = np.cross(up, [1, 0, 0])
    ahead /= np.linalg.norm(ahead)
    pose = np.eye(4)
    pose[:3, :3], pose[2, 3] = [np.cross(ahead, up), ahead, up], -up @ centre
    return pose
