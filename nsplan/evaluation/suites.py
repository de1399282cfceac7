"""Runs a suite by name. A suite is a module with `PARTS`, `default_parts`, `cases` and `report`."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path

from nsplan.errors import InputError
from nsplan.evaluation.runner import Row, Settings, run_cases
from nsplan.pddl.names import Names


def run_suite(name: str, settings: Settings, out: Path | None) -> tuple[list[Row], str]:
    """The rows, and their tables as Markdown."""
    suite = import_module("nsplan.evaluation." + name.replace("-", "_"))
    for part in set(settings.parts) - set(suite.PARTS):
        raise InputError(Names("part", suite.PARTS).unknown(part))
    rows, reports = [], []
    for part in settings.parts or suite.default_parts(settings):
        found = run_cases(suite.cases(part, settings), settings, out)
        rows += found
        reports.append(f"## {part}\n\n{suite.report(part, found)}")
    return rows, "\n\n".join(reports)
