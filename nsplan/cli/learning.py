"""`draft` and `learn`, which give a domain."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

import nsplan
from nsplan.cli.exits import exit_with_answer
from nsplan.cli.options import (
    model_option,
    save_folder_option,
    timeout_option,
)
from nsplan.files import read_text

if TYPE_CHECKING:
    from nsplan.learning.result import DomainResult


@click.command()
@click.argument("description")
@click.option(
    "--action", "actions", multiple=True, help="A command, such as 'pick_up(cup, place)'. Repeatable."
)
@click.option("--task", "tasks", multiple=True, help="A file with a task that must get a plan. Repeatable.")
@save_folder_option
@model_option
@timeout_option
def draft(
    description: str, actions: tuple[str, ...], tasks: tuple[str, ...], out: Path | None, **options: Any
) -> None:
    """Print the domain that a model drafts from a text file, and read it back in English.

    \b
    nsplan draft cafe.txt --action "go_to(from, to)" --out cafe --model openai:gpt-5
    """
    texts = [read_text(task) for task in tasks]
    _finish_domain(nsplan.draft_domain(read_text(description), actions, tasks=texts, **options), out)


@click.command()
@click.argument("domain")
@click.argument("traces", nargs=-1, required=True)
@click.option("--noise", default=0.0, help="The chance that a fact is misread.")
@click.option("--prune", is_flag=True, help="Drop the preconditions that no failed step needs.")
@save_folder_option
def learn(domain: str, traces: tuple[str, ...], out: Path | None, **options: Any) -> None:
    """Print the domain that trajectory files or episode logs show. The actions of DOMAIN may be empty.

    \b
    nsplan learn signature.pddl monday.jsonl tuesday.jsonl > domain.pddl
    """
    _finish_domain(nsplan.learn_domain(domain, traces, **options), out)


def _finish_domain(result: DomainResult, out: Path | None) -> NoReturn:
    click.echo(result, err=True)
    click.echo(result.domain, nl=False)
    if out:
        result.save(out)
    exit_with_answer(all(doubt.severity != "error" for doubt in result.doubts))
