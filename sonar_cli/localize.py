"""sonar-auv localize"""

from contextlib import closing
from pathlib import Path
from typing import Any

import click

from sonar_cli import options
from sonar_cli.outputs import protect
from sonar_cli.progress import progress
from sonar_core.config import FrameConfig, RecordingConfig
from sonar_core.errors import reading
from sonar_nav_tr.config import GuidanceConfig, LocalizerConfig

COLUMNS = ("ping", "x", "y", "yaw", "state", "node", "similarity", "sigma_m", "time_s")


@click.command("localize")
@click.argument("route_path", metavar="ROUTE", type=options.PATH)
@click.argument("path", metavar="INPUT", type=options.PATH)
@options.out("The folder for track.csv and report.html.")
@options.settings(LocalizerConfig, FrameConfig, RecordingConfig)
def command(route_path: Path, path: Path, out: Path, **values: Any) -> None:
    """Place each frame of a later leg on a route, and suggest the sonar's mounting settings."""
    from sonar_core.readers import open_source
    from sonar_core.report.page import write_report
    from sonar_core.writers.files import write_csv
    from sonar_core.writers.folder import OutputFolder
    from sonar_nav_tr import ashore
    from sonar_nav_tr.localizer import State
    from sonar_nav_tr.navigator import Navigator
    from sonar_nav_tr.report import Leg, advice, measured_section

    protect([route_path, path], [out / "track.csv", out / "report.html"])
    frame_config = FrameConfig.pick(values)
    source = open_source(path, frame_config, RecordingConfig.pick(values))
    navigator = Navigator(LocalizerConfig.pick(values), GuidanceConfig())
    navigator.load(route_path)
    assert navigator.localizer
    with closing(navigator), OutputFolder(out, "localize") as folder, progress(path.name) as show:
        folder.check(["track.csv", "report.html"])
        leg, rows = Leg(navigator.localizer), []
        with reading(path):
            for frame, estimate in ashore.localize(navigator, source):
                leg.add(frame, estimate)
                state, pose, _, node, similarity = estimate
                place = (f"{pose.x:.3f}", f"{pose.y:.3f}", f"{pose.yaw:.5f}")
                rest = (f"{similarity:.3f}", f"{estimate.sigma_m:.3f}", f"{frame.time_s:.3f}")
                rows.append((frame.ping, *map(_number, place), state, node, *map(_number, rest)))
                show(source.progress)
        said = advice(navigator, frame_config)
        with folder.writing("track.csv") as scratch:
            write_csv(scratch, COLUMNS, rows)
        with folder.writing("report.html") as scratch:
            sections = [*leg.sections(), measured_section(navigator, said)]
            write_report(scratch, f"{path.name} on {route_path.name}", sections)
    tracked = sum(each.state == State.TRACKING for each in leg.estimates)
    click.echo(f"{out / 'track.csv'}: tracking in {tracked} of {len(rows)} frames")
    for sentence in said:
        click.echo(sentence)


def _number(text: str) -> float | str:
    """`nan` stays as text, so that every row parses as numbers."""
    return text if text == "nan" else float(text)
