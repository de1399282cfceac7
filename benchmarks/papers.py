"""Each paper's method on fresh tasks, beside the paper's figure and nsplan's default.

    python benchmarks/papers.py --out ROWS.jsonl

By default this replays replies recorded from a frontier model, and needs no key. With --model it runs live.
Tasks from outside data have no recordings: they run with --model and --data.
Otherwise their stored rows are shown.
"""

import json
import re
from collections import defaultdict
from pathlib import Path

import click
from methods import PUBLISHED, trials

from nsplan.errors import InfrastructureError
from nsplan.models import Recorded, resolve

HERE = Path(__file__).parent
RECORDED_MODEL = "frontier:claude"


@click.command(help=__doc__)
@click.option("--out", type=click.Path(path_type=Path), help="Write one row for each task here.")
@click.option("--model", help="Run live on this model.")
@click.option("--data", type=click.Path(exists=True, path_type=Path), help="The folder of outside data.")
@click.option("--only", default="", help="A regular expression for the method and task, joined by a slash.")
def main(out, model, data, only):
    rows = []
    for row in live_rows(resolve(model), data, only) if model else replayed_rows(only):
        rows.append(row)
        if out:
            with out.open("a" if rows[1:] else "w", encoding="utf-8") as file:
                file.write(json.dumps(row) + "\n")
    click.echo(table(rows))


def live_rows(model, data, only):
    return (trial.row(model) for trial in trials(data) if re.search(only, trial.name))


def replayed_rows(only):
    for trial in trials():
        if re.search(only, trial.name):
            try:
                # A recording counts repeats of a request, so each trial starts its own count.
                yield trial.row(Recorded(RECORDED_MODEL, HERE / "replies"))
            except (ImportError, InfrastructureError) as error:
                click.echo(f"{trial.name} cannot be replayed here: {error}", err=True)
    for line in (HERE / "results" / "papers.jsonl").read_text("utf-8").splitlines():
        row = json.loads(line)
        if row["outside"] and re.search(only, f"{row['method']}/{row['task']}"):
            yield {**row, "stored": True}


def table(rows):
    groups = defaultdict(list)
    for row in rows:
        groups[row["method"] + (" (stored rows)" if row.get("stored") else "")].append(row)
    lines = ["| Method | Success | nsplan's default | Published |", "|---|---|---|---|"]
    for title, group in groups.items():
        defaults = [row["default"] for row in group if row["default"] is not None]
        default = f"{sum(defaults)} of {len(defaults)}" if defaults else ""
        success = f"{sum(row['success'] for row in group)} of {len(group)}"
        lines.append(f"| {title} | {success} | {default} | {PUBLISHED.get(group[0]['method'], '')} |")
    return "\n".join(lines)


if __name__ == "__main__":
    main()
