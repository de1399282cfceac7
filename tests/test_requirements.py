import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
EXTRAS = {name: list(map(Requirement, lines)) for name, lines in PROJECT["optional-dependencies"].items()}
COMPILED = {"up-fast-downward", "kairos-planner", "pybullet", "torch"}


@pytest.mark.parametrize(
    ("system", "machine", "python", "wanted"),
    [
        ("linux", "x86_64", "3.11", COMPILED),
        ("linux", "x86_64", "3.15", {"up-fast-downward", "kairos-planner"}),
        ("linux", "aarch64", "3.12", {"kairos-planner", "torch"}),
        ("linux", "armv7l", "3.11", set()),
        ("darwin", "arm64", "3.13", {"up-fast-downward", "torch"}),
        ("darwin", "x86_64", "3.11", {"up-fast-downward"}),
        ("win32", "AMD64", "3.11", {"torch"}),
    ],
)
def test_a_package_is_required_only_where_it_has_a_wheel(system, machine, python, wanted):
    place = {"sys_platform": system, "platform_machine": machine, "python_version": python}
    listed = [*map(Requirement, PROJECT["dependencies"]), *EXTRAS["dev"]]
    assert {r.name for r in listed if not r.marker or r.marker.evaluate(place)} & COMPILED == wanted


def test_dev_repeats_the_bounds_of_the_extras_that_it_spells_out():
    bounds = {r.name: r.specifier for r in EXTRAS["local"] + EXTRAS["sim"]}
    repeated = {r.name: r.specifier for r in EXTRAS["dev"] if r.marker and r.name != "torch"}
    assert repeated and repeated.items() <= bounds.items()
    # The builder's markers are lost on a reference to another extra.
    assert not any(r.marker for r in EXTRAS["dev"] if r.name == "nsplan")


def test_releases_that_run_a_folders_code_or_cannot_convert_are_excluded():
    bounds = {r.name: r.specifier for r in EXTRAS["local"]}
    assert "5.7" not in bounds["sentence-transformers"] and "5.1" not in bounds["transformers"]
