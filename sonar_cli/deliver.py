"""sonar-auv deliver"""

from pathlib import Path

import click

from sonar_cli import options, surveys
from sonar_cli.batch import BatchConfig


@click.command("deliver", short_help="Bring a survey's files up to date with its reviews.")
@click.argument("path", metavar="DIR", type=options.PATH)
@click.option("--drop", metavar="LINE", multiple=True, help="Take a line out. Its reviews stay.")
def command(path: Path, drop: tuple[str, ...]) -> None:
    """Bring a survey's maps, GIS files and report up to date with its reviews.

    It needs none of the recordings.
    """
    with surveys.opened(path, surveys.job_in(path)) as (folder, store):
        for name in drop:
            store.drop(name)
        surveys.deliver(folder, store, BatchConfig().cores())
