"""Runs a planner's program so that nothing outlives the call."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

from nsplan.budget import Budget
from nsplan.errors import PlannerError

LOG = "planner.log"
_POLL_SECONDS = 0.005


class UnavailableError(PlannerError):
    """The planner is not installed, or does not run on this system."""


def run(program: Path, arguments: list[str], folder: Path, budget: Budget) -> int | None:
    """The program's exit code, or None if the budget ended first."""
    command = [sys.executable, "-I", str(Path(__file__).with_name("launcher.py")), str(program), *arguments]
    with (
        (folder / LOG).open("wb") as log,
        subprocess.Popen(
            command, cwd=folder, stdin=subprocess.PIPE, stdout=log, stderr=log, start_new_session=True
        ) as process,
    ):
        try:
            while process.poll() is None and budget.remaining:
                budget.threads.sleep(_POLL_SECONDS)
            return process.returncode
        finally:
            # macOS refuses to signal a group whose members have all ended.
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
