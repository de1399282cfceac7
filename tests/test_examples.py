import re
import runpy
import shlex
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES_WITH_CODE = [page for page in PAGES if re.search('```python|title="Command"', page.read_text("utf-8"))]
BLOCK = re.compile(r'^```(?P<language>\w*)(?: title="(?P<title>[^"]+)")?\n(?P<body>.*?)^```', re.M | re.S)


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


def test_the_labs_rush_order_has_ten_minutes_from_when_it_came(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.argv", ["lab.py", str(tmp_path / "lab.svg")])
    example = runpy.run_path(EXAMPLES / "lab" / "lab.py")
    episode, rush = example["episode"], dict(example["talk"].turns)["Measure the biopsy within ten minutes."]
    assert episode.success and set(example["lab"].plates.values()) == {"measured"}
    assert list(map(str, rush.formulation.rule_origins)) == ["(within 10 (measured biopsy))"]
    assert rush.success and 10 < rush.elapsed <= 4.5 + 10 < episode.elapsed
    assert (tmp_path / "lab.svg").read_text() == episode.gantt()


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


def run_block(block, namespace):
    """Run Python or an nsplan command, or write the file that the block's title names."""
    if block["language"] == "python":
        exec(compile(block["body"], "snippet", "exec"), namespace)
    elif block["language"] == "sh" and block["title"] == "Command":
        program, *arguments = shlex.split(block["body"])
        assert program == "nsplan"
        done = subprocess.run([sys.executable, "-m", program, *arguments], capture_output=True, text=True)
        assert done.returncode in (0, 1), done.stderr
        print(done.stdout, end="")
    elif block["title"]:
        Path(block["title"]).parent.mkdir(exist_ok=True)
        Path(block["title"]).write_text(block["body"], "utf-8")


def assert_shown(printed, shown):
    """In a page, an ellipsis stands for what varies or is left out."""
    printed = "".join(line.rstrip() + "\n" for line in printed.splitlines())
    if not re.fullmatch(".*".join(map(re.escape, shown.split("…"))), printed, re.S):
        assert printed == shown


@pytest.mark.parametrize("page", PAGES_WITH_CODE, ids=lambda page: page.name)
def test_a_page_prints_what_it_shows(page, tmp_path, monkeypatch, capsys):
    text = page.read_text("utf-8")
    if 'UPEngine("fast-downward")' in text:
        pytest.importorskip("up_fast_downward", reason="needs Fast Downward")
    for name in ("domains", "examples"):
        (tmp_path / name).symlink_to(ROOT / name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NSPLAN_CACHE", str(tmp_path))
    namespace = {"__name__": "snippets"}
    for block in BLOCK.finditer(text):
        printed = capsys.readouterr().out
        if block["title"] == "Output":
            assert_shown(printed, block["body"])
        else:
            run_block(block, namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def exported():
    """Each public name, after its package."""
    packages = "pddl domains generators models planners execution perception zero_shot evaluation interop"
    worlds = ["worlds", "worlds.warehouse", "worlds.household"]
    modules = map(import_module, ["nsplan", *(f"nsplan.{name}" for name in [*packages.split(), *worlds])])
    return [(module.__name__, name) for module in modules for name in module.__all__]


def test_the_index_names_everything_that_is_exported():
    index = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert [name for _, name in exported() if not re.search(rf"`{name}\b", index)] == []


def test_the_reference_has_an_entry_for_everything_that_is_exported():
    reference = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/reference/*.md"))
    entries = re.findall(r"^::: ([\w.]+)\.(\w+)$", reference, re.M)
    # A name that two packages export has one entry.
    described = {(name, id(getattr(import_module(module), name))) for module, name in entries}
    assert [
        f"{module}.{name}"
        for module, name in exported()
        if (name, id(getattr(import_module(module), name))) not in described
    ] == []


@pytest.mark.needs("kairos")
@pytest.mark.parametrize("script", ["robot.py", "async_robot.py"])
def test_the_hospital_robot_charges_in_time(script):
    episode = runpy.run_path(EXAMPLES / "hospital" / script)["episode"]
    assert episode.success and "charge" in [step.name for step in episode.steps]


def test_the_hospital_robot_takes_its_orders_in_words():
    example = runpy.run_path(EXAMPLES / "hospital" / "words.py")
    delivery, turns = example["delivery"], [episode for _, episode in example["talk"].turns]
    assert delivery.success and not all(outcome.ok for outcome in delivery.outcomes)
    assert example["awaited"].steps == delivery.steps
    origins = delivery.formulation.number_origins
    assert {term: origin.source for term, origin in origins.items()} == dict.fromkeys(
        example["floor"].values, "world"
    )
    assert example["stopped"].status == "stopped" and [turn.status for turn in turns] == ["success"] * 3
    assert not [step for turn in turns for step in turn.steps if "icu" in step.args]
    facts = set(map(str, example["robot"].observe().facts))
    assert all(f in facts for f in ("(item-in insulin ward)", "(item-in linen ward)", "(robot-in pharmacy)"))
