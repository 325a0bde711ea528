"""sonar-auv teach"""

from pathlib import Path
from typing import Any

import click

from sonar_cli import options
from sonar_cli.outputs import refuse_existing
from sonar_cli.progress import progress
from sonar_core.config import FrameConfig, RecordingConfig
from sonar_core.errors import InputError, reading


@click.command("teach")
@click.argument("path", metavar="INPUT", type=options.PATH)
@options.out("The route file to make.")
@options.settings(FrameConfig, RecordingConfig)
def command(path: Path, out: Path, **values: Any) -> None:
    """Make a route from an outbound leg: a bag, XTF or waterfall."""
    from sonar_core.continuity import unbroken
    from sonar_core.readers import open_source
    from sonar_core.writers.files import atomic
    from sonar_nav_tr.route import Route

    refuse_existing(out, "a route")
    source = open_source(path, FrameConfig.pick(values), RecordingConfig.pick(values))
    with atomic(out) as scratch, Route.create(scratch) as route, progress(path.name) as show:
        if source.crs:
            route.anchor(source.crs)
        with reading(path):
            for frame in unbroken(source.frames()):
                route.add(frame)
                show(source.progress)
            if not any(route.view(node).grey.any() for node in range(len(route))):
                raise InputError("has no seabed in it")
        facts = route.describe()
    click.echo(f"{out}: {facts['nodes']} nodes, {facts['length']}, {facts['size']}")
