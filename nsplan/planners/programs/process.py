"""Runs a planner's program so that nothing outlives the call."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
import time
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from nsplan.budget import Budget
from nsplan.errors import PlannerError

LOG = "planner.log"
# The wait between two looks is this share of the time so far, so a quick program is not waited for long.
_POLL_SHARE, _SHORTEST_POLL, _LONGEST_POLL = 0.05, 0.0005, 0.005
# nsplan holds the other end of the guard's input, and the system closes that end however nsplan ends.
# The guard then removes the folder and ends the process group. A shell starts far sooner than Python.
_GUARD = 'read -r _; rm -rf -- "$0"; kill -s KILL 0'


class UnavailableError(PlannerError):
    """The planner is not installed, or does not run on this system."""


@contextlib.contextmanager
def scratch_folder(files: Mapping[str, str]) -> Iterator[Path]:
    """A folder for one call, with these texts by file name."""
    import tempfile  # Loaded late, as is `subprocess`: an easy task starts no program.

    with tempfile.TemporaryDirectory(prefix="nsplan-", ignore_cleanup_errors=True) as name:
        for file, text in files.items():
            (Path(name) / file).write_text(text)
        yield Path(name)


def run(
    program: Path,
    arguments: list[str],
    folder: Path,
    budget: Budget,
    *,
    stdin: str = os.devnull,
    ulimits: Mapping[str, int] | None = None,
) -> int | None:
    """The program's exit code, a negated signal, or None if the budget ended first.

    Its output is added to `LOG`. `ulimits` are soft limits, by the letters of the shell's `ulimit`.
    """
    import subprocess

    script = "".join(f"ulimit -S -{letter} {most};" for letter, most in (ulimits or {}).items())
    interpreter = [sys.executable, "-E", "-s"] if program.suffix == ".py" else []
    command = ["/bin/sh", "-c", f'{script} exec "$@" <"$0"', stdin, *interpreter, str(program), *arguments]
    with contextlib.ExitStack() as stack:
        log = stack.enter_context((folder / LOG).open("ab"))
        start = partial(subprocess.Popen, cwd=folder, stdout=log, stderr=log)
        guard = start(["/bin/sh", "-c", _GUARD, str(folder)], stdin=subprocess.PIPE, process_group=0)
        stack.enter_context(guard)
        try:
            process = stack.enter_context(start(command, process_group=guard.pid))
            started = time.monotonic()
            while process.poll() is None and budget.remaining:
                pause = (time.monotonic() - started) * _POLL_SHARE
                budget.threads.sleep(min(max(pause, _SHORTEST_POLL), _LONGEST_POLL))
            return process.returncode
        finally:
            # macOS refuses to signal a group whose members have all ended.
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(guard.pid, signal.SIGKILL)
