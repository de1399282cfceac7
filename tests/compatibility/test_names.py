"""What the manual shows is there. tests/test_examples.py runs its programs."""

import importlib
import pkgutil
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

import nsplan.cli

DOCS = Path(__file__).parents[2] / "docs"
TOP, PACKAGES, COMMANDS = (DOCS / "api.md").read_text(encoding="utf-8").split("\n## ")[1:4]


def names():
    for cell in re.findall(r"^\| (`.*?) \|", TOP, re.M):
        yield from (f"nsplan.{name}" for name in re.findall(r"`([\w.]+)`", cell))
    for package, cell in re.findall(r"^\| `(nsplan[\w.]*)` \|(.*?)\|", PACKAGES, re.M):
        yield from (f"{package}.{name}" for name in re.findall(r"`(\w+)`", cell))


def test_the_tables_are_read():
    assert {"nsplan.plan", "nsplan.Result.why", "nsplan.planners.Budget"} <= set(names())


@pytest.mark.parametrize("name", list(names()))
def test_a_listed_name_imports(name):
    owner, _, last = name.rpartition(".")
    if owner.startswith("nsplan.") and owner.islower():
        importlib.import_module(owner)
    found = pkgutil.resolve_name(owner)
    assert hasattr(found, last)


def commands():
    (group,) = {value for value in vars(nsplan.cli).values() if hasattr(value, "commands")}
    return group


@pytest.mark.parametrize("command", sorted(set(re.findall(r"[|,] `([a-z]+)[ `]", COMMANDS))))
def test_a_listed_command_has_help(command):
    assert CliRunner().invoke(commands(), [command, "--help"]).exit_code == 0


def test_each_flag_in_the_manual_is_taken():
    text = "".join(
        page.read_text(encoding="utf-8") for page in [*DOCS.glob("*.md"), DOCS.parent / "README.md"]
    )
    shown = re.findall(r"^(?:\S*/)?nsplan ([a-z]+)(.*)$", text, re.M)
    known = {
        name: {flag for p in c.params for flag in p.opts + p.secondary_opts}
        for name, c in commands().commands.items()
    }
    used = {
        (name, flag) for name, rest in shown if name in known for flag in re.findall(r" (--[\w-]+)", rest)
    }
    assert used and [(name, flag) for name, flag in used if flag not in known[name]] == []
