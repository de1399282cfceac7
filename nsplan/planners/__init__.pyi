from .combining.race import Race
from .combining.route import Route, estimate_size
from .combining.sequential import Sequential
from .combining.share import Job, Share
from .decompose.planner import Decompose
from .direct import Direct
from .lifted.planner import Lifted
from .mcts.planner import MCTS
from .pattern import Pattern
from .programs.downward.planner import FastDownward
from .programs.kairos.planner import Kairos
from .protocol import Budget, Feature, Planner
from .search.planner import Search

__all__ = [
    "MCTS",
    "Budget",
    "Decompose",
    "Direct",
    "FastDownward",
    "Feature",
    "Job",
    "Kairos",
    "Lifted",
    "Pattern",
    "Planner",
    "Race",
    "Route",
    "Search",
    "Sequential",
    "Share",
    "estimate_size",
]
