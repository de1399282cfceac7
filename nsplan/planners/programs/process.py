"""Runs a planner's program so that nothing outlives the call."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from nsplan.budget import Budget
from nsplan.errors import PlannerError

LOG = "planner.log"
# The wait between two looks is this share of the time so far, so a quick program is not waited for long.
_POLL_SHARE, _SHORTEST_POLL, _LONGEST_POLL = 0.05, 0.0005, 0.005
# nsplan holds the other end of standard input, and the system closes that end however nsplan ends.
# The guard then removes the folder and ends the process group. A shell starts far sooner than Python.
_GUARDED = """
folder=$1 input=$2; shift 2
exec 3<&0
{ read -r _ <&3; rm -rf -- "$folder"; kill -s KILL 0; } &
(%s exec "$@" <"$input" 3<&-)
code=$?
{ kill -s KILL $!; wait $!; } 2>/dev/null
exit $code
"""
# A shell reports death by a signal as this plus the signal's number.
_SIGNALLED = 128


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

    script = _GUARDED % "".join(f"ulimit -S -{letter} {most};" for letter, most in (ulimits or {}).items())
    interpreter = [sys.executable, "-E", "-s"] if program.suffix == ".py" else []
    command = ["/bin/sh", "-c", script, "nsplan", str(folder), stdin, *interpreter, str(program), *arguments]
    with (
        (folder / LOG).open("ab") as log,
        subprocess.Popen(
            command, cwd=folder, stdin=subprocess.PIPE, stdout=log, stderr=log, start_new_session=True
        ) as process,
    ):
        try:
            started = time.monotonic()
            while (code := process.poll()) is None and budget.remaining:
                pause = (time.monotonic() - started) * _POLL_SHARE
                budget.threads.sleep(min(max(pause, _SHORTEST_POLL), _LONGEST_POLL))
            return _SIGNALLED - code if code and _SIGNALLED < code < _SIGNALLED + signal.NSIG else code
        finally:
            # macOS refuses to signal a group whose members have all ended.
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
