from .decompose.planner import Decompose
from .direct import Direct
from .downward.planner import FastDownward
from .kairos.planner import Kairos
from .lifted.planner import Lifted
from .mcts.planner import MCTS
from .protocol import Budget, Feature, Planner
from .race import Race
from .route import Route, estimate_size
from .search.planner import Search
from .sequential import Sequential
from .share import Job, Share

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
    "Planner",
    "Race",
    "Route",
    "Search",
    "Sequential",
    "Share",
    "estimate_size",
]
