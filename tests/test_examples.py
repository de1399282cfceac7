import re
import runpy
from importlib import import_module
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if "```python" in page.read_text("utf-8")
]


def test_the_greenhouse_robot_recovers_twice():
    example = runpy.run_path(EXAMPLES / "greenhouse" / "robot.py")
    assert example["episode"].success
    assert "(watered fern)" in example["world"].observe().facts
    assert {"retry", "repair"} <= {event.stage for event in example["episode"].events}


def test_the_tabletop_example_recovers_and_saves_its_film(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.argv", ["tabletop.py", str(tmp_path / "film.gif")])
    episode = runpy.run_path(EXAMPLES / "tabletop.py")["episode"]
    assert episode.success and not all(outcome.ok for outcome in episode.outcomes)
    assert (tmp_path / "film.gif").read_bytes().startswith(b"GIF8")


def notebook_case(file):
    """A notebook runs in another process, so what it needs is read from its text."""
    modules = {"FastDownward": "up_fast_downward", "Tabletop": "pybullet", "hospital": "kairos"}
    needed = [module for name, module in modules.items() if name in file.read_text("utf-8")]
    return pytest.param(file, id=file.stem, marks=pytest.mark.needs(*needed))


@pytest.mark.parametrize("file", [notebook_case(file) for file in sorted(EXAMPLES.glob("notebooks/*.ipynb"))])
def test_a_notebook_runs_and_shows_html(file):
    notebook = nbformat.read(file, 4)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": file.parent}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert sum("text/html" in output.get("data", ()) for output in outputs) >= 3


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_snippets_of_a_page_run(page, tmp_path, monkeypatch):
    """A snippet that needs the embedded model gets the small one that `.ci/install-ollama` fetches."""
    code = "\n".join(re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S))
    if 'UPEngine("fast-downward")' in code:
        pytest.importorskip("up_fast_downward", reason="needs Fast Downward")
    if page.name in ("README.md", "local-model.md", "zero-shot.md"):
        if not (weights := ROOT / ".tools" / "ollama-weights").is_dir():
            pytest.skip("needs a model: run .ci/install-ollama")
        monkeypatch.setenv("NSPLAN_MODEL", f"local:{weights}")
    for name in ("domains", "examples"):
        (tmp_path / name).symlink_to(ROOT / name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NSPLAN_CACHE", str(tmp_path))
    exec(compile(code, page.name, "exec"), {"__name__": "snippets"})


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_names_everything_that_is_exported():
    reference = (ROOT / "docs" / "api.md").read_text("utf-8")
    packages = (
        "pddl domains generators models planners execution perception worlds zero_shot evaluation interop"
    )
    modules = [
        "nsplan",
        *(f"nsplan.{name}" for name in [*packages.split(), "worlds.warehouse", "worlds.household"]),
    ]
    names = {name for module in modules for name in import_module(module).__all__}
    assert [name for name in sorted(names) if not re.search(rf"`{name}\b", reference)] == []


@pytest.mark.needs("kairos")
@pytest.mark.parametrize("script", ["robot.py", "async_robot.py"])
def test_the_hospital_robot_charges_in_time(script):
    episode = runpy.run_path(EXAMPLES / "hospital" / script)["episode"]
    assert episode.success and "charge" in [step.name for step in episode.steps]
