"""The planner that is used when none is named."""

from __future__ import annotations

from nsplan.planners.decompose.planner import Decompose
from nsplan.planners.downward.planner import FastDownward
from nsplan.planners.downward.process import packaged_driver
from nsplan.planners.protocol import Planner
from nsplan.planners.race import Race
from nsplan.planners.route import Route
from nsplan.planners.search.planner import Search

# Up to this many ground actions, breadth-first search is worth a try: it gives a shortest plan.
_TINY = 300


def default_planner(race: bool = True) -> Planner:
    """Decomposition, raced against Fast Downward on the whole problem.

    Without the race it hands over to Fast Downward only after a dead end, and plans are repeatable.
    """
    racing = race and packaged_driver() is not None
    own = Route(
        Search(effort=0, max_actions=2 * _TINY), Decompose(fallback=not racing), limits=[_TINY], share=1
    )
    return Race(own, FastDownward()) if racing else own
