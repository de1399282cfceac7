"""The command line, a thin shell over the library. Only answers go to standard output."""

from __future__ import annotations

import io
import json
import logging
import os
import sys
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import click

import nsplan
from nsplan.errors import InputError, NsplanError, PDDLError, UnsupportedError
from nsplan.files import MAX_FILE_BYTES, decode, read_text

if TYPE_CHECKING:
    from nsplan.learning.result import DomainResult
    from nsplan.pddl import Problem
    from nsplan.result import Result

F = TypeVar("F", bound=Callable[..., Any])

# As a shell reports death by SIGINT and by SIGPIPE.
_INTERRUPTED, _PIPE_CLOSED = 130, 141

_json = click.option("--json", "as_json", is_flag=True, help="Print everything about the answer, as JSON.")
_timeout = click.option("--timeout", type=click.FloatRange(0), help="Seconds for the whole command.")
_model = click.option(
    "--model", help="openai:NAME, ollama:NAME or local:NAME. [default: NSPLAN_MODEL, or embedded]"
)
_strict = click.option(
    "--strict", is_flag=True, help="Refuse faults in the PDDL that are otherwise warnings."
)
_constraint = click.option(
    "--constraint", "constraints", multiple=True, metavar="PDDL", help="A PDDL3 rule to keep. Repeatable."
)
_save_folder = click.option("--out", type=click.Path(path_type=Path), help="Also save a domain folder here.")
_race = click.option("--race/--no-race", default=True, help="Without the race, plans are repeatable.")
_improve = click.option(
    "--improve",
    type=click.FloatRange(0),
    default=0,
    metavar="SECONDS",
    help="Time to spend on a better plan.",
)


def _words(command: F) -> F:
    for option in (
        _json,
        _timeout,
        click.option(
            "--repairs", type=click.IntRange(0), default=4, show_default=True, help="At most this many."
        ),
        click.option("--strategy", type=click.Choice(["whole", "sentences"]), help="[default: by the model]"),
        click.option("--image", help="A picture of the scene, for a model that can see."),
        click.option(
            "--example",
            "examples",
            nargs=2,
            multiple=True,
            metavar="TEXT_FILE PDDL_FILE",
            help="A worked example. Repeatable.",
        ),
        _model,
        click.option("--scene", help="The scene in words, if the task does not describe it."),
        click.option("--text", help="The task's words, in place of the TASK file."),
        click.argument("task", required=False),
        click.argument("domain"),
    ):
        command = option(command)
    return command


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(nsplan.__version__)
@click.option("--quiet", "-q", is_flag=True, help="Show no progress.")
def _commands(quiet: bool) -> None:
    """Neuro-symbolic planning: English or PDDL in, a validated plan out.

    DOMAIN is a bundled name (such as blocksworld), a domain folder or a .pddl file.

    Start with `nsplan doctor`, and then `nsplan plan --help`.

    Exit status: 0 yes; 1 no plan, an invalid plan or an error found; 2 bad input; 3 broken infrastructure.
    """
    if not quiet:
        logger = logging.getLogger("nsplan")
        logger.handlers = [logging.StreamHandler()]
        logger.setLevel(logging.INFO)


@_commands.command()
@_words
@_race
@_improve
def plan(as_json: bool, **options: Any) -> None:
    """Plan from words. TASK is a text file, or - for standard input.

    The plan goes to standard output, and what was understood to standard error.

    \b
    nsplan plan blocksworld --text "a is on b. b is on the table. Put b on a."
    nsplan plan my/domain.pddl task.txt --example first.txt first.pddl --model ollama:qwen3:8b
    """
    _finish(nsplan.plan(**_arguments(**options)), as_json)


@_commands.command()
@click.argument("description")
@click.option(
    "--action", "actions", multiple=True, help="A command, such as 'pick_up(cup, place)'. Repeatable."
)
@click.option("--task", "tasks", multiple=True, help="A file with a task that must get a plan. Repeatable.")
@_save_folder
@_model
@_timeout
def draft(
    description: str, actions: tuple[str, ...], tasks: tuple[str, ...], out: Path | None, **options: Any
) -> None:
    """Print the domain that a model drafts from a text file, and read it back in English.

    \b
    nsplan draft cafe.txt --action "go_to(from, to)" --out cafe --model openai:gpt-5
    """
    texts = [read_text(task) for task in tasks]
    _finish_domain(nsplan.draft_domain(read_text(description), actions, tasks=texts, **options), out)


@_commands.command()
@click.argument("domain")
@click.argument("traces", nargs=-1, required=True)
@click.option("--noise", default=0.0, help="The chance that a fact is misread.")
@click.option("--prune", is_flag=True, help="Drop the preconditions that no failed step needs.")
@_save_folder
def learn(domain: str, traces: tuple[str, ...], out: Path | None, **options: Any) -> None:
    """Print the domain that trajectory files or episode logs show. The actions of DOMAIN may be empty.

    \b
    nsplan learn signature.pddl monday.jsonl tuesday.jsonl > domain.pddl
    """
    _finish_domain(nsplan.learn_domain(domain, traces, **options), out)


@_commands.command()
@_words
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
    sys.exit(formulation.problem is None)


@_commands.command()
@click.argument("domain")
@click.argument("problem")
@click.option("--optimal", is_flag=True, help="Find a cheapest plan, with Fast Downward alone.")
@click.option("--alias", help="Run this setting of Fast Downward alone, such as lama-first.")
@_constraint
@_race
@_improve
@_timeout
@_strict
@_json
def solve(
    domain: str,
    problem: str,
    optimal: bool,
    alias: str | None,
    constraints: tuple[str, ...],
    race: bool,
    improve: float,
    timeout: float | None,
    strict: bool,
    as_json: bool,
) -> None:
    """Solve a PDDL problem, and print the plan. No model is used.

    A step of a temporal plan has its start and duration: 0.000: (move a b) [2.500]

    \b
    nsplan solve domain.pddl problem.pddl --timeout 60 > plan.txt
    nsplan solve domain.pddl problem.pddl --constraint "(always (not (robot-at icu)))"
    """
    planner = nsplan.planners.FastDownward(alias, optimal=optimal) if optimal or alias else None
    task = _load(domain, problem, strict)
    _finish(
        nsplan.solve(task, planner, timeout=timeout, race=race, constraints=constraints, improve=improve),
        as_json,
    )


@_commands.command()
@click.argument("domain")
@click.argument("problem")
@click.argument("plan")
@_constraint
@_strict
@_json
def validate(
    domain: str, problem: str, plan: str, constraints: tuple[str, ...], strict: bool, as_json: bool
) -> None:
    """Replay a plan, and say where it fails if it does. PLAN is a file, or - for standard input.

    \b
    nsplan validate domain.pddl problem.pddl plan.txt
    """
    from nsplan.solving import constrained

    task, text = constrained(_load(domain, problem, strict), constraints), _read(plan, errors="replace")
    for warning in task.warnings:
        click.echo(warning, err=True)
    verdict = nsplan.validate(task, nsplan.pddl.parse_plan(task, text, plan))
    if not verdict and not text.strip():
        raise InputError(f"{plan}: the plan is empty")
    click.echo(json.dumps(verdict.to_dict(), indent=2) if as_json else verdict)
    sys.exit(not verdict)


@_commands.command()
@click.argument("domain")
@click.argument("problem", required=False)
@click.option(
    "--example",
    "examples",
    nargs=2,
    multiple=True,
    metavar="TEXT_FILE PDDL_FILE",
    help="A problem known to be right.",
)
@_strict
@_json
def check(
    domain: str, problem: str | None, examples: tuple[tuple[str, str], ...], strict: bool, as_json: bool
) -> None:
    """List what looks wrong in a problem or, without one, in the domain. No model is used.

    \b
    nsplan check domain.pddl problem.pddl
    nsplan check domain.pddl
    """
    if problem is None and examples:
        raise click.UsageError("--example needs a PROBLEM to check")
    try:
        task = (
            nsplan.pddl.load_domain(_domain_file(domain), strict=strict)
            if problem is None
            else _load(domain, problem, strict)
        )
    except PDDLError as error:
        findings, status = error.findings, 2
        if isinstance(error, UnsupportedError):
            click.echo("nsplan: the files use PDDL that is not supported", err=True)
    else:
        if isinstance(task, nsplan.pddl.Domain):
            findings = nsplan.check(task)
        else:
            folder = nsplan.domains.open_domain(domain, [(Path(text), Path(pddl)) for text, pddl in examples])
            known = folder.examples or nsplan.domains.folder_of(task.domain).examples
            findings = nsplan.check(task, examples=[example.problem for example in known])
        status = int(any(finding.severity == "error" for finding in findings))
    if as_json:
        click.echo(json.dumps([asdict(finding) for finding in findings], indent=2))
    elif findings:
        click.echo("\n".join(map(str, findings)))
    sys.exit(status)


@_commands.command()
@click.argument(
    "suite",
    type=click.Choice(
        [
            "scale",
            "subgoals",
            "formulate",
            "diagnose",
            "closed-loop",
            "tabletop",
            "zero-shot",
            "warehouse",
            "beyond-classical",
            "hard",
            "domains",
        ]
    ),
)
@click.option("--part", "parts", multiple=True, help="Run only this part of the suite. Repeatable.")
@click.option("--only", default="", help="Run only the cases whose task and method match this regex.")
@click.option(
    "--split",
    type=click.Choice(["development", "held-out"]),
    help="Run only these tasks of a suite that holds every third one out.",
)
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    envvar="NSPLAN_DATA",
    help="The folder of outside data.",
)
@click.option("--seed", default=0, show_default=True)
@click.option("--episodes", type=click.IntRange(1), help="Tasks for each row of the table.")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="Append rows here, and resume.")
@click.option("--timeout", type=click.FloatRange(0), help="Seconds for each case.")
@click.option(
    "--workers", type=click.IntRange(0), help="Processes. [default: none if timed, else one a core]"
)
@click.option("--cluster", help="The address of a Dask scheduler to run on.")
@click.option("--csv", type=click.Path(dir_okay=False, path_type=Path), help="Also write the rows as CSV.")
@click.option(
    "--plot", type=click.Path(dir_okay=False, path_type=Path), help="Also draw them: a .png or .svg."
)
@_model
@_json
def bench(
    suite: str, out: Path | None, csv: Path | None, plot: Path | None, as_json: bool, **settings: Any
) -> None:
    """Run a benchmark, and print its table. Parts that use outside data need --data or NSPLAN_DATA.

    \b
    nsplan bench closed-loop --part recovery --episodes 10 --out rows.jsonl
    nsplan bench warehouse --model ollama:qwen3:8b,ollama:gemma3:4b --plot stages.png
    """
    from nsplan.evaluation.settings import Settings
    from nsplan.evaluation.suites import run_suite

    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise click.UsageError("--plot names a .png, .svg or .pdf file")
    if settings["split"] and suite not in ("formulate", "beyond-classical", "hard", "domains"):
        raise click.UsageError(f"the {suite} suite has no --split")
    logging.getLogger("nsplan").setLevel(logging.WARNING)
    report, table = run_suite(suite, Settings(**settings), out, plot)
    click.echo(report.to_json() if as_json else table)
    if csv:
        report.to_csv(csv)


@_commands.command()
@_model
def doctor(model: str | None) -> None:
    """Say which planner, extras and models can be used here.

    A server is contacted only if --model or NSPLAN_MODEL names one.

    \b
    nsplan doctor --model ollama:qwen3:8b
    """
    from nsplan.doctor import examine

    logging.getLogger("nsplan").setLevel(logging.WARNING)
    status = 0
    for found in examine(model):
        click.echo(found)
        status = 3 if found.is_needed and not found.ok else status
    sys.exit(status)


def _read(name: str, errors: str = "strict") -> str:
    if name != "-":
        return read_text(name, errors)
    if sys.stdin is None:
        raise InputError("standard input is closed")
    return decode(sys.stdin.buffer.read(MAX_FILE_BYTES + 1), "standard input", errors)


def _load(domain: str, problem: str, strict: bool) -> Problem:
    return nsplan.load(_domain_file(domain), problem, strict=strict)


def _domain_file(domain: str) -> Path:
    path = nsplan.domains.locate(domain)
    return path / "domain.pddl" if path.is_dir() else path


def _arguments(
    task: str | None, text: str | None, examples: tuple[tuple[str, str], ...], **rest: Any
) -> dict[str, Any]:
    if (task is None) == (text is None):
        raise click.UsageError("give either a TASK file or --text 'the words'")
    pairs = [(Path(words), Path(pddl)) for words, pddl in examples]
    return {"request": text if task is None else _read(task), "examples": pairs, **rest}


def _finish(result: Result, as_json: bool) -> NoReturn:
    for note in [result.formulation] if result.formulation else result.warnings:
        click.echo(note, err=True)
    if not result.solved:
        click.echo(f"{result.status}: {result.message}", err=True)
    if as_json or result.plan:
        click.echo(result.to_json() if as_json else str(result.plan))
    sys.exit(not result.solved)


def _finish_domain(result: DomainResult, out: Path | None) -> NoReturn:
    click.echo(result, err=True)
    click.echo(result.domain, nl=False)
    if out:
        result.save(out)
    sys.exit(any(doubt.severity == "error" for doubt in result.doubts))


def main() -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every terminal can show every name.
    # Click's own `main` would turn a closed pipe into status 1, which here means "no".
    try:
        with _commands.make_context("nsplan", sys.argv[1:]) as context:
            _commands.invoke(context)
    except click.exceptions.Exit as stop:
        sys.exit(stop.exit_code)
    except click.ClickException as error:
        error.show()
        sys.exit(2)
    except (click.Abort, KeyboardInterrupt):
        sys.exit(_INTERRUPTED)
    except BrokenPipeError:
        # Python flushes standard output again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(_PIPE_CLOSED)
    except (NsplanError, OSError) as error:
        click.echo(error if isinstance(error, PDDLError) else f"nsplan: {error}", err=True)
        sys.exit(2 if isinstance(error, InputError) else 3)
    sys.exit(0)
