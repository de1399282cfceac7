"""The options that several commands share."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])

json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print everything about the answer, as JSON."
)
timeout_option = click.option("--timeout", type=click.FloatRange(0), help="Seconds for the whole command.")
model_option = click.option(
    "--model",
    help="openai:NAME, anthropic:NAME, gemini:NAME, ollama:NAME or local:NAME. "
    "[default: NSPLAN_MODEL, or embedded]",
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


class TableOption(NamedTuple):
    path: str
    facts: list[str]
    decimal: Literal[".", ","] | None


class TableCommand(click.Command):
    """Takes `--table` and `--fact`, and pairs them up by their order as `tables`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params += [
            click.Option(
                ["--table"],
                multiple=True,
                metavar="FILE",
                help="A CSV file of objects and facts. Repeatable.",
            ),
            click.Option(
                ["--fact"],
                multiple=True,
                metavar="TEMPLATE",
                help="What each row of the --table before it says, such as '(in {Item} {Room})'. Repeatable.",
            ),
            click.Option(
                ["--decimal"],
                type=click.Choice([".", ","]),
                help="The tables' decimal mark, if it is in doubt.",
            ),
        ]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        *_, order = self.make_parser(ctx).parse_args(list(args))
        rest = super().parse_args(ctx, args)
        paths, facts = (iter(ctx.params.pop(name, None) or ()) for name in ("table", "fact"))
        decimal = ctx.params.pop("decimal", None)
        tables: list[TableOption] = []
        for option in order:
            if option.name == "table":
                tables.append(TableOption(next(paths), [], decimal))
            elif option.name == "fact" and tables:
                tables[-1].facts.append(next(facts))
        if next(facts, None) is not None or not all(table.facts for table in tables):
            raise click.UsageError("write --table FILE, and after it one --fact TEMPLATE or more", ctx)
        ctx.params["tables"] = tables
        return rest


def example_option(description: str) -> Callable[[F], F]:
    return click.option(
        "--example", "examples", nargs=2, multiple=True, metavar="TEXT_FILE PDDL_FILE", help=description
    )
