"""One sighting, as its own line saw it."""

import math
from pathlib import Path

import numpy as np

from sonar_core.grid import Grid
from sonar_core.pose import Pose
from sonar_perception.geohazard.imagery import StoredFrame
from sonar_perception.geohazard.line import Line
from sonar_perception.survey.areas import Placed
from sonar_perception.survey.contact import Sighted
from sonar_perception.survey.mosaic import painted

_MIN_CELLS, _MAX_SHADOW_M = 64, 12.0
_SLOWEST_M_S, _SAME_PASS_S = 0.5, 20.0


def side_m(length_m: float, cell_m: float) -> float:
    """Of a picture that has room for an object, its shadow and some seabed."""
    return max(_MIN_CELLS * cell_m, min(5 * length_m, 1.2 * length_m + _MAX_SHADOW_M))


def close_up(
    line: Line, imagery: Path, sighted: Sighted, cells: int
) -> tuple[np.ndarray, Grid, np.ndarray] | None:
    """The picture, its grid and the outline. The sonar runs left to right, with port at the top."""
    x, y, length_m = sighted.anchor.place_in(line)
    here, time_s = Pose(x, y), sighted.anchor.time_s
    if not line.frames:
        return None
    side = side_m(length_m, line.frames[0].grid.resolution_m)
    if not (frames := frames_near(line, here, time_s, side)):
        return None
    grid = Grid.centred(here._replace(yaw=frames[0].grid.origin.yaw), side / cells, (cells, cells))
    grey = painted(grid, [Placed(line, each, each.grid) for each in frames], lambda _: imagery)
    return grey, grid, sighted.ring(x, y)


def frames_near(line: Line, place: Pose, time_s: float, reach_m: float) -> list[StoredFrame]:
    """Those of one pass. The first has the place furthest from its edges."""
    frames = [
        each
        for each in line.frames
        if not (each.time_s and abs(each.time_s - time_s) > _SAME_PASS_S + reach_m / _SLOWEST_M_S)
        and _distance_m(each.grid, place) < reach_m
    ]
    frames.sort(key=lambda each: _distance_m(each.grid, place))
    # On a turn, another heading sees the same seabed with other shadows.
    return [e for e in frames if math.cos(e.grid.origin.yaw - frames[0].grid.origin.yaw) > 0]


def _distance_m(grid: Grid, place: Pose) -> float:
    """From its edge, or negative within it."""
    x, y, _ = grid.centre.inverse() @ place
    rows, columns = grid.shape
    return max(abs(x) - columns * grid.resolution_m / 2, abs(y) - rows * grid.resolution_m / 2)
