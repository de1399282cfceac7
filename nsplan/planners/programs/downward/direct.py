"""Runs the packaged translator and search without the driver, which takes longer than an easy search."""

from __future__ import annotations

import sys
from pathlib import Path

from nsplan.budget import Budget
from nsplan.planners.programs.downward.limits import ulimits
from nsplan.planners.programs.downward.process import pin_translator
from nsplan.planners.programs.process import run

FILES = ("domain.pddl", "problem.pddl")
TRANSLATION = "output.sas"
# The translator makes many objects and few cycles, so collecting and freeing them is wasted time.
_TRANSLATE = """
import gc, os, runpy, sys
sys.path.insert(0, "")
gc.disable()
kept = runpy.run_module("fast_downward.translate", run_name="__main__")
sys.stdout.flush()
os._exit(0)
"""


def translate(driver: Path, folder: Path, budget: Budget, memory_mb: int | None) -> int | None:
    """Translate the `FILES` in the folder, and give the exit code."""
    pin_translator(driver, folder)
    arguments = ["-S", "-c", _TRANSLATE, *FILES, "--sas-file", TRANSLATION]
    return run(Path(sys.executable), arguments, folder, budget, ulimits=ulimits(budget.remaining, memory_mb))


def search(driver: Path, setting: str, folder: Path, budget: Budget, memory_mb: int | None) -> int | None:
    """Search the folder's translation, which may serve several searches, and give the exit code."""
    arguments = ["--search", setting, "--internal-plan-file", "sas_plan"]
    limits = ulimits(budget.remaining, memory_mb)
    return run(_build(driver) / "downward", arguments, folder, budget, stdin=TRANSLATION, ulimits=limits)


def _build(driver: Path) -> Path:
    return driver.parent / "builds" / "release" / "bin"
