"""From an RGB-D image to objects, grasps and facts. Needs the `sim` extra, and `local` for OWL-ViT."""

from nsplan.extras import needing

with needing("sim", "Perception"):
    from nsplan.perception.detection import Box, Detector, OwlViT
    from nsplan.perception.finding import ObjectNotFoundError, Wanted, find
    from nsplan.perception.image import RGBD
    from nsplan.perception.relations import describe, spatial_facts
    from nsplan.perception.sighting import Pose, Sighting

__all__ = [
    "RGBD",
    "Box",
    "Detector",
    "ObjectNotFoundError",
    "OwlViT",
    "Pose",
    "Sighting",
    "Wanted",
    "describe",
    "find",
    "spatial_facts",
]
