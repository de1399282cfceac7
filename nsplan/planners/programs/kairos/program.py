"""Finds the `kairos` program, and says how to call it."""

from __future__ import annotations

import math
import sys
from pathlib import Path

from nsplan.errors import PlannerError
from nsplan.files import PathLike
from nsplan.planners.programs.process import UnavailableError

ELSEWHERE = (
    "pip install kairos-planner or, where that has no wheel (anywhere but Linux), install an engine of "
    "unified-planning and pass it as the planner, as in nsplan.interop.UPEngine('aries')"
)
# Kairos stops after 30 seconds unless it is given a limit. This one is as good as none.
_MAX_SECONDS = 1e8


def packaged_program() -> Path | None:
    """The program in `kairos-planner`, or else one on the search path."""
    if sys.platform == "win32":
        return None
    # Where pip puts it in a virtual environment. Asking the package takes longer than an easy search.
    if (beside := Path(sys.executable).with_name("kairos")).is_file():
        return beside.resolve()
    import shutil
    from importlib.metadata import distributions

    for package in distributions(name="kairos-planner"):
        for file in package.files or ():
            if file.name == "kairos" and (program := Path(str(file.locate()))).is_file():
                return program.resolve()
    found = shutil.which("kairos")
    return Path(found).resolve() if found else None


def find_program(path: PathLike | None) -> Path:
    if path is None or sys.platform == "win32":
        if program := packaged_program():
            return program
        raise UnavailableError(f"Kairos is not installed: {ELSEWHERE}")
    if not (program := Path(path).expanduser().resolve()).is_file():
        raise PlannerError(f"there is no Kairos program at {program}")
    return program


def limit_arguments(seconds: float, memory_mb: int | None) -> list[str]:
    """The caller watches the clock, so Kairos's own limit is a little later."""
    memory = ["--memory", str(memory_mb)] if memory_mb else []
    return ["--timeout", str(math.ceil(min(seconds, _MAX_SECONDS)) + 1), *memory]
