"""Finds Fast Downward's driver and runs it so that nothing outlives the call."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from nsplan.budget import Budget
from nsplan.errors import PlannerError
from nsplan.files import PathLike

LOG = "planner.log"
_POLL_SECONDS = 0.005


class UnavailableError(PlannerError):
    """Fast Downward is not installed, or does not run on this system."""


def packaged_driver() -> Path | None:
    """The driver in `up-fast-downward`, found without importing that package."""
    spec = find_spec("up_fast_downward") if sys.platform != "win32" else None
    return Path(spec.origin).parent / "downward" / "fast-downward.py" if spec and spec.origin else None


def find_driver(path: PathLike | None) -> Path:
    """The driver at `path`, or else the packaged one."""
    if sys.platform == "win32":
        raise UnavailableError(
            "nsplan cannot run Fast Downward on Windows: use the default planner, or run nsplan under WSL"
        )
    if path is None:
        if driver := packaged_driver():
            return driver
        raise UnavailableError(
            "Fast Downward is not installed: pip install up-fast-downward or, where that has no wheel "
            "(Alpine, Linux on Arm), build Fast Downward and pass path=. The default planner works without it"
        )
    place = Path(path).expanduser().resolve()
    driver = place / "fast-downward.py" if place.is_dir() else place
    if not driver.is_file():
        raise PlannerError(f"there is no Fast Downward driver at {driver}")
    return driver


def run(driver: Path, arguments: list[str], folder: Path, budget: Budget) -> int | None:
    """The driver's exit code, or None if the budget ended first."""
    command = [sys.executable, "-I", str(Path(__file__).with_name("launcher.py")), str(driver), *arguments]
    with (
        (folder / LOG).open("wb") as log,
        subprocess.Popen(
            command, cwd=folder, stdin=subprocess.PIPE, stdout=log, stderr=log, start_new_session=True
        ) as process,
    ):
        try:
            while process.poll() is None and budget.remaining:
                budget.sleep(_POLL_SECONDS)
            return process.returncode
        finally:
            # macOS refuses to signal a group whose members have all ended.
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
