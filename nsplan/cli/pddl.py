"""`solve` and `validate`, which work on PDDL files."""

from __future__ import annotations

import click

import nsplan
from nsplan.cli.answers import json_text, replay
from nsplan.cli.exits import exit_with_answer, finish_with_result
from nsplan.cli.inputs import load_problem, read_file_or_stdin
from nsplan.cli.options import (
    TableCommand,
    TableOption,
    best_effort_option,
    constraint_option,
    improve_option,
    json_option,
    race_option,
    strict_option,
    timeout_option,
)


@click.command(cls=TableCommand)
@click.argument("domain")
@click.argument("problem")
@click.option("--optimal", is_flag=True, help="Find a cheapest plan, with Fast Downward alone.")
@click.option("--alias", help="Run this setting of Fast Downward alone, such as lama-first.")
@constraint_option
@race_option
@improve_option
@best_effort_option
@timeout_option
@strict_option
@json_option
def solve(
    domain: str,
    problem: str,
    optimal: bool,
    alias: str | None,
    constraints: tuple[str, ...],
    race: bool,
    improve: float,
    best_effort: bool,
    timeout: float | None,
    strict: bool,
    as_json: bool,
    tables: list[TableOption],
) -> None:
    """Solve a PDDL problem, and print the plan. No model is used.

    A step of a temporal plan has its start and duration: 0.000: (move a b) [2.500]

    \b
    nsplan solve domain.pddl problem.pddl --timeout 60 > plan.txt
    nsplan solve domain.pddl problem.pddl --constraint "(always (not (robot-at icu)))"
    nsplan solve domain.pddl problem.pddl --table stock.csv --fact "(item-in {Item} {Room})"
    """
    planner = nsplan.planners.FastDownward(alias, optimal=optimal) if optimal or alias else None
    task = load_problem(domain, problem, strict, tables)
    finish_with_result(
        nsplan.solve(
            task,
            planner,
            timeout=timeout,
            race=race,
            constraints=constraints,
            improve=improve,
            best_effort=best_effort,
        ),
        as_json,
    )


@click.command(cls=TableCommand)
@click.argument("domain")
@click.argument("problem")
@click.argument("plan")
@constraint_option
@strict_option
@json_option
def validate(
    domain: str,
    problem: str,
    plan: str,
    constraints: tuple[str, ...],
    strict: bool,
    as_json: bool,
    tables: list[TableOption],
) -> None:
    """Replay a plan, and say where it fails if it does. PLAN is a file, or - for standard input.

    \b
    nsplan validate domain.pddl problem.pddl plan.txt
    """
    from nsplan.solving import constrained

    task, text = (
        constrained(load_problem(domain, problem, strict, tables), constraints),
        read_file_or_stdin(plan, errors="replace"),
    )
    for warning in task.warnings:
        click.echo(warning, err=True)
    _, verdict = replay(task, text, plan)
    click.echo(json_text(verdict.to_dict()) if as_json else verdict)
    exit_with_answer(bool(verdict))
