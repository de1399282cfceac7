"""Many robots in a warehouse: tasks, plans, scores and pictures."""

from nsplan.worlds.warehouse.constraints import constrained
from nsplan.worlds.warehouse.drawing import draw
from nsplan.worlds.warehouse.english import describe, read_task
from nsplan.worlds.warehouse.generating import Task, generate, generate_large
from nsplan.worlds.warehouse.loading import STAGES, load
from nsplan.worlds.warehouse.outputs import score_folder
from nsplan.worlds.warehouse.planning import Solution, solve
from nsplan.worlds.warehouse.replies import write_plan
from nsplan.worlds.warehouse.scoring import Score, metrics, score
from nsplan.worlds.warehouse.site import Route, Warehouse

__all__ = [
    "STAGES",
    "Route",
    "Score",
    "Solution",
    "Task",
    "Warehouse",
    "constrained",
    "describe",
    "draw",
    "generate",
    "generate_large",
    "load",
    "metrics",
    "read_task",
    "score",
    "score_folder",
    "solve",
    "write_plan",
]
