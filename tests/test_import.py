import re
import subprocess
import sys
from pathlib import Path

import grimp
import networkx as nx

import nsplan


def test_importing_loads_nothing_heavy():
    code = "import sys, nsplan; nsplan.solve, nsplan.plan; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert {"jinja2", "torch", "openai", "ollama", "numpy", "unified_planning"}.isdisjoint(loaded.split())


def test_every_exported_name_loads():
    assert all(getattr(nsplan, name).__name__ == name for name in nsplan.__all__)


def test_no_import_goes_in_a_circle():
    """Late imports and those for types count too."""
    modules = grimp.build_graph("nsplan", cache_dir=None)
    graph = nx.DiGraph(
        (m, other) for m in modules.modules for other in modules.find_modules_directly_imported_by(m)
    )
    assert len(graph) > 200
    assert [sorted(part) for part in nx.strongly_connected_components(graph) if len(part) > 1] == []


def test_only_the_list_of_suites_imports_by_name():
    """The graph above cannot see such an import."""
    root = Path(nsplan.__file__).parent
    by_name = [f for f in root.rglob("*.py") if re.search("import_module|__import__", f.read_text("utf-8"))]
    assert by_name == [root / "evaluation" / "suites" / "__init__.py"]
