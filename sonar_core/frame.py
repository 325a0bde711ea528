"""The one data type: every input becomes frames, and every job takes them."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from sonar_core.filters import look_up, masked_resize, resize
from sonar_core.grid import Grid
from sonar_core.pose import Pose

LAYERS = ("bathymetry", "vertical_uncertainty")
"""The layers that are heights in metres."""
PING_SPACING = "ping_spacing_m"
SAMPLE_SPACING = "sample_spacing_m"
"""The layers that give the true resolution, along the track and in slant range."""


class Track(NamedTuple):
    """Where a frame's core was seen from: (pings,) arrays, as in msg/Track.msg."""

    time_s: np.ndarray
    ping: np.ndarray
    x: np.ndarray
    y: np.ndarray
    yaw: np.ndarray
    depth_m: np.ndarray
    nadir_x: np.ndarray
    nadir_y: np.ndarray
    altitude_m: np.ndarray

    @property
    def centre(self) -> int:
        return len(self.x) // 2

    def pose(self, index: int) -> Pose:
        return Pose(float(self.x[index]), float(self.y[index]), float(self.yaw[index]))


class Sampling(NamedTuple):
    """One side's pings, and where each cell of a frame lies in them."""

    echoes: np.ndarray
    """(pings, samples) amplitude, NaN without data."""
    rows: slice
    """The frame's rows that this side covers."""
    ping: np.ndarray
    """(those rows, columns) float32 fractional indices into `echoes`, as is `sample`."""
    sample: np.ndarray


@dataclass(frozen=True, eq=False)
class Frame:
    """Seabed on a metric grid. In a side-scan frame, columns run ahead and port is at the top."""

    grid: Grid
    amplitude: np.ndarray
    """(rows, columns) float32, linear. Typical seabed is 1, and cells that are not valid are 0."""
    valid: np.ndarray
    """(rows, columns) bool: the cells that were seen."""
    core: np.ndarray
    """(rows, columns) bool: the valid cells that are not repeated from a neighbour for context."""
    track: Track | None = None
    layers: dict[str, np.ndarray] = field(default_factory=dict)
    """Further channels that span the grid at any resolution, as in msg/SonarFrame.msg."""
    samplings: tuple[Sampling, ...] = ()
    """What it was made from, so that a mosaic need not interpolate a second time."""

    @property
    def pose(self) -> Pose:
        """The vehicle at the centre ping."""
        return self.track.pose(self.track.centre) if self.track else self.grid.origin

    @property
    def time_s(self) -> float:
        return float(self.track.time_s[self.track.centre]) if self.track else 0.0

    @property
    def ping(self) -> int:
        return int(self.track.ping[self.track.centre]) if self.track else -1

    def moved(self, by: Pose) -> "Frame":
        """The same seabed, in the frame that `by` is given in."""
        if (track := self.track) is not None:
            x, y = by.apply(np.c_[track.x, track.y]).T
            nadir_x, nadir_y = by.apply(np.c_[track.nadir_x, track.nadir_y]).T
            track = track._replace(
                x=x, y=y, yaw=track.yaw + by.yaw, nadir_x=nadir_x, nadir_y=nadir_y
            )
        return replace(self, grid=self.grid._replace(origin=by @ self.grid.origin), track=track)

    def resampled(self, resolution_m: float) -> "Frame":
        """The same seabed with cells of about that size."""
        scale = self.grid.resolution_m / resolution_m
        rows, columns = (max(1, round(side * scale)) for side in self.grid.shape)
        if (rows, columns) == self.grid.shape:
            return self
        amplitude, valid = masked_resize(self.amplitude, self.valid, (rows, columns))
        core = valid & (resize(self.core.astype(np.float32), (rows, columns)) > 0.5)
        grid = Grid.centred(self.grid.centre, resolution_m, (rows, columns))
        return Frame(grid, amplitude, valid, core, self.track, self.layers)

    def on(self, grid: Grid) -> np.ndarray:
        """Its amplitude on another grid, NaN where that was not seen."""
        if not self.samplings:
            seen = np.where(self.valid, self.amplitude, np.float32(np.nan))
            return grid.sample(seen, self.grid, outside=np.nan)
        amplitude = np.full(grid.shape, np.nan, np.float32)
        for echoes, rows, ping, sample in self.samplings:
            own = self.grid.part(rows, slice(0, self.grid.shape[1]))
            pings, samples = (grid.sample(each, own, outside=np.nan) for each in (ping, sample))
            np.fmax(amplitude, look_up(echoes, pings, samples), out=amplitude)
        return amplitude

    def nadir(self) -> tuple[np.ndarray, np.ndarray] | None:
        """For each column, the row under the sonar and the sonar's altitude. None if unknown."""
        if self.track is None or np.isnan(self.track.nadir_x).any():
            return None
        columns, rows = self.grid.to_cells(np.c_[self.track.nadir_x, self.track.nadir_y]).T
        wanted = np.arange(self.grid.shape[1])
        columns = np.maximum.accumulate(columns)
        return np.interp(wanted, columns, rows), np.interp(wanted, columns, self.track.altitude_m)

    def look(self) -> np.ndarray:
        """(rows, columns) float32: 1 where shadows fall down the rows, -1 up, 0 if unknown."""
        nadir = self.nadir()
        if nadir is None:
            return np.zeros(self.grid.shape, np.float32)
        nadir_rows, _ = nadir
        rows = np.arange(self.grid.shape[0], dtype=np.float32)
        return np.sign(rows[:, None] - nadir_rows.astype(np.float32))
