"""To and from unified-planning. Needs the `up` extra."""

from nsplan.extras import needing

with needing("up", "Working with unified-planning"):
    from nsplan.interop.converting import from_up, to_up, to_up_plan
    from nsplan.interop.engine import register
    from nsplan.interop.planner import UPEngine

__all__ = ["UPEngine", "from_up", "register", "to_up", "to_up_plan"]
