"""Planning from a list of actions, without PDDL (Huang et al., arXiv 2201.07207)."""

from nsplan.zero_shot.planning import Method, zero_shot_plan
from nsplan.zero_shot.result import Choice, ZeroShotPlan

__all__ = ["Choice", "Method", "ZeroShotPlan", "zero_shot_plan"]
