"""sonar-auv localize"""

from pathlib import Path
from typing import Any

import click

from sonar_cli import options
from sonar_cli.outputs import protect
from sonar_cli.progress import progress
from sonar_core.config import FrameConfig, RecordingConfig
from sonar_core.errors import reading
from sonar_nav_tr.config import LocalizerConfig

COLUMNS = ("ping", "x", "y", "yaw", "state", "node", "similarity", "sigma_m", "time_s")


@click.command("localize")
@click.argument("route_path", metavar="ROUTE", type=options.PATH)
@click.argument("path", metavar="INPUT", type=options.PATH)
@options.out("The folder for track.csv and report.html.")
@options.settings(LocalizerConfig, FrameConfig, RecordingConfig)
def command(route_path: Path, path: Path, out: Path, **values: Any) -> None:
    """Place each frame of a later leg on a route, with no prior."""
    from sonar_core.continuity import unbroken
    from sonar_core.readers import open_source
    from sonar_core.report.page import write_report
    from sonar_core.writers.files import write_csv
    from sonar_nav_tr.localizer import Localizer, State
    from sonar_nav_tr.report import Leg
    from sonar_nav_tr.route import Route

    protect([route_path, path], [out / "track.csv", out / "report.html"])
    source = open_source(path, FrameConfig.pick(values), RecordingConfig.pick(values))
    with Route.open(route_path) as route, progress(path.name) as show:
        localizer = Localizer(route, LocalizerConfig.pick(values))
        leg, rows = Leg(localizer), []
        with reading(path):
            for frame in unbroken(source.frames()):
                estimate = localizer.update(frame)
                leg.add(frame, estimate)
                state, pose, covariance, node, similarity = estimate
                sigma_m = covariance[:2, :2].trace() ** 0.5
                place = (f"{pose.x:.3f}", f"{pose.y:.3f}", f"{pose.yaw:.5f}")
                rest = (f"{similarity:.3f}", f"{sigma_m:.3f}", f"{frame.time_s:.3f}")
                rows.append((frame.ping, *map(_number, place), state, node, *map(_number, rest)))
                show(source.progress)
        write_csv(out / "track.csv", COLUMNS, rows)
        write_report(out / "report.html", f"{path.name} on {route_path.name}", leg.sections())
    tracked = sum(each.state == State.TRACKING for each in leg.estimates)
    click.echo(f"{out / 'track.csv'}: tracking in {tracked} of {len(rows)} frames")


def _number(text: str) -> float | str:
    """`nan` stays as text, so that every row parses as numbers."""
    return text if text == "nan" else float(text)
