"""Problem to plan. Planners nest: `Decompose(Route(FastDownward(), MCTS(model)), model=model)`."""

from typing import TYPE_CHECKING

from nsplan._lazy import exports
from nsplan.budget import Budget
from nsplan.pddl.features import Feature
from nsplan.planners.decompose.planner import Decompose
from nsplan.planners.downward.planner import FastDownward
from nsplan.planners.protocol import Planner
from nsplan.planners.race import Race
from nsplan.planners.route import Route, estimate_size
from nsplan.planners.search.planner import Search

if TYPE_CHECKING:
    from nsplan.planners.direct import Direct
    from nsplan.planners.kairos.planner import Kairos
    from nsplan.planners.lifted.planner import Lifted
    from nsplan.planners.mcts.planner import MCTS
    from nsplan.planners.sequential import Sequential
    from nsplan.planners.share import Job, Share
else:
    __getattr__ = exports(
        globals(),
        {
            "Direct": "direct",
            "Kairos": "kairos.planner",
            "Lifted": "lifted.planner",
            "MCTS": "mcts.planner",
            "Job": "share",
            "Sequential": "sequential",
            "Share": "share",
        },
    )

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
