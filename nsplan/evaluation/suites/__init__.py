"""The suites of `nsplan bench`. Each is a module with `PARTS`, `default_parts`, `cases` and `report`.

A suite's `PARALLEL` parts use every core. The others are timed, or share one model, and run a case at a time.
"""

from __future__ import annotations

import os
import re
import sys
from dataclasses import replace
from functools import cache, partial
from importlib import import_module
from pathlib import Path

import nsplan
from nsplan.errors import InputError
from nsplan.evaluation.report import Report
from nsplan.evaluation.runner import run_cases
from nsplan.evaluation.settings import Settings
from nsplan.fingerprint import fingerprint
from nsplan.models import Model
from nsplan.pddl.model.names import Names


def run_suite(
    name: str, settings: Settings, out: Path | None, plot: Path | None = None
) -> tuple[Report, str]:
    """The rows, and their tables as Markdown."""
    suite = import_module(f"{__name__}.{name.replace('-', '_')}")
    for part in set(settings.parts) - set(suite.PARTS):
        raise InputError(Names("part", suite.PARTS).unknown(part))
    try:
        wanted = re.compile(settings.only)
    except re.error as error:
        raise InputError(f"--only is not a regular expression: {error}") from None
    rows, tables = [], []
    for part in settings.parts or suite.default_parts(settings):
        cases = [
            replace(
                case,
                key={**case.key, "seed": settings.seed, "timeout": settings.timeout},
                fingerprint=fingerprint(_own_code(), _models(case.run)),
            )
            for case in suite.cases(part, settings)
            if wanted.search(f"{case.key['task']} {case.key['method']}")
        ]
        usual = os.cpu_count() or 1 if part in getattr(suite, "PARALLEL", ()) and len(cases) > 20 else 0
        workers = usual if settings.workers is None else settings.workers
        rows += (found := run_cases(cases, out, workers, settings.cluster, sys.stderr.isatty()))
        tables.append(f"## {part}\n\n{suite.report(part, found)}")
    if plot:
        getattr(suite, "plot", Report.plot)(Report(rows)).savefig(plot)
    return Report(rows), "\n\n".join(tables)


@cache
def _own_code() -> str:
    """A suite measures nsplan itself, so its rows hold for one state of the source."""
    package = Path(nsplan.__file__).parent
    files = sorted(file for file in package.rglob("*") if file.suffix in (".py", ".toml", ".txt", ".pddl"))
    return fingerprint([file.read_bytes() for file in files])


def _models(job: object) -> list[Model]:
    if isinstance(job, partial):
        return [model for part in (*job.args, *job.keywords.values()) for model in _models(part)]
    return [job] if isinstance(job, Model) else []
