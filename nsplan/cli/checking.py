"""`check`, which looks for faults in a problem or a domain."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

import nsplan
from nsplan.cli.answers import findings_json
from nsplan.cli.exits import ExitStatus, exit_with_answer
from nsplan.cli.inputs import domain_file, example_paths, load_problem
from nsplan.cli.options import (
    TableCommand,
    TableOption,
    example_option,
    json_option,
    strict_option,
)
from nsplan.errors import Finding, PDDLError, UnsupportedError

if TYPE_CHECKING:
    from nsplan.pddl import Domain, Problem


@click.command(cls=TableCommand)
@click.argument("domain")
@click.argument("problem", required=False)
@example_option("A problem known to be right.")
@strict_option
@json_option
def check(
    domain: str,
    problem: str | None,
    examples: tuple[tuple[str, str], ...],
    strict: bool,
    as_json: bool,
    tables: list[TableOption],
) -> None:
    """List what looks wrong in a problem or, without one, in the domain. No model is used.

    \b
    nsplan check domain.pddl problem.pddl
    nsplan check domain.pddl
    """
    if problem is None and (examples or tables):
        raise click.UsageError(f"{'--example' if examples else '--table'} needs a PROBLEM to check")
    try:
        task = _load(domain, problem, strict, tables)
    except PDDLError as error:
        if isinstance(error, UnsupportedError):
            click.echo("nsplan: the files use PDDL that is not supported", err=True)
        _print(error.findings, as_json)
        sys.exit(ExitStatus.BAD_INPUT)
    if isinstance(task, nsplan.pddl.Domain):
        findings = nsplan.check(task)
    else:
        folder = nsplan.domains.open_domain(domain, example_paths(examples))
        known = folder.examples or nsplan.domains.folder_of(task.domain).examples
        findings = nsplan.check(task, examples=[example.problem for example in known])
    _print(findings, as_json)
    exit_with_answer(all(finding.severity != "error" for finding in findings))


def _load(domain: str, problem: str | None, strict: bool, tables: list[TableOption]) -> Domain | Problem:
    if problem is None:
        return nsplan.pddl.load_domain(domain_file(domain), strict=strict)
    return load_problem(domain, problem, strict, tables)


def _print(findings: Sequence[Finding], as_json: bool) -> None:
    if as_json:
        click.echo(findings_json(findings))
    elif findings:
        click.echo("\n".join(map(str, findings)))
