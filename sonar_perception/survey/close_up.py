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

_MIN_CELLS = 64
_MAX_SHADOW_M = 12.0
_SMALL_OBJECT_LENGTHS = 5
_LARGE_OBJECT_LENGTHS = 1.2
_SLOWEST_M_S = 0.5
_SAME_PASS_S = 20.0
"""A frame is of the same pass within this, plus the time to cross the picture at that speed."""


def side_m(length_m: float, cell_m: float) -> float:
    """Of a picture that has room for an object, its shadow and some seabed."""
    wanted_m = min(
        _SMALL_OBJECT_LENGTHS * length_m, _LARGE_OBJECT_LENGTHS * length_m + _MAX_SHADOW_M
    )
    return max(_MIN_CELLS * cell_m, wanted_m)


def close_up(
    line: Line, imagery: Path, sighted: Sighted, cells: int
) -> tuple[np.ndarray, Grid, np.ndarray] | None:
    """The picture, its grid and the outline. The sonar runs left to right, with port at the top."""
    x, y, length_m = sighted.anchor.place_in(line)
    here = Pose(x, y)
    time_s = sighted.anchor.time_s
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
    within_s = _SAME_PASS_S + reach_m / _SLOWEST_M_S

    def is_of_another_pass(frame: StoredFrame) -> bool:
        return bool(frame.time_s) and abs(frame.time_s - time_s) > within_s

    frames = [
        each
        for each in line.frames
        if not is_of_another_pass(each) and _distance_m(each.grid, place) < reach_m
    ]
    frames.sort(key=lambda each: _distance_m(each.grid, place))
    # On a turn, another heading sees the same seabed with other shadows.
    return [e for e in frames if math.cos(e.grid.origin.yaw - frames[0].grid.origin.yaw) > 0]


def _distance_m(grid: Grid, place: Pose) -> float:
    """From its edge, or negative within it."""
    x, y, _ = grid.centre.inverse() @ place
    rows, columns = grid.shape
    return max(abs(x) - columns * grid.resolution_m / 2, abs(y) - rows * grid.resolution_m / 2)
