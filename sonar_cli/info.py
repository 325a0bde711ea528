"""sonar-auv info"""

from pathlib import Path
from typing import Any

import click

from sonar_cli import options, surveys
from sonar_core.config import FrameConfig, RecordingConfig
from sonar_core.errors import reading


@click.command("info")
@click.argument("path", metavar="FILE", type=options.PATH)
@options.settings(FrameConfig, RecordingConfig)
def command(path: Path, **values: Any) -> None:
    """Describe a recording, image, route, model or survey."""
    for name, value in _describe(path, values).items():
        click.echo(f"{name}: {value}")


def _describe(path: Path, values: dict[str, Any]) -> dict[str, Any]:
    from sonar_core.readers import open_source
    from sonar_core.writers.folder import job_of
    from sonar_nav_tr.route import Route
    from sonar_nav_tr.route_file import is_route

    if path.is_dir() and job_of(path) in surveys.JOBS:
        return surveys.facts(path)
    with reading(path):
        if is_route(path):
            with Route.open(path) as route:
                return route.describe()
    if path.suffix.lower() == ".onnx":
        from sonar_core.inference import Model

        card = vars(Model(path).card).copy()
        return {**card, **card.pop("recipe")}
    source = open_source(path, FrameConfig.pick(values), RecordingConfig.pick(values))
    return source.describe() | {"crs": source.crs or "none"}
