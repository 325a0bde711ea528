"""Small simulated surveys, and the commands on them without the cost of a new process."""

import csv
from functools import cache

import numpy as np
from threadpoolctl import threadpool_limits

from benchmark.xtf_writer import write_xtf
from sonar_cli.main import cli
from sonar_core.ping import Odometry
from sonar_core.pose import Pose
from sonar_sim.config import SeabedConfig, SonarConfig, VehicleConfig
from sonar_sim.objects import Thing
from sonar_sim.patch import Label
from sonar_sim.seabed import Seabed
from sonar_sim.survey import Survey
from support import rows

CRS = ("--crs", "EPSG:32632")
ORIGIN = np.array([5e5, 6e6])
SHARED = [(4, 9), (9, 12), (13, 8), (18, 11), (23, 9.5), (26, 12.5)]
BOULDERS = [*SHARED, (8, -10), (20, -12), (14, 31)]
"""A line along y = 0 sees all but the last; one along y = 20 sees the shared ones and the last."""
_CLEAR = SeabedConfig(rock=0, rubble=0, boulders_ha=0, scours_ha=0, targets_ha=0, ripples=0)
_STEADY = VehicleConfig(
    current_x_m_s=0, current_y_m_s=0, scale_error=0, speed_m_s=1.0, altitude_m=4
)


@cache
def _readings(y, seed):
    things = [Thing(Label.BOULDER, *at, 1.3, seed=i) for i, at in enumerate(BOULDERS)]
    flight = Survey(Seabed(_CLEAR, things), SonarConfig(17, 0.08), _STEADY, seed, Pose(0, y), 1)
    readings = flight.fly(np.array([(0, y), (31, y)]))
    return sorted(readings, key=lambda each: (each.time_s, not isinstance(each, Odometry)))


def write_line(path, y=0, seed=0, place=lambda x, y: ORIGIN + np.array([x, y]), **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    write_xtf(path, _readings(y, seed), place, **options)
    return path


def command(*arguments):
    workers = ("--workers", 1) if arguments[0] in ("geohazards", "csas") else ()
    with threadpool_limits(limits=None):  # A job sets its own, for the rest of its process.
        try:
            cli.main([*map(str, (*arguments, *workers))], standalone_mode=False)
        except SystemExit as stop:
            assert not stop.code


def table(folder):
    return {row["id"]: row for row in rows(folder / "detections.csv")}


def nearest(folder, x, y):
    """The row nearest a place in the simulated world."""
    found = table(folder).values()
    return min(found, key=lambda row: np.hypot(*(place(row) - (x, y))))


def place(row):
    return np.array([float(row["x"]), float(row["y"])]) - ORIGIN


def save(folder, found):
    found = list(found)
    with (folder / "detections.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, {name: 0 for row in found for name in row})
        writer.writeheader()
        writer.writerows(found)


def edit(folder, changes, *added):
    """`changes` are by id."""
    save(folder, [*(row | changes.get(name, {}) for name, row in table(folder).items()), *added])
