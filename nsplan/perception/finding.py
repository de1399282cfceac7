"""Gives each wanted object one piece of the scene, all at once.

A detector's best box for a colour is often on another object. So its boxes only vote for the pieces that
depth shows, and a piece of the wrong size or colour is ruled out.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from PIL import ImageColor
from scipy.optimize import linear_sum_assignment

from nsplan.errors import NsplanError
from nsplan.perception.detection import Box, Detector, OwlViT
from nsplan.perception.image import RGBD, Array
from nsplan.perception.segments import Bounds, chromaticity, segments
from nsplan.perception.sighting import Sighting, measure

_CLEARANCE = 0.01
_MIN_OVERLAP = 0.2
_MIN_SCORE = 0.02
_WIDTH_RATIOS = 0.7, 1.6
_MAX_HUE_DEGREES = 22
_GREY, _VIVID = 0.04, 0.1
_RULED_OUT = 1e6


class ObjectNotFoundError(NsplanError):
    """The camera does not show an object. Raised in a skill, it fails the step, and the loop looks again."""


class Wanted(NamedTuple):
    """What to look for, in words such as "red block"; and its width in metres, if that is known."""

    label: str
    width: float | None = None


def find(
    image: RGBD,
    wanted: Mapping[str, Wanted | str] | Iterable[str],
    *,
    detector: Detector | None = None,
    within: Bounds | None = None,
) -> dict[str, Sighting]:
    """The objects that the image shows, by name. `within` is two opposite corners of the space to search.

    The table is located, and what stands above it is cut into pieces at gaps in depth and changes of colour.
    The detector's boxes vote for the pieces that they lie on. A piece is ruled out if its hue is not that of
    a CSS colour in the label, or its width is not the one given. All objects are then assigned at once, each
    to a piece of its own. Where a label has a vivid colour and a width, the detector only breaks ties.
    """
    if not isinstance(wanted, Mapping):
        wanted = {name: name.replace("_", " ") for name in ([wanted] if isinstance(wanted, str) else wanted)}
    targets = [Wanted(target) if isinstance(target, str) else target for target in wanted.values()]
    if not targets or not (pieces := segments(image, within)):
        return {}
    sightings = [
        replace(measure(image.points[rows, columns]), box=_box(rows, columns)) for rows, columns in pieces
    ]
    tints = [np.median(chromaticity(image.colour[piece]), axis=0) for piece in pieces]
    boxes = (detector or OwlViT())(image.colour, list(dict.fromkeys(target.label for target in targets)))
    boxes = [Box(*box) for box in boxes]
    votes = np.array([[_vote(boxes, target.label, seen) for seen in sightings] for target in targets])
    costs = np.array(
        [
            [_cost(target, *piece) for piece in zip(sightings, tints, row, strict=True)]
            for target, row in zip(targets, votes, strict=True)
        ]
    )
    names = list(wanted)
    return {
        names[row]: replace(
            sightings[column], score=float(votes[row, column]), is_bare=_is_bare(image, sightings[column])
        )
        for row, column in zip(*linear_sum_assignment(costs), strict=True)
        if costs[row, column] < _RULED_OUT
    }


def _is_bare(image: RGBD, seen: Sighting) -> bool:
    offsets = image.points[image.points[..., 2] > seen.grasp.z + _CLEARANCE] - seen.grasp[:3]
    is_above = (np.linalg.norm(offsets[:, :2], axis=1) < 0.6 * seen.width) & (offsets[:, 2] < 2 * seen.width)
    return not seen.is_container and not is_above.any()


def _box(rows: Array, columns: Array) -> tuple[int, int, int, int]:
    return int(columns.min()), int(rows.min()), int(columns.max()) + 1, int(rows.max()) + 1


def _vote(boxes: Sequence[Box], label: str, seen: Sighting) -> float:
    """The best score among the label's boxes that lie on this piece."""
    fitting = (b for b in boxes if b.label == label and _overlap(b.corners, seen.box) >= _MIN_OVERLAP)
    return max((box.score for box in fitting), default=0.0)


def _overlap(first: Sequence[float], second: Sequence[float]) -> float:
    width, height = (min(first[n + 2], second[n + 2]) - max(first[n], second[n]) for n in (0, 1))
    shared = max(width, 0) * max(height, 0)
    return shared / (sum((b[2] - b[0]) * (b[3] - b[1]) for b in (first, second)) - shared)


def _cost(target: Wanted, seen: Sighting, tint: Array, vote: float) -> float:
    colour = next((word for word in target.label.lower().split() if word in ImageColor.colormap), None)
    hue_error = _hue_error(tint, chromaticity(np.array(ImageColor.getrgb(colour)))) if colour else 0
    ratio = seen.width / target.width if target.width else 1
    # Colour and size together identify a piece that the detector has missed, as it does in towers.
    is_vouched_for = vote >= _MIN_SCORE or bool(colour and _is_vivid(colour) and (vote or target.width))
    if not is_vouched_for or hue_error > _MAX_HUE_DEGREES or not _WIDTH_RATIOS[0] < ratio < _WIDTH_RATIOS[1]:
        return _RULED_OUT
    return float(-np.log(vote + _MIN_SCORE / 10) + hue_error / 3 + 5 * abs(np.log(ratio)))


def _is_vivid(colour: str) -> bool:
    """Hue alone cannot tell black from white, or pink and brown from red."""
    return bool(chromaticity(np.array(ImageColor.getrgb(colour))).min() < _VIVID)


def _hue_error(seen: Array, named: Array) -> float:
    """The angle between two hues, in degrees. Grey has none, and matches only grey."""
    first, second = seen - 1 / 3, named - 1 / 3
    lengths = np.linalg.norm([first, second], axis=1)
    if lengths.min() < _GREY:
        return 0 if lengths.max() < _GREY else 180
    return float(np.degrees(np.arccos(np.clip(first @ second / lengths.prod(), -1, 1))))
