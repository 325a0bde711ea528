"""The last few hundred metres of frames, coarse, from which views of any scale are made."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sonar_core.detection import Sighting
from sonar_core.frame import Frame
from sonar_core.grid import Grid
from sonar_core.tiling import tiles
from sonar_perception.targets.finder import MARGIN_CELLS, TILE_CELLS, View


class _Passed(NamedTuple):
    frames: dict[float, Frame]
    """By the size of their cells."""
    travel_m: np.ndarray
    """At each ping of its track. Empty for a mosaic's tile."""


class Trail:
    def __init__(self, cells_m: tuple[float, ...]) -> None:
        """`cells_m` go from fine to coarse."""
        self._cells_m = cells_m
        self._passed: list[_Passed] = []
        self.travel_m = 0.0

    def __bool__(self) -> bool:
        return bool(self._passed)

    def add(self, frame: Frame) -> None:
        travel_m = np.zeros(0)
        if track := frame.track:
            start_m = self.travel_m + (self.gap_m(frame) if self else 0)
            steps_m = np.hypot(np.diff(track.x), np.diff(track.y))
            travel_m = start_m + np.r_[0, np.cumsum(steps_m)]
            self.travel_m = float(travel_m[-1])
        frame = Frame(frame.grid, frame.amplitude, frame.valid, frame.core, frame.track)
        frames = {}
        for cell_m in self._cells_m:
            frame = frames[cell_m] = frame.resampled(max(cell_m, frame.grid.resolution_m))
        self._passed.append(_Passed(frames, travel_m))

    def gap_m(self, frame: Frame) -> float:
        """From the end of the last frame's track to the start of this one's."""
        last = self._passed[-1].frames[self._cells_m[0]].track
        if last is None or frame.track is None:
            return 0.0 if last is frame.track else math.inf
        return last.pose(-1).distance(frame.track.pose(0))

    def forget(self, before_m: float) -> None:
        self._passed = [each for each in self._passed if _reaches(each, before_m, math.inf)]

    def views(self, cell_m: float, from_m: float, to_m: float) -> Iterator[View]:
        """Tiles of the frames of that stretch, with the axes and cells of the middle one."""
        frames = [each.frames[cell_m] for each in self._passed if _reaches(each, from_m, to_m)]
        if not frames:
            return
        corners = [each.grid.corners() for each in frames]
        middle = frames[len(frames) // 2].grid
        whole = Grid.around(np.concatenate(corners), middle.origin, middle.resolution_m)
        cells = np.array([whole.to_cells(each) for each in corners])
        low, high = cells.min(axis=1), cells.max(axis=1)
        for rows, columns in tiles(whole.shape, TILE_CELLS, MARGIN_CELLS):
            starts, stops = (
                (columns.whole.start, rows.whole.start),
                (columns.whole.stop, rows.whole.stop),
            )
            touching = np.flatnonzero(((high > starts) & (low < stops)).all(axis=1))
            grid = whole.part(rows.whole, columns.whole)
            amplitude = np.full(grid.shape, np.nan, np.float32)
            for index in touching:
                part, window = grid.window(corners[index])
                np.copyto(
                    amplitude[window], frames[index].on(part), where=np.isnan(amplitude[window])
                )
            if (valid := ~np.isnan(amplitude)).any():
                core = whole.part(rows.core, columns.core)
                yield View(Frame(grid, np.nan_to_num(amplitude), valid, valid), core)

    def abeam(self, point: np.ndarray, from_m: float, to_m: float) -> tuple[float, Sighting]:
        """The travel at the ping of that stretch that is nearest to a point, and that sighting."""
        best = math.inf, math.nan, Sighting()
        for passed in self._passed:
            frame = passed.frames[self._cells_m[0]]
            if (track := frame.track) is None or not _reaches(passed, from_m, to_m):
                continue
            east, north = point[0] - track.x, point[1] - track.y
            ping = int(np.hypot(east, north).argmin())
            if (distance_m := math.hypot(east[ping], north[ping])) < best[0]:
                sighting = Sighting(float(track.time_s[ping]) or math.nan, int(track.ping[ping]))
                if not np.isnan(track.nadir_x[ping]):
                    to_port_m = float(track.pose(ping).inverse().apply(point)[1])
                    side = "port" if to_port_m > 0 else "starboard"
                    sighting = sighting._replace(side=side, range_m=abs(to_port_m))
                best = distance_m, float(passed.travel_m[ping]), sighting
        return best[1], best[2]


def _reaches(passed: _Passed, from_m: float, to_m: float) -> bool:
    """A mosaic's tile has no place along a track, so it belongs to every stretch."""
    travel_m = passed.travel_m
    return not len(travel_m) or (travel_m[-1] >= from_m and travel_m[0] <= to_m)
