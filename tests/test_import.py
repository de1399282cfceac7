import subprocess
import sys

import nsplan


def test_importing_loads_nothing_heavy():
    code = "import sys, nsplan; nsplan.solve, nsplan.plan; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert {"torch", "openai", "ollama", "numpy", "unified_planning"}.isdisjoint(loaded.split())


def test_every_exported_name_loads():
    assert all(getattr(nsplan, name).__name__ == name for name in nsplan.__all__)
