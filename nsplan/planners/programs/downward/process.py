"""Finds Fast Downward's driver."""

from __future__ import annotations

import sys
from importlib.util import find_spec
from pathlib import Path

from nsplan.errors import PlannerError
from nsplan.files import PathLike
from nsplan.planners.programs.process import UnavailableError


def packaged_driver() -> Path | None:
    """The driver in `up-fast-downward`, found without importing that package."""
    spec = find_spec("up_fast_downward") if sys.platform != "win32" else None
    return Path(spec.origin).parent / "downward" / "fast-downward.py" if spec and spec.origin else None


def find_driver(path: PathLike | None) -> Path:
    """The driver at `path`, or else the packaged one."""
    if sys.platform == "win32":
        raise UnavailableError(
            "nsplan cannot run Fast Downward on Windows: use the default planner, or run nsplan under WSL"
        )
    if path is None:
        if driver := packaged_driver():
            return driver
        raise UnavailableError(
            "Fast Downward is not installed: pip install up-fast-downward or, where that has no wheel "
            "(Alpine, Linux on Arm), build Fast Downward and pass path=. The default planner works without it"
        )
    place = Path(path).expanduser().resolve()
    driver = place / "fast-downward.py" if place.is_dir() else place
    if not driver.is_file():
        raise PlannerError(f"there is no Fast Downward driver at {driver}")
    return driver


def pin_translator(driver: Path, folder: Path) -> None:
    """Have a driver that runs in `folder` use its own translator, whatever else is called `fast_downward`.

    The driver starts it with `python -m`, which looks in the working folder first. ALFWorld's engine installs
    an older one under the same name.
    """
    if (own := driver.parent / "builds" / "release" / "bin" / "fast_downward").is_dir():
        (package := folder / own.name).mkdir(exist_ok=True)
        (package / "__init__.py").write_text(f"__path__ = [{str(own)!a}]\n")
