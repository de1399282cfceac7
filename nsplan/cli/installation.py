"""`doctor`, which examines the installation."""

from __future__ import annotations

import logging
import sys

import click

from nsplan.cli.exits import ExitStatus
from nsplan.cli.options import (
    model_option,
)


@click.command()
@model_option
def doctor(model: str | None) -> None:
    """Say which planner, extras and models can be used here.

    A server is contacted only if --model or NSPLAN_MODEL names one.

    \b
    nsplan doctor --model ollama:qwen3:8b
    """
    from nsplan.doctor import examine

    logging.getLogger("nsplan").setLevel(logging.WARNING)
    status = ExitStatus.YES
    for diagnostic in examine(model):
        click.echo(diagnostic)
        if diagnostic.is_needed and not diagnostic.ok:
            status = ExitStatus.BROKEN_INFRASTRUCTURE
    sys.exit(status)
