"""A robot arm at a table of blocks and bowls or your own objects, under physics. Needs the `sim` extra."""

from nsplan.extras import needing

with needing("sim", "The tabletop"):
    from nsplan.worlds.tabletop.cluttered import ClutteredTabletop
    from nsplan.worlds.tabletop.shapes import URDF, Box, Cylinder
    from nsplan.worlds.tabletop.world import Tabletop

__all__ = ["URDF", "Box", "ClutteredTabletop", "Cylinder", "Tabletop"]
