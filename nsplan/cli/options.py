"""The options that several commands share."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])

json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print everything about the answer, as JSON."
)
timeout_option = click.option("--timeout", type=click.FloatRange(0), help="Seconds for the whole command.")
model_option = click.option(
    "--model", help="openai:NAME, ollama:NAME or local:NAME. [default: NSPLAN_MODEL, or embedded]"
)
strict_option = click.option(
    "--strict", is_flag=True, help="Refuse faults in the PDDL that are otherwise warnings."
)
constraint_option = click.option(
    "--constraint", "constraints", multiple=True, metavar="PDDL", help="A PDDL3 rule to keep. Repeatable."
)
save_folder_option = click.option(
    "--out", type=click.Path(path_type=Path), help="Also save a domain folder here."
)
race_option = click.option("--race/--no-race", default=True, help="Without the race, plans are repeatable.")
best_effort_option = click.option(
    "--best-effort", is_flag=True, help="If not all goals can be met, meet as many as can."
)
improve_option = click.option(
    "--improve",
    type=click.FloatRange(0),
    default=0,
    metavar="SECONDS",
    help="Time to spend on a better plan.",
)


def example_option(description: str) -> Callable[[F], F]:
    return click.option(
        "--example", "examples", nargs=2, multiple=True, metavar="TEXT_FILE PDDL_FILE", help=description
    )
