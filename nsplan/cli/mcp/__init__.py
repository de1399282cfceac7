"""`mcp`, which serves an assistant over the Model Context Protocol."""

from __future__ import annotations

import click

from nsplan.extras import needing


@click.command()
@click.option("--call-from", type=int, hidden=True, help="Answer one call for the server of this process id.")
def mcp(call_from: int | None) -> None:
    """Let an assistant check, solve, validate and question the PDDL that it writes.

    This serves the Model Context Protocol on standard input and output, so the assistant's client starts it.
    The tools take texts. They read no file and move no robot.

    \b
    nsplan mcp
    """
    if call_from is not None:
        from nsplan.cli.mcp.worker import answer_call

        answer_call(call_from)
        return
    with needing("mcp", "Serving the Model Context Protocol"):
        from nsplan.cli.mcp.server import serve
    serve()
