"""A script that runs a planner's program, and ends its process group if nsplan itself is killed.

nsplan holds the other end of standard input, and the system closes that end however nsplan ends.
"""

import os
import runpy
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path


def _end_with_parent() -> None:
    os.read(0, 1)
    shutil.rmtree(Path.cwd(), ignore_errors=True)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    del sys.argv[0]
    if sys.argv[0].endswith(".py"):
        sys.path.insert(0, str(Path(sys.argv[0]).parent))
        runpy.run_path(sys.argv[0], run_name="__main__")
    else:
        sys.exit(subprocess.call(sys.argv, stdin=subprocess.DEVNULL))
