"""A robot arm at a table of blocks and bowls, under physics. Needs the `sim` extra."""

from nsplan._lazy import needing

with needing("sim", "The tabletop"):
    from nsplan.worlds.tabletop.world import Tabletop

__all__ = ["Tabletop"]
