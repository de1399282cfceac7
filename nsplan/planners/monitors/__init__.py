"""Compiles constraints into preconditions, goals and monitors: predicates that remember what has happened.

The method is TCORE's (Bonassi et al., 2021), on action schemas. A step that would end in a state that breaks
a rule cannot be taken, and the compiled problem has exactly the plans of the original one.
"""

from nsplan.planners.monitors.compiling import compiled, restored

__all__ = ["compiled", "restored"]
