"""`plan` and `formulate`, which start from words."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import click

import nsplan
from nsplan.cli.exits import exit_with_answer, finish_with_result
from nsplan.cli.inputs import example_paths, read_file_or_stdin, read_tables
from nsplan.cli.options import (
    TableCommand,
    TableOption,
    best_effort_option,
    example_option,
    improve_option,
    json_option,
    model_option,
    race_option,
    timeout_option,
)

F = TypeVar("F", bound=Callable[..., Any])

_TASK_OPTIONS = (
    click.argument("domain"),
    click.argument("task", required=False),
    click.option("--text", help="The task's words, in place of the TASK file."),
    click.option("--scene", help="The scene in words, if the task does not describe it."),
    model_option,
    example_option("A worked example. Repeatable."),
    click.option("--image", help="A picture of the scene, for a model that can see."),
    click.option("--strategy", type=click.Choice(["whole", "sentences"]), help="[default: by the model]"),
    click.option(
        "--repairs", type=click.IntRange(0), default=4, show_default=True, help="At most this many."
    ),
    timeout_option,
    json_option,
)


def _task_options(command: F) -> F:
    for option in reversed(_TASK_OPTIONS):
        command = option(command)
    return command


@click.command(cls=TableCommand)
@_task_options
@race_option
@improve_option
@best_effort_option
def plan(as_json: bool, **options: Any) -> None:
    """Plan from words. TASK is a text file, or - for standard input.

    The plan goes to standard output, and what was understood to standard error.

    \b
    nsplan plan blocksworld --text "a is on b. b is on the table. Put b on a."
    nsplan plan my/domain.pddl task.txt --example first.txt first.pddl --model ollama:qwen3:8b
    nsplan plan my/domain.pddl task.txt --table stock.csv --fact "(item-in {Item} {Room})"
    """
    finish_with_result(nsplan.plan(**_arguments(**options)), as_json)


@click.command(cls=TableCommand)
@_task_options
def formulate(as_json: bool, **options: Any) -> None:
    """Print the PDDL problem that the words describe. TASK is a text file, or - for standard input.

    \b
    nsplan formulate blocksworld task.txt > problem.pddl
    """
    formulation = nsplan.formulate(**_arguments(**options))
    if as_json:
        click.echo(formulation.to_json())
    else:
        click.echo(formulation, err=True)
        click.echo(formulation.problem or "", nl=False)
    exit_with_answer(formulation.problem is not None and not formulation.question)


def _arguments(
    task: str | None,
    text: str | None,
    examples: tuple[tuple[str, str], ...],
    tables: list[TableOption],
    **rest: Any,
) -> dict[str, Any]:
    if (task is None) == (text is None):
        raise click.UsageError("give either a TASK file or --text 'the words'")
    if tables:
        rest["scene"] = [read_tables(tables, rest["domain"]), rest["scene"]]
    return {
        "request": text if task is None else read_file_or_stdin(task),
        "examples": example_paths(examples),
        **rest,
    }
