"""`bench`, which runs a benchmark suite."""

from __future__ import annotations

import logging
from pathlib import Path
from typing import Any

import click

from nsplan.cli.options import (
    json_option,
    model_option,
)

_SUITES = (
    "scale",
    "subgoals",
    "formulate",
    "diagnose",
    "closed-loop",
    "tabletop",
    "alfworld",
    "babyai",
    "search",
    "zero-shot",
    "warehouse",
    "beyond-classical",
    "schedules",
    "hard",
    "contests",
    "preferences",
    "domains",
    "concurrent",
)
_SUITES_WITH_A_SPLIT = (
    "formulate",
    "beyond-classical",
    "schedules",
    "hard",
    "contests",
    "preferences",
    "domains",
    "alfworld",
    "babyai",
    "concurrent",
)


@click.command()
@click.argument("suite", type=click.Choice(_SUITES))
@click.option("--part", "parts", multiple=True, help="Run only this part of the suite. Repeatable.")
@click.option("--only", default="", help="Run only the cases whose task and method match this regex.")
@click.option(
    "--split",
    type=click.Choice(["development", "held-out"]),
    help="Run only these tasks of a suite that holds every third one out.",
)
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    envvar="NSPLAN_DATA",
    help="The folder of outside data.",
)
@click.option("--seed", default=0, show_default=True)
@click.option("--episodes", type=click.IntRange(1), help="Tasks for each row of the table.")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="Append rows here, and resume.")
@click.option("--timeout", type=click.FloatRange(0), help="Seconds for each case.")
@click.option(
    "--workers", type=click.IntRange(0), help="Processes. [default: none if timed, else one a core]"
)
@click.option("--cluster", help="The address of a Dask scheduler to run on.")
@click.option("--csv", type=click.Path(dir_okay=False, path_type=Path), help="Also write the rows as CSV.")
@click.option(
    "--plot", type=click.Path(dir_okay=False, path_type=Path), help="Also draw them: a .png or .svg."
)
@click.option("--overwrite", is_flag=True, help="Let --csv and --plot replace files that exist.")
@model_option
@json_option
def bench(
    suite: str,
    out: Path | None,
    csv: Path | None,
    plot: Path | None,
    overwrite: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """Run a benchmark, and print its table. Parts that use outside data need --data or NSPLAN_DATA.

    \b
    nsplan bench closed-loop --part recovery --episodes 10 --out rows.jsonl
    nsplan bench warehouse --model ollama:qwen3:8b,ollama:gemma3:4b --plot stages.png
    """
    from nsplan.evaluation.settings import Settings
    from nsplan.evaluation.suites import run_suite

    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise click.UsageError("--plot names a .png, .svg or .pdf file")
    files = [path.resolve() for path in (out, csv, plot) if path]
    if len(set(files)) < len(files):
        raise click.UsageError("--out, --csv and --plot each need a file of their own")
    if not overwrite and (taken := [str(path) for path in (csv, plot) if path and path.is_file()]):
        raise click.UsageError(f"pass --overwrite to replace {' and '.join(taken)}")
    if settings["split"] and suite not in _SUITES_WITH_A_SPLIT:
        raise click.UsageError(f"the {suite} suite has no --split")
    logging.getLogger("nsplan").setLevel(logging.WARNING)
    report, table = run_suite(suite, Settings(**settings), out, plot)
    click.echo(report.to_json() if as_json else table)
    if csv:
        report.to_csv(csv)
