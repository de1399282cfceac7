"""A script that runs a command and prints its time and memory as JSON.

Its arguments are the seconds allowed, the output file and the command.
"""

import contextlib
import ctypes
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

_SET_CHILD_SUBREAPER = 36


def _measure(limit: float, output: Path, command: list[str]) -> dict[str, float]:
    if sys.platform == "linux":
        # A planner that is stopped becomes an orphan; adopting it keeps its CPU time in the sum.
        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with output.open("wb") as file:
        started = time.monotonic()
        process = subprocess.Popen(command, stdout=file, stderr=subprocess.DEVNULL, start_new_session=True)
    for reason in (signal.SIGALRM, signal.SIGINT, signal.SIGTERM):
        signal.signal(reason, lambda *_: os.killpg(process.pid, signal.SIGKILL))
    signal.setitimer(signal.ITIMER_REAL, limit)
    _, status, own = os.wait4(process.pid, 0)
    seconds = time.monotonic() - started
    signal.setitimer(signal.ITIMER_REAL, 0)
    usages = [own]
    with contextlib.suppress(ChildProcessError):
        while True:
            usages.append(os.wait3(0)[2])
    per_mb = 2**20 if sys.platform == "darwin" else 2**10
    return {
        "exit": os.waitstatus_to_exitcode(status),
        "seconds": round(seconds, 3),
        "cpu_seconds": round(sum(usage.ru_utime + usage.ru_stime for usage in usages), 3),
        "peak_mb": round(own.ru_maxrss / per_mb),
        "stopped_planner_mb": round(max((usage.ru_maxrss for usage in usages[1:]), default=0) / per_mb),
    }


if __name__ == "__main__":
    print(json.dumps(_measure(float(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])))
