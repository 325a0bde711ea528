"""sonar-auv convert"""

from pathlib import Path
from typing import Any

import click

from sonar_cli import options
from sonar_core.config import RecordingConfig
from sonar_core.errors import InputError


@click.command("convert")
@click.argument("path", metavar="LOG", type=options.PATH)
@options.out("The bag folder to make.")
@click.option(
    "--storage", type=click.Choice(["mcap", "sqlite3"]), default="mcap", help="Its format."
)
@options.settings(RecordingConfig, only=("start", "end", "crs", "frequency"))
def command(path: Path, out: Path, storage: str, **values: Any) -> None:
    """Turn an XTF or JSF into a rosbag2 of standard messages."""
    from sonar_core.readers import open_source
    from sonar_core.readers.recording import Recording
    from sonar_core.writers.bag import write_bag

    source = open_source(path, recording=RecordingConfig.pick(values))
    if not isinstance(source, Recording):
        raise InputError(f"{path}: has no pings to convert: it is not an XTF or JSF")
    write_bag(out, source.readings(), source.crs, storage)
    click.echo(f"{out}: written")
