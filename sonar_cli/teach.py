"""sonar-auv teach"""

from contextlib import closing
from pathlib import Path
from typing import Any

import click

from sonar_cli import options
from sonar_cli.outputs import refuse_existing
from sonar_cli.progress import progress
from sonar_core.config import FrameConfig, RecordingConfig
from sonar_core.errors import InputError, reading
from sonar_nav_tr.config import GuidanceConfig, LocalizerConfig


@click.command("teach")
@click.argument("path", metavar="INPUT", type=options.PATH)
@options.out("The route file to make.")
@options.settings(FrameConfig, RecordingConfig)
def command(path: Path, out: Path, **values: Any) -> None:
    """Make a route from an outbound leg: a bag, XTF or waterfall."""
    from sonar_core.readers import open_source
    from sonar_nav_tr import ashore
    from sonar_nav_tr.navigator import Navigator
    from sonar_nav_tr.route_file import appearing

    refuse_existing(out, "a route")
    source = open_source(path, FrameConfig.pick(values), RecordingConfig.pick(values))
    navigator = Navigator(LocalizerConfig(), GuidanceConfig())
    with appearing(out) as scratch, closing(navigator), progress(path.name) as show:
        with reading(path):
            ashore.teach(navigator, source, scratch, show)
            route = navigator.route
            if not route or not any(route.view(node).grey.any() for node in range(len(route))):
                raise InputError("has no seabed in it")
        if route.unwritten:
            raise InputError(f"{out}: cannot be written; is the disk full?")
        facts = route.describe()
    click.echo(f"{out}: {facts['nodes']} nodes, {facts['length']}, {facts['size']}")
