"""How a command ends: its exit status, and what it prints of a result."""

from __future__ import annotations

import sys
from enum import IntEnum
from typing import TYPE_CHECKING, NoReturn

import click

if TYPE_CHECKING:
    from nsplan.result import Result


class ExitStatus(IntEnum):
    YES = 0
    NO = 1
    BAD_INPUT = 2
    BROKEN_INFRASTRUCTURE = 3
    # As a shell reports death by SIGINT and by SIGPIPE.
    INTERRUPTED = 130
    PIPE_CLOSED = 141


def exit_with_answer(is_yes: bool) -> NoReturn:
    sys.exit(ExitStatus.YES if is_yes else ExitStatus.NO)


def finish_with_result(result: Result, as_json: bool) -> NoReturn:
    if result.formulation:
        click.echo(result.formulation, err=True)
    else:
        for warning in result.warnings:
            click.echo(warning, err=True)
    for part, reason in result.unmet.items():
        click.echo(f"unmet: {part}: {reason}", err=True)
    if not result.solved:
        click.echo(f"{result.status}: {result.message}", err=True)
    if as_json or result.plan:
        click.echo(result.to_json() if as_json else str(result.plan))
    exit_with_answer(result.solved)
