"""The command line, a thin shell over the library. Only answers go to standard output.

The commands reach the library through its lazy names, so that starting up loads almost none of it.
"""

from __future__ import annotations

import atexit
import gc
import io
import logging
import os
import sys
from typing import NoReturn

import click

import nsplan
from nsplan.cli.benchmarks import bench
from nsplan.cli.checking import check
from nsplan.cli.exits import ExitStatus
from nsplan.cli.installation import doctor
from nsplan.cli.learning import draft, learn
from nsplan.cli.mcp import mcp
from nsplan.cli.pddl import solve, validate
from nsplan.cli.words import formulate, plan
from nsplan.errors import InputError, NsplanError, PDDLError

# Loading and searching make many objects and few cycles, so looking for cycles often is wasted time.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


@click.group(
    commands=[plan, formulate, solve, validate, check, draft, learn, bench, mcp, doctor],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(nsplan.__version__)
@click.option("--quiet", "-q", is_flag=True, help="Show no progress.")
def commands(quiet: bool) -> None:
    """Neuro-symbolic planning: English or PDDL in, a validated plan out.

    DOMAIN is a bundled name (such as blocksworld), a domain folder or a .pddl file.

    Start with `nsplan doctor`, and then `nsplan plan --help`.

    Exit status: 0 yes; 1 no plan, an invalid plan or an error found; 2 bad input; 3 broken infrastructure.
    """
    if not quiet:
        logger = logging.getLogger("nsplan")
        logger.handlers = [logging.StreamHandler()]
        logger.setLevel(logging.INFO)


def main() -> NoReturn:
    """Run the command line, and turn each way in which it can end into an exit status."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # Spares the last collection.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every terminal can show every name.
    # Click's own `main` would turn a closed pipe into status 1, which here means "no".
    try:
        with commands.make_context("nsplan", sys.argv[1:]) as context:
            commands.invoke(context)
    except click.exceptions.Exit as stop:
        sys.exit(stop.exit_code)
    except click.ClickException as error:
        error.show()
        sys.exit(ExitStatus.BAD_INPUT)
    except (click.Abort, KeyboardInterrupt):
        sys.exit(ExitStatus.INTERRUPTED)
    except BrokenPipeError:
        # Python flushes standard output again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(ExitStatus.PIPE_CLOSED)
    except (NsplanError, OSError) as error:
        click.echo(error if isinstance(error, PDDLError) else f"nsplan: {error}", err=True)
        sys.exit(ExitStatus.BAD_INPUT if isinstance(error, InputError) else ExitStatus.BROKEN_INFRASTRUCTURE)
    sys.exit(ExitStatus.YES)
