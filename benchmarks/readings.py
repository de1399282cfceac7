"""Replay the parts of the formulate suite whose requests are nsplan's own, on a frontier model's replies."""

from pathlib import Path

import click

from nsplan.evaluation.settings import Settings
from nsplan.evaluation.suites import run_suite
from nsplan.models import Recorded

PARTS = ("ways", "rules", "counts", "orders", "objectives")


@click.command(help=__doc__)
@click.option("--out", type=click.Path(path_type=Path), help="Append rows here, and resume.")
@click.option("--episodes", type=click.IntRange(1), help="Requests for each part.")
def main(out, episodes):
    model = Recorded("frontier:claude", Path(__file__).parent / "replies")
    click.echo(
        run_suite("formulate", Settings(PARTS, episodes=episodes, model=model, workers=0), out, None)[1]
    )


if __name__ == "__main__":
    main()
