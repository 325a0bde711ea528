"""Passes for a vehicle that has only a side-scan: the frames of each circle, on one grid."""

import math
from dataclasses import replace

import cv2
import numpy as np

from sonar_core.aperture import SINGLE_LOOK
from sonar_core.aspect import AspectSums
from sonar_core.frame import Frame, Track
from sonar_core.grid import Grid
from sonar_core.laps import MAX_RADIUS_M, Lap, Laps
from sonar_core.pose import Pose, wrap

_SIDE_RADII = 1.2
"""A pass is this many radii wide, which keeps its corners off the nadir."""
_MAX_SIDE_CELLS = 1024
_FINEST_CELL_M = 0.05
_BEARINGS_A_FRAME = 8
_SEAM_CELLS = 5


class SideScanPasses:
    def __init__(self) -> None:
        self._laps = Laps()
        self._frames: list[tuple[Frame, Track]] = []

    def add(self, frame: Frame) -> Frame | None:
        """The pass that this frame completes, if it does."""
        if (track := frame.track) is None:
            return None
        if _is_turning(track):
            cell_m = max(frame.grid.resolution_m, _FINEST_CELL_M)
            self._frames.append((frame.resampled(cell_m), track))
        closed = [self._laps.add(time_s, track.pose(n)) for n, time_s in enumerate(track.time_s)]
        lap = next(filter(None, closed), None)
        made = self._pass(lap) if lap and self._frames else None
        self._frames = [each for each in self._frames if each[1].time_s[-1] > self._laps.since_s]
        return made

    def _pass(self, lap: Lap) -> Frame:
        side_m = _SIDE_RADII * lap.circle.radius_m
        cell_m = max(self._frames[-1][0].grid.resolution_m, side_m / _MAX_SIDE_CELLS)
        side = math.ceil(side_m / cell_m)
        grid = Grid.centred(Pose(lap.circle.x, lap.circle.y), cell_m, (side, side))
        sums = AspectSums(grid)
        for frame, track in self._frames:
            if track.time_s[-1] >= lap.from_s:
                sums.add(_own_part(frame).on(grid), _bearings(track, grid))
        return sums.frame(SINGLE_LOOK)


def _is_turning(track: Track) -> bool:
    """Straight frames are in no circle, and would only take up memory."""
    first, last = track.pose(0), track.pose(-1)
    return abs(wrap(last.yaw - first.yaw)) * 2 * MAX_RADIUS_M > first.distance(last)


def _own_part(frame: Frame) -> Frame:
    """Its core, and enough of its margin to leave no seam between it and the next."""
    grown = cv2.dilate(frame.core.view(np.uint8), np.ones((_SEAM_CELLS, _SEAM_CELLS), np.uint8))
    return replace(frame, valid=frame.valid & (grown > 0), samplings=())


def _bearings(track: Track, grid: Grid) -> np.ndarray:
    """(rows, columns): from each cell of a north-up grid to the sonar that had it abeam."""
    rows, columns = np.indices(grid.shape)
    x, y = np.moveaxis(grid.to_world(np.dstack([columns, rows])), -1, 0)
    bearing, least_m = np.zeros(grid.shape, np.float32), np.full(grid.shape, np.inf)
    for index in np.linspace(0, len(track.x) - 1, _BEARINGS_A_FRAME).astype(int):
        sonar = track.pose(index)
        east, north = sonar.x - x, sonar.y - y
        along_m = np.abs(east * math.cos(sonar.yaw) + north * math.sin(sonar.yaw))
        nearer = along_m < least_m
        least_m[nearer], bearing[nearer] = along_m[nearer], np.arctan2(north[nearer], east[nearer])
    return bearing
