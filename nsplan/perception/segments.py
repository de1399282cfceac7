"""Cuts what stands on the table into pieces, each of one colour and without a gap."""

from __future__ import annotations

import numpy as np
from scipy import ndimage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from nsplan.perception.image import RGBD, Array

Bounds = tuple[tuple[float, float, float], tuple[float, float, float]]

_ABOVE_TABLE = 0.006
_GAP = 0.008
_COLOUR_STEP = 0.04
_MIN_PIXELS = 25


def chromaticity(colours: Array) -> Array:
    """Colours without their brightness, which shading changes."""
    values = colours.astype(float) + 1
    return np.asarray(values / values.sum(axis=-1, keepdims=True))


def segments(image: RGBD, within: Bounds | None) -> list[tuple[Array, Array]]:
    """The rows and columns of each piece's pixels."""
    points = image.points
    is_kept = points[..., 2] > _ABOVE_TABLE
    if within:
        is_kept &= ((points > np.min(within, axis=0)) & (points < np.max(within, axis=0))).all(axis=-1)
    rows, columns = np.nonzero(is_kept)
    places, tints = points[rows, columns], chromaticity(image.colour[rows, columns])
    index = np.full(np.add(is_kept.shape, 1), -1)
    index[rows, columns] = own = np.arange(len(rows))
    first, second = np.tile(own, 2), np.concatenate([index[rows + 1, columns], index[rows, columns + 1]])
    # Far from the camera, neighbouring pixels are far apart even on one surface.
    gap = np.maximum(_GAP, 3 * image.depth[rows, columns] / image.intrinsics[0, 0])[first]
    is_joined = (second >= 0) & (np.linalg.norm(places[first] - places[second], axis=1) < gap)
    is_joined &= np.linalg.norm(tints[first] - tints[second], axis=1) < _COLOUR_STEP
    links = coo_array((np.ones(is_joined.sum()), (first[is_joined], second[is_joined])), shape=[len(own)] * 2)
    labels = connected_components(links, directed=False)[1]
    groups = ndimage.value_indices(labels).values() if len(own) else ()
    return [(rows[group], columns[group]) for group in groups if len(group[0]) >= _MIN_PIXELS]
